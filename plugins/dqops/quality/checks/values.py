"""Values as a person typed them, read as a column's type would read them."""

import re
from collections.abc import Iterable
from datetime import datetime, time
from decimal import Decimal
from uuid import UUID

from dqops.messages.errors import Refusal, refusal
from dqops.sql import types
from dqops.sql.catalog import Column
from dqops.sql.names import literal

# PostgreSQL hashes a list of this many constants, and tries a shorter one's in turn: slower for text from three on.
MIN_HASHED_LIST = 9

_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
_SPECIAL = re.compile(r"nan|[-+]?inf(inity)?", re.IGNORECASE)
_BOOLEAN = re.compile(r"t|true|y|yes|on|1|f|false|n|no|off|0", re.IGNORECASE)
_READ_BY_TYPE = types.NUMBER | types.MOMENT | types.CLOCK | {"bool", "uuid"}


def as_text(column: Column) -> str:
    """The column as text under the C collation: the fastest, and the one that gives patterns their ASCII meaning."""
    return f'{column.sql}{"" if column.base in types.TEXT else "::text"} collate "C"'


def comparable(column: Column) -> str:
    """The column as something that sorts, hashes and equals as the column does."""
    if column.base in types.COMPARABLE or not column.bytewise:
        return column.sql
    return as_text(column)


def membership(column: Column, values: Iterable[str], zone: str = "UTC") -> str | None:
    """SQL that is true when the column holds one of the values. None if it can hold none, as a number cannot `N/A`."""
    if column.base in _READ_BY_TYPE:
        subject = column.sql
        constants = [constant for value in values if (constant := _constant(column, value, zone))]
    else:
        subject = column.sql if column.base in ("citext", "bpchar") or not column.bytewise else as_text(column)
        constants = [literal(value) for value in values]
        if len(constants) > 2:
            constants += constants[:1] * (MIN_HASHED_LIST - len(constants))
    return f"{subject} in ({', '.join(constants)})" if constants else None


def bound(column: Column, value: str, zone: str) -> str:
    """A constant to order the column against."""
    if column.base not in types.NUMBER | types.MOMENT | types.CLOCK:
        raise unsuitable(column)
    if constant := _constant(column, value, zone):
        return constant
    raise refusal("checks.bad_value", value=value, type=column.declared)


def instant(column: Column, expression: str, zone: str) -> str:
    """An expression of the column's type as an instant, the same whatever the connection's time zone."""
    if column.base not in types.MOMENT:
        raise unsuitable(column)
    return expression if column.base == "timestamptz" else f"({expression}::timestamp at time zone {literal(zone)})"


def unsuitable(column: Column) -> Refusal:
    return refusal("checks.unsuitable_type", column=column.name, type=column.declared)


def _constant(column: Column, value: str, zone: str) -> str | None:
    if column.base in types.NUMBER:
        return _number(column, value)
    if column.base == "bool":
        return literal(value) if _BOOLEAN.fullmatch(value) else None
    try:
        if column.base == "uuid":
            return literal(str(UUID(value)))
        if column.base in types.CLOCK:
            return _clock(column, time.fromisoformat(value))
        return literal(value) if value in ("infinity", "-infinity") else _moment(column, value, zone)
    except ValueError:
        return None


def _number(column: Column, value: str) -> str | None:
    if _SPECIAL.fullmatch(value):
        return f"{literal(value)}::numeric"
    if not _NUMBER.fullmatch(value):
        return None
    # Quoted, a constant takes the column's own precision; otherwise a real 0.1 would be greater than 0.1.
    return literal(value) if column.base in types.FLOAT else f"{Decimal(value):f}"


def _clock(column: Column, clock: time) -> str:
    offset = "+00" if column.base == "timetz" and clock.tzinfo is None else ""
    return literal(clock.isoformat() + offset)


def _moment(column: Column, value: str, zone: str) -> str:
    moment = datetime.fromisoformat(value)
    constant = f"{'timestamptz' if moment.tzinfo else 'timestamp'} {literal(moment.isoformat())}"
    if bool(moment.tzinfo) == (column.base == "timestamptz"):
        return constant
    return f"({constant} at time zone {literal(zone)})"
