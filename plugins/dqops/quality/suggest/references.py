"""Foreign keys that nobody declared: a column whose values are all found in a key of another table of its schema."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from operator import itemgetter

import psycopg
from psycopg import sql

from dqops.core.database import reason_of
from dqops.core.name_matching import words
from dqops.core.queries import queries
from dqops.messages import Message, message
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check, Suite
from dqops.quality.checks.postgres import PostgresExecutor
from dqops.quality.profile.model import shape
from dqops.quality.suggest import names
from dqops.quality.suggest.model import Draft, few
from dqops.quality.suggest.survey import Survey, SurveyedColumn
from dqops.sql import types
from dqops.sql.names import Relation

SQL = queries("quality/suggest/survey")

MAX_KEYS = 60
KEYS_PER_COLUMN = 8
PROBED_VALUES = 200
PROBE_TIMEOUT = "10s"
MIN_DISTINCT_TEXTS = 3
MIN_DISTINCT_NUMBERS = 100
OWN_TABLE = frozenset({"parent", "manager", "supervisor", "padre", "jefe"})
# The types that compare with each other.
FAMILIES = (
    dict.fromkeys(types.INTEGER, "int8") | dict.fromkeys(types.TEXT, "text") | {"uuid": "uuid", "bpchar": "bpchar"}
)
# What a column's name says of a key.
NOTHING, SAME_NAME, ITS_TABLE = range(3)


@dataclass(frozen=True, eq=False)
class Key:
    """A column that may be a table's key. `known` are values from its statistics, if it has any.

    It `is_likely` one if an index or the statistics say so or, with neither, if it comes first.
    """

    relation: Relation
    column: str
    family: str
    known: Sequence[str]
    is_likely: bool

    @cached_property
    def shapes(self) -> set[str]:
        return set(map(shape, self.known))


@dataclass(frozen=True)
class SchemaKeys:
    """Lists a schema's keys once, however many of its tables a run looks at."""

    listed: dict[tuple[str, str], list[Key]] = field(default_factory=dict)

    def of(self, engine: PostgresExecutor, schema: str) -> list[Key]:
        with engine.read() as tx:
            place = tx.info.dsn, schema
            if place not in self.listed:
                self.listed[place] = [
                    Key(
                        Relation(schema, row.table),
                        row.column,
                        FAMILIES[row.base],
                        row.known or (),
                        row.is_likely,
                    )
                    for row in tx.execute(SQL["possible_keys"], {"schema": schema})
                ]
        return self.listed[place]


def foreign_keys(engine: PostgresExecutor, keys: SchemaKeys, survey: Survey) -> Iterator[Draft | Message]:
    settled: set[SurveyedColumn] = set()
    for key, columns in _candidates(keys.of(engine, survey.table.relation.schema), survey):
        try:
            included = _included(engine, survey, key, [column for column in columns if column not in settled])
        except psycopg.Error as error:
            yield message("suggest.parent_unread", table=str(key.relation), reason=reason_of(error))
            continue
        if included and _is_unique(engine, key):
            settled.update(included)
            why = message("suggest.foreign_key", table=str(key.relation), column=key.column)
            for column in included:
                rule = rules.Orphans((column.name,), key.relation, (key.column,))
                yield Draft("foreign_key", (column.name,), rule, why)


def _candidates(keys: Sequence[Key], survey: Survey) -> list[tuple[Key, list[SurveyedColumn]]]:
    """The keys that are worth a scan, the best named first, each with the columns that may refer to it."""
    likely = [key for key in keys if key.is_likely or key.column == "id" or key.column in survey.by_name]
    pairs: list[tuple[int, Key, SurveyedColumn]] = []
    for column in survey.columns:
        if column.values and not column.is_cut:
            comparable = (key for key in likely if key.family == FAMILIES.get(column.base))
            ranked = [(_affinity(survey, column, key), key, column) for key in comparable]
            possible = (pair for pair in sorted(ranked, key=itemgetter(0), reverse=True) if _may_refer(survey, *pair))
            pairs += islice(possible, KEYS_PER_COLUMN)
    children = defaultdict(list)
    for _, key, column in sorted(pairs, key=itemgetter(0), reverse=True):
        children[key].append(column)
    return list(children.items())[:MAX_KEYS]


