"""Read relations from PostgreSQL's catalog. Only reading a view's query takes a lock on them."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import psycopg

from dqops.core.database import Tx, fetch, scalar, set_local
from dqops.core.name_matching import find_name
from dqops.core.queries import queries
from dqops.messages.errors import refusal
from dqops.sql.names import Relation, identifier

SQL = queries("sql/catalog")
VIEW_LOCK_TIMEOUT = "50ms"


@dataclass(frozen=True)
class Column:
    name: str
    declared: str
    base: str
    """The type beneath any domain."""
    bytewise: bool
    """False under a collation that equates unequal strings."""
    beneath_domain: str | None = None
    """If `declared` is a domain, the type that it stands for, with its length or precision."""
    written: str | None = None
    """In a file of text, the SQL for the value as written. `sql` is NULL where that does not fit the type."""

    @property
    def unreadable(self) -> str | None:
        """SQL that is true where the text does not fit the type. None if every value does."""
        return f"({self.written} is not null and {self.sql} is null)" if self.written not in (None, self.sql) else None

    @property
    def stored(self) -> str:
        return self.beneath_domain or self.declared

    @cached_property
    def sql(self) -> str:
        return identifier(self.name)


@dataclass(frozen=True)
class Table:
    relation: Relation
    columns: dict[str, Column]
    addressable: bool
    """Whether a row can be found again by its ctid."""
    pages: int | None
    primary_key: tuple[str, ...]
    unique_keys: tuple[frozenset[str], ...]
    """Those that an index already proves."""
    patchy: frozenset[str] = frozenset()
    """In a table of files, the columns that some of them lack, in lower case."""

    @cached_property
    def sql(self) -> str:
        return self.relation.sql

    @cached_property
    def source(self) -> str:
        """What checks read. It differs from `sql` only where columns are also kept as `written`."""
        return self.sql

    @cached_property
    def shown(self) -> str:
        """The select list that shows a row of `source`."""
        return "*"

    def find(self, name: str) -> Column | None:
        found = find_name(name, self.columns)
        return self.columns[found] if found else None

    def column(self, name: str) -> Column:
        if column := self.find(name):
            return column
        raise refusal("checks.no_column", table=str(self.relation), column=name)


class Located(NamedTuple):
    """Where a relation is stored, and whether it may have changed."""

    schema_name: str
    table_name: str
    storage: str
    has_addresses: bool
    """Whether it stores its own rows, each with a ctid: a table or a materialized view."""
    stamp: str | None
    """Changes when it is replaced, altered, written to or analysed. None where nothing tells that, as of a view."""


def locate(tx: Tx, relations: Collection[Relation]) -> dict[Relation, Located]:
    """Look up the relations that exist under exactly these names."""
    rows = fetch(tx, Located, SQL["locate"], _as_params(relations))
    return {Relation(row.schema_name, row.table_name): row for row in rows}


def column_names(tx: Tx, relation: Relation) -> list[str]:
    """Return a relation's columns in order; none if it does not exist."""
    return scalar(tx, SQL["column_names"], vars(relation)) or []


def read_view_query(tx: Tx, view: int) -> str | None:
    """Return the query of the view with this oid, or None while a table that it reads is locked."""
    query: str | None = None
    with suppress(psycopg.errors.LockNotAvailable), tx.transaction(force_rollback=True):
        set_local(tx, lock_timeout=VIEW_LOCK_TIMEOUT)
        query = scalar(tx, "select pg_catalog.pg_get_viewdef(%s::oid)", [view])
    return query


def temporary_schema(tx: Tx) -> str:
    """Return the real name of `pg_temp`. It has one once the connection has made a temporary table."""
    return str(scalar(tx, "select pg_catalog.pg_my_temp_schema()::regnamespace::text"))


def describe(tx: Tx, relations: Collection[Relation]) -> dict[Relation, Table]:
    """Describe the relations that exist, each under the name it was asked by.

    An exact name wins; failing that, the only one that differs by case.
    """
    names, tables = {each: each for each in relations}, _describe_exactly(tx, relations)
    if missing := names.keys() - tables.keys():
        alike = {Relation(*row[:2]): Relation(*row[2:]) for row in tx.execute(SQL["alike"], _as_params(missing))}
        names |= alike
        tables |= _describe_exactly(tx, alike.values())
    return {asked: tables[name] for asked, name in names.items() if name in tables}


def _describe_exactly(tx: Tx, relations: Collection[Relation]) -> dict[Relation, Table]:
    tables = (_table(*row) for row in tx.execute(SQL["describe"], _as_params(relations)))
    return {table.relation: table for table in tables}


def _as_params(relations: Collection[Relation]) -> dict[str, list[str]]:
    return {"schemas": [each.schema for each in relations], "names": [each.name for each in relations]}


def _table(
    schema: str,
    name: str,
    columns: Iterable[list[Any]],
    addressable: bool,
    pages: int | None,
    indexes: list[tuple[list[str], bool, bool]],
) -> Table:
    return Table(
        Relation(schema, name),
        {column[0]: Column(*column) for column in columns},
        addressable,
        pages,
        primary_key=next((tuple(key) for key, is_primary, _ in indexes if is_primary), ()),
        unique_keys=tuple(frozenset(key) for key, _, is_proof in indexes if is_proof),
    )
