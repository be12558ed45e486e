"""Sets of characters, held as sorted ranges of code points, and their syntax in PostgreSQL's regular expressions."""

import sys
import unicodedata
from collections.abc import Iterable
from functools import cache

Characters = tuple[tuple[int, int], ...]


def union(ranges: Iterable[tuple[int, int]]) -> Characters:
    merged: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
        else:
            merged.append((low, high))
    return tuple(merged)


def from_text(text: str) -> Characters:
    return union((ord(character), ord(character)) for character in text)


def complement(characters: Characters) -> Characters:
    starts = [0, *(high + 1 for _, high in characters)]
    ends = [*(low - 1 for low, _ in characters), sys.maxunicode]
    return tuple((low, high) for low, high in zip(starts, ends, strict=True) if low <= high)


@cache
def category(name: str) -> Characters:
    """A Unicode general category, such as `L` or `Lu`; empty when there is no such category."""
    points = (point for point in range(sys.maxunicode + 1) if unicodedata.category(chr(point)).startswith(name))
    return union((point, point) for point in points)


def to_postgres(characters: Characters) -> str:
    """One atom of a PostgreSQL regular expression that matches exactly these characters."""
    if not characters:
        return r"\u0000"  # PostgreSQL text never holds NUL, so this matches nothing
    if characters[-1][1] == sys.maxunicode:
        excluded = complement(characters)
        return f"[^{_format_ranges(excluded)}]" if excluded else "."
    if len(characters) == 1 and characters[0][0] == characters[0][1]:
        return _escape(characters[0][0])
    return f"[{_format_ranges(characters)}]"


def _format_ranges(characters: Characters) -> str:
    return "".join(_escape(low) if low == high else f"{_escape(low)}-{_escape(high)}" for low, high in characters)


def _escape(point: int) -> str:
    character = chr(point)
    if character.isascii() and character.isprintable():
        return "\\" + character if character in r"\^$.|?*+()[]{}-" else character
    return rf"\u{point:04x}" if point <= 0xFFFF else rf"\U{point:08x}"


DIGIT: Characters = ((ord("0"), ord("9")),)
WORD = union([*DIGIT, (ord("A"), ord("Z")), (ord("a"), ord("z")), *from_text("_")])
LINE_END = from_text("\n\r\u2028\u2029")
SPACE = union([*LINE_END, *from_text("\t\v\f \u00a0\u1680\u202f\u205f\u3000\ufeff"), (0x2000, 0x200A)])
