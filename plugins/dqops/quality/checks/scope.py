"""A suite, bound to the tables that its names turned out to mean."""

from collections.abc import Mapping
from dataclasses import dataclass

from dqops.messages.errors import refusal
from dqops.quality.checks.model import Suite
from dqops.sql.catalog import Table
from dqops.sql.names import Relation


@dataclass(frozen=True)
class Scope:
    """`row_filter` is the suite's filter, vetted and ready to run."""

    suite: Suite
    table: Table
    tables: Mapping[Relation, Table]
    row_filter: str | None = None

    def rows(self, condition: str | None = None) -> str:
        """What follows FROM in a query for the rows under check that meet the condition."""
        conditions = " and ".join(f"({each})" for each in (self.row_filter, condition) if each)
        return f"{self.table.sql} where {conditions}" if conditions else self.table.sql


def existing(tables: Mapping[Relation, Table], relation: Relation) -> Table:
    if relation not in tables:
        raise refusal("checks.no_table", table=str(relation))
    return tables[relation]
