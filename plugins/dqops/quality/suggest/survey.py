"""What the engines know of a table: a sample to learn from, and the exact counts and extremes of all its rows."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property

from psycopg.rows import tuple_row
from sqlglot.dialects.postgres import Postgres

from dqops.core.database import Tx, scalar
from dqops.core.queries import queries
from dqops.quality.profile.model import MAX_CHARACTERS, shape
from dqops.quality.profile.sample import sample_rows
from dqops.sql import catalog, types
from dqops.sql.names import any_of, identifier, literal

SQL = queries("quality/suggest/survey")

TEXTS = types.TEXT | {"bpchar", "citext"}
SAMPLE_ROWS = 20_000
MAX_VALUES = 50
MAX_UNSEEN_ROWS = 50_000
COLUMNS_PER_SCAN = 300
# The sample comes as text, which must not depend on the connection.
SETTINGS = {"datestyle": "ISO", "timezone": "UTC", "extra_float_digits": "1", "parallel_tuple_cost": "0"}

Read = Callable[..., AbstractContextManager[Tx]]


@dataclass(frozen=True, eq=False)
class SurveyedColumn:
    """`sql` is the name as a person would write it in a rule. `cells` are the sample's; the rest is of the whole table.

    `low` and `high` are finite extremes: of a number, of a moment in epoch seconds, or of a text's length in bytes.
    `counts` has every value of a column that has few, and about how many rows hold it.
    """

    name: str
    base: str
    declared: str
    sql: str
    cells: Sequence[str | None]
    sensitive: bool = False
    filled: int = 0
    low: float | None = None
    high: float | None = None
    counts: Counter[str] | None = None

    @property
    def is_text(self) -> bool:
        return self.base in TEXTS

    @cached_property
    def values(self) -> list[str]:
        return [cell for cell in self.cells if cell is not None]

    @cached_property
    def distinct(self) -> Counter[str]:
        return Counter(self.values)

    @cached_property
    def numbers(self) -> list[float]:
        """The cells of a number or a moment, with NaN for what is missing or infinite."""
        read = _epoch if self.base in types.MOMENT else float
        numbers = {text: number for text in self.distinct if math.isfinite(number := read(text))}
        return [numbers.get(cell or "", math.nan) for cell in self.cells]

    @cached_property
    def ordered(self) -> list[float]:
        return sorted(number for number in self.numbers if not math.isnan(number))

    @cached_property
    def shapes(self) -> list[str]:
        """The commonest forms of its values, which hold none of their letters or digits."""
        return [form for form, _ in Counter(map(shape, self.values[:200])).most_common(8)]

    @cached_property
    def is_cut(self) -> bool:
        """Whether the sample holds only the beginning of some values."""
        return any(len(value) >= MAX_CHARACTERS for value in self.distinct)


@dataclass(frozen=True)
class Survey:
    table: catalog.Table
    columns: tuple[SurveyedColumn, ...]
    rows: int
    sampled_rows: int
    now: float

    @cached_property
    def by_name(self) -> dict[str, SurveyedColumn]:
        return {column.name: column for column in self.columns}

    @cached_property
    def timelines(self) -> list[Sequence[int]]:
        """The orders in which the sampled rows may have come: as stored, and by the first date that they all have."""
        stored = range(self.sampled_rows)
        dates = [each for each in self.columns if each.base in types.MOMENT and len(each.ordered) == self.sampled_rows]
        return [stored, sorted(stored, key=dates[0].numbers.__getitem__)] if dates else [stored]


def survey(read: Read, table: catalog.Table, sensitive: frozenset[str] = frozenset()) -> Survey:
    hidden = {name.lower() for name in sensitive}
    with read(transaction_isolation="repeatable read", **SETTINGS) as tx:
        profile, sample = sample_rows(tx, table.relation.schema, table.relation.name, size=SAMPLE_ROWS)
        reserved = {word for (word,) in tx.execute(SQL["reserved_words"])}
        cells = {column.name: [row[index] for row in sample] for index, column in enumerate(profile.columns)}
        columns = [
            SurveyedColumn(
                name, each.base, each.declared, _written(name, reserved), cells[name], name.lower() in hidden
            )
            for name, each in table.columns.items()
        ]
        rows = scalar(tx, f"select count(*) from {table.sql}")
        parts = [columns[start : start + COLUMNS_PER_SCAN] for start in range(0, len(columns), COLUMNS_PER_SCAN)]
        columns = [column for part in parts for column in _measured(tx, table, part)]
        counts = _counts(tx, table, columns, is_whole=rows == len(sample))
        now = scalar(tx, "select extract(epoch from now())::float8")
    return Survey(table, tuple(replace(each, counts=counts.get(each.name)) for each in columns), rows, len(sample), now)


def _written(name: str, reserved: set[str]) -> str:
    is_keyword = name in reserved or name.upper() in Postgres.Tokenizer.KEYWORDS
    return name if re.fullmatch(r"[a-z_][a-z0-9_]*", name) and not is_keyword else identifier(name)


def _measured(tx: Tx, table: catalog.Table, columns: Sequence[SurveyedColumn]) -> Iterator[SurveyedColumn]:
    measures = ", ".join(f"array[count({column.sql}), {_extremes(column)}]::numeric[]" for column in columns)
    [found] = tx.cursor(row_factory=tuple_row).execute(f"select {measures} from {table.sql}")
    for column, (filled, *extremes) in zip(columns, found, strict=True):
        low, high = (None if value is None or math.isinf(value) else float(value) for value in extremes)
        yield replace(column, filled=int(filled), low=low, high=high)


def _extremes(column: SurveyedColumn) -> str:
    name = column.sql
    if column.is_text:
        return f"min(octet_length({name}::text)), max(octet_length({name}::text))"
    if column.base in types.INTEGER:
        return f"min({name}), max({name})"
    if column.base not in types.NUMBER | types.MOMENT:
        return "null, null"
    finite = f"min({name}) filter (where {name} > '-infinity')", f"max({name}) filter (where {name} < 'infinity')"
    return ", ".join(f"extract(epoch from {each})" if column.base in types.MOMENT else each for each in finite)


def _counts(
    tx: Tx, table: catalog.Table, columns: Sequence[SurveyedColumn], *, is_whole: bool
) -> dict[str, Counter[str]]:
    """The sample has the common values. One scan fetches the rows whose value it lacks."""
    narrow = [
        column
        for column in columns
        if (column.is_text or column.base in types.INTEGER) and 0 < len(column.distinct) <= MAX_VALUES
        if not column.is_cut
    ]
    counts = {
        column.name: Counter({value: n * column.filled // len(column.values) for value, n in column.distinct.items()})
        for column in narrow
    }
    if is_whole or not narrow:
        return counts
    unseen = [f"{column.sql} not in ({', '.join(map(literal, column.distinct))})" for column in narrow]
    cells = [
        f"case when {test} then left(concat({each.sql}), 200) end" for test, each in zip(unseen, narrow, strict=True)
    ]
    query = f"select {', '.join(cells)} from {table.sql} where {any_of(unseen)} limit {MAX_UNSEEN_ROWS}"
    rows = tx.cursor(row_factory=tuple_row).execute(query).fetchall()
    for index, column in enumerate(narrow):
        counts[column.name].update(row[index] for row in rows if row[index] is not None)
    return {name: found for name, found in counts.items() if max(map(len, found)) < MAX_CHARACTERS}


def _epoch(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:  # infinity, or a year that Python lacks
        return math.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
