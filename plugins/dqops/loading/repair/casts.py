"""Give a repaired column the reference's type back, but only if every value can be read as it without loss."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from psycopg import sql

from dqops.files.reader.cells import MISSING

INTEGERS = {"smallint": 4, "integer": 9, "bigint": 18}
_DAY = r"\d{4}-\d\d-\d\d"
_CLOCK = r"\d\d?:\d\d(:\d\d(\.\d{1,6})?)?"
_ZONE = r"(Z|[-+]\d\d(:?\d\d)?)"
_DECIMAL = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?"
_NEVER = sql.SQL("false")
_PATTERNS = {
    "boolean": "t|f|true|false",
    "date": _DAY,
    "time without time zone": _CLOCK,
    "timestamp without time zone": f"{_DAY}([ T]{_CLOCK})?",
    "timestamp with time zone": f"{_DAY}[ T]{_CLOCK} ?{_ZONE}",
    "uuid": "[0-9a-fA-F-]{36}",
}
# Values that can be cast as they stand, whatever the spelling. Counted repeats would make a pattern far slower.
_PLAIN_DAY = r"\d\d\d\d-\d\d-\d\d"
_PLAIN = {"date": _PLAIN_DAY, "timestamp without time zone": rf"{_PLAIN_DAY}[ T]\d\d:\d\d:\d\d"}


@dataclass(frozen=True)
class Cast:
    type: str
    column: sql.Composable
    text: sql.Composable
    """The value as PostgreSQL would write it, which must match `pattern`."""
    pattern: str
    plain: sql.Composable
    """Whether the value is written so already. Most are, and asking costs a tenth of working out `text`."""

    @property
    def fits(self) -> sql.Composable:
        return sql.SQL("coalesce(bool_and({} or {} ~* {}), true)").format(self.plain, self.text, self._whole_pattern)

    @property
    def value(self) -> sql.Composable:
        """It raises a `DataError` for a value that does not fit."""
        number = "::numeric" if self.type in INTEGERS else ""  # a loader may have written 5 as 5.0
        checked = sql.SQL("(case when {0} !~* {1} then '?' else {0} end){2}").format(
            self.text, self._whole_pattern, sql.SQL(number)
        )
        return sql.SQL("case when {0} then {1}::text::{3} when {1} is not null then {2}::{3} end").format(
            self.plain, self.column, checked, sql.SQL(self.type)
        )

    @property
    def _whole_pattern(self) -> str:
        return f"^(?:{self.pattern})$"


def without_limits(type_name: str) -> str:
    """`numeric(10,2)` would round, and `varchar(5)` would cut."""
    return re.sub(r"\(.*\)", "", type_name)


def casts_to(type_name: str, column: sql.Composable, spelling: str | None, ours: bool) -> Sequence[Cast]:
    """The ways to read a column as this type, the closest first. `spelling` is how the reference's file wrote it.

    `ours` says that our own loader made the reference, and so the time zone is known, and `1.234` may be a thousand.
    """
    wanted = without_limits(type_name)
    text: sql.Composable = sql.SQL(
        "case when lower(btrim({0}::text)) <> all({1}::text[]) then btrim({0}::text) end"
    ).format(column, ["", *sorted(MISSING)])
    if wanted in (*INTEGERS, "numeric", "double precision", "real"):
        return _to_number(wanted, column, text, spelling, ours)
    if wanted not in _PATTERNS:
        return []
    if spelling in ("dmy", "mdy"):
        text = _year_first(text, spelling)
    zone_is_known = wanted == "timestamp with time zone" and ours
    pattern = f"{_DAY}([ T]{_CLOCK} ?{_ZONE}?)?" if zone_is_known else _PATTERNS[wanted]
    return [Cast(wanted, column, text, pattern, _matches(column, _PLAIN[wanted]) if wanted in _PLAIN else _NEVER)]


def _to_number(
    wanted: str, column: sql.Composable, text: sql.Composable, spelling: str | None, ours: bool
) -> list[Cast]:
    """Whole numbers, if the reference had them; and then decimals, which lose nothing."""
    plain = _matches(column, r"-?[0-9]+" if spelling == "," else r"-?[0-9]+(?:\.[0-9]+)?")
    if spelling or not ours:
        text = _with_decimal_point(text, spelling)
    else:
        text = _unless_ambiguous(text)
        plain = sql.SQL("({} and {}::text not like '%.___')").format(plain, column)
    if wanted not in INTEGERS:
        return [Cast(wanted, column, text, _DECIMAL, plain)]
    digits = INTEGERS[wanted]
    short = sql.SQL("({} and octet_length({}::text) <= {})").format(_matches(column, "-?[0-9]+"), column, digits)
    whole = Cast(wanted, column, text, rf"[-+]?\d{{1,{digits}}}(\.0*)?", short)
    return [whole, Cast("numeric", column, text, _DECIMAL, plain)]


def _matches(column: sql.Composable, pattern: str) -> sql.Composable:
    return sql.SQL('({}::text collate "C" ~ {})').format(column, f"^{pattern}$")


def _year_first(text: sql.Composable, spelling: str) -> sql.Composable:
    order = r"\3-0\2-0\1" if spelling == "dmy" else r"\3-0\1-0\2"
    padded = _replaced(text, r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})", order)
    return _replaced(padded, r"^(\d{4})-0?(\d\d)-0?(\d\d)", r"\1-\2-\3")


def _with_decimal_point(text: sql.Composable, spelling: str | None) -> sql.Composable:
    """A number that does not follow the spelling is left unreadable, rather than read another way."""
    if spelling not in (",", "."):
        return text
    group = "." if spelling == "," else ","
    pattern = rf"^[-+]?(\d+|\d{{1,3}}([{group}]\d{{3}})+)([{spelling}]\d*)?([eE][-+]?\d+)?$"
    return sql.SQL("case when {0} !~ {1} then '?' else translate({0}, {2}, '.') end").format(
        text, pattern, spelling + group
    )


def _unless_ambiguous(text: sql.Composable) -> sql.Composable:
    return _replaced(text, r"^[-+]?[1-9]\d{0,2}\.\d{3}$", "?")


def _replaced(text: sql.Composable, pattern: str, replacement: str) -> sql.Composable:
    return sql.SQL("regexp_replace({}, {}, {})").format(text, pattern, replacement)