def _affinity(survey: Survey, column: SurveyedColumn, key: Key) -> int:
    if key.relation == survey.table.relation:
        names_a_parent = not OWN_TABLE.isdisjoint(words(column.name)) and column.name != key.column
        return ITS_TABLE if names_a_parent and names.is_identifier(key.column) else NOTHING
    is_same = words(column.name) == words(key.column) != ("id",)
    if (is_same or names.is_identifier(key.column)) and names.names_table(column.name, key.relation.name):
        return ITS_TABLE
    return SAME_NAME if is_same and (key.family != "int8" or names.is_identifier(column.name)) else NOTHING


def _may_refer(survey: Survey, affinity: int, key: Key, column: SurveyedColumn) -> bool:
    if affinity == ITS_TABLE:
        return True
    if key.relation == survey.table.relation or len(column.distinct) >= len(column.values) - few(len(column.values)):
        return False  # the table's own key, which its copies hold too
    return affinity == SAME_NAME or _looks_alike(column, key)


def _looks_alike(column: SurveyedColumn, key: Key) -> bool:
    """With no help from the names, the key's statistics must give the values a chance."""
    if key.family != "int8":
        return len(column.distinct) >= MIN_DISTINCT_TEXTS and (
            not key.known or not key.shapes.isdisjoint(column.shapes)
        )
    if len(column.distinct) < MIN_DISTINCT_NUMBERS:
        return False
    if not key.known:
        return True
    # The table may have grown since its statistics were gathered.
    lowest, highest, median = int(key.known[0]), int(key.known[-1]), column.ordered[len(column.ordered) // 2]
    return lowest <= median <= highest <= column.ordered[-1] + (highest - lowest) / 10


def _included(
    engine: PostgresExecutor, survey: Survey, key: Key, columns: Sequence[SurveyedColumn]
) -> list[SurveyedColumn]:
    """One scan of the other table looks for some values of each column. The trial will look for them all."""
    if not columns:
        return []
    probed = {column: column.values[:: max(1, len(column.values) // PROBED_VALUES)] for column in columns}
    place = {"key": sql.Identifier(key.column), "table": sql.Identifier(key.relation.schema, key.relation.name)}
    wanted = sorted({value for values in probed.values() for value in values})
    with engine.read(statement_timeout=PROBE_TIMEOUT, lock_timeout="1s") as tx:
        query = sql.SQL(SQL["present"]).format(**place, values=wanted, type=sql.SQL(key.family))
        present = {value for (value,) in tx.execute(query)}
        included = [
            column
            for column, values in probed.items()
            if sum(value not in present for value in values) <= len(values) // 20
        ]
        unnamed = [column for column in included if key.family == "int8" and _affinity(survey, column, key) == NOTHING]
        if not unnamed:
            return included
        [(lowest, highest)] = tx.execute(sql.SQL(SQL["span"]).format(**place))
    return [column for column in included if column not in unnamed or _spans(column, lowest, highest)]


def _spans(column: SurveyedColumn, lowest: int, highest: int) -> bool:
    """Any small number is some row's id. Without a telling name, the column must reach both ends of the key."""
    margin = (highest - lowest) / 100
    inner = [number for number in column.ordered if lowest <= number <= highest]
    return inner[0] - lowest <= margin and highest - inner[-1] <= margin


def _is_unique(engine: PostgresExecutor, key: Key) -> bool:
    checks = Check("", "", rules.Duplicates((key.column,))), Check("", "", rules.RowCount())
    [[repeated, rows]] = engine.run([Suite(key.relation, checks)])
    return repeated.value is not None and rows.value is not None and repeated.value <= few(int(rows.value))
