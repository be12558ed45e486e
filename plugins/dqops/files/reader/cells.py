"""What a single cell looks like. Finding a header is mostly telling labels from values."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

Row = Sequence[str | None]
Look = Literal["empty", "missing", "year", "number", "date", "address", "boolean", "label"]

MISSING = frozenset(
    {"n/a", "n.a.", "na", "#n/a", "null", "\\n", "nan", "none", "s/d", "n/d", "-", "--", "\u2013", "\u2014", ".", ".."}
)
_SPREADSHEET_ERROR = r"#(?:div/0|value|ref|num|null|spill|calc)!|#name\?"
_LOOKS: dict[Look, str] = {
    "empty": r"[.\-\u2013\u2014]*",  # exports fill merged cells with a dot or a dash
    "missing": "|".join([*map(re.escape, sorted(MISSING)), _SPREADSHEET_ERROR]),
    "year": r"(?:19|20)\d\d",
    "date": r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}(?:[ t]\d.*)?|\d{1,2}[- ][a-z]{3,9}[- ]\d{2,4}|\d{1,2}:\d\d(?::\d\d)?",
    "number": r"[-+\u2212(]?\s?[$€£¥]?\s?-?[.,]?\d[\d.,'\s]*(?:e[-+]?\d+)?[%€)]?",
    "address": r"[^\s@]+@[^\s@]+\.\w+|https?://\S+",
    "boolean": r"true|false",
}
_LOOK = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _LOOKS.items()), re.IGNORECASE)
_LONGEST_VALUE = 300


def look(cell: str | None) -> Look:
    text = (cell or "").strip()
    found = _LOOK.fullmatch(text) if len(text) <= _LONGEST_VALUE else None
    return found.lastgroup if found else "label"  # type: ignore[return-value]


def at(row: Row, position: int) -> str:
    """The trimmed cell, or an empty string past the end of a short row."""
    return (row[position] or "").strip() if position < len(row) else ""


def filled(row: Row) -> list[int]:
    """The positions of the cells that say something."""
    return [position for position, cell in enumerate(row) if cell and cell.strip().strip(".-\u2013\u2014")]


def is_blank(row: Row) -> bool:
    return not "".join(filter(None, row)).strip()


def typed_columns(rows: Sequence[Row]) -> dict[int, Look]:
    """The columns that mostly hold one kind of value, by position. The others hold labels, or nothing."""
    typed: dict[int, Look] = {}
    for position in range(max(map(len, rows), default=0)):
        looks = Counter(look(at(row, position)) for row in rows)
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
    looks = {position: look(at(row, position)) for position in typed}
    numbers = [at(row, position) for position, kind in looks.items() if kind == "number"]
    counts_up = len(numbers) >= 3 and numbers in (
        [str(first + step) for step in range(len(numbers))] for first in (0, 1)
    )
    return not any(kind == typed[position] and not (kind == "number" and counts_up) for position, kind in looks.items())
