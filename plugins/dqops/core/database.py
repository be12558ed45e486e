"""Transactions on PostgreSQL that bound every wait and leave no session state, so they are right behind PgBouncer."""

import dataclasses
import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from datetime import date
from typing import Any, Self, TypeVar

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from psycopg.rows import class_row, namedtuple_row
from psycopg.types.json import Jsonb

from dqops.messages.errors import describe, failure

Tx = psycopg.Connection[Any]
"""A connection inside a transaction. Rows are named tuples."""

RowT = TypeVar("RowT")

CONNECTION_DEFAULTS = {
    "application_name": "dqops",
    "client_encoding": "utf8",
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
    "tcp_user_timeout": "600000",
}
TRANSACTION_DEFAULTS = {
    "lock_timeout": "5s",
    "statement_timeout": "10min",
    "search_path": "public",
    "standard_conforming_strings": "on",
    "row_security": "off",  # a policy that would hide rows becomes an error, not a smaller count
    "jit": "off",
}


class Warehouse:
    """Hands out transactions, from any number of threads, and keeps their connections for the next ones.

    Keyword arguments of `read`, `write` and `scratch` are PostgreSQL settings that last for that transaction.
    """

    def __init__(self, connect: Callable[[], Tx], *, writable: bool = True) -> None:
        self.connect = connect
        self.writable = writable
        self._idle: list[Tx] = []

    @classmethod
    def from_dsn(cls, dsn: str, *, writable: bool = True) -> Self:
        try:
            params: dict[str, Any] = CONNECTION_DEFAULTS | conninfo_to_dict(dsn)
        except psycopg.ProgrammingError:  # its text would quote the password
            raise failure("setup.bad_dsn") from None
        return cls(lambda: psycopg.connect(**params), writable=writable)

    def read(self, **settings: str) -> AbstractContextManager[Tx]:
        """A read-only transaction, always rolled back."""
        return self._transaction({"transaction_read_only": "on", **settings}, commit=False)

    def scratch(self, **settings: str) -> AbstractContextManager[Tx]:
        """A transaction for temporary tables, always rolled back."""
        return self._transaction(settings, commit=False)

    def write(self, **settings: str) -> AbstractContextManager[Tx]:
        """A transaction that commits unless its block raises."""
        if not self.writable:
            raise failure("setup.needs_persist")
        return self._transaction(settings, commit=True)

    def change(self, **settings: str) -> AbstractContextManager[Tx]:
        """`write`, or `read` in a dry run: for a change that is validated and made in one transaction."""
        return self.write(**settings) if self.writable else self.read(**settings)

    def rehearse(self, **settings: str) -> AbstractContextManager[Tx]:
        """`write`, or `scratch` in a dry run: for a change that only writing temporary tables can validate."""
        return self.write(**settings) if self.writable else self.scratch(**settings)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def _transaction(self, settings: Mapping[str, str], *, commit: bool) -> Iterator[Tx]:
        connection = self._borrow()
        try:
            with connection.transaction(force_rollback=not commit):
                set_local(connection, **(TRANSACTION_DEFAULTS | dict(settings)))
                yield connection
        finally:
            if connection.info.transaction_status == TransactionStatus.IDLE:
                self._idle.append(connection)
            else:
                connection.close()

    def _borrow(self) -> Tx:
        try:
            return self._idle.pop()
        except IndexError:
            connection = self.connect()
        connection.autocommit = True
        connection.prepare_threshold = None  # a prepared statement is session state
        connection.row_factory = namedtuple_row
        return connection


def set_local(tx: Tx, **settings: str) -> None:
    assignments = (sql.SQL("set local {} = {}").format(sql.Identifier(k), v) for k, v in settings.items())
    tx.execute(sql.SQL("; ").join(assignments))


def lock(tx: Tx, name: str) -> None:
    """Hold `name` until the transaction ends, waiting up to `lock_timeout` for whoever holds it now."""
    tx.execute("select pg_catalog.pg_advisory_xact_lock(pg_catalog.hashtextextended(%s, 0))", [f"dqops:{name}"])


def try_lock(tx: Tx, name: str) -> bool:
    """Hold `name` until the transaction ends, unless someone else does."""
    query = "select pg_catalog.pg_try_advisory_xact_lock(pg_catalog.hashtextextended(%s, 0))"
    return bool(scalar(tx, query, [f"dqops:{name}"]))


def scalar(tx: Tx, query: Any, params: Any = None) -> Any:
    """The first value of the first row, or None."""
    row = tx.execute(query, params).fetchone()
    return row[0] if row else None


def fetch(tx: Tx, row_class: type[RowT], query: str, params: Any = None) -> list[RowT]:
    """Run a query, and return each row as a `row_class`, whose fields are the query's columns."""
    return tx.cursor(row_factory=class_row(row_class)).execute(query, params).fetchall()


def jsonb(value: object) -> Jsonb:
    """A jsonb parameter. Dataclasses become objects, and other values that JSON lacks become text."""
    return Jsonb(_storable_json(value), dumps=str)  # once, however many statements it goes to


def to_json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, default=_plain, ensure_ascii=False, indent=indent)


def _storable_json(value: object) -> str:
    text = to_json(value)
    if "\\u0000" not in text:
        return text
    return re.sub(r"\\u0000|(\\.)", lambda escape: escape[1] or "\ufffd", text)  # jsonb cannot hold a NUL


def _plain(value: object) -> object:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value.isoformat() if isinstance(value, date) else str(value)


def is_lost_connection(error: BaseException) -> bool:
    """Whether the database went away, as opposed to refusing one statement."""
    return isinstance(error, psycopg.OperationalError) and (error.sqlstate or "08").startswith(("08", "57P"))


def reason_of(error: psycopg.Error) -> str:
    """Why one statement failed, to be reported for its unit. A lost connection is everyone's problem: it is raised."""
    if is_lost_connection(error):
        raise error
    return describe(error)
