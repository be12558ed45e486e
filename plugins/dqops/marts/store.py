"""Where a mart's rows live: a plain table, which depends on no source, behind the stable view `mart.<id>`."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar
from uuid import uuid4

import psycopg
from psycopg import sql

from dqops.core.database import Tx, scalar
from dqops.core.queries import queries
from dqops.marts.definition import Definition
from dqops.marts.sources import STORE
from dqops.messages.errors import refusal

SQL = queries("marts/store")
T = TypeVar("T")

# Whoever queues behind a waiting build waits with it, so it waits in short spells. They are also shorter than
# PostgreSQL's deadlock_timeout, so that in a deadlock with a loader it is the build that gives way.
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
    """Make a table beside the one being served. `fill` completes a CREATE TABLE AS with its query, and runs it."""
    name = f"_next_{uuid4().hex}"
    return Staged(name, _patiently(tx, lambda: fill(f"create unlogged table {STORE}.{name} as")))


def publish(tx: Tx, mart: Definition, staged: Staged, served: Served) -> int:
    """Make the staged rows the mart's as of the commit, and return the version of its shape."""
    shape = _shape(tx, STORE, staged.name)
    if missing := [name for name in mart.refresh.unique_index if name not in shape]:
        raise refusal("marts.index_columns_missing", columns=missing)
    same_shape = (
        list(shape.items()) == list(_shape(tx, STORE, mart.id).items()) == list(_shape(tx, "mart", mart.id).items())
    )
    try:
        if same_shape and tuple(served.unique_index) == mart.refresh.unique_index and served.shape_version:
            version = served.shape_version
            _patiently(tx, lambda: _replace_rows(tx, mart, staged))
        else:
            version = served.shape_version + 1
            _make_durable(tx, mart, staged)
            _patiently(tx, lambda: _replace_table(tx, mart, staged, shape, version))
    except psycopg.errors.UniqueViolation:
        raise refusal("marts.duplicate_key", columns=mart.refresh.unique_index) from None
    _describe(tx, mart, shape)
    return version


def drop(tx: Tx, mart_id: str) -> None:
    if dependents := _dependents(tx, mart_id):
        raise refusal("marts.in_use", mart=mart_id, dependents=dependents)
    tx.execute(sql.SQL("drop view if exists {}").format(sql.Identifier("mart", mart_id)))
    tx.execute(sql.SQL("drop table if exists {}").format(sql.Identifier(STORE, mart_id)))


def _replace_rows(tx: Tx, mart: Definition, staged: Staged) -> None:
    """No reader waits, and each sees the rows of its own snapshot. After a swap, an older one would see none."""
    tables = {"served": sql.Identifier(STORE, mart.id), "staged": sql.Identifier(STORE, staged.name)}
    tx.execute(sql.SQL(SQL["replace_rows"]).format(**tables))


def _make_durable(tx: Tx, mart: Definition, staged: Staged) -> None:
    """The slow part of a change of shape, done before readers have to wait."""
    table = sql.Identifier(STORE, staged.name)
    tx.execute(sql.SQL("alter table {0} set logged; analyze {0}").format(table))
    if mart.refresh.unique_index:
        columns = sql.SQL(", ").join(map(sql.Identifier, mart.refresh.unique_index))
        tx.execute(sql.SQL("create unique index on {} ({})").format(table, columns))


def _replace_table(tx: Tx, mart: Definition, staged: Staged, shape: dict[str, str], version: int) -> None:
    view = sql.Identifier("mart", mart.id)
    before = list(_shape(tx, "mart", mart.id).items())
    restore = []
    if before != list(shape.items())[: len(before)]:  # a view can gain columns in place, but not lose or retype them
        if dependents := _dependents(tx, mart.id):
            now = list(shape.items())
            changed = [column[0] for position, column in enumerate(before) if now[position : position + 1] != [column]]
            raise refusal("marts.shape_in_use", columns=changed, dependents=dependents)
        params = {"mart": mart.id, "columns": list(shape)}
        restore = [row.statement for row in tx.execute(SQL["grants_and_comments"], params)]
        tx.execute(sql.SQL("drop view {}").format(view))
    names = {"view": view, "served": sql.Identifier(STORE, mart.id), "staged": sql.Identifier(STORE, staged.name)}
    tx.execute(sql.SQL(SQL["replace_table"]).format(**names, id=mart.id, name=sql.Identifier(mart.id), version=version))
    for statement in restore:
        tx.execute(statement)


def _describe(tx: Tx, mart: Definition, shape: dict[str, str]) -> None:
    if mart.description:
        tx.execute(sql.SQL("comment on view {} is {}").format(sql.Identifier("mart", mart.id), mart.description))
    for column in mart.canonical_columns:
        if column.description and column.name in shape:
            name = sql.Identifier("mart", mart.id, column.name)
            tx.execute(sql.SQL("comment on column {} is {}").format(name, column.description))


def _shape(tx: Tx, schema: str, name: str) -> dict[str, str]:
    return dict(tx.execute(SQL["shape"], {"schema": schema, "name": name}).fetchall())


def _dependents(tx: Tx, mart_id: str) -> list[str]:
    return list(scalar(tx, SQL["dependents"], {"mart": mart_id}))


def _patiently(tx: Tx, work: Callable[[], T]) -> T:
    for _ in range(LOCK_ATTEMPTS - 1):
        try:
            with tx.transaction():
                return work()
        except psycopg.errors.LockNotAvailable:
            time.sleep(LOCK_PAUSE_SECONDS)
    return work()
