"""A proposed repair is plain data: how to make a new table from a stored one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from dqops.core.database import Tx
from dqops.loading.drift import edge_rows
from dqops.loading.drift.edge_rows import Line
from dqops.loading.drift.snapshot import Snapshot, data_columns
from dqops.quality.profile.model import Profile
from dqops.quality.profile.sample import Row, sample_rows


@dataclass(frozen=True)
class Output:
    """One column of the repaired table."""

    name: str
    source: str
    label: str | None = None
    """What the file itself calls the column, if anything. Any other name is a guess, and needs more evidence."""
    field: int | None = None
    """Which part of the source's text it is, counting from 1, when the recipe splits lines."""


@dataclass(frozen=True)
class Recipe:
    columns: tuple[Output, ...]
    dropped: tuple[Line, ...] = ()
    first_row: tuple[str | None, ...] | None = None
    """A row of data that had been taken for the header, with one cell for each of `columns`."""
    separator: str | None = None
    recode: bool = False
    by_values: bool = False
    """Its proposer compared values with the reference's, so only the rows that it did not see can verify it."""

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            tuple(Output(**column) for column in stored["columns"]),
            tuple(Line(line["place"], tuple(line["cells"])) for line in stored["dropped"]),
            stored["first_row"] and tuple(stored["first_row"]),
            stored["separator"],
            stored["recode"],
            stored["by_values"],
        )


@dataclass(frozen=True)
class Broken:
    """The stored table as it is now, and what it should be like."""

    table: Profile
    """Its columns and row count, without values."""
    sample: Sequence[Row]
    head: Sequence[Line]
    notes: Sequence[Line]
    labels: Sequence[str]
    """Its header's cells, before they were shortened and made distinct, if the loader kept them."""
    fault: str | None
    reference: Snapshot | None

    @property
    def names(self) -> list[str]:
        return list(data_columns(self.table))

    @property
    def expected(self) -> list[str]:
        return list(self.reference.columns) if self.reference else []


def read_broken(
    tx: Tx, schema: str, table: str, fault: str | None, reference: Snapshot | None, labels: Sequence[str] | None = None
) -> Broken:
    columns, sample = sample_rows(tx, schema, table)
    names = list(data_columns(columns))
    # Notes that the reference has too are part of what its readers are used to.
    notes = [] if reference and reference.notes else edge_rows.notes(tx, columns)
    labels = labels if labels and len(labels) == len(names) else names
    return Broken(columns, sample, edge_rows.head(tx, columns), notes, labels, fault, reference)
