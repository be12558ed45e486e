"""Turn the values that a person typed in a rule into SQL constants of the column's type."""

import re
from collections.abc import Iterable
from datetime import datetime, time
from decimal import Decimal
from uuid import UUID

from dqops.messages.errors import Refusal, refusal
from dqops.sql import types
from dqops.sql.catalog import Column
from dqops.sql.names import literal

# PostgreSQL hashes an IN list of nine or more constants. For text that is faster from three on, so those are padded.
MIN_HASHED_LIST = 9
MIN_PADDED_LIST = 3

_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
_NAN_OR_INFINITY = re.compile(r"nan|[-+]?inf(inity)?", re.IGNORECASE)
_BOOLEAN = re.compile(r"(t|true|y|yes|on|1)|f|false|n|no|off|0", re.IGNORECASE)
READ_BY_TYPE = types.NUMBER | types.MOMENT | types.CLOCK | {"bool", "uuid"}

Value = Decimal | bool | UUID | time | datetime


def text_sql(column: Column) -> str:
    """The column as text in the C collation, which is the fastest and gives patterns their ASCII meaning."""
    return f'{column.sql}{"" if column.base in types.TEXT else "::text"} collate "C"'


def comparable_sql(column: Column) -> str:
    """An expression to sort, hash or compare the column by. Types that cannot be compared become text."""
    if column.base in types.COMPARABLE or not column.bytewise:
        return column.sql
    return text_sql(column)


def membership_sql(column: Column, values: Iterable[str], zone: str = "UTC") -> str | None:
    """SQL that is true when the column holds one of the values. None if its type can hold none of them."""
    if column.base in READ_BY_TYPE:
        subject = column.sql
        constants = [constant for value in values if (constant := _parse_constant(column, value, zone))]
    else:
        subject = column.sql if column.base in ("citext", "bpchar") or not column.bytewise else text_sql(column)
        constants = [literal(value) for value in values]
        if len(constants) >= MIN_PADDED_LIST:
            constants += constants[:1] * (MIN_HASHED_LIST - len(constants))
    return f"{subject} in ({', '.join(constants)})" if constants else None


def bound_sql(column: Column, value: str, zone: str) -> str:
    """A range's bound as a constant. Raises a `Refusal` if the column has no order or cannot hold the value."""
    if column.base not in types.NUMBER | types.MOMENT | types.CLOCK:
        raise refuse_type(column)
    if constant := _parse_constant(column, value, zone):
        return constant
    raise refusal("checks.bad_value", value=value, type=column.declared)


def instant_sql(column: Column, expression: str, zone: str) -> str:
    """Convert a timestamp, or the end of a date's day, to `timestamptz` in `zone`, whatever the connection's zone."""
    if column.base not in types.MOMENT:
        raise refuse_type(column)
    if column.base == "timestamptz":
        return expression
    moment = f"({expression} + time '24:00')" if column.base == "date" else f"{expression}::timestamp"
    return f"({moment} at time zone {literal(zone)})"


def refuse_type(column: Column) -> Refusal:
    return refusal("checks.unsuitable_type", column=column.name, type=column.declared)


def read_value(column: Column, text: str) -> Value | None:
    """Read typed text as one of the types in `READ_BY_TYPE`. None if it is no such value."""
    if column.base in types.NUMBER:
        return Decimal(text) if _NUMBER.fullmatch(text) or _NAN_OR_INFINITY.fullmatch(text) else None
    if column.base == "bool":
        return bool(match[1]) if (match := _BOOLEAN.fullmatch(text)) else None
    try:
        if column.base == "uuid":
            return UUID(text)
        return time.fromisoformat(text) if column.base in types.CLOCK else datetime.fromisoformat(text)
    except ValueError:
        return None


def _parse_constant(column: Column, text: str, zone: str) -> str | None:
    match value := read_value(column, text):
        case None:
            return literal(text) if column.base in types.MOMENT and text in ("infinity", "-infinity") else None
        case Decimal() if not value.is_finite():
            return f"{literal(text)}::numeric"
        case Decimal():
            # Quoted, a constant takes the column's own precision; otherwise a real 0.1 would be greater than 0.1.
            return literal(text) if column.base in types.FLOAT else f"{value:f}"
        case time():
            return _time_constant(column, value)
        case datetime():
            return _timestamp_constant(column, value, zone)
    return literal(str(value).lower())


def _time_constant(column: Column, clock: time) -> str:
    offset = "+00" if column.base == "timetz" and clock.tzinfo is None else ""
    return literal(clock.isoformat() + offset)


def _timestamp_constant(column: Column, moment: datetime, zone: str) -> str:
    constant = f"{'timestamptz' if moment.tzinfo else 'timestamp'} {literal(moment.isoformat())}"
    if bool(moment.tzinfo) == (column.base == "timestamptz"):
        return constant
    return f"({constant} at time zone {literal(zone)})"
