"""Survey a table for the suggestion engines: a sample to learn from, and exact counts and extremes of all its rows."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property

from psycopg.rows import tuple_row
from sqlglot.dialects.postgres import Postgres

from dqops.core.database import Tx, scalar
from dqops.core.giving_way import NO_WAIT
from dqops.core.queries import queries
from dqops.quality.profile.measure import TEXTS, measure
from dqops.quality.profile.model import MAX_CHARACTERS
from dqops.quality.profile.sample import sample_rows, summarise_sample
from dqops.sql import catalog, types
from dqops.sql.names import any_of, identifier, literal

SQL = queries("quality/suggest/survey")

SAMPLE_ROWS = 20_000  # ten times a profile's, because a rule must allow for rare values
VALUES_FOR_SHAPES = 200  # enough to show the common shapes
MAX_VALUES = 50  # a column with more distinct values is not a set of codes
MAX_UNSEEN_ROWS = 50_000  # bounds the memory for values that the sample missed
# The sample comes as text, which must not depend on the connection.
SETTINGS = {"datestyle": "ISO", "timezone": "UTC", "extra_float_digits": "1", "parallel_tuple_cost": "0"}

Read = Callable[..., AbstractContextManager[Tx]]


@dataclass(frozen=True, eq=False)
class SurveyedColumn:
    """One column. `cells` is its sample. `filled`, `low` and `high` are of the whole table, as in `ColumnMeasures`.

    `sql` is its name as a person would write it in a rule. If it has few distinct values, `counts` has them all, with
    about how many rows hold each.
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
        read = _to_epoch if self.base in types.MOMENT else float
        numbers = {text: number for text in self.distinct if math.isfinite(number := read(text))}
        return [numbers.get(cell or "", math.nan) for cell in self.cells]

    @cached_property
    def ordered(self) -> list[float]:
        return sorted(number for number in self.numbers if not math.isnan(number))

    @cached_property
    def shapes(self) -> list[str]:
        """The commonest shapes of its values. They give away no letter or digit."""
        summary = summarise_sample(self.values[:VALUES_FOR_SHAPES])
        return [form for form, _ in summary.shapes] if summary else []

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
        """The orders in which the sampled rows may have arrived: as stored, and by the first date without NULLs."""
        stored = range(self.sampled_rows)
        for column in self.columns:
            if column.base in types.MOMENT and len(column.ordered) == self.sampled_rows:
                return [stored, sorted(stored, key=column.numbers.__getitem__)]
        return [stored]


def survey(read: Read, table: catalog.Table, sensitive: frozenset[str] = frozenset()) -> Survey:
    hidden = {name.lower() for name in sensitive}
    with read(transaction_isolation="repeatable read", **NO_WAIT, **SETTINGS) as tx:
        profile, sample = sample_rows(tx, table.relation, size=SAMPLE_ROWS)
        cells = {column.name: [row[index] for row in sample] for index, column in enumerate(profile.columns)}
        whole = measure(tx, table.sql, {name: column.base for name, column in table.columns.items()}, extremes=True)
        reserved = {word for (word,) in tx.execute(SQL["reserved_words"])}
        columns = []
        for name, column in table.columns.items():
            exact, sql = whole.columns[name], _quote_if_needed(name, reserved)
            low, high = _to_float(exact.low), _to_float(exact.high)
            facts = (cells[name], name.lower() in hidden, exact.filled, low, high)
            columns.append(SurveyedColumn(name, column.base, column.declared, sql, *facts))
        counts = _count_values(tx, table, columns, is_whole=whole.rows == len(sample))
        now = scalar(tx, "select extract(epoch from now())::float8")
    columns = [replace(column, counts=counts.get(column.name)) for column in columns]
    return Survey(table, tuple(columns), whole.rows, len(sample), now)


def _to_float(number: Decimal | None) -> float | None:
    return float(number) if number is not None and math.isfinite(number) else None


def _quote_if_needed(name: str, reserved: set[str]) -> str:
    is_keyword = name in reserved or name.upper() in Postgres.Tokenizer.KEYWORDS
    return name if re.fullmatch(r"[a-z_][a-z0-9_]*", name) and not is_keyword else identifier(name)


def _count_values(
    tx: Tx, table: catalog.Table, columns: Sequence[SurveyedColumn], *, is_whole: bool
) -> dict[str, Counter[str]]:
    """Count the values of the columns that have few. The sample gives the common ones, and one scan finds the rest."""
    coded = [
        column
        for column in columns
        if (column.is_text or column.base in types.INTEGER) and 0 < len(column.distinct) <= MAX_VALUES
        if not column.is_cut
    ]
    counts = {
        column.name: Counter({value: n * column.filled // len(column.values) for value, n in column.distinct.items()})
        for column in coded
    }
    if is_whole or not coded:
        return counts
    unseen = [f"{column.sql} not in ({', '.join(map(literal, column.distinct))})" for column in coded]
    cut_values = [f"left(concat({column.sql}), {MAX_CHARACTERS})" for column in coded]
    cells = [f"case when {test} then {value} end" for test, value in zip(unseen, cut_values, strict=True)]
    query = f"select {', '.join(cells)} from {table.sql} where {any_of(unseen)} limit {MAX_UNSEEN_ROWS}"
    rows = tx.cursor(row_factory=tuple_row).execute(query).fetchall()
    for index, column in enumerate(coded):
        counts[column.name].update(row[index] for row in rows if row[index] is not None)
    return {name: values for name, values in counts.items() if max(map(len, values)) < MAX_CHARACTERS}


def _to_epoch(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:  # infinity, or a year that Python lacks
        return math.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
