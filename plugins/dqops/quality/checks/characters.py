"""Sets of characters, held as sorted ranges of code points, and their syntax in an engine's regular expressions."""

import sys
import unicodedata
from collections.abc import Iterable
from functools import cache

from dqops.sql.engines.regex import RegexSyntax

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


def to_atom(characters: Characters, syntax: RegexSyntax) -> str:
    """One atom of a regular expression that matches exactly these characters."""
    if not characters:
        return syntax.nothing
    if characters[-1][1] == sys.maxunicode:
        excluded = complement(characters)
        return f"[^{_format_ranges(excluded, syntax)}]" if excluded else syntax.anything
    if len(characters) == 1 and characters[0][0] == characters[0][1]:
        return _escape(characters[0][0], syntax)
    return f"[{_format_ranges(characters, syntax)}]"


def _format_ranges(characters: Characters, syntax: RegexSyntax) -> str:
    ends = ((low,) if low == high else (low, high) for low, high in characters)
    return "".join("-".join(_escape(point, syntax) for point in points) for points in ends)


def _escape(point: int, syntax: RegexSyntax) -> str:
    character = chr(point)
    if character.isascii() and character.isprintable():
        return "\\" + character if character in r"\^$.|?*+()[]{}-&" else character
    return syntax.code_point.format(point)


DIGIT: Characters = ((ord("0"), ord("9")),)
WORD = union([*DIGIT, (ord("A"), ord("Z")), (ord("a"), ord("z")), *from_text("_")])
LINE_END = from_text("\n\r\u2028\u2029")
SPACE = union([*LINE_END, *from_text("\t\v\f \u00a0\u1680\u202f\u205f\u3000\ufeff"), (0x2000, 0x200A)])
