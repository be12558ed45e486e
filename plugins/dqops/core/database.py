"""Transactions on PostgreSQL that bound every wait and leave no session state, so they are right behind PgBouncer."""

import dataclasses
import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from datetime import date
from functools import lru_cache
from typing import Any, Self, TypeVar

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import class_row, namedtuple_row
from psycopg.types.json import Jsonb

from dqops.core.pool import Pool
from dqops.core.stopping import Stopped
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
# Whatever the server, the database or the role has set, a transaction runs with these.
TRANSACTION_DEFAULTS = {
    "transaction_isolation": "read committed",
    "transaction_read_only": "off",
    "lock_timeout": "5s",
    "statement_timeout": "10min",
    "idle_in_transaction_session_timeout": "6h",  # a job may hold one transaction while it works in another
    "exit_on_error": "off",
    "jit": "off",
    # What SQL means.
    "search_path": "public",
    "standard_conforming_strings": "on",
    "array_nulls": "on",
    "transform_null_equals": "off",
    "row_security": "off",  # a policy that would hide rows becomes an error, not a smaller count
    "gin_fuzzy_search_limit": "0",
    # How values are written.
    "datestyle": "ISO",  # the server's order of day and month stays, because users' own casts rely on it
    "intervalstyle": "postgres",
    "extra_float_digits": "1",
    "bytea_output": "hex",
    "quote_all_identifiers": "off",
}
# The same, for settings that some versions or platforms lack.
OPTIONAL_DEFAULTS = {
    "transaction_timeout": "0",
    "client_connection_check_interval": "1s",  # so that the query of a killed process ends
}
# Whoever waits for us looks for a deadlock after `deadlock_timeout`. By then we have stopped waiting for them.
LIMIT_LOCK_WAITS = """
    select pg_catalog.set_config('lock_timeout', pg_catalog.ceil(1000 * extract(epoch from least(
        nullif(pg_catalog.current_setting('lock_timeout'), '0')::interval,
        pg_catalog.current_setting('deadlock_timeout')::interval / 2
    )))::text, true)"""


class Warehouse:
    """Hands out transactions, from any number of threads, and keeps their connections for the next ones.

    Keyword arguments of `read`, `write` and `scratch` are PostgreSQL settings that last for that transaction.
    Only a `write` may wait long for a lock, so there, work on users' tables goes through `giving_way.give_way`.
    """

    def __init__(self, connect: Callable[[], Tx], *, writable: bool = True) -> None:
        self.connect = connect
        self.writable = writable
        self.timezone = "UTC"
        self._pool = Pool(self._open_connection)
        self._optional_defaults: dict[str, str] | None = None

    @classmethod
    def from_dsn(cls, dsn: str, *, writable: bool = True) -> Self:
        try:
            params: dict[str, Any] = CONNECTION_DEFAULTS | conninfo_to_dict(dsn)
        except psycopg.ProgrammingError:  # its text would quote the password
            raise failure("setup.bad_dsn") from None
        return cls(lambda: psycopg.connect(**params), writable=writable)

    def read(self, **settings: str) -> AbstractContextManager[Tx]:
        """A read-only transaction, always rolled back. `snapshot` names one that another transaction exported."""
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
        self._pool.close()

    @contextmanager
    def _transaction(self, settings: Mapping[str, str], *, commit: bool) -> Iterator[Tx]:
        try:
            with ExitStack() as stack:
                yield self._begin(stack, settings, commit=commit)
                if self._pool.is_stopped:  # the block may have taken the cancellation for a timeout
                    raise Stopped
        except Exception:
            if self._pool.is_stopped:
                raise Stopped from None
            raise

    def _begin(self, stack: ExitStack, settings: Mapping[str, str], *, commit: bool) -> Tx:
        """Begin a transaction that ends with `stack`. A connection that the server closed while idle is replaced."""
        is_plain_read = "transaction_read_only" in settings and "transaction_isolation" not in settings
        while True:
            tx, origin = self._pool.borrow(may_share=is_plain_read)
            values = {**TRANSACTION_DEFAULTS, **(self._optional_defaults or {}), "timezone": self.timezone, **settings}
            try:
                with ExitStack() as attempt:
                    if origin == "shared":  # the read becomes a savepoint, which has no isolation of its own
                        del values["transaction_isolation"]
                    else:
                        attempt.callback(self._pool.give_back, tx)
                    attempt.enter_context(tx.transaction(force_rollback=not commit))
                    assignments = _assignments(**values)
                    tx.execute(assignments if commit else f"{assignments}; {LIMIT_LOCK_WAITS}")
                    stack.push(attempt.pop_all())
                    return tx
            except psycopg.Error as error:
                if origin != "idle" or not is_lost_connection(error):
                    raise

    def _open_connection(self) -> Tx:
        connection = self.connect()
        connection.autocommit = True
        connection.prepare_threshold = None  # a prepared statement is session state
        connection.row_factory = namedtuple_row
        if self._optional_defaults is None:
            self._optional_defaults = _keep_supported(connection, OPTIONAL_DEFAULTS)
        return connection


def _keep_supported(connection: Tx, settings: Mapping[str, str]) -> dict[str, str]:
    supported = {}
    for name, value in settings.items():
        with suppress(psycopg.errors.InvalidParameterValue):
            query = "select pg_catalog.set_config(%s, %s, true) where pg_catalog.current_setting(%s, true) is not null"
            if scalar(connection, query, [name, value, name]):
                supported[name] = value
    return supported


def set_local(tx: Tx, **settings: str) -> None:
    tx.execute(_assignments(**settings))


@lru_cache
def _assignments(**settings: str) -> str:
    snapshot = settings.pop("snapshot", None)
    each = [sql.SQL("set local {} = {}").format(sql.Identifier(name), value) for name, value in settings.items()]
    if snapshot:
        each.append(sql.SQL("set transaction snapshot {}").format(snapshot))
    return sql.SQL("; ").join(each).as_string()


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


def reason_without_values(error: psycopg.Error) -> str:
    """`reason_of`, cut short where an error about the data would go on to quote it."""
    reason = reason_of(error)
    if isinstance(error, psycopg.errors.RaiseException):
        return type(error).__name__
    return re.sub(r'("|: ).*', " ***", reason) if isinstance(error, psycopg.DataError) else reason
