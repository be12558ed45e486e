"""Capture what a mart's query read, and record it when the build is served.

A build calls `start_inputs` just before its query and `capture_inputs` just after, before its transaction touches
another table. Then come `input_checks.check_inputs` and `record_attempt`, whether it is held or not. `record_served`
follows when the build is published or restored, which may be days later.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from pydantic import TypeAdapter

from dqops.core.context import Context
from dqops.core.database import Tx, fetch, jsonb, scalar, set_local
from dqops.core.queries import queries
from dqops.marts.definition import Mart
from dqops.marts.input_functions import Function, find_called, read_functions
from dqops.marts.looks import InputToMeasure, Look, take_looks
from dqops.marts.sources import LiveTables, SourceTable
from dqops.quality.candidates.history_checks import HISTORY
from dqops.quality.contracts.sensitive import classified_names
from dqops.sql.names import Relation

SQL = queries("marts/inputs")


@dataclass(frozen=True)
class Signature:
    signature: str
    """Changes when the relation is written to or replaced."""
    definition: str
    """Changes with its columns, or a view's query."""


@dataclass(frozen=True)
class InputTable:
    """A relation that the query read, directly or through views."""

    schema_name: str
    table_name: str
    upstream_mart: str | None
    version_id: int | None
    data_at: datetime | None = field(compare=False)
    """When its data was loaded, if that is known."""
    kind: Literal["table", "view", "foreign", "mart"] = "table"
    resource_id: str = ""
    owned: bool = False
    view_columns: Sequence[str] = ()
    """The columns that the query's views use."""
    signature: str | None = None
    definition: str | None = None
    storage: str | None = None
    look: Look | None = field(default=None, compare=False)

    @property
    def relation(self) -> Relation:
        return Relation(self.schema_name, self.table_name)


@dataclass(frozen=True)
class Inputs:
    """What one build read. Two are equal if nothing changed between.

    The defaults, here and in `InputTable`, stand for what release 0.1 did not record.
    """

    hash: str
    """Of the mart's SQL and the versions that its macros matched."""
    tables: list[InputTable]
    stacks: Sequence[list[int]] = ()
    """For each macro, the versions that it matched and the query read."""
    unread: Sequence[tuple[SourceTable, str | None]] = ()
    """What a macro matched and the query left out, with its definition. A table that is gone has None."""
    upstream: dict[str, str | None] = field(default_factory=dict)
    """Each mart that it read, and when that was built."""
    functions: dict[str, str] = field(default_factory=dict)
    is_blind: bool = False
    """Its data can change without a sign here, as a foreign table's does."""
    counters_started: str = ""

    @staticmethod
    def from_json(stored: Any) -> "Inputs":
        return _INPUTS.validate_python(stored)

    def to_json(self, *, with_shares: bool = True) -> str:
        """The shares and scales of the looks are most of its size."""
        left_out = {"tables": {"__all__": {"look": {"null_shares", "zero_shares", "scales"}}}}
        return _INPUTS.dump_json(self, exclude=None if with_shares else left_out).decode()

    @property
    def is_unmeasured(self) -> bool:
        """Whether release 0.1 recorded them, and nothing has measured the tables since."""
        return any(table.kind == "table" and table.storage is None for table in self.tables)

    @property
    def resources(self) -> set[str]:
        return {table.resource_id for table in self.tables}

    def changed_since(self, earlier: "Inputs") -> list[InputTable]:
        """List the tables and marts whose rows may differ from those that an earlier build read."""

        def state(inputs: Inputs, table: InputTable) -> object:
            rows = inputs.upstream.get(table.upstream_mart) if table.upstream_mart else table.signature
            return table.relation, table.version_id, None if table.owned else rows

        before = {state(earlier, table) for table in earlier.tables}
        return [table for table in self.tables if table.kind != "view" and state(self, table) not in before]


_INPUTS = TypeAdapter(Inputs)


@dataclass(frozen=True)
class Start:
    """What was noted before the query ran. Whatever changes after that leaves the mart due."""

    mart: Mart
    live: LiveTables
    functions: dict[str, Function]
    counters_started: str
    snapshot: str
    builds: dict[str, str | None]


def start_inputs(tx: Tx, mart: Mart, live: LiveTables) -> Start:
    tx.execute("select pg_catalog.pg_stat_clear_snapshot()")
    set_local(tx, stats_fetch_consistency="snapshot")
    [row] = tx.execute(SQL["start"])
    return Start(mart, live, read_functions(tx), *row)


