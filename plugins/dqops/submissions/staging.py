"""Staging tables: one for each file of each submission, typed, and with the row numbers.

They are unlogged, because each can be made again from its file. In a dry run they are temporary.
"""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import psycopg
from psycopg import sql

from dqops.core.context import Context
from dqops.core.database import Tx, reason_of, scalar
from dqops.core.queries import queries
from dqops.core.summary import Summary
from dqops.files.bulk_copy import copy_frames
from dqops.files.reader.values import SQL_TYPES
from dqops.sql import catalog
from dqops.sql.names import Relation
from dqops.submissions.definition import FLEX, ROW_NUMBER, FileType, SubmissionRule
from dqops.submissions.fields import Sieve
from dqops.submissions.jobs import JobResult

log = logging.getLogger(__name__)
SQL = queries("submissions/staging")

SCHEMA = "dqops_staging"
SETTINGS = {
    "statement_timeout": "6h",
    "idle_in_transaction_session_timeout": "0",
    "timezone": "UTC",
    "datestyle": "ISO",
    "default_statistics_target": "10",  # enough to choose a join, at a tenth of the time
}


def stage(tx: Tx, submission_id: int | None, file: FileType, sieve: Sieve) -> str:
    """Returns the new table's name. A killed worker's transaction may linger, so no name is used twice."""
    name = f"{SCHEMA if submission_id else 'pg_temp'}.s{submission_id or 0}_{uuid4().hex[:12]}"
    types = {ROW_NUMBER: "bigint not null", **{each.column: SQL_TYPES[each.type.name] for each in file.fields}}
    columns = (sql.SQL("{} {}").format(sql.Identifier(k), sql.SQL(v)) for k, v in (types | {FLEX: "text"}).items())
    kind = sql.SQL("unlogged" if submission_id else "temporary")
    table = _identifier(name)
    with tx.transaction():
        create = sql.SQL("create {} table {} ({}) with (autovacuum_enabled = off)")  # it is analysed once, and is done
        tx.execute(create.format(kind, table, sql.SQL(", ").join(columns)))
        copy_frames(tx, Relation(*name.split(".")), sieve.staged_columns, sieve.frames())
        tx.execute(sql.SQL("analyze {}").format(table))
    return name


def is_intact(tx: Tx, staged: JobResult) -> bool:
    """Maintenance drops old staging tables, and a crash of the server empties them all."""
    if staged.table is None or scalar(tx, "select pg_catalog.to_regclass(%s)", [staged.table]) is None:
        return False
    has_rows = scalar(tx, sql.SQL("select exists (select from {})").format(_identifier(staged.table)))
    return bool(has_rows) == bool(staged.staged_rows)


@contextmanager
def under_their_names(tx: Tx, tables: Mapping[str, str], rules: Iterable[SubmissionRule], schema: str) -> Iterator[str]:
    """Yields a schema that holds the files' `tables` under their objects' names, and what else the rules name.

    It is made of temporary views, so a rule reads as it would on a warehouse, and meets only this submission.
    """
    views = {file: _identifier(table) for file, table in tables.items()}
    others = set()
    for rule in rules:
        views |= {name: views[file] for name, file in rule.mentions.files.items()}
        others |= {Relation(schema, name) for name in rule.mentions.tables}
    for asked, table in (catalog.describe(tx, others) if others else {}).items():
        views[asked.name] = sql.Identifier(table.relation.schema, table.relation.name)
    with tx.transaction(force_rollback=True):
        for name, target in views.items():
            tx.execute(sql.SQL("create temporary view {} as table {}").format(sql.Identifier(name), target))
        yield scalar(tx, SQL["temporary_schema"])


def drop_replaced(ctx: Context, submission_id: int) -> None:
    with ctx.warehouse.read() as tx:
        replaced = [table.name for table in tx.execute(SQL["tables"], {"id": submission_id}) if not table.in_use]
    for name in replaced:
        with ctx.warehouse.write(lock_timeout="200ms") as tx:
            _drop(tx, name)


def clear_old(ctx: Context) -> Summary:
    """Drop the tables of submissions that have lain untouched, and those that a correction has replaced."""
    cutoff = datetime.now(UTC) - timedelta(days=ctx.settings.submissions.keep_staging_days)
    with ctx.warehouse.read() as tx:
        tables = tx.execute(SQL["tables"], {"id": None}).fetchall()
    old = [table for table in tables if not table.in_use or table.updated_at < cutoff]
    dropped = 0 if ctx.persist else len(old)
    for table in old if ctx.persist else ():
        with ctx.warehouse.write(lock_timeout="200ms") as tx:
            dropped += _drop(tx, table.name)
    return {"dropped": dropped, "in_use": len(old) - dropped, "kept": len(tables) - len(old)}


def _drop(tx: Tx, name: str) -> bool:
    """A table that someone is reading, or has built a view on, is left for another day."""
    try:
        with tx.transaction():
            tx.execute(sql.SQL("drop table if exists {}").format(sql.Identifier(SCHEMA, name)))
    except psycopg.Error as error:
        log.warning("Left %s.%s: %s", SCHEMA, name, reason_of(error))
        return False
    return True


def _identifier(table: str) -> sql.Identifier:
    return sql.Identifier(*table.split("."))
