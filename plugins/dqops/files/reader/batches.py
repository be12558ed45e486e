"""The batches in which a table is read. Each row carries the number that a spreadsheet shows for it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import polars as pl

from dqops.files.reader.cells import Row
from dqops.files.reader.names import ROW

FIELDS = "_fields"
"""The column that holds how many fields a record has. Empty fields past the last column are not counted."""


@dataclass(frozen=True)
class Aside:
    """A row of the file that is not data."""

    row: int
    reason: str
    """preamble, units, total, footnote, repeated_header or too_many_fields."""
    cells: Row


@dataclass(frozen=True)
class Batch:
    """Consecutive records of a file. Each but the header is in exactly one of `rows`, `aside` and `blank`."""

    rows: pl.DataFrame
    """`_row`, `_fields` and a text column for each of `FileTable.keys`. An empty or absent field is null."""
    aside: Sequence[Aside] = ()
    blank: Sequence[int] = ()
    tidy: bool = False
    """Whether the values are known to need no trimming: see `Regular.tidy`."""
    is_last: bool = False

    def without(self, numbers: Collection[int], reason: str) -> "Batch":
        """The batch with these rows set aside."""
        leaving = self.rows[ROW].is_in(list(numbers))
        aside = [Aside(row[0], reason, row[2:]) for row in self.rows.filter(leaving).iter_rows()]
        return replace(
            self, rows=self.rows.filter(~leaving), aside=sorted([*self.aside, *aside], key=lambda at: at.row)
        )

    def followed_by(self, other: "Batch") -> "Batch":
        aside, blank = [*self.aside, *other.aside], [*self.blank, *other.blank]
        return Batch(self.rows.vstack(other.rows), aside, blank, self.tidy and other.tidy)


@dataclass(frozen=True)
class Lines:
    """Rows of data that can be loaded without being split: `_row`, and each `line` as the file has it."""

    rows: pl.DataFrame
    separator: str

    def where(self, wanted: pl.Series) -> "Lines":
        return replace(self, rows=self.rows.filter(wanted))
