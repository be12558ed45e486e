"""A relation on DuckDB, Trino or Spark, as the monitors read it."""

from contextlib import AbstractContextManager
from typing import Any

from dqops.messages.errors import failure
from dqops.quality.monitors.source import Rows, Source
from dqops.quality.monitors.syntax import POSTGRES, Syntax
from dqops.sql.catalog import Table
from dqops.sql.engines import QueryFailed
from dqops.sql.engines.adapter import Adapter
from dqops.sql.engines.pieces import list_templates


class OtherSource(Source):
    parts_per_statement = 20  # each is a few stages of Trino's, which allows 150

    def __init__(self, engine: Adapter, table: Table, timeout_seconds: int, turn: AbstractContextManager[Any]) -> None:
        """A query runs inside `turn`."""
        self.engine, self.table, self.timeout_seconds, self.turn = engine, table, timeout_seconds, turn
        bases = {name: column.base for name, column in table.columns.items()}
        set_up = engine.make_standalone(table.sql).removesuffix(table.sql)
        self.syntax = Syntax(
            engine.dialect, list_templates(engine, POSTGRES), bases, set_up, _read_leniently(engine, table)
        )

    def fetch(self, query: str) -> Rows:
        try:
            with self.turn:
                return self.engine.query(query, self.timeout_seconds).rows
        except QueryFailed as error:
            if error.cause == "timeout":
                raise failure("core.timed_out") from None
            raise failure("checks.database_error", reason=error.without_data) from None


def _read_leniently(engine: Adapter, table: Table) -> str:
    """In a file of text, a value that does not fit its type is NULL."""
    if table.source == table.sql:
        return ""
    columns = (f"{column.sql} as {engine.quote(name)}" for name, column in table.columns.items())
    return f"(select {', '.join(columns)} from {table.source}) as _dq_rows"
