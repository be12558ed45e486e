"""Capture what a mart's query read, and record it when the build is served.

start = start_inputs(tx, mart, live)            # in the build's transaction, just before the query
...                                             # run the query
inputs = capture_inputs(tx, start, staged)      # at once, before the transaction touches another table
faults = check_inputs(ctx, tx, mart, inputs)    # from `input_checks`: the reasons to hold the build
record_attempt(tx, mart.id, inputs)             # held or not, so that it is due only when they change again
record_served(tx, mart.id, inputs)              # when the build is published or restored, which may be days later
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from pydantic import TypeAdapter

from dqops.core.database import Tx, fetch, jsonb
from dqops.core.queries import queries
from dqops.marts.definition import Mart
from dqops.marts.sources import LiveTables
from dqops.sql.names import Relation

SQL = queries("marts/inputs")


@dataclass(frozen=True)
class InputTable:
    """A relation that the query read, directly or through views."""

    schema_name: str
    table_name: str
    upstream_mart: str | None
    version_id: int | None
    signature: str | None
    """Of a relation that another tool made, which can change without a new version."""
    data_at: datetime | None
    """When its data was loaded, if that is known."""

    @property
    def relation(self) -> Relation:
        return Relation(self.schema_name, self.table_name)


@dataclass(frozen=True)
class Inputs:
    """What one build read. Store it with `jsonb`, and read it back with `from_json`."""

    hash: str
    """Of the mart's SQL and the versions that its macros matched."""
    tables: list[InputTable]

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        return TypeAdapter(cls).validate_python(stored)


@dataclass(frozen=True)
class Start:
    """What was noted before the query ran."""

    mart_id: str
    hash: str


def start_inputs(tx: Tx, mart: Mart, live: LiveTables) -> Start:
    tx.execute(SQL["pin_write_counts"], {"mart": mart.id})
    return Start(mart.id, live.hash_inputs(mart))


def capture_inputs(tx: Tx, start: Start, staged: str) -> Inputs:
    """Return what the query read. `staged` is the name of the table that it filled."""
    return Inputs(start.hash, fetch(tx, InputTable, SQL["read_tables"], {"staged": staged}))


def record_attempt(tx: Tx, mart_id: str, inputs: Inputs) -> None:
    """Record the inputs of the mart's latest build, whether it is served or held."""
    tx.execute(SQL["record_attempt"], {"mart": mart_id, "inputs": jsonb(inputs)})


def record_served(tx: Tx, mart_id: str, inputs: Inputs, *, overruled: bool = False) -> None:
    """Record these inputs as the served build's: its sources, their hash and the age of its data.

    `overruled` says that the build was held, and a person published it.
    """
    params = {"mart": mart_id, "hash": inputs.hash, "tables": jsonb(inputs.tables), "overruled": overruled}
    tx.execute(SQL["forget_sources"], params)
    tx.execute(SQL["record_sources"], params)
