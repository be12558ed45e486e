"""A suite together with the tables that it names, as the catalog describes them."""

from collections.abc import Mapping
from dataclasses import dataclass

from dqops.messages.errors import refusal
from dqops.quality.checks.model import Suite
from dqops.quality.checks.postgres_writer import POSTGRES
from dqops.quality.checks.writer import Writer
from dqops.sql.catalog import Table
from dqops.sql.names import Relation


@dataclass(frozen=True)
class Scope:
    """Everything needed to write a suite's SQL. `row_filter` is the suite's filter, validated and ready to run."""

    suite: Suite
    table: Table
    tables: Mapping[Relation, Table]
    row_filter: str | None = None
    writer: Writer = POSTGRES

    def rows(self, condition: str | None = None, source: str | None = None) -> str:
        """The FROM and WHERE text that selects the rows which pass both the row filter and `condition`."""
        source = source or self.table.source
        conditions = " and ".join(f"({part})" for part in (self.row_filter, condition) if part)
        return f"{source} where {conditions}" if conditions else source


def require_table(tables: Mapping[Relation, Table], relation: Relation) -> Table:
    if relation not in tables:
        raise refusal("checks.no_table", table=str(relation))
    return tables[relation]
