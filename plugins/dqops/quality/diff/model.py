"""What to compare, and what was found. The two tables are called A and B."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from dqops.quality.diff.options import Options
from dqops.sql.catalog import Table

Cells = Mapping[str, str | None]


@dataclass(frozen=True)
class Side:
    """A table, or those of its rows that meet `condition`, which is validated SQL."""

    table: Table
    condition: str | None = None

    @property
    def rows(self) -> str:
        """The FROM and WHERE text."""
        return f"{self.table.sql} where ({self.condition})" if self.condition else self.table.sql


@dataclass(frozen=True)
class Comparison:
    """Two sides, ready to compare. `sensitive` names, in lower case, are masked on both."""

    a: Side
    b: Side
    options: Options
    sensitive: frozenset[str] = frozenset()
    samples: int = 5


@dataclass(frozen=True)
class Both:
    """A number for each side. A total is None if there is nothing to add up."""

    a: Decimal | int | None
    b: Decimal | int | None


@dataclass(frozen=True)
class ExtraRow:
    """A row that one side has `times` more often than the other."""

    values: Cells
    times: int


@dataclass(frozen=True)
class ChangedRow:
    """A row's key, and the columns that changed, as each side has them."""

    key: Cells
    a: Cells
    b: Cells


@dataclass(frozen=True)
class Diff:
    """How two tables differ. Each row is unchanged, changed, or only on its side. Columns go by A's names."""

    a: str
    b: str
    key: Sequence[str]
    rows: Both
    repeated_keys: Both
    totals: Mapping[str, Both]
    columns_only_in_a: Sequence[str]
    columns_only_in_b: Sequence[str]
    retyped: Mapping[str, tuple[str, str]]
    unchanged: int
    only_in_a: int
    only_in_b: int
    changed: int
    changed_by_column: Mapping[str, int]
    samples_only_in_a: Sequence[ExtraRow]
    samples_only_in_b: Sequence[ExtraRow]
    samples_changed: Sequence[ChangedRow]
    query: str
    """Returns all the rows that differ, unmasked."""

    @property
    def differing_rows(self) -> int:
        return self.only_in_a + self.only_in_b + self.changed

    @property
    def is_same(self) -> bool:
        return not (self.differing_rows or self.columns_only_in_a or self.columns_only_in_b)
