"""Suggest foreign keys: columns whose values are all found in a key of a table in the same schema."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from operator import itemgetter

import psycopg

from dqops.core.database import reason_of
from dqops.core.name_matching import is_identifier, words
from dqops.core.queries import queries
from dqops.messages import Message, message
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check, Suite
from dqops.quality.checks.postgres import PostgresExecutor
from dqops.quality.profile.model import shape
from dqops.quality.suggest import names
from dqops.quality.suggest.model import Draft, max_exceptions
from dqops.quality.suggest.survey import Survey, SurveyedColumn
from dqops.sql import types
from dqops.sql.names import Relation, identifier, literal_array

SQL = queries("quality/suggest/survey")

MAX_KEYS = 60  # each costs a scan of its table
KEYS_PER_COLUMN = 8
PROBED_VALUES = 200
MAX_SHARE_ABSENT = 0.05  # of the probed values; the trial is stricter
PROBE_TIMEOUT = "10s"
MIN_DISTINCT_TEXTS = 3
MIN_DISTINCT_NUMBERS = 100  # a few small numbers are found in any key
PARENT_WORDS = frozenset({"parent", "manager", "supervisor", "padre", "jefe"})
# The types that compare with each other.
FAMILIES = (
    dict.fromkeys(types.INTEGER, "int8") | dict.fromkeys(types.TEXT, "text") | {"uuid": "uuid", "bpchar": "bpchar"}
)
# How well a column's name matches a key, from worst to best.
NOTHING, SAME_NAME, ITS_TABLE, ITS_WHOLE_TABLE = range(4)


@dataclass(frozen=True, eq=False)
class ParentKey:
    """A column that may be a table's key. `known` are values from its statistics, if it has any.

    `is_likely` is true if an index or the statistics show it to be unique or, with neither, if it is the first column.
    """

    relation: Relation
    column: str
    family: str
    known: Sequence[str]
    is_likely: bool

    @cached_property
    def shapes(self) -> set[str]:
        return set(map(shape, self.known))


SchemaKeys = dict[tuple[str, str], list[ParentKey]]
"""The keys of each server and schema. A run lists them once, however many tables it looks at."""


def _list_keys(engine: PostgresExecutor, cached: SchemaKeys, schema: str) -> list[ParentKey]:
    with engine.read() as tx:
        place = tx.info.dsn, schema
        if place not in cached:
            cached[place] = [
                ParentKey(Relation(schema, row.table), row.column, FAMILIES[row.base], row.known or (), row.is_likely)
                for row in tx.execute(SQL["possible_keys"], {"schema": schema})
            ]
    return cached[place]


def suggest_foreign_keys(engine: PostgresExecutor, keys: SchemaKeys, survey: Survey) -> Iterator[Draft | Message]:
    matched: set[SurveyedColumn] = set()
    for key, columns in _find_candidates(_list_keys(engine, keys, survey.table.relation.schema), survey):
        try:
            contained = _find_contained(engine, survey, key, [column for column in columns if column not in matched])
        except psycopg.Error as error:
            yield message("suggest.parent_unread", table=str(key.relation), reason=reason_of(error))
            continue
        if contained and _is_unique(engine, key):
            matched.update(contained)
            why = message("suggest.foreign_key", table=str(key.relation), column=key.column)
            for column in contained:
                rule = rules.Orphans((column.name,), key.relation, (key.column,))
                yield Draft("foreign_key", (column.name,), rule, why)


def _find_candidates(keys: Sequence[ParentKey], survey: Survey) -> list[tuple[ParentKey, list[SurveyedColumn]]]:
    """List the keys that are worth a scan, the best named first, each with the columns that may refer to it."""
    likely = [key for key in keys if key.is_likely or key.column == "id" or key.column in survey.by_name]
    pairs: list[tuple[int, ParentKey, SurveyedColumn]] = []
    for column in survey.columns:
        is_quantity = column.base in types.INTEGER and names.is_quantity(column.name)
        if column.values and not column.is_cut and not is_quantity:
            comparable = (key for key in likely if key.family == FAMILIES.get(column.base))
            ranked = [(_match_names(survey, column, key), key, column) for key in comparable]
            best = max((match for match, _, _ in ranked), default=NOTHING)
            if column.base in types.INTEGER and best == ITS_WHOLE_TABLE:  # any larger table has its orphans' numbers
                ranked = [pair for pair in ranked if pair[0] == best]
            possible = (pair for pair in sorted(ranked, key=itemgetter(0), reverse=True) if _may_refer(survey, *pair))
            pairs += islice(possible, KEYS_PER_COLUMN)
    children = defaultdict(list)
    for _, key, column in sorted(pairs, key=itemgetter(0), reverse=True):
        children[key].append(column)
    return list(children.items())[:MAX_KEYS]


def _match_names(survey: Survey, column: SurveyedColumn, key: ParentKey) -> int:
    if key.relation == survey.table.relation:
        names_a_parent = not PARENT_WORDS.isdisjoint(words(column.name)) and column.name != key.column
        return ITS_TABLE if names_a_parent and is_identifier(key.column) else NOTHING
    is_same = words(column.name) == words(key.column) and words(key.column) != ("id",)
    table = key.relation.name
    if is_same and names.mentions_whole_table(column.name, table):
        return ITS_WHOLE_TABLE
    if (is_same or is_identifier(key.column)) and (match := _match_table(column, table)):
        return match
    return SAME_NAME if is_same and (key.family != "int8" or is_identifier(column.name)) else NOTHING


def _match_table(column: SurveyedColumn, table: str) -> int:
    if not names.names_a_row(column.name, table):
        return NOTHING
    return ITS_WHOLE_TABLE if names.mentions_whole_table(column.name, table) else ITS_TABLE


def _may_refer(survey: Survey, name_match: int, key: ParentKey, column: SurveyedColumn) -> bool:
    is_unique = len(column.values) - len(column.distinct) <= max_exceptions(len(column.values))
    if is_unique:  # it is the table's own key, which its copies hold too, unless its name fits another table better
        return name_match > max(SAME_NAME, _match_table(column, survey.table.relation.name))
    if name_match >= ITS_TABLE:
        return True
    return key.relation != survey.table.relation and (name_match == SAME_NAME or _looks_alike(column, key))


def _looks_alike(column: SurveyedColumn, key: ParentKey) -> bool:
    """Whether the column's values resemble the key's statistics. This decides when the names do not match."""
    if key.family != "int8":
        may_share_shape = not key.known or not key.shapes.isdisjoint(column.shapes)
        return may_share_shape and len(column.distinct) >= MIN_DISTINCT_TEXTS
    if len(column.distinct) < MIN_DISTINCT_NUMBERS:
        return False
    if not key.known:
        return True
    lowest, highest, median = int(key.known[0]), int(key.known[-1]), column.ordered[len(column.ordered) // 2]
    reaches_the_top = highest <= column.ordered[-1] + (highest - lowest) / 10  # or beyond: statistics may be old
    return reaches_the_top and lowest <= median <= highest


def _find_contained(
    engine: PostgresExecutor, survey: Survey, key: ParentKey, columns: Sequence[SurveyedColumn]
) -> list[SurveyedColumn]:
    """Return the columns whose values seem to be in the key. One scan looks for some; the trial will look for all."""
    if not columns:
        return []
    probed = {column: column.values[:: max(1, len(column.values) // PROBED_VALUES)] for column in columns}
    place = {"key": identifier(key.column), "table": key.relation.sql}
    wanted = sorted({value for values in probed.values() for value in values})
    with engine.read(statement_timeout=PROBE_TIMEOUT, lock_timeout="1s") as tx:
        query = SQL["present"].format(**place, values=literal_array(wanted, key.family), type=key.family)
        present = {value for (value,) in tx.execute(query)}
        absent = {column: sum(value not in present for value in values) for column, values in probed.items()}
        contained = [column for column in columns if absent[column] <= len(probed[column]) * MAX_SHARE_ABSENT]
        unnamed = [column for column in contained if _match_names(survey, column, key) == NOTHING]
        if key.family != "int8" or not unnamed:
            return contained
        [(lowest, highest)] = tx.execute(SQL["span"].format(**place))
    return [column for column in contained if column not in unnamed or _spans_key(column, lowest, highest)]


def _spans_key(column: SurveyedColumn, lowest: int, highest: int) -> bool:
    """Whether the column reaches both ends of the key. Less proves nothing, as any small number is some row's id."""
    margin = (highest - lowest) / 100
    inner = [number for number in column.ordered if lowest <= number <= highest]
    return inner[0] - lowest <= margin and highest - inner[-1] <= margin


def _is_unique(engine: PostgresExecutor, key: ParentKey) -> bool:
    checks = Check("", "", rules.Duplicates((key.column,))), Check("", "", rules.RowCount())
    [[repeated, rows]] = engine.run([Suite(key.relation, checks)])
    return repeated.value is not None and rows.value is not None and repeated.value <= max_exceptions(int(rows.value))
