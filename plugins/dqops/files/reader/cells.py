"""Say what kind of thing a cell or a column holds. Finding a header is mostly telling labels from values."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from dqops.files.reader.notation import CURRENCY, DAY_MONTH_NAME, MONTH_NAME_DAY, YEAR_FIRST

Row = Sequence[str | None]
Look = Literal["empty", "missing", "year", "number", "date", "address", "boolean", "label"]

MISSING = frozenset(
    {"n/a", "n.a.", "na", "#n/a", "null", "\\n", "nan", "none", "s/d", "n/d", "-", "--", "\u2013", "\u2014", ".", ".."}
)
_SPREADSHEET_ERROR = r"#(?:div/0|value|ref|num|null|spill|calc)!|#name\?"
# These are wider than the notations, because a value that cannot be read is still not a label.
_LIKE_A_DATE = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}(?:[ t]\d.*)?|\d{1,2}[- ][a-z]{3,9}[- ]\d{2,4}|\d{1,2}:\d\d(?::\d\d)?"
_LIKE_A_NUMBER = rf"[-+\u2212(]?\s?{CURRENCY}?\s?-?[.,]?\d[\d.,'\u2019\s]*(?:e[-+]?\d+)?-?\s?(?:%|{CURRENCY})?\)?"
_LOOKS: dict[Look, str] = {
    "empty": r"[.\-\u2013\u2014]*",  # exports fill merged cells with a dot or a dash
    "missing": "|".join([*map(re.escape, sorted(MISSING)), _SPREADSHEET_ERROR]),
    "year": r"(?:19|20)\d\d",
    "date": f"{_LIKE_A_DATE}|{YEAR_FIRST}|{DAY_MONTH_NAME}|{MONTH_NAME_DAY}",
    "number": _LIKE_A_NUMBER,
    "address": r"[^\s@]+@[^\s@]+\.\w+|https?://\S+",
    "boolean": r"true|false",
}
_LOOK = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _LOOKS.items()), re.IGNORECASE)
_LONGEST_VALUE = 300  # longer text is prose


def look(cell: str | None) -> Look:
    text = (cell or "").strip()
    match = _LOOK.fullmatch(text) if len(text) <= _LONGEST_VALUE else None
    return match.lastgroup if match else "label"  # type: ignore[return-value]


def cell_at(row: Row, position: int) -> str:
    """The trimmed cell, or an empty string past the end of a short row."""
    return (row[position] or "").strip() if position < len(row) else ""


def filled_positions(row: Row) -> list[int]:
    """The positions of the cells that hold more than spaces, dots and dashes."""
    return [position for position, cell in enumerate(row) if cell and cell.strip().strip(".-\u2013\u2014")]


def is_blank(row: Row) -> bool:
    return not "".join(filter(None, row)).strip()


def typed_columns(rows: Sequence[Row]) -> dict[int, Look]:
    """The columns that mostly hold one kind of value, by position. The others hold labels, or nothing."""
    typed: dict[int, Look] = {}
    for position in range(max(map(len, rows), default=0)):
        looks = Counter(look(cell_at(row, position)) for row in rows)
        del looks["empty"], looks["missing"]
        if looks["number"]:
            looks["number"] += looks.pop("year", 0)
        for kind, count in looks.most_common(1):
            if kind != "label" and count * 2 > looks.total():
                typed[position] = kind
    return typed


def only_labels(row: Row) -> bool:
    return all(look(cell) in ("empty", "label") for cell in row)


def names_columns(row: Row, typed: dict[int, Look]) -> bool:
    """Whether the row can be a row of names over these columns: no cell is a value of its own column's kind.

    Years, and 1, 2, 3, are names too when they head columns of other numbers.
    """
    looks = {position: look(cell_at(row, position)) for position in typed}
    if cell_at(row, 0) == "0" and "label" in looks.values():  # a program numbered the header's row as well
        looks.pop(0, None)
    numbers = [cell_at(row, position) for position, kind in looks.items() if kind == "number"]
    clashes = {kind for position, kind in looks.items() if kind == typed[position]}
    if len(numbers) >= 3 and numbers[0] in ("0", "1"):
        counting_up = [str(int(numbers[0]) + step) for step in range(len(numbers))]
        if numbers == counting_up:
            clashes.discard("number")
    return not clashes
