"""SQL that casts a repaired column back to the reference's type, but only if no value loses anything."""

from collections.abc import Sequence
from dataclasses import dataclass

from dqops.files.reader import notation
from dqops.files.reader.notation import Require, Steps
from dqops.files.reader.notation_sql import has_value_sql, matches_sql, steps_sql
from dqops.sql import types

_CLOCK = "[0-9:]+(?:[.][0-9]{1,6})?(?: ?[ap]m)?"  # PostgreSQL would round a finer fraction of a second
_SHORT_EXPONENT = "[-0-9.]+(?:[eE]-?[0-9][0-9]?)?"  # a longer one may overflow a float
_PLAIN_DATE = f"[1-9][0-9][0-9][0-9]-(?:{notation.DAY_OF_ANY_YEAR})"  # leap days would slow the pattern down
_PLAIN_TIME = "(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]"
_PLAIN_ZONE = "(?:Z|[-+]0[0-9](?::00)?)"


@dataclass(frozen=True)
class Cast:
    """One way to read a column as a type. Its fields and properties are SQL."""

    type: str
    column: str
    steps: Steps
    plain: str
    """Whether the value can be cast as it stands. Most can, and asking is far cheaper than running the steps."""

    @property
    def fits(self) -> str:
        """An aggregate that says whether every value can be cast."""
        is_readable = f"{steps_sql(self.column, self.steps)} is not null"
        return f"coalesce(bool_and({self.plain} or not ({has_value_sql(self.column)}) or {is_readable}), true)"

    @property
    def value(self) -> str:
        """The value in its new type. A value that does not fit raises a `DataError`."""
        text = f"coalesce({steps_sql(self.column, self.steps)}, '?')"
        return (
            f"case when {self.plain} then {self.column}::text::{self.type} "
            f"when {has_value_sql(self.column)} then {text}::{self.type} end"
        )


def casts_to(type_name: str, column: str, spelling: str | None, ours: bool) -> Sequence[Cast]:
    """The ways to read a column as this type, the closest first. `spelling` is how the reference's file wrote it.

    `ours` says that our own loader made the reference, so the time zone is known, and `1.234` may be a thousand.
    The casts have no modifiers, because `numeric(10,2)` would round.
    """
    base = types.base_name(type_name)
    if base in types.NUMBER:
        return _number_casts(base, column, spelling, ours)
    order = spelling if spelling in ("dmy", "mdy") else None
    with_zone = f"(?: {_CLOCK} {notation.ZONE}?)?" if ours else f" {_CLOCK} {notation.ZONE}"
    timestamp = notation.timestamp_steps(order)
    plain_timestamp = f"{_PLAIN_DATE}[ T]{_PLAIN_TIME}"
    steps_and_plain: dict[str, tuple[Steps, str]] = {
        "bool": (notation.BOOLEAN, f"{column}::text in ('t', 'f', 'true', 'false', 'True', 'False')"),
        "date": (notation.date_steps(order), matches_sql(column, _PLAIN_DATE)),
        "time": ([*notation.TIME, Require(_CLOCK)], matches_sql(column, _PLAIN_TIME)),
        "timestamp": ([*timestamp, Require(f"[-0-9]+(?: {_CLOCK} )?")], matches_sql(column, plain_timestamp)),
        "timestamptz": (
            [*timestamp, Require(f"[-0-9]+{with_zone}")],
            matches_sql(column, plain_timestamp + _PLAIN_ZONE + ("?" if ours else "")),
        ),
        "uuid": ([Require("[0-9a-fA-F-]{36}")], "false"),
    }
    return [Cast(base, column, *steps_and_plain[base])] if base in steps_and_plain else []


def _number_casts(base: str, column: str, spelling: str | None, ours: bool) -> list[Cast]:
    """An integer type falls back on numeric, which loses nothing."""
    plain = matches_sql(column, "-?[0-9]+" if spelling == "," else "-?[0-9]+(?:[.][0-9]+)?")
    if spelling and spelling in notation.NUMBER:
        steps = notation.NUMBER[spelling]
    elif ours:
        steps = notation.unambiguous_number_steps(".,")
        plain = f"({plain} and {column}::text not like '%.___')"
    else:
        steps = notation.unambiguous_number_steps(",")
    if base in types.FLOAT:
        return [Cast(base, column, [*steps, Require(_SHORT_EXPONENT)], plain)]
    decimal = Cast("numeric", column, steps, plain)
    if base not in types.INTEGER:
        return [decimal]
    digits = types.INTEGER_DIGITS[base]
    is_short = f"({matches_sql(column, '-?[0-9]+')} and octet_length({column}::text) <= {digits})"
    whole_steps = [*steps, notation.Replace("[.]0*$"), Require(f"-?[0-9]{{1,{digits}}}")]  # 5 may be written as 5.0
    return [Cast(base, column, whole_steps, is_short), decimal]
