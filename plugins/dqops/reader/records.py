"""Records as the file holds them, before anyone knows which of them is the header."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

import polars as pl

from dqops.reader.cells import Row


@dataclass(frozen=True)
class Regular:
    """Records that are all as wide as was asked: a text column for each field, null where it is empty."""

    frame: pl.DataFrame
    tidy: bool
    """Whether it is known that no field has space at its ends, or a character that may need normalizing."""

    def __len__(self) -> int:
        return self.frame.height


Block = Sequence[Row] | Regular
"""Consecutive records."""

HEAD_ROWS = 200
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
