"""PostgreSQL as an `Engine`. It imports sqlglot only if it is handed a tree."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

import psycopg
from psycopg.rows import tuple_row

from dqops.core.database import Tx, fetch, reason_of
from dqops.core.giving_way import LOCKED, NO_WAIT, retry_when_locked
from dqops.sql import catalog
from dqops.sql.catalog import Table
from dqops.sql.engines import Answer, Database, Engine, Output, QueryFailed, regex
from dqops.sql.names import Relation

if TYPE_CHECKING:
    from sqlglot import exp

T = TypeVar("T")

# The SQLSTATE classes for bad syntax or access, and for an object in the wrong state. Others may quote a value.
ERRORS_WITHOUT_DATA = ("42", "55")


@dataclass(frozen=True)
class PostgresEngine(Engine):
    """`read` opens a read-only transaction with the given settings, as `Warehouse.read` does."""

    read: Callable[..., AbstractContextManager[Tx]]

    dialect = "postgres"
    regex = regex.POSTGRES

    def locate(self) -> Database:
        with self.read() as tx:
            return Database(f"postgres://{tx.info.host}:{tx.info.port}", tx.info.dbname)

    def list_relations(self, schema: str) -> list[Relation]:
        with self.read() as tx:
            return fetch(tx, Relation, catalog.SQL["list"], {"schema": schema})

    def describe(self, relations: Collection[Relation]) -> dict[Relation, Table]:
        with self.read() as tx:
            return catalog.describe(tx, relations)

    def query(self, sql: "str | exp.Expr", timeout_seconds: float) -> Answer:
        return self.transact(lambda tx: fetch_answer(tx, self.render(sql)), timeout_seconds)

    def transact(self, work: Callable[[Tx], T], timeout_seconds: float, **settings: str) -> T:
        """Call `work` in one transaction that gives way to locks. It fails as `query` does."""

        def try_once() -> T:
            with self.read(statement_timeout=f"{timeout_seconds}s", **NO_WAIT, **settings) as tx:
                return work(tx)

        try:
            return retry_when_locked(try_once)
        except psycopg.Error as error:
            raise as_failure(error) from error


def fetch_answer(tx: Tx, sql: str) -> Answer:
    cursor = tx.cursor(row_factory=tuple_row).execute(sql, binary=True)
    columns = [Output(column.name, _base_name(column.type_code)) for column in cursor.description or ()]
    return Answer(columns, cursor.fetchall())


def _base_name(oid: int) -> str:
    known = psycopg.postgres.types.get(oid)
    return "other" if known is None else known.name if known.oid == oid else "array"


def as_failure(error: psycopg.Error) -> QueryFailed:
    reason = reason_of(error)
    without_data = reason if (error.sqlstate or "").startswith(ERRORS_WITHOUT_DATA) else type(error).__name__
    if isinstance(error, LOCKED):
        return QueryFailed("busy", reason, without_data)
    return QueryFailed(
        "timeout" if isinstance(error, psycopg.errors.QueryCanceled) else "refused", reason, without_data
    )
