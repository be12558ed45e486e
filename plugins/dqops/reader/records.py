"""Records as the file holds them, before anyone knows which of them is the header."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Protocol

import polars as pl

from dqops.reader.cells import Row


@dataclass(frozen=True)
class Regular:
    """Delimited text in which every record is well quoted and has `width` fields."""

    text: str
    separator: str
    width: int
    tidy: bool
    """Whether it is known that no field has a line break, space at its ends, or a character to normalize."""

    @cached_property
    def frame(self) -> pl.DataFrame:
        """A text column for each field, null where it is empty."""
        names = [f"c{position}" for position in range(self.width)]
        # A line of our own comes first, or the start of a field could pass for a BOM or a compressed file.
        data = f"{self.separator.join(names)}\n{self.text}".encode()
        return pl.read_csv(data, separator=self.separator, schema=dict.fromkeys(names, pl.String), null_values="")

    def __len__(self) -> int:
        return self._line_count if self.tidy else self.frame.height

    @cached_property
    def _line_count(self) -> int:
        return self.text.count("\n")


Block = Sequence[Row] | Regular
"""Consecutive records."""

HEAD_ROWS = 200
REGULAR_FIELDS = 1600
"""Wider records are read one by one: their pattern would be too large to compile."""
_BLOCK_CELLS = 400_000


class Records(Protocol):
    @property
    def found(self) -> Mapping[str, str | None]:
        """What was used to read the file: its format, and its encoding and separator or its sheet."""

    def head(self) -> list[Row]:
        """The first records, blank ones included."""

    def blocks(self, width: int) -> Iterator[Block]:
        """Every record from the first on. May be called again."""


def in_blocks(rows: Iterable[Row], width: int) -> Iterator[Block]:
    remaining = iter(rows)
    while block := list(islice(remaining, max(HEAD_ROWS, _BLOCK_CELLS // max(width, 1)))):
        yield block