def capture_inputs(tx: Tx, start: Start, staged: str, sensitive: Collection[str]) -> Inputs:
    """Return what the query read. `staged` is the name of the table that it filled."""
    template = start.mart.template
    tables = fetch(tx, InputTable, SQL["read_tables"], {"staged": staged})
    read = {table.relation for table in tables}
    matches = [start.live.find_sources(macro) for macro in template.macros if macro.name != "ref"]
    unread = [source for sources in matches for source in sources if source.relation not in read]
    signatures = read_signatures(tx, [*tables, *unread])
    tables = [replace(table, **vars(signatures[table.relation])) for table in tables]
    views = [table.relation for table in tables if table.kind == "view"]
    functions, reads_outside = find_called(tx, start.functions, template.text, views)
    has_foreign = any(table.kind == "foreign" for table in tables)
    return Inputs(
        hash=start.live.hash_inputs(start.mart),
        tables=_measure(tx, tables, start.snapshot, sensitive),
        stacks=[
            [each.version_id for each in sources if each.version_id and each.relation in read] for sources in matches
        ],
        unread=[
            (each, signatures[each.relation].definition if each.relation in signatures else None) for each in unread
        ],
        upstream={table.table_name: start.builds.get(table.table_name) for table in tables if table.kind == "mart"},
        functions=functions,
        is_blind=reads_outside or has_foreign or not scalar(tx, SQL["counts_writes"]),
        counters_started=start.counters_started,
    )


def read_signatures(tx: Tx, tables: Iterable[InputTable | SourceTable]) -> dict[Relation, Signature]:
    """Read the signatures that the tables have now, in one statement. A table that is gone has none."""
    keys = ("schema_name", "table_name", "version_id")
    wanted = {table.relation: {key: getattr(table, key) for key in keys} for table in tables}
    rows = tx.execute(SQL["signatures"], {"tables": jsonb(list(wanted.values()))})
    return {Relation(row.schema_name, row.table_name): Signature(row.signature, row.definition) for row in rows}


def record_attempt(tx: Tx, mart_id: str, inputs: Inputs) -> None:
    """Record the inputs of the mart's latest build, whether it is served or held."""
    tx.execute(SQL["record_attempt"], {"mart": mart_id, "inputs": inputs.to_json(with_shares=False)})


def record_served(tx: Tx, mart_id: str, inputs: Inputs, *, overruled: bool = False) -> None:
    """Record these inputs as the served build's: its sources, their measures and hash, and the age of its data.

    `overruled` says that the build was held, and a person published it.
    """
    params = {"mart": mart_id, "hash": inputs.hash, "overruled": overruled, "keep": HISTORY}
    tx.execute(SQL["forget_sources"], params)
    tx.execute(SQL["record_sources"], params | {"inputs": inputs.to_json(with_shares=False)})
    tx.execute(SQL["record_looks"], params | {"inputs": inputs.to_json()})
    tx.execute(SQL["forget_old_looks"], params)


def record_first_looks(ctx: Context, tx: Tx, mart_id: str, inputs: Inputs) -> None:
    """Measure the tables of a build that release 0.1 served, if they are still as that build read them."""
    [start] = tx.execute(SQL["start"])
    loaded = dict(tx.execute(SQL["loaded_at"], {"versions": [each.version_id for each in inputs.tables]}).fetchall())
    dated = [replace(table, data_at=loaded.get(table.version_id), storage="") for table in inputs.tables]
    tables = _measure(tx, dated, start.snapshot, classified_names(ctx))
    tx.execute("select pg_catalog.pg_stat_clear_snapshot()")
    theirs = [table for table in tables if table.kind == "table" and not table.owned]
    now = {relation: each.signature for relation, each in read_signatures(tx, theirs).items()}
    if all(now.get(table.relation) == table.signature for table in theirs):
        measured = replace(inputs, tables=tables)
        tx.execute(SQL["record_looks"], {"mart": mart_id, "inputs": measured.to_json(), "overruled": False})
        record_attempt(tx, mart_id, measured)


def _measure(tx: Tx, tables: list[InputTable], snapshot: str, sensitive: Collection[str]) -> list[InputTable]:
    """Add a look to each table. Another mart needs none: its own build was checked."""
    targets = [
        InputToMeasure(table.relation, table.kind, table.version_id, table.data_at, table.definition)
        for table in tables
        if table.kind != "mart"
    ]
    looks = take_looks(tx, targets, snapshot, sensitive)
    return [
        replace(table, look=look, data_at=look.data_at) if (look := looks.get(table.relation)) else table
        for table in tables
    ]
