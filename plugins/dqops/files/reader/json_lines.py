"""The fast way through JSON Lines: lines that differ only in their values become delimited text without being parsed.

`{"id": 1, "name": "a"}` is the values `1` and `a` between three pieces of fixed text. One pattern proves that every
line of a chunk is like that, and one replacement turns the fixed text into tabs. Any other chunk is parsed.
"""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Self

import polars as pl

from dqops.files.reader.records import TIDY_LETTERS
from dqops.files.reader.structured import SEPARATOR

_MAX_VALUES = 200  # a longer pattern is too large to compile
_SAMPLE_CHARS = 2**15  # how far to look for the kind of a value that is null in the first line
_LETTER = rf'[{TIDY_LETTERS}--["\\]]'
_NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?"
_TEXT = f'"(?:{_LETTER}(?: *{_LETTER})*)?"'
_ANY_VALUE = re.compile(rf'(?:(?<=":)|(?<=": ))(true|false|null|{_NUMBER}|"[^"\\]*")')
# A key starts with a letter or a digit, so that no fixed text can be found across the end of a value.
_FIXED = re.compile(r'(?:\{|\}*, ?)"\w[^"\\]*": ?(?:\{"\w[^"\\]*": ?)*|\}+\n')


@dataclass(frozen=True)
class LineShape:
    fixed: Sequence[str]
    """The text before, between and after the values."""
    is_number: Sequence[bool]

    @classmethod
    def of(cls, chunk: str) -> Self | None:
        """The shape of the chunk's first line. None if that has an array, an escape or unusual spacing."""
        lines = map(_ANY_VALUE.split, io.StringIO(chunk[:_SAMPLE_CHARS]))
        pieces = next(lines)
        fixed, values = pieces[::2], pieces[1::2]
        if not 1 < len(values) <= _MAX_VALUES or not all(map(_FIXED.fullmatch, fixed)):
            return None
        for later in lines:
            if "null" not in values or later[::2] != fixed:
                break
            values = [new if old == "null" else old for old, new in zip(values, later[1::2], strict=True)]
        return cls(tuple(fixed), tuple(value[0] in "-0123456789" for value in values))

    def fits(self, chunk: str) -> bool:
        return bool(pl.Series([chunk]).str.contains(self._pattern).item())

    def to_delimited(self, chunk: str) -> str:
        old, new = list(self._replacements), list(self._replacements.values())
        return str(pl.Series([chunk]).str.replace_many(old, new, leftmost=True).item())

    @cached_property
    def _pattern(self) -> str:
        values = [f"(?:{_NUMBER}|null)" if number else f"(?:{_TEXT}|true|false|null)" for number in self.is_number]
        line = "".join(pl.escape_regex(text) + value for text, value in zip(self.fixed, [*values, ""], strict=True))
        return rf"\A(?:{line})*\z"

    @cached_property
    def _replacements(self) -> dict[str, str]:
        """Each fixed text, with the quotes or the null beside it. The longest come first, since the first one wins."""
        pairs: dict[str, str] = {}
        for index, text in enumerate(self.fixed):
            is_first, is_last = index == 0, index == len(self.is_number)
            starts = [""] if is_first or self.is_number[index - 1] else ["", '"']
            ends = [""] if is_last else ["", "null"] if self.is_number[index] else ["", "null", '"']
            new = "" if is_first else "\n" if is_last else SEPARATOR
            pairs |= {start + text + end: new for start, end in product(starts, ends)}
        return dict(sorted(pairs.items(), key=lambda pair: -len(pair[0])))
