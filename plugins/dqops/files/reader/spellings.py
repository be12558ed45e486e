"""The ways people write each type. A spelling turns trimmed text into what PostgreSQL reads exactly, or into null."""

from collections.abc import Callable
from functools import partial

import polars as pl

Spelling = Callable[[pl.Expr], pl.Expr]

_TRUE = ["true", "t", "yes", "y", "1", "si", "sí", "s", "verdadero"]
_FALSE = ["false", "f", "no", "n", "0", "falso"]
_MONTHS = (
    "jan january ene enero; feb february febrero; mar march marzo; apr april abr abril; may mayo; jun june junio; "
    "jul july julio; aug august ago agosto; sep sept september set septiembre setiembre; oct october octubre; "
    "nov november noviembre; dec december dic diciembre"
)
_MONTH_NUMBERS = {name: str(number) for number, names in enumerate(_MONTHS.split(";"), 1) for name in names.split()}
_CLOCK = r"(\d{1,2}):([0-5]\d)(:[0-5]\d(?:\.\d{1,9})?)? ?([ap]m)?"
_ZONE = r"z|utc|[+-](?:0\d|1[0-5])(?::?[0-5]\d)?"
_MOMENT = rf"^(.+?)(?:(?:t|,? +)(\d{{1,2}}:[\d:.]+ ?(?:[ap]m)?) ?({_ZONE})?)?$"


def number(text: pl.Expr, *, point: str) -> pl.Expr:
    """Thousands may be grouped by the other mark, a space or an apostrophe; a currency sign may stand beside.

    Accounting systems write a negative amount in brackets, or with the minus after it.
    """
    group = "," if point == "." else "."
    bare = (
        text.str.normalize("NFKC")
        .str.replace("\u2212", "-", literal=True)
        .str.replace(r"^\((.*)\)$", "-${1}")
        .str.replace(r"^([-+]?)(?: ?[$€£¥] ?| )", "${1}")
        .str.replace(r" ?[$€£¥]$| $", "")
        .str.replace(r"^(.*[0-9]) ?-$", "-${1}")
    )
    grouped = (
        rf"[1-9][0-9]{{0,2}}(?:[{group} '\u2019][0-9]{{3}})+|[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}"
    )
    valid = rf"^[-+]?(?:(?:{grouped}|[0-9]{{1,999}})(?:[{point}][0-9]*)?|[{point}][0-9]+)(?:[eE][-+]?[0-9]{{1,3}})?$"
    digits = bare.str.replace_all(rf"[{group} '\u2019+]", "").str.replace(",", ".", literal=True)
    return pl.when(bare.str.contains(valid)).then(digits)


def integer(text: pl.Expr, *, point: str) -> pl.Expr:
    return number(text, point=point).str.replace(r"\.0*$", "").cast(pl.Int64, strict=False).cast(pl.String)


def boolean(text: pl.Expr) -> pl.Expr:
    word = text.str.to_lowercase()
    return pl.when(word.is_in(_TRUE)).then(pl.lit("true")).when(word.is_in(_FALSE)).then(pl.lit("false"))


def time(text: pl.Expr) -> pl.Expr:
    part = text.str.to_lowercase().str.extract_groups(f"^{_CLOCK}$").struct
    hour, half = part[0].cast(pl.Int32, strict=False), part[3]
    in_range = pl.when(half.is_null()).then(hour < 24).otherwise(hour.is_between(1, 12))
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    clock = pl.concat_str(hour.cast(pl.String).str.zfill(2), pl.lit(":"), part[1], part[2].fill_null(":00"))
    return pl.when(in_range & text.str.contains("^[ -~]*$")).then(clock)


def date(text: pl.Expr, *, day_first: bool) -> pl.Expr:
    """A date, also when a spreadsheet has put midnight after it."""
    return _day(text.str.to_lowercase().str.replace(r"[ t]0?0:00(?::00(?:\.0+)?)?$", ""), day_first=day_first)


def timestamp(text: pl.Expr, *, day_first: bool) -> pl.Expr:
    """Ends in the offset only if one was written."""
    part = text.str.to_lowercase().str.extract_groups(_MOMENT).struct
    clock = time(part[1].fill_null("0:00").str.strip_chars())
    offset = part[2].str.replace("^(z|utc)$", "+00").fill_null("")
    return pl.concat_str(_day(part[0], day_first=day_first), pl.lit(" "), clock, offset)


def _day(text: pl.Expr, *, day_first: bool) -> pl.Expr:
    year_first = text.str.extract_groups(r"^(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})$").struct
    compact = text.str.extract_groups(r"^(\d{4})(\d\d)(\d\d)$").struct
    year_last = text.str.extract_groups(r"^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d\d)$").struct
    day_month = text.str.extract_groups(r"^(\d{1,2})(?: de)?[-/ ]([a-z]+)\.?(?: de|,)?[-/ ](\d{4}|\d\d)$").struct
    month_day = text.str.extract_groups(r"^([a-z]+)\.? (\d{1,2}),? (\d{4})$").struct

    year = pl.coalesce(year_first[0], compact[0], year_last[2], day_month[2], month_day[2])
    # Two-digit years follow POSIX: 69 is 1969 and 68 is 2068.
    year = year.str.replace(r"^(69|[7-9]\d)$", "19${1}").str.replace(r"^(\d\d)$", "20${1}")
    named = pl.coalesce(day_month[1], month_day[0]).replace_strict(_MONTH_NUMBERS, default=None)
    month = pl.coalesce(year_first[1], compact[1], year_last[1 if day_first else 0], named)
    day = pl.coalesce(year_first[2], compact[2], year_last[0 if day_first else 1], day_month[0], month_day[1])
    iso = pl.concat_str(year, month.str.zfill(2), day.str.zfill(2), separator="-")
    return pl.when(_is_iso_date(iso)).then(iso)


def _is_iso_date(text: pl.Expr) -> pl.Expr:
    shaped = text.str.contains(r"^[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}$")
    return shaped & text.str.to_date("%Y-%m-%d", strict=False).is_not_null()


SPELLINGS: dict[str, dict[str, Spelling]] = {
    "integer": {".": partial(integer, point="."), ",": partial(integer, point=",")},
    "number": {".": partial(number, point="."), ",": partial(number, point=",")},
    "date": {"dmy": partial(date, day_first=True), "mdy": partial(date, day_first=False)},
    "timestamp": {"dmy": partial(timestamp, day_first=True), "mdy": partial(timestamp, day_first=False)},
    "time": {"": time},
    "boolean": {"": boolean},
}
"""For each type, its rival spellings. One column is written in one of them."""
