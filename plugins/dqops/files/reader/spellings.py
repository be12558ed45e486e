"""Run the notations in polars. A spelling turns trimmed text into what PostgreSQL reads exactly, or into null."""

from collections.abc import Callable
from functools import partial

import polars as pl

from dqops.files.reader import notation

Spelling = Callable[[pl.Expr], pl.Expr]

_MAX_NUMBER_BYTES = 1000  # far below the digits at which PostgreSQL's numeric would fail the whole load
_DATE_IN_DIGITS = "^[0-9][0-9]?[-/.][0-9][0-9]?[-/.][1-9][0-9]{3}$"
_CLOCK_PARTS = "^([0-9]+):([0-9]+)(:[0-9.]+)? ?([ap]m)?$"
_TIMESTAMP_PARTS = f"^(.+?)(?:{notation.BEFORE_CLOCK}([0-9]+:[0-9:.]+(?: ?[ap]m)?) *({notation.ZONE})?)?$"


def run_steps(text: pl.Expr, steps: notation.Steps) -> pl.Expr:
    for step in steps:
        match step:
            case notation.Replace(pattern):
                text = text.str.replace(pattern, step.replacement("${N}"))
            case notation.Require(pattern):
                text = pl.when(text.str.contains(f"^(?:{pattern})$")).then(text)
            case notation.Swap(pairs):
                text = text.str.replace_many(list(pairs), list(pairs.values()))
            case notation.Lowercase():
                text = text.str.to_lowercase()
    return text


def read_number(text: pl.Expr, *, point: str) -> pl.Expr:
    return pl.when(text.str.len_bytes() <= _MAX_NUMBER_BYTES).then(run_steps(text, notation.NUMBER[point]))


def read_integer(text: pl.Expr, *, point: str) -> pl.Expr:
    return read_number(text, point=point).str.replace(r"\.0*$", "").cast(pl.Int64, strict=False).cast(pl.String)


def read_time(text: pl.Expr) -> pl.Expr:
    """The time on a 24-hour clock, with its seconds."""
    parts = run_steps(text, notation.TIME).str.extract_groups(_CLOCK_PARTS).struct
    hour, minute, second, half = parts[0].cast(pl.Int32, strict=False), parts[1], parts[2], parts[3]
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    return pl.concat_str(hour.cast(pl.String).str.zfill(2), pl.lit(":"), minute, second.fill_null(":00"))


def read_timestamp(text: pl.Expr, *, order: str) -> pl.Expr:
    """The date and the time, followed by an offset only if one was written."""
    parts = text.str.to_lowercase().str.extract_groups(_TIMESTAMP_PARTS).struct
    day = run_steps(parts[0], notation.day_steps(order))
    offset = parts[2].str.replace("^(z|utc)$", "+00").fill_null("")
    written = pl.concat_str(day, pl.lit(" "), read_time(parts[1].fill_null("0:00")), offset)
    return written.fill_null(_read_serial(text, fraction="[0-9]+").dt.to_string("%F %T"))


def read_date(text: pl.Expr, *, order: str) -> pl.Expr:
    return run_steps(text, notation.date_steps(order)).fill_null(_read_serial(text, fraction="0+").dt.to_string("%F"))


def _read_bare_number(text: pl.Expr, *, point: str) -> pl.Expr:
    return pl.when(text.str.len_bytes() <= _MAX_NUMBER_BYTES).then(run_steps(text, notation.DIGITS[point]))


def _read_date_in_digits(text: pl.Expr, *, layout: str) -> pl.Expr:
    day = text.str.replace_many(["-", "."], ["/", "/"]).str.to_date(layout, strict=False, cache=False)
    return pl.when(text.str.contains(_DATE_IN_DIGITS)).then(day.cast(pl.String))


def _read_serial(text: pl.Expr, *, fraction: str) -> pl.Expr:
    """A spreadsheet's count of days as a moment, to the second."""
    serial = text.str.extract(f"^({notation.SERIAL_DAY}(?:[.,]{fraction})?)$").str.replace(",", ".", literal=True)
    return pl.lit(notation.SERIAL_EPOCH) + pl.duration(
        seconds=(serial.cast(pl.Float64) * 86_400).round().cast(pl.Int64)
    )


SPELLINGS: dict[str, dict[str, Spelling]] = {
    "integer": {point: partial(read_integer, point=point) for point in ".,"},
    "number": {point: partial(read_number, point=point) for point in ".,"},
    "date": {order: partial(read_date, order=order) for order in ("dmy", "mdy")},
    "timestamp": {order: partial(read_timestamp, order=order) for order in ("dmy", "mdy")},
    "time": {"": read_time},
    "boolean": {"": partial(run_steps, steps=notation.BOOLEAN)},
}
"""The spellings of each type, the default first. All of a column's values are written in one of them."""

SHORTCUTS: dict[tuple[str, str], Spelling] = {
    **{("number", point): partial(_read_bare_number, point=point) for point in ".,"},
    ("date", "dmy"): partial(_read_date_in_digits, layout="%d/%m/%Y"),
    ("date", "mdy"): partial(_read_date_in_digits, layout="%m/%d/%Y"),
}
"""By type and spelling, a far faster way through its commonest values, such as `1.234,5`. The others become null."""
