"""Store a mart's rows in a plain table, which depends on no source, behind the stable view `mart.<id>`.

Each build fills a table of its own, and commits it. To serve it, the tables swap names. That needs a moment without
readers, so while someone is in the middle of a long read, the rows are replaced in place instead.
"""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import zip_longest
from typing import NamedTuple
from uuid import uuid4

import psycopg

from dqops.core.context import Context
from dqops.core.database import Tx, scalar, set_local, try_lock
from dqops.core.giving_way import retry_when_locked
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.marts import indexes, locks
from dqops.marts.sources import STORE
from dqops.messages.errors import refusal
from dqops.quality.candidates import quarantine
from dqops.sql.names import Relation, identifier, identifiers, literal

SQL = queries("marts/store")
Shape = list[tuple[str, str]]  # the name and type of each column, in order

TIME_TYPES = {psycopg.postgres.types[name].oid for name in ("date", "timestamp", "timestamptz")}
SWAP_LOCK_TIMEOUT = "50ms"  # new readers queue behind a swap that waits
SWAP_ATTEMPTS = 3
WRITE_LOCK_TIMEOUT = "30s"  # for locks that stop no reader; once the rows exist, waiting is cheaper than building again
MIN_READER_WAIT_SECONDS = 0.1
ROWS_PER_SECOND_OF_WAIT = 1_000_000  # the more rows there are to replace, the longer it is worth waiting for readers


class Scan(NamedTuple):
    digest: str
    """A hash of the columns and rows. The order of the rows does not count."""
    null_shares: dict[str, float]


def name_table(mart_id: str) -> Relation:
    """Name a new table for one build of a mart."""
    return Relation(STORE, _table_prefix(mart_id) + uuid4().hex)


def finish_table(tx: Tx, table: Relation, unique_index: Sequence[str]) -> None:
    """Index and analyse a filled table."""
    column_names = [name for name, _ in _read_shape(tx, table)]
    if missing := [name for name in unique_index if name not in column_names]:
        raise refusal("marts.index_columns_missing", columns=missing)
    try:
        indexes.add_unique_index(tx, table, unique_index)
    except psycopg.errors.UniqueViolation:
        raise refusal("marts.duplicate_key", columns=unique_index) from None
    tx.execute(f"analyze {table.sql}")


def count_filling(tx: Tx, mart_id: str) -> None:
    """Note that this transaction filled a table, so that the view can refuse a snapshot that is too old to see it."""
    set_local(tx, lock_timeout=WRITE_LOCK_TIMEOUT)
    tx.execute(SQL["count_filling"], {"mart": mart_id})


def scan(tx: Tx, table: Relation, *, with_times: bool = True) -> Scan:
    """Read a table once. Without `with_times`, dates and timestamps are left out of the digest."""
    shape = _read_shape(tx, table)
    hashed = [name for name, kind in shape if with_times or int(kind.partition("/")[0]) not in TIME_TYPES]
    row, counts = f"row({identifiers(hashed)})", ", ".join(f"count({identifier(name)})" for name, _ in shape)
    query = partial(SQL["scan"].format, table=table.sql, counts=counts)
    try:
        with tx.transaction():
            # A record's hash is a weighted sum of its fields', so summed as it is, it misses values that change rows.
            [(rows, total, filled)] = tx.execute(query(hash=f"hashint8extended(hash_record_extended({row}, 0), 0)"))
    except psycopg.errors.UndefinedFunction:  # json and some other types have no hash function
        [(rows, total, filled)] = tx.execute(query(hash=f"hashtextextended({row}::text, 0)"))
    digest = hashlib.sha256(repr((shape, rows, total)).encode()).hexdigest()[:32]
    return Scan(digest, {name: 1 - count / rows for (name, _), count in zip(shape, filled, strict=True) if rows})


def exists(tx: Tx, table: Relation) -> bool:
    return bool(_read_shape(tx, table))


def publish(
    tx: Tx,
    mart_id: str,
    new: Relation,
    rows: int,
    unique_index: Sequence[str],
    *,
    keep_as: Relation | None,
    record: Callable[[], None],
) -> None:
    """Serve the new table's rows from the commit on, and keep those served until now in the table `keep_as`.

    `record` does the bookkeeping. It runs after the slow work and before readers are stopped, and may be rolled back.
    """
    served, view = Relation(STORE, mart_id), Relation("mart", mart_id)
    state = tx.execute(SQL["state"], {"mart": mart_id, "table": served.sql}).fetchone()
    assert state
    shape = _read_shape(tx, new)
    same_columns = all(_read_shape(tx, relation) == shape for relation in (served, view))
    can_replace_rows = same_columns and state.unique_index == list(unique_index)
    patience = max(MIN_READER_WAIT_SECONDS, rows / ROWS_PER_SECOND_OF_WAIT)
    set_local(tx, lock_timeout=WRITE_LOCK_TIMEOUT)
    if exists(tx, served):  # this stops no reader, but makes autovacuum leave, and keeps the indexes as they are
        tx.execute(f"lock table {served.sql} in share update exclusive mode")

    def wait_for_readers() -> bool:
        return not exists(tx, view) or locks.wait_for_readers(tx, [view, served], patience)

    def swap(move_indexes: Sequence[str]) -> None:
        with tx.transaction():
            record()
            _swap_tables(tx, mart_id, new, shape, move_indexes, keep_as)

    if not can_replace_rows:
        move_indexes = indexes.copy_added_indexes(tx, served, new)
        wait_for_readers()
        retry_when_locked(lambda: swap(move_indexes))
        return
    is_pinned = state.is_replicated or _list_dependents(tx, served)
    for _ in range(SWAP_ATTEMPTS):
        if is_pinned or not wait_for_readers():
            break
        with suppress(psycopg.errors.LockNotAvailable), tx.transaction():
            swap(indexes.copy_added_indexes(tx, served, new))
            return
    _replace_rows(tx, mart_id, new, unique_index, keep_as)
    record()


