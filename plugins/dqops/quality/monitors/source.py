"""A `Source` is a relation to measure, and the way to query it. `other_source.py` has that of the other engines."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import psycopg
from psycopg.rows import tuple_row

from dqops.core.database import Tx
from dqops.core.giving_way import LOCKED
from dqops.findings.gaps import explain_gap
from dqops.messages.errors import DqopsError, failure
from dqops.quality.monitors.syntax import Syntax
from dqops.quality.profile.sample import plan_sample, read_layout
from dqops.sql import catalog
from dqops.sql.catalog import Table
from dqops.sql.names import Relation

Rows = Sequence[Sequence[Any]]


class Source(ABC):
    table: Table
    syntax: Syntax
    parts_per_statement: int
    """How many aggregations of the same rows one statement may join."""

    @abstractmethod
    def fetch(self, query: str) -> Rows: ...

    def try_fetch(self, query: str) -> Rows:
        """Run a user's query. If it is at fault, this raises a `DqopsError`, and others can still run."""
        return self.fetch(query)

    @property
    def rows(self) -> str:
        """What to select from. Each column is there under its own name."""
        return self.syntax.rows or self.table.sql

    @property
    def chance(self) -> str:
        """SQL for a number from 0 to 1 by which rows are sampled."""
        return self.syntax.spell("random")

    def pick_rows(self, count: int) -> str:
        """What to select from to get some rows from all over the relation. The first ones may all be of one day."""
        return f"{self.rows} order by {self.syntax.spell('random')} limit {count}"


class PostgresSource(Source):
    syntax = Syntax()
    parts_per_statement = 10_000

    def __init__(self, tx: Tx, relation: Relation) -> None:
        self.tx, self.relation = tx, relation

    @cached_property
    def table(self) -> Table:  # type: ignore[override]
        if table := catalog.describe(self.tx, [self.relation]).get(self.relation):
            return table
        raise failure("checks.no_table", table=str(self.relation))

    def fetch(self, query: str) -> Rows:
        return self.tx.cursor(row_factory=tuple_row).execute(query, binary=True).fetchall()

    def try_fetch(self, query: str) -> Rows:
        try:
            with self.tx.transaction(force_rollback=True):
                rows = self.fetch(query)
        except LOCKED:
            raise
        except psycopg.Error as error:
            raise DqopsError(explain_gap(error)) from error
        return rows

    @property
    def chance(self) -> str:
        """A stored row has the same number at each look."""
        return "(hashtid(ctid) & 1048575) / 1048576::float8" if self.table.addressable else super().chance

    def pick_rows(self, count: int) -> str:
        _, pages = read_layout(self.tx, self.table.relation)
        if pages is None:
            return super().pick_rows(count)
        return plan_sample(self.tx, self.table.relation, pages, count)[0]
