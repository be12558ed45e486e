"""Give a repaired column the reference's type back, but only if every value can be read as it without loss."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from psycopg import sql

from dqops.reader.cells import MISSING

INTEGERS = {"smallint": 4, "integer": 9, "bigint": 18}
_DAY = r"\d{4}-\d\d-\d\d"
_CLOCK = r"\d\d?:\d\d(:\d\d(\.\d{1,6})?)?"
_ZONE = r"(Z|[-+]\d\d(:?\d\d)?)"
_PATTERNS = {
    "boolean": "t|f|true|false",
    "date": _DAY,
    "time without time zone": _CLOCK,
    "timestamp without time zone": f"{_DAY}([ T]{_CLOCK})?",
    "timestamp with time zone": f"{_DAY}[ T]{_CLOCK} ?{_ZONE}",
    "uuid": "[0-9a-fA-F-]{36}",
}


@dataclass(frozen=True)
class Cast:
    type: str
    pattern: str
    text: sql.Composable
    """The value as PostgreSQL would write it, which must match the pattern."""

    @property
    def fits(self) -> sql.Composable:
        return sql.SQL("coalesce(bool_and({} ~* {}), true)").format(self.text, f"^(?:{self.pattern})$")

    @property
    def value(self) -> sql.Composable:
        number = "::numeric" if self.type in INTEGERS else ""  # a loader may have written 5 as 5.0
        return sql.SQL("({}){}::{}").format(self.text, sql.SQL(number), sql.SQL(self.type))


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
        text = _with_decimal_point(text, spelling) if spelling or not ours else _unless_ambiguous(text)
        decimal = Cast("numeric" if wanted in INTEGERS else wanted, r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", text)
        whole = [Cast(wanted, rf"[-+]?\d{{1,{INTEGERS[wanted]}}}(\.0*)?", text)] if wanted in INTEGERS else []
        return [*whole, decimal]
    if wanted not in _PATTERNS:
        return []
    if spelling in ("dmy", "mdy"):
        order = r"\3-0\2-0\1" if spelling == "dmy" else r"\3-0\1-0\2"
        text = _replaced(
            _replaced(text, r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})", order), r"^(\d{4})-0?(\d\d)-0?(\d\d)", r"\1-\2-\3"
        )
    if wanted == "timestamp with time zone" and ours:
        return [Cast(wanted, f"{_DAY}([ T]{_CLOCK} ?{_ZONE}?)?", text)]
    return [Cast(wanted, _PATTERNS[wanted], text)]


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
