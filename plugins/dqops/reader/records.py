"""Records as the file holds them, before anyone knows which of them is the header."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Protocol

import polars as pl

from dqops.reader.cells import Row

Block = Sequence[Row] | pl.DataFrame
"""Consecutive records: a frame of text when all are as wide as was asked, otherwise row by row."""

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
