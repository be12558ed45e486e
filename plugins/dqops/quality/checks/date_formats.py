"""Read dates and times that are written in a Java `DateTimeFormatter` pattern, such as `dd/MM/yyyy HH:mm`.

A pattern becomes a regular expression that PostgreSQL and polars both run, with one group for each part.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
CENTURY = 2000  # of a year in two digits, as in Java

_TOKEN = re.compile(r"'(?:[^']|'')*'|([A-Za-z])\1*|.", re.DOTALL)
_FULL_MONTHS = "January|February|March|April|May|June|July|August|September|October|November|December"
_OFFSET = ("offset", "Z|[+-](?:0[0-9]|1[0-5])(?::?[0-5][0-9])?")
# Each run of letters, with the part that it stands for and its regular expression. `YYYY` and `DD` are Java's week
# year and day of the year, but beside a month people mean the year and the day.
_LETTERS = {
    **dict.fromkeys(["yyyy", "uuuu", "YYYY", "y", "u"], ("year", "[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9]")),
    **dict.fromkeys(["yy", "uu", "YY"], ("short_year", "[0-9]{2}")),
    "M": ("month", "1[0-2]|0?[1-9]"),
    "MM": ("month", "1[0-2]|0[1-9]"),
    "MMM": ("month_name", "|".join(f"{name.title()}|{name.upper()}" for name in MONTHS)),
    "MMMM": ("month_name", f"{_FULL_MONTHS}|{_FULL_MONTHS.upper()}"),
    "d": ("day", "3[01]|[12][0-9]|0?[1-9]"),
    **dict.fromkeys(["dd", "DD"], ("day", "3[01]|[12][0-9]|0[1-9]")),
    **dict.fromkeys(["E", "EE", "EEE"], ("weekday", "Mon|Tue|Wed|Thu|Fri|Sat|Sun")),
    "EEEE": ("weekday", "(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day"),
    "H": ("hour", "2[0-3]|[01]?[0-9]"),
    "HH": ("hour", "2[0-3]|[01][0-9]"),
    "h": ("hour_of_half", "1[0-2]|0?[1-9]"),
    "hh": ("hour_of_half", "1[0-2]|0[1-9]"),
    "a": ("half", "[AP]M|[ap]m"),
    "m": ("minute", "[0-5]?[0-9]"),
    "mm": ("minute", "[0-5][0-9]"),
    "s": ("second", "[0-5]?[0-9]"),
    "ss": ("second", "[0-5][0-9]"),
    **{"S" * digits: ("fraction", f"[0-9]{{{digits}}}") for digits in range(1, 10)},
    **{letter * count: _OFFSET for letter in "XxZ" for count in range(1, 6)},
    "'Z'": ("offset", "Z"),
}
_OPTIONAL = {"[": "(?:", "]": ")?"}


@dataclass(frozen=True)
class DateFormat:
    """A pattern, as `written` and as pieces: each the name of a part, or None, and its regular expression."""

    written: str
    pieces: tuple[tuple[str | None, str], ...]

    @property
    def parts(self) -> set[str]:
        return {part for part, _ in self.pieces if part}

    @property
    def has_date(self) -> bool:
        return not self.parts.isdisjoint({"year", "short_year"})

    @property
    def has_clock(self) -> bool:
        return not self.parts.isdisjoint({"hour", "hour_of_half"})

    def regex(self, captured: Collection[str] = ()) -> str:
        """The expression for a whole value, in which only these parts are capturing groups."""
        groups = (f"({'' if part in captured else '?:'}{regex})" if part else regex for part, regex in self.pieces)
        return f"^{''.join(groups)}$"


@cache
def parse_format(written: str) -> DateFormat | None:
    """Read a pattern. None if it has other letters, or does not make a date or a time of day."""
    pieces: list[tuple[str | None, str]] = []
    for token in (found[0] for found in _TOKEN.finditer(written)):
        if token in _LETTERS:
            pieces.append(_LETTERS[token])
        elif token.isascii() and token.isalpha() and token != "T":  # people leave the T of ISO 8601 unquoted
            return None
        else:
            text = token[1:-1].replace("''", "'") or "'" if token.startswith("'") else token
            pieces.append((None, _OPTIONAL.get(token) or re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)))
    date_format = DateFormat(written, tuple(pieces))
    return date_format if _is_complete(date_format) else None


def _is_complete(date_format: DateFormat) -> bool:
    parts = date_format.parts
    try:
        groups = re.compile(date_format.regex(parts)).groups
    except re.error:  # unbalanced brackets
        return False
    has_month = not parts.isdisjoint({"month", "month_name"})
    return (
        groups == len(parts)
        and (date_format.has_date or date_format.has_clock)
        and (date_format.has_date or not has_month)
        and (has_month or "day" not in parts)
        and ("hour_of_half" in parts) == ("half" in parts)
        and (date_format.has_clock or parts.isdisjoint({"minute", "second", "fraction"}))
    )
