"""Rewrite a field's dates and times from the contract's `format` to ISO 8601, for the Reader to type."""

import polars as pl

from dqops.quality.checks.date_formats import CENTURY, MONTHS, DateFormat

NOT_A_DATE = "?"
_DATE_CELL = r"^(?:[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{2}:[0-9]{2}:[0-9]{2})"  # as the Reader gives a workbook's


def to_iso(text: pl.Expr, date_format: DateFormat, *, in_workbook: bool) -> pl.Expr:
    """The values in ISO 8601, and `NOT_A_DATE` for those that are not in the format. Empty cells stay empty.

    A workbook's date cells have no format to break. Text that reads both as one of those and as another date in the
    format is refused, because nothing tells which it is.
    """
    text = text.str.strip_chars()
    rewritten = _rewrite(text, date_format)
    in_format = text.str.contains(date_format.regex())
    result = pl.when(in_format).then(rewritten).otherwise(pl.lit(NOT_A_DATE))
    if in_workbook:
        is_iso_date = text.str.head(10).str.to_date("%Y-%m-%d", strict=False).is_not_null()
        is_ambiguous = in_format & is_iso_date & (rewritten.str.head(10) != text.str.head(10))
        is_date_cell = ~in_format & text.str.contains(_DATE_CELL)
        result = pl.when(is_ambiguous).then(pl.lit(NOT_A_DATE)).when(is_date_cell).then(text).otherwise(result)
    return pl.when(text != "").then(result)


def _rewrite(text: pl.Expr, date_format: DateFormat) -> pl.Expr:
    parts = date_format.parts

    def part(name: str, default: str = "0") -> pl.Expr:
        return text.str.extract(date_format.regex([name])).fill_null(default) if name in parts else pl.lit(default)

    def padded(value: pl.Expr) -> pl.Expr:
        return value.cast(pl.String).str.zfill(2)

    year = (part("short_year").cast(pl.Int32) + CENTURY).cast(pl.String) if "short_year" in parts else part("year")
    numbers = {name: number for number, name in enumerate(MONTHS, start=1)}
    named_month = part("month_name", "jan").str.head(3).str.to_lowercase().replace_strict(numbers)
    month = named_month if "month_name" in parts else part("month", "1")
    date = pl.format("{}-{}-{}", year, padded(month), padded(part("day", "1")))
    hour_of_half = part("hour_of_half").cast(pl.Int32) % 12 + 12 * (part("half").str.to_lowercase() == "pm")
    hour = hour_of_half if "half" in parts else part("hour")
    clock = pl.format("{}:{}:{}", padded(hour), padded(part("minute")), padded(part("second")))
    if "fraction" in parts:
        clock = pl.format("{}.{}", clock, part("fraction").str.head(6))
    if not date_format.has_date:
        return clock
    return pl.format("{} {}{}", date, clock, part("offset", "")) if date_format.has_clock else date
