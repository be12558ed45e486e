"""A recipe is a proposed repair as plain data: how to make a new table from a broken one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from pydantic import TypeAdapter

from dqops.core.database import Tx
from dqops.loading.drift import edge_rows
from dqops.loading.drift.edge_rows import Line
from dqops.loading.drift.snapshot import Snapshot, data_columns
from dqops.quality.profile.model import Profile
from dqops.quality.profile.sample import Row, sample_rows
from dqops.sql.names import Relation


@dataclass(frozen=True)
class OutputColumn:
    """One column of the repaired table."""

    name: str
    source: str
    label: str | None = None
    """What the file itself calls the column, if anything. Any other name is a guess, and needs more evidence."""
    field: int | None = None
    """Which part of the source's text it is, counting from 1, when the recipe splits lines."""


@dataclass(frozen=True)
class Recipe:
    columns: tuple[OutputColumn, ...]
    dropped: tuple[Line, ...] = ()
    first_row: tuple[str | None, ...] | None = None
    """A row of data that had been taken for the header, with one cell for each of `columns`."""
    separator: str | None = None
    recode: bool = False
    by_values: bool = False
    """Whether the proposer matched columns by their values. Then only the rows that it did not see can verify it."""

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return TypeAdapter(cls).validate_python(stored)


@dataclass(frozen=True)
class BrokenTable:
    """The table to repair, as it is stored now, with the healthy earlier version that it should resemble."""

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
    tx: Tx, table: Relation, fault: str | None, reference: Snapshot | None, labels: Sequence[str] | None = None
) -> BrokenTable:
    columns, sample = sample_rows(tx, table)
    names = list(data_columns(columns))
    # If the reference has notes below its data too, readers expect them, and they stay.
    notes = [] if reference and reference.notes else edge_rows.read_notes(tx, columns)
    labels = labels if labels and len(labels) == len(names) else names
    return BrokenTable(columns, sample, edge_rows.read_head(tx, columns), notes, labels, fault, reference)
