"""The one definition of how people write numbers, dates, times and booleans.

A notation is a list of steps that turns trimmed text into what PostgreSQL reads exactly, or rejects it. The steps are
plain data, so three engines can run them: `read` below in Python, `spellings.py` in polars and `notation_sql.py` in
SQL. Patterns must therefore mean the same in all three: write `[0-9]` for a digit, and use no lookaround.
Keep them few: PostgreSQL caches 32 patterns, and a query that needs more compiles them again for every row.
"""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple


class Lowercase:
    """Put the text in lower case."""


class Swap(NamedTuple):
    """Replace every occurrence of each key with its value."""

    pairs: Mapping[str, str]


class Replace(NamedTuple):
    """Replace the first match of the pattern. In the template, `{1}` stands for the first group."""

    pattern: str
    template: str = ""

    def replacement(self, reference: str) -> str:
        r"""The template in an engine's own syntax, given how it refers to group N: `\N` in SQL."""
        return self.template.format(*(reference.replace("N", str(group)) for group in range(4)))


class Require(NamedTuple):
    """Reject the text unless all of it matches the pattern. The pattern must not capture."""

    pattern: str


Steps = Sequence[Lowercase | Swap | Replace | Require]

SPACES = " \xa0\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000"
WHITESPACE = SPACES + "\t\n\v\f\r\x85\u1680\u2028\u2029"
CURRENCY = "[$€£¥]"
_FULL_WIDTH_OFFSET = 0xFEE0
_LOOKALIKES = {
    **{chr(ord(plain) + _FULL_WIDTH_OFFSET): plain for plain in "0123456789+-.,()$%'eE"},
    **dict.fromkeys(SPACES[1:], " "),
    "\u2212": "-",
    "\u2019": "'",
    "\uffe1": "£",
    "\uffe5": "¥",
}
_EXPONENT = "(?:[eE][-+]?[0-9]{1,3})?"
STRIP_AMOUNT: Steps = (
    Swap(_LOOKALIKES),
    Replace(r"^\((.*)\)$", "-{1}"),  # accountants write a negative amount in brackets
    Replace(f"^([-+]?)(?: ?{CURRENCY} ?| )", "{1}"),
    Replace(f" ?{CURRENCY}$| $"),
    Replace("^(.*[0-9]) ?-$", "-{1}"),  # or with the minus after it
)
"""Leaves an amount as a sign, digits and marks."""

_MONTH_NAMES = (
    "jan january ene enero; feb february febrero; mar march marzo; apr april abr abril; may mayo; jun june junio; "
    "jul july julio; aug august ago agosto; sep sept september set septiembre setiembre; oct october octubre; "
    "nov november noviembre; dec december dic diciembre"
)
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES.split(";"), 1) for name in names.split()}
_MONTH = "|".join(_MONTHS)
_YEAR = "[0-9]{4}|[0-9]{2}"
YEAR_FIRST = "([0-9]{4})[-/.]([0-9][0-9]?)[-/.]([0-9][0-9]?)"
YEAR_LAST = f"([0-9][0-9]?)[-/.]([0-9][0-9]?)[-/.]({_YEAR})"
DAY_MONTH_NAME = f"([0-9][0-9]?)(?: de)?[-/ ]({_MONTH})[.]?(?: de|,)?[-/ ]({_YEAR})"
MONTH_NAME_DAY = f"({_MONTH})[.]? ([0-9][0-9]?),? ([0-9]{{4}})"
_COMPACT = "([0-9]{4})([0-9]{2})([0-9]{2})"

DAY_OF_ANY_YEAR = "(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31"
_MULTIPLE_OF_FOUR = "[2468][048]|[13579][26]"
_LEAP_YEAR = f"[1-9][0-9](?:0[48]|{_MULTIPLE_OF_FOUR})|(?:{_MULTIPLE_OF_FOUR})00"
ISO_DATE = f"(?:[1-9][0-9]{{3}}-(?:{DAY_OF_ANY_YEAR})|(?:{_LEAP_YEAR})-02-29)"
"""Matches only the days that the calendar has."""

_MINUTES = "[0-5][0-9](?::[0-5][0-9](?:[.][0-9]{1,9})?)?"
CLOCK = f"(?:(?:0?[1-9]|1[0-2]):{_MINUTES} ?[ap]m|(?:[01]?[0-9]|2[0-3]):{_MINUTES})"
ZONE = "(?:z|utc|[-+](?:0[0-9]|1[0-5])(?::?[0-5][0-9])?)"
BEFORE_CLOCK = "(?:t|,? +)"


def _number_pattern(point: str, group: str) -> str:
    in_threes = f"[1-9][0-9]{{0,2}}(?:[{group} '][0-9]{{3}})+"
    in_lakhs = f"[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}"
    return f"[-+]?(?:(?:{in_threes}|{in_lakhs}|[0-9]+)(?:[{point}][0-9]*)?|[{point}][0-9]+){_EXPONENT}"


def _digit_steps(point: str, group: str) -> tuple[Require, Swap]:
    """Thousands may be grouped by the other mark, a space or an apostrophe."""
    return Require(_number_pattern(point, group)), Swap({**dict.fromkeys(f"{group} '+", ""), point: "."})


DIGITS = {".": _digit_steps(".", ","), ",": _digit_steps(",", ".")}
_PERCENT = Replace("([0-9]) ?%$", "{1}e-2")
NUMBER: Mapping[str, Steps] = {point: (*STRIP_AMOUNT, _PERCENT, *steps) for point, steps in DIGITS.items()}
"""By decimal mark. `12%` is 0.12, as it is in a spreadsheet."""
SERIAL_DAY = "[1-6][0-9]{4}"
"""A date as a spreadsheet counts it, in days from `SERIAL_EPOCH`: 1927 to 2091. A shorter number may be a year."""
SERIAL_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001
TIME: Steps = (Lowercase(), Require(CLOCK))
BOOLEAN: Steps = (
    Lowercase(),
    Replace("^(?:t|yes|y|1|s[iíÍ]?|verdadero)$", "true"),
    Replace("^(?:f|no|n|0|falso)$", "false"),
    Require("true|false"),
)


