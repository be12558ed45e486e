"""What JSON and Parquet share: columns that the file itself names, so that no header or note is looked for."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import polars as pl

from dqops.files.reader.cells import Row
from dqops.files.reader.records import HEAD_ROWS, TIDY_LETTERS, Block, Regular

SEPARATOR = "\t"
_TIDY = f"^(?:[{TIDY_LETTERS}](?:[ {TIDY_LETTERS}]*[{TIDY_LETTERS}])?)?$"


class StructuredRecords(ABC):
    """Records whose first row is their labels. They are handed on as delimited text, which loads fastest."""

    format: str
    labels: Sequence[str]
    sql_types: Mapping[int, str] = {}
    """By position, the PostgreSQL type of each column whose type the file states."""
    stored_numbers: Mapping[int, bool]
    """By position, the columns that hold numbers as such, and whether text like `1,5` stands beside them."""

    @property
    def found(self) -> Mapping[str, str | None]:
        return {"format": self.format, "separator": SEPARATOR}

    def head(self) -> list[Row]:
        first = (row for block in islice(self.data(), 1) for row in block.frame.head(HEAD_ROWS - 1).rows())
        return [self._header, *first]

    def blocks(self, width: int) -> Iterator[Block]:
        yield [self._header]
        yield from self.data()

    @abstractmethod
    def data(self) -> Iterator[Regular]:
        """Every record, with a field for each label."""

    @property
    def _header(self) -> Row:
        return [label.strip() or f"col_{number}" for number, label in enumerate(self.labels, 1)]


def as_block(frame: pl.DataFrame) -> Regular:
    is_tidy = pl.col(pl.String).str.contains(_TIDY).all()
    tidy = all(column.item() for column in frame.select(is_tidy))
    text = frame.write_csv(include_header=False, separator=SEPARATOR)
    return Regular(text, SEPARATOR, frame.width, tidy)
