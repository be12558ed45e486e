"""Store a mart's rows in a plain table, which depends on no source, behind the stable view `mart.<id>`."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import TypeVar
from uuid import uuid4

import psycopg

from dqops.core.database import Tx, scalar
from dqops.core.queries import queries
from dqops.marts.definition import Definition
from dqops.marts.sources import STORE
from dqops.messages.errors import refusal
from dqops.sql.names import Relation, identifier, identifiers, literal

SQL = queries("marts/store")
T = TypeVar("T")
Shape = list[tuple[str, str]]  # the name and type of each column, in order

# Readers queue behind a build that waits for a lock, so it waits briefly and tries again. Each wait is also shorter
# than PostgreSQL's deadlock_timeout, so that in a deadlock with a loader it is the build that gives way.
LOCK_TIMEOUT = "400ms"
LOCK_ATTEMPTS = 15
LOCK_PAUSE_SECONDS = 0.6


@dataclass(frozen=True)
class Served:
    """The data that a mart serves now."""

    rows: int | None = None
    shape_version: int = 0
    unique_index: Sequence[str] = ()


@dataclass(frozen=True)
class Staged:
    name: str
    rows: int


def stage(tx: Tx, fill: Callable[[str], int]) -> Staged:
    """Create a table beside the served one. `fill` gets the start of a CREATE TABLE AS, adds its query and runs it."""
    name = f"_next_{uuid4().hex}"
    return Staged(name, _retry_on_lock(tx, lambda: fill(f"create unlogged table {STORE}.{name} as")))


def publish(tx: Tx, mart: Definition, staged: Staged, served: Served) -> int:
    """Serve the staged rows from the commit on. Return the version of the mart's shape: its columns and index."""
    staged_table, view = Relation(STORE, staged.name), Relation("mart", mart.id)
    shape = _read_shape(tx, staged_table)
    column_names = [name for name, _ in shape]
    if missing := [name for name in mart.refresh.unique_index if name not in column_names]:
        raise refusal("marts.index_columns_missing", columns=missing)
    same_columns = all(_read_shape(tx, relation) == shape for relation in (Relation(STORE, mart.id), view))
    same_index = tuple(served.unique_index) == mart.refresh.unique_index
    sql_names = {"served": Relation(STORE, mart.id).sql, "staged": staged_table.sql}
    try:
        if same_columns and same_index and served.shape_version:
            # Replacing the rows blocks no reader. If the tables were swapped, an older snapshot would see no rows.
            version = served.shape_version
            _retry_on_lock(tx, lambda: tx.execute(SQL["replace_rows"].format(**sql_names)))
        else:
            version = served.shape_version + 1
            _make_durable(tx, staged_table, mart.refresh.unique_index)
            sql_names |= {"view": view.sql, "id": literal(mart.id), "name": identifier(mart.id)}
            swap = SQL["replace_table"].format(**sql_names, version=version)
            _retry_on_lock(tx, lambda: _swap_tables(tx, view, shape, swap))
    except psycopg.errors.UniqueViolation:
        raise refusal("marts.duplicate_key", columns=mart.refresh.unique_index) from None
    _write_comments(tx, view, mart, column_names)
    return version


def drop(tx: Tx, mart_id: str) -> None:
    if dependents := scalar(tx, SQL["dependents"], {"mart": mart_id}):
        raise refusal("marts.in_use", mart=mart_id, dependents=dependents)
    tx.execute(f"drop view if exists {Relation('mart', mart_id).sql}")
    tx.execute(f"drop table if exists {Relation(STORE, mart_id).sql}")


def _make_durable(tx: Tx, table: Relation, unique_index: Sequence[str]) -> None:
    """Log, analyse and index a staged table. This is slow, so it is done before readers have to wait."""
    tx.execute(f"alter table {table.sql} set logged; analyze {table.sql}")
    if unique_index:
        tx.execute(f"create unique index on {table.sql} ({identifiers(unique_index)})")


def _swap_tables(tx: Tx, view: Relation, shape: Shape, swap: str) -> None:
    """Run `swap`. A view can only gain columns in place, so for any other change it is dropped and made again."""
    changed = [old[0] for old, new in zip_longest(_read_shape(tx, view), shape) if old and old != new]
    grants_and_comments = []
    if changed:
        if dependents := scalar(tx, SQL["dependents"], {"mart": view.name}):
            raise refusal("marts.shape_in_use", columns=changed, dependents=dependents)
        params = {"mart": view.name, "columns": [name for name, _ in shape]}
        grants_and_comments = [row.statement for row in tx.execute(SQL["grants_and_comments"], params)]
        tx.execute(f"drop view {view.sql}")
    for statement in (swap, *grants_and_comments):
        tx.execute(statement)


def _write_comments(tx: Tx, view: Relation, mart: Definition, column_names: Sequence[str]) -> None:
    if mart.description:
        tx.execute(f"comment on view {view.sql} is {literal(mart.description)}")
    for column in mart.canonical_columns:
        if column.description and column.name in column_names:
            tx.execute(f"comment on column {view.sql}.{identifier(column.name)} is {literal(column.description)}")


def _read_shape(tx: Tx, relation: Relation) -> Shape:
    return tx.execute(SQL["shape"], {"schema": relation.schema, "name": relation.name}).fetchall()


def _retry_on_lock(tx: Tx, work: Callable[[], T]) -> T:
    for _ in range(LOCK_ATTEMPTS - 1):
        try:
            with tx.transaction():
                return work()
        except psycopg.errors.LockNotAvailable:
            time.sleep(LOCK_PAUSE_SECONDS)
    return work()
