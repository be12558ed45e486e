"""An `Engine` is where tables live. It describes them, runs a query under a timeout, and knows its own SQL.

Types have PostgreSQL's base names on every engine, so `sql.types` gives the families of any column. A query ends when
the task or command is stopped: see `core.stopping`.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

from dqops.messages import Message, message
from dqops.sql.catalog import Table
from dqops.sql.engines.regex import RegexSyntax
from dqops.sql.names import Relation

if TYPE_CHECKING:
    from sqlglot import exp


@dataclass(frozen=True)
class Database:
    """Where an engine is. `namespace` is its address as OpenLineage writes it, such as `postgres://host:5432`."""

    namespace: str
    name: str


class Output(NamedTuple):
    """A column of a query's result, and the base name of its type."""

    name: str
    base: str


class Answer(NamedTuple):
    columns: Sequence[Output]
    rows: Sequence[Sequence[Any]]


class QueryFailed(Exception):
    """One query failed, and the engine can run others. `without_data` is a reason that cannot quote a value."""

    def __init__(self, cause: Literal["busy", "timeout", "memory", "refused"], reason: str, without_data: str) -> None:
        super().__init__(reason)
        self.cause, self.reason, self.without_data = cause, reason, without_data


class Engine(ABC):
    dialect: ClassVar[str]
    """Its name in sqlglot."""
    regex: ClassVar[RegexSyntax]

    @abstractmethod
    def locate(self) -> Database:
        """Say which database this is."""

    @abstractmethod
    def list_relations(self, schema: str) -> list[Relation]:
        """List a schema's tables and views, by name. There are none if it does not exist."""

    @abstractmethod
    def describe(self, relations: Collection[Relation]) -> dict[Relation, Table]:
        """Describe the relations that exist, each under the name it was asked by, which may differ in case."""

    @abstractmethod
    def query(self, sql: "str | exp.Expr", timeout_seconds: float) -> Answer:
        """Run one query, as text in this dialect or as a tree. Raises `QueryFailed`, or another error if it is down."""

    def explain_missing(self, relation: Relation) -> Message:
        """Say why `describe` left a relation out."""
        return message("checks.no_table", table=str(relation))

    def make_standalone(self, query: str) -> str:
        """Return what a person must run in the engine to get this query's rows."""
        return query

    def render(self, sql: "str | exp.Expr") -> str:
        return sql if isinstance(sql, str) else sql.sql(self.dialect)
