"""Create and drop staging tables: one for each file of a submission, with typed columns and row numbers.

They are unlogged, because each can be rebuilt from its file. In a dry run they are temporary.
"""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import psycopg

from dqops.core.context import Context
from dqops.core.database import Tx, reason_of, scalar
from dqops.core.queries import queries
from dqops.core.summary import Summary
from dqops.files.bulk_copy import copy_frames
from dqops.sql import catalog
from dqops.sql.catalog import temporary_schema
from dqops.sql.names import Relation, identifier
from dqops.sql.types import SQL_TYPES
from dqops.submissions.definition import FLEX, ROW_NUMBER, FileType, SubmissionRule
from dqops.submissions.fields import RowParser
from dqops.submissions.invalid_rows import forget_rows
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


def stage(tx: Tx, submission_id: int | None, file: FileType, parser: RowParser) -> str:
    """Load a file into a new table, and return its name. The name is random, as a killed worker may hold the last."""
    table = Relation(SCHEMA if submission_id else "pg_temp", f"s{submission_id or 0}_{uuid4().hex[:12]}")
    fields = [f"{identifier(field.column)} {SQL_TYPES[field.type.name]}" for field in file.fields]
    columns = ", ".join([f"{ROW_NUMBER} bigint not null", *fields, f"{FLEX} text"])
    kind = "unlogged" if submission_id else "temporary"
    with tx.transaction():
        tx.execute(f"create {kind} table {table.sql} ({columns}) with (autovacuum_enabled = off)")  # it never changes
        copy_frames(tx, table, parser.staged_columns, parser.frames())
        tx.execute(f"analyze {table.sql}")
    return str(table)


def is_intact(tx: Tx, staged: JobResult) -> bool:
    """Whether a job's staged rows are still there. Maintenance drops old tables, and a server crash empties them."""
    if staged.table is None or scalar(tx, "select pg_catalog.to_regclass(%s)", [staged.table]) is None:
        return False
    has_rows = scalar(tx, f"select exists (select from {_quote_table(staged.table)})")
    return bool(has_rows) == bool(staged.staged_rows)


@contextmanager
def expose_as_views(tx: Tx, tables: Mapping[str, str], rules: Iterable[SubmissionRule], schema: str) -> Iterator[str]:
    """Yield a temporary schema with a view for each staged file, and for each other table that the rules name.

    Views are named after the contract's objects, so a rule reads as it would on a warehouse but sees one submission.
    """
    views = {file: _quote_table(table) for file, table in tables.items()}
    others = set()
    for rule in rules:
        views |= {name: views[file] for name, file in rule.mentions.files.items()}
        others |= {Relation(schema, name) for name in rule.mentions.tables}
    for relation, table in (catalog.describe(tx, others) if others else {}).items():
        views[relation.name] = table.sql
    with tx.transaction(force_rollback=True):
        for name, target in views.items():
            tx.execute(f"create temporary view {identifier(name)} as table {target}")
        yield temporary_schema(tx)


def drop_replaced(ctx: Context, submission_id: int) -> None:
    with ctx.warehouse.read() as tx:
        replaced = [table.name for table in tx.execute(SQL["tables"], {"id": submission_id}) if not table.in_use]
    for name in replaced:
        _drop_table(ctx, name)


def clear_old(ctx: Context) -> Summary:
    """Drop the tables of submissions that have not changed for a while, and those that a correction has replaced."""
    cutoff = datetime.now(UTC) - timedelta(days=ctx.settings.submissions.keep_staging_days)
    with ctx.warehouse.read() as tx:
        tables = tx.execute(SQL["tables"], {"id": None}).fetchall()
    old = [table for table in tables if not table.in_use or table.updated_at < cutoff]
    dropped = sum(_drop_table(ctx, table.name) for table in old) if ctx.persist else len(old)
    return {"dropped": dropped, "in_use": len(old) - dropped, "kept": len(tables) - len(old)}


def _drop_table(ctx: Context, name: str) -> bool:
    """Drop a staging table. Return False, and leave it, if someone is reading it or has built a view on it."""
    try:
        with ctx.warehouse.write(lock_timeout="200ms") as tx:
            tx.execute(f"drop table if exists {Relation(SCHEMA, name).sql}")
            forget_rows(tx, f"{SCHEMA}.{name}")
    except psycopg.Error as error:
        log.warning("Left %s.%s: %s", SCHEMA, name, reason_of(error))
        return False
    return True


def _quote_table(table: str) -> str:
    return Relation(*table.split(".")).sql
