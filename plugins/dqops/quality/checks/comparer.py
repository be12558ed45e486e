"""Read two tables as they were at one moment, without waiting for anyone's lock."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TypeVar

import psycopg
from psycopg import errors

from dqops.core.database import Tx, reason_without_values, scalar
from dqops.core.giving_way import LOCKED, NO_WAIT, retry_when_locked
from dqops.core.queries import queries
from dqops.messages.errors import DqopsError, Refusal, failure
from dqops.quality.checks.model import Suite
from dqops.quality.checks.scope import Scope, require_table
from dqops.quality.diff.model import Comparison, Side
from dqops.quality.diff.options import Options
from dqops.sql import catalog
from dqops.sql.catalog import Table
from dqops.sql.names import Relation

SQL = queries("quality/comparer")

T = TypeVar("T")

SETTINGS = {"transaction_isolation": "repeatable read", "work_mem": "64MB", **NO_WAIT}


@dataclass(frozen=True)
class Comparer:
    """Compares tables of one database. `read` opens a read-only transaction, as `Warehouse.read` does."""

    read: Callable[..., AbstractContextManager[Tx]]
    sensitive: frozenset[str]
    samples: int
    timeout_seconds: int

    def run(self, work: Callable[[Tx, Comparison], T], a: Relation, b: Relation, options: Options) -> T:
        """Do the work in one snapshot. What stops it is raised as a `DqopsError`, and never as a `Refusal`."""

        def try_once() -> T:
            with self.read(statement_timeout=f"{self.timeout_seconds}s", **SETTINGS) as tx:
                tables = catalog.describe(tx, {a, b})
                side_a = _open_side(require_table(tables, a), options.where_a)
                side_b = _open_side(require_table(tables, b), options.where_b)
                _lock_unchanged(tx, side_a, side_b)
                return work(tx, Comparison(side_a, side_b, options, self.sensitive, self.samples))

        try:
            return retry_when_locked(try_once)
        except Refusal as refused:  # a missing table or column says nothing about the data
            raise DqopsError(refused.message) from None
        except LOCKED:
            raise failure("checks.busy", table=f"{a} / {b}") from None
        except errors.QueryCanceled:
            raise failure("checks.timed_out", seconds=self.timeout_seconds) from None
        except psycopg.Error as error:
            raise failure("checks.database_error", reason=reason_without_values(error)) from None


def _open_side(table: Table, where: str | None) -> Side:
    if where is None:
        return Side(table)
    from dqops.quality.checks.sql_rules import compile_condition  # the SQL parser is slow to import

    return Side(table, compile_condition(where, Scope(Suite(table.relation, ()), table, {table.relation: table})).sql)


def _lock_unchanged(tx: Tx, *sides: Side) -> None:
    """Lock what the sides read. A table that was truncated or replaced since the snapshot would look empty in it."""
    for side in sides:
        tx.execute(f"select from {side.rows} limit 0", binary=True)
    if scalar(tx, SQL["replaced_since_snapshot"]):
        raise errors.LockNotAvailable  # so it is tried again, in a new snapshot
