"""The raw records of a file, before the header has been found among them."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Protocol

import polars as pl

from dqops.files.reader.cells import Row


@dataclass(frozen=True)
class Regular:
    """Delimited text in which every record is well quoted and has `width` fields, or is an empty line."""

    text: str
    separator: str
    width: int
    tidy: bool
    """Whether it is known that no field has a line break, space at its ends, or a character to normalize."""

    @cached_property
    def frame(self) -> pl.DataFrame:
        """A text column for each field, null where it is empty."""
        return split_fields(pl.Series([self.text]), self.separator, self.width, ending="")

    @cached_property
    def lines(self) -> pl.Series:
        """The text split into lines. These are its records only if it is tidy."""
        return pl.Series("line", [self.text]).str.split("\n").explode().head(-1)

    def __len__(self) -> int:
        return len(self.lines) if self.tidy else self.frame.height


Block = Sequence[Row] | Regular  # consecutive records

TIDY_LETTERS = r"!-~\xa1-\u02ff"  # visible, and below the combining accents
HEAD_ROWS = 200  # the header is looked for among these
REGULAR_FIELDS = 1600  # wider records are read one by one, since their pattern would be too large to compile
_BLOCK_CELLS = 400_000  # bounds the memory that a block of Python rows takes


class Records(Protocol):
    @property
    def found(self) -> Mapping[str, str | None]:
        """What was used to read the file: its format, and its encoding and separator or its sheet."""

    def head(self) -> list[Row]:
        """The first records, blank ones included."""

    def blocks(self, width: int) -> Iterator[Block]:
        """Every record from the first on. May be called again."""


def field_keys(width: int) -> list[str]:
    """The frame's column names: `c0`, `c1` and so on. Polars would read some real names as patterns."""
    return [f"c{position}" for position in range(width)]


def split_fields(texts: pl.Series, separator: str, width: int, *, ending: str) -> pl.DataFrame:
    """Split regular records into a text column for each field. `ending` is what each text lacks of its line's end."""
    names, data = field_keys(width), io.BytesIO()
    # A line of our own comes first, or the start of a field could pass for a BOM or a compressed file.
    data.write(f"{separator.join(names)}\n".encode())
    texts.to_frame().write_csv(data, include_header=False, quote_style="never", line_terminator=ending)
    return pl.read_csv(data.getvalue(), separator=separator, schema=dict.fromkeys(names, pl.String), null_values="")


def in_blocks(rows: Iterable[Row], width: int) -> Iterator[Block]:
    remaining = iter(rows)
    while block := list(islice(remaining, max(HEAD_ROWS, _BLOCK_CELLS // max(width, 1)))):
        yield block