def unambiguous_number_steps(doubtful_marks: str) -> Steps:
    """Read a number with a decimal point, but reject it if one of these marks could be either kind, as in `1,234`."""
    ambiguous = f"^[-+]?[1-9][0-9]{{0,2}}(?:[ '][0-9]{{3}})*[{doubtful_marks}][0-9]{{3}}{_EXPONENT}$"
    return (*STRIP_AMOUNT, Replace(ambiguous), *DIGITS["."])


def day_steps(order: str | None, followed_by: str = "") -> Steps:
    """Rewrite the date that starts a lower-case text as `2024-01-31`. What follows it must match `followed_by`.

    `order` is `dmy` or `mdy`. Without one, a date such as `01/02/2024` is rejected.
    """
    layouts = {YEAR_FIRST: "{1}-{2}-{3}", _COMPACT: "{1}-{2}-{3}"}
    if order:
        layouts[YEAR_LAST] = "{3}-{2}-{1}" if order == "dmy" else "{3}-{1}-{2}"
    layouts |= {DAY_MONTH_NAME: "{3}-{2}-{1}", MONTH_NAME_DAY: "{3}-{1}-{2}"}
    any_layout = re.sub(r"\((?!\?)", "(?:", "|".join(layouts))  # the same patterns, without capturing
    months = _MONTHS | {str(number): number for number in range(1, 10)}
    return (
        Require(f"(?:{any_layout}){followed_by}"),
        *(Replace(f"^{layout}", template) for layout, template in layouts.items()),
        Replace("^(69|[7-9][0-9])-", "19{1}-"),  # two-digit years follow POSIX: 69 is 1969, and 68 is 2068
        Replace("^([0-9]{2})-", "20{1}-"),
        Swap({f"-{name}-": f"-{number:02}-" for name, number in months.items()}),
        Replace("^([0-9]{4}-[0-9]{2}-)([0-9])([^0-9]|$)", "{1}0{2}{3}"),
        Require(f"{ISO_DATE}(?:[^0-9].*)?"),
    )


def date_steps(order: str | None) -> Steps:
    """Read a date, also when a spreadsheet has put midnight after it."""
    return (Lowercase(), Replace("[ t]0?0:00(?::00(?:[.]0+)?)?$"), *day_steps(order))


def timestamp_steps(order: str | None) -> Steps:
    """Read a date with an optional clock and zone. Those two stay as written, each after one space."""
    return (
        Lowercase(),
        *day_steps(order, followed_by=f"(?:{BEFORE_CLOCK}{CLOCK} *{ZONE}?)?"),
        Replace(f"{BEFORE_CLOCK}([0-9:.]+(?: ?[ap]m)?) *", " {1} "),
    )


def read(text: str, steps: Steps) -> str | None:
    """Run the steps in Python. None if they reject the text."""
    text = text.strip(WHITESPACE)
    for step in steps:
        match step:
            case Replace(pattern) if re.search(pattern, text):
                text = re.sub(pattern, step.replacement(r"\g<N>"), text, count=1)
            case Require(pattern) if not re.fullmatch(pattern, text):
                return None
            case Swap(pairs):
                for old, new in pairs.items():
                    text = text.replace(old, new)
            case Lowercase():
                text = text.lower()
    return text


def read_numbers(texts: Collection[str]) -> dict[str, float]:
    """The value of each text of a column that is a number, for statistics. `12%` counts as 12.

    As in the Reader, the decimal mark that reads more of the texts wins. On a tie it is the point.
    """
    amounts = {text: _strip_amount(text) for text in texts}
    by_point = _read_floats(amounts, ".")
    if len(by_point) == len(texts):
        return by_point
    return max(by_point, _read_floats(amounts, ","), key=len)


def _read_floats(amounts: Mapping[str, str], point: str) -> dict[str, float]:
    valid, marks = DIGITS[point]
    is_valid, table = re.compile(valid.pattern).fullmatch, str.maketrans(dict(marks.pairs))
    numbers = {}
    for text, amount in amounts.items():
        if is_valid(amount) and math.isfinite(number := float(amount.translate(table))):
            numbers[text] = number
    return numbers


def _strip_amount(text: str) -> str:
    bare = text.strip(" $€£¥%")
    if not bare.removeprefix("-").strip("0123456789.,"):  # most need no more, and the steps are slow
        return bare
    return read(text.strip(WHITESPACE).removesuffix("%"), STRIP_AMOUNT) or ""


@lru_cache(maxsize=4096)
def is_number_shape(shape: str) -> bool:
    """Whether values of this shape can be numbers. In a shape, `9` is a run of digits and `a` a run of letters.

    A letter counts as an exponent only before a sign, since `9a9` is more often a code.
    """
    example = re.sub("a[-+]9", "e+1", shape).replace("9", "100")
    return bool(read_numbers([example]))


def date_order(text: str) -> str | None:
    """`ymd`, `dmy` or `mdy`, if the text starts with a date in digits that can be in only that order."""
    if re.match(f"{YEAR_FIRST}(?:[ T]|$)", text):
        return "ymd"
    if not (date := re.match(f"{YEAR_LAST}(?:[ T]|$)", text)):
        return None
    if int(date[1]) > 12:
        return "dmy"
    return "mdy" if int(date[2]) > 12 else None
