"""What the catalog says of the relations under check. Reading it takes no lock on them."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dqops.core.database import Tx
from dqops.core.name_matching import find_name
from dqops.core.queries import queries
from dqops.messages.errors import refusal
from dqops.sql.names import Relation, identifier

SQL = queries("sql/catalog")


@dataclass(frozen=True)
class Column:
    """`base` is the type beneath any domain; `bytewise` is false under a collation that equates unequal strings."""

    name: str
    declared: str
    base: str
    bytewise: bool

    @cached_property
    def sql(self) -> str:
        return identifier(self.name)


@dataclass(frozen=True)
class Table:
    """`addressable` tables find a row again by its ctid. `unique_keys` are those that an index already proves."""

    relation: Relation
    columns: dict[str, Column]
    addressable: bool
    pages: int | None
    primary_key: tuple[str, ...]
    unique_keys: tuple[frozenset[str], ...]

    @cached_property
    def sql(self) -> str:
        return self.relation.sql

    def find(self, name: str) -> Column | None:
        found = find_name(name, self.columns)
        return self.columns[found] if found else None

    def column(self, name: str) -> Column:
        if column := self.find(name):
            return column
        raise refusal("checks.no_column", table=str(self.relation), column=name)


def describe(tx: Tx, relations: Collection[Relation]) -> dict[Relation, Table]:
    """The relations that exist, each under the name it was asked by."""
    wanted = {"schemas": [each.schema for each in relations], "names": [each.name for each in relations]}
    candidates: dict[Relation, list[Table]] = defaultdict(list)
    for schema, name, *facts in tx.execute(SQL["describe"], wanted):
        candidates[Relation(schema, name)].append(_table(*facts))
    found = {relation: _chosen(relation, tables) for relation, tables in candidates.items()}
    return {relation: table for relation, table in found.items() if table}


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


def _chosen(relation: Relation, tables: list[Table]) -> Table | None:
    exact = [table for table in tables if table.relation == relation]
    return (exact or tables)[0] if exact or len(tables) == 1 else None
