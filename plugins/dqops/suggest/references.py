"""Foreign keys that nobody declared: a column whose values are all found in a key of another table of its schema."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import psycopg
from psycopg import sql

from dqops.checks import rules, types
from dqops.checks.model import Check, Suite
from dqops.checks.postgres import PostgresExecutor
from dqops.core.database import reason_of
from dqops.core.messages import Message, message
from dqops.core.queries import queries
from dqops.suggest import names
from dqops.suggest.model import Draft, few
from dqops.suggest.survey import Column, Survey

SQL = queries("suggest/survey")

MAX_KEYS = 60
PROBED_VALUES = 200
PROBE_TIMEOUT = "10s"
MIN_DISTINCT_TEXTS = 3
MIN_DISTINCT_NUMBERS = 100
OWN_TABLE = frozenset({"parent", "manager", "supervisor", "padre", "jefe"})


@dataclass(frozen=True)
class Key:
    """A column of the schema that may be a table's key."""

    relation: rules.Relation
    column: str
    base: str


def foreign_keys(engine: PostgresExecutor, survey: Survey) -> Iterator[Draft | Message]:
    with engine.read() as tx:
        wanted = {"schema": survey.table.relation.schema, "names": [*survey.by_name, "id"]}
        found = tx.execute(SQL["possible_keys"], wanted).fetchall()
    keys = [Key(rules.Relation(row.schema, row.table), row.column, row.base) for row in found]
    children = {key: [column for column in survey.columns if _may_refer(survey, column, key)] for key in keys}
    ranked = sorted(keys, key=lambda key: -max((_affinity(survey, each, key) for each in children[key]), default=0))
    settled: set[Column] = set()
    for key in [key for key in ranked if children[key]][:MAX_KEYS]:
        try:
            included = _included(engine, survey, key, [column for column in children[key] if column not in settled])
        except psycopg.Error as error:
            yield message("suggest.parent_unread", table=str(key.relation), reason=reason_of(error))
            continue
        if included and _is_unique(engine, key):
            settled.update(included)
            why = message("suggest.foreign_key", table=str(key.relation), column=key.column)
            for column in included:
                rule = rules.Orphans((column.name,), key.relation, (key.column,))
                yield Draft("foreign_key", (column.name,), rule, why)


def _affinity(survey: Survey, column: Column, key: Key) -> int:
    """How much the names say: 2 if the column names the other table, 1 if it only shares the key's name."""
    if key.relation == survey.table.relation:
        return 2 * (names.is_identifier(key.column) and not OWN_TABLE.isdisjoint(names.words(column.name)))
    is_same = names.words(column.name) == names.words(key.column) != ("id",)
    if names.names_table(column.name, key.relation.name) and (is_same or names.is_identifier(key.column)):
        return 2
    return int(is_same and (column.base not in types.INTEGER or names.is_identifier(column.name)))


def _may_refer(survey: Survey, column: Column, key: Key) -> bool:
    is_comparable = any(
        {column.base, key.base} <= family for family in (types.INTEGER, types.TEXT, {"uuid"}, {"bpchar"})
    )
    if not is_comparable or not column.values or column.is_cut:
        return False
    affinity = _affinity(survey, column, key)
    if key.relation == survey.table.relation:
        return bool(affinity) and column.name != key.column
    if affinity == 2:
        return True
    if len(column.distinct) >= len(column.values) - few(len(column.values)):
        return False  # the table's own key, which its copies hold too
    return bool(affinity) or len(column.distinct) >= (
        MIN_DISTINCT_NUMBERS if column.base in types.INTEGER else MIN_DISTINCT_TEXTS
    )


def _included(engine: PostgresExecutor, survey: Survey, key: Key, columns: Sequence[Column]) -> list[Column]:
    """One scan of the other table looks for some values of each column. The trial will look for them all."""
    if not columns:
        return []
    probed = {column: column.values[:: max(1, len(column.values) // PROBED_VALUES)] for column in columns}
    is_integer = key.base in types.INTEGER
    names_in_query: dict[str, Any] = {
        "key": sql.Identifier(key.column),
        "table": sql.Identifier(key.relation.schema, key.relation.name),
        "values": sql.Literal(sorted({value for values in probed.values() for value in values})),
        "type": sql.SQL("int8" if is_integer else key.base),
    }
    with engine.read(statement_timeout=PROBE_TIMEOUT, lock_timeout="1s") as tx:
        present = {value for (value,) in tx.execute(sql.SQL(SQL["present"]).format(**names_in_query))}
        included = [
            column
            for column, values in probed.items()
            if sum(value not in present for value in values) <= len(values) // 20
        ]
        unnamed = [column for column in included if is_integer and not _affinity(survey, column, key)]
        if not unnamed:
            return included
        [(lowest, highest)] = tx.execute(sql.SQL(SQL["span"]).format(**names_in_query))
    return [column for column in included if column not in unnamed or _spans(column, lowest, highest)]


def _spans(column: Column, lowest: int, highest: int) -> bool:
    """Any small number is some row's id. Without a telling name, the column must reach both ends of the key."""
    margin = (highest - lowest) / 100
    inner = [number for number in column.ordered if lowest <= number <= highest]
    return inner[0] - lowest <= margin and highest - inner[-1] <= margin


def _is_unique(engine: PostgresExecutor, key: Key) -> bool:
    checks = Check("", "", rules.Duplicates((key.column,))), Check("", "", rules.RowCount())
    [[repeated, rows]] = engine.run([Suite(key.relation, checks)])
    return repeated.value is not None and rows.value is not None and repeated.value <= few(int(rows.value))