def drop_unused_tables(ctx: Context, mart_id: str) -> None:
    """Drop the mart's tables that have no kept build, such as a killed build's. One in use is left until next time."""
    if not ctx.persist:
        return
    with ctx.warehouse.write(lock_timeout=SWAP_LOCK_TIMEOUT) as tx:
        if not try_lock(tx, resource_id("mart", mart_id)):
            return  # one of them is being built
        quarantine.forget_unused_rows(tx, resource_id("mart", mart_id))
        for table in _list_unused_tables(tx, mart_id):
            with suppress(psycopg.errors.LockNotAvailable, psycopg.errors.DependentObjectsStillExist), tx.transaction():
                tx.execute(f"drop table {table.sql}")


def drop(tx: Tx, mart_id: str) -> None:
    view = Relation("mart", mart_id)
    if dependents := _list_dependents(tx, view):
        raise refusal("marts.in_use", mart=mart_id, dependents=dependents)
    tx.execute(f"drop view if exists {view.sql}")
    tx.execute(SQL["forget_copies"], {"mart": mart_id})
    quarantine.forget_unused_rows(tx, resource_id("mart", mart_id))
    quarantine.report(tx, resource_id("mart", mart_id))
    for table in (Relation(STORE, mart_id), *_list_unused_tables(tx, mart_id)):
        tx.execute(f"drop table if exists {table.sql}")


def _list_unused_tables(tx: Tx, mart_id: str) -> list[Relation]:
    names = scalar(tx, SQL["unused_tables"], {"mart": mart_id, "prefix": _table_prefix(mart_id)})
    return [Relation(STORE, name) for name in names]


def _table_prefix(mart_id: str) -> str:
    return f"_{hashlib.sha256(mart_id.encode()).hexdigest()[:16]}_"  # the id itself may fill all of a name's 63 bytes


def _replace_rows(tx: Tx, mart_id: str, new: Relation, unique_index: Sequence[str], keep_as: Relation | None) -> None:
    """Copy the rows into the served table. This is slow and leaves dead rows until the next swap, but stops no one."""
    served = Relation(STORE, mart_id)
    if keep_as:
        tx.execute(f"create table {keep_as.sql} as table {served.sql}")
        finish_table(tx, keep_as, unique_index)
    tx.execute(SQL["replace_rows"].format(served=served.sql, new=new.sql))
    _write_comments(tx, mart_id)
    count_filling(tx, mart_id)


def _swap_tables(
    tx: Tx, mart_id: str, new: Relation, shape: Shape, move_indexes: Sequence[str], keep_as: Relation | None
) -> None:
    """Put the new table behind the view. A view can only gain columns in place, so for other changes it is remade."""
    served, view = Relation(STORE, mart_id), Relation("mart", mart_id)
    version = scalar(tx, SQL["version"], {"mart": mart_id})
    statements = [SQL["point_view"].format(view=view.sql, new=new.sql, id=literal(mart_id), version=version)]
    if changed := [before[0] for before, now in zip_longest(_read_shape(tx, view), shape) if before and before != now]:
        if dependents := _list_dependents(tx, view):
            raise refusal("marts.shape_in_use", columns=changed, dependents=dependents)
        statements = [f"drop view {view.sql}", *statements, *_list_grants_and_comments(tx, view, shape)]
    if dependents := _list_dependents(tx, served):  # they would go on reading the old table
        raise refusal("marts.table_in_use", mart=mart_id, dependents=dependents)
    statements += [
        *move_indexes,
        f"alter table if exists {served.sql} rename to {identifier((keep_as or name_table(mart_id)).name)}",
        f"alter table {new.sql} rename to {identifier(mart_id)}",
        *_list_grants_and_comments(tx, served, shape),
    ]
    set_local(tx, lock_timeout=SWAP_LOCK_TIMEOUT)
    tx.execute(";\n".join(statements))
    _write_comments(tx, mart_id)
    set_local(tx, lock_timeout=WRITE_LOCK_TIMEOUT)


def _write_comments(tx: Tx, mart_id: str) -> None:
    for row in tx.execute(SQL["declared_comments"], {"mart": mart_id}).fetchall():
        tx.execute(row.statement)


def _list_dependents(tx: Tx, relation: Relation) -> list[str]:
    dependents: list[str] = scalar(tx, SQL["dependents"], {"relation": relation.sql, "mart": relation.name})
    return dependents


def _list_grants_and_comments(tx: Tx, relation: Relation, shape: Shape) -> list[str]:
    params = {"relation": relation.sql, "columns": [name for name, _ in shape]}
    return [row.statement for row in tx.execute(SQL["grants_and_comments"], params)]


def _read_shape(tx: Tx, relation: Relation) -> Shape:
    return [tuple(row) for row in tx.execute(SQL["shape"], {"relation": relation.sql})]
