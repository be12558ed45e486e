"""What the engines other than PostgreSQL share: timeouts, cancelling, and describing a relation by querying it."""

import threading
import time
from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from sqlglot import exp

from dqops.core import stopping
from dqops.messages import Message, message
from dqops.messages.errors import Refusal
from dqops.sql.catalog import Column, Table
from dqops.sql.engines import Answer, Engine, Output, QueryFailed
from dqops.sql.engines.type_names import base_name, exact_name
from dqops.sql.names import Relation

CATALOG_SECONDS = 600
POLL_SECONDS = 0.2
CANCEL_SECONDS = 10

Fetched = tuple[Sequence[tuple[str, str]], Sequence[Sequence[Any]]]
"""Each column's name and its type as the engine writes it, and the rows. A `timestamptz` has its zone."""


class Query(NamedTuple):
    """`fetch` runs the query. `cancel` is called from another thread, and again until `fetch` has ended."""

    fetch: Callable[[], Fetched]
    cancel: Callable[[], object]


@dataclass(frozen=True)
class QuotedColumn(Column):
    sql: str = field(default="")


@dataclass(frozen=True)
class QuotedTable(Table):
    sql: str = field(default="")
    source: str = field(default="")
    shown: str = field(default="*")


class Adapter(Engine):
    """A subclass gives `dialect`, `regex`, `locate` and the abstract methods here. Any thread may call them."""

    spellings: ClassVar[Mapping[str, str]] = {}
    """The engine's own SQL for the `pieces.PIECES` that sqlglot translates wrongly, or cannot know."""
    runs_side_by_side: ClassVar[bool] = True

    def __init__(self) -> None:
        self.problems: dict[Relation, Message] = {}
        self._running: set[Query] = set()
        self._is_stopped = False
        stopping.register(self)

    @abstractmethod
    def prepare(self, sql: str) -> Query: ...

    @abstractmethod
    def explain(self, error: Exception) -> Exception:
        """Turn the driver's error into a `QueryFailed`, or into a `DqopsError` if the engine is out of reach."""

    @abstractmethod
    def close(self) -> None: ...

    def quote(self, *names: str) -> str:
        return ".".join(exp.to_identifier(name, quoted=True).sql(self.dialect) for name in names)

    def literal(self, text: str) -> str:
        return exp.Literal.string(text).sql(self.dialect)

    def list_relations(self, schema: str) -> list[Relation]:
        names = self.query(
            "select table_schema, table_name from information_schema.tables"
            f" where table_catalog = current_catalog and lower(table_schema) = {self.literal(schema.lower())}"
            " order by table_name",
            CATALOG_SECONDS,
        )
        return [Relation(*row) for row in names.rows]

    def describe(self, relations: Collection[Relation]) -> dict[Relation, Table]:
        tables: dict[Relation, Table] = {}
        for relation in set(relations) - self.problems.keys():
            try:
                tables[relation] = self.describe_one(relation)
            except QueryFailed as error:
                self.problems[relation] = message("engines.unreadable", table=str(relation), reason=error.without_data)
            except Refusal as refused:
                self.problems[relation] = refused.message
        return tables

    def describe_one(self, relation: Relation) -> QuotedTable:
        name = self.quote(relation.schema, relation.name)
        described, _ = self._run(f"select * from {name} where false", CATALOG_SECONDS)
        columns = {each: self.describe_column(each, declared) for each, declared in described}
        return QuotedTable(relation, columns, False, None, primary_key=(), unique_keys=(), sql=name, source=name)

    def describe_column(self, name: str, declared: str) -> Column:
        base, exact = base_name(declared, self.dialect), exact_name(declared, self.dialect)
        return QuotedColumn(name, declared, base, bytewise=True, beneath_domain=exact, sql=self.quote(name))

    def explain_missing(self, relation: Relation) -> Message:
        return self.problems.get(relation) or super().explain_missing(relation)

    def query(self, sql: str | exp.Expr, timeout_seconds: float) -> Answer:
        described, rows = self._run(self.render(sql), timeout_seconds)
        return Answer([Output(name, base_name(declared, self.dialect)) for name, declared in described], rows)

    def stop(self) -> None:
        self._is_stopped = True
        for query in list(self._running):
            with suppress(Exception):
                query.cancel()

    def _run(self, sql: str, timeout_seconds: float) -> Fetched:
        """Run the query on a thread of its own, so that this one can end it however the wait ends."""
        if self._is_stopped:
            raise stopping.Stopped
        query, deadline = self.prepare(sql), time.monotonic() + timeout_seconds
        self._running.add(query)
        running = _start(query.fetch)
        try:
            while not running.done() and not self._is_stopped and time.monotonic() < deadline:
                wait([running], POLL_SECONDS)
            is_late = not running.done()
        finally:
            _cancel(query, running)
            self._running.discard(query)
        if self._is_stopped:
            raise stopping.Stopped
        if is_late:
            raise QueryFailed("timeout", "timeout", "timeout")
        try:
            return running.result()
        except Exception as error:
            raise self.explain(error) from None


def _start(fetch: Callable[[], Fetched]) -> Future[Fetched]:
    """A pool's thread would keep the process from ending while a server that has hung does not answer."""
    future: Future[Fetched] = Future()

    def work() -> None:
        try:
            future.set_result(fetch())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


def _cancel(query: Query, running: Future[Fetched]) -> None:
    """Cancel until the query has ended: an engine ignores the request for one that it has not started yet."""
    deadline = time.monotonic() + CANCEL_SECONDS
    while not running.done() and time.monotonic() < deadline:
        with suppress(Exception):
            query.cancel()
        wait([running], POLL_SECONDS)
