"""The SQL that samples, counts and measures a relation. The rows stay in the server, but for the sample."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from heapq import nlargest
from typing import Any

from psycopg.rows import tuple_row

from dqops.core.database import Tx
from dqops.quality.monitors.choose import MAX_COLUMNS, NUMBERS, TEXTS, Sample
from dqops.quality.monitors.model import Mark, Metric, Plan, Reading
from dqops.quality.monitors.periods import Grain
from dqops.quality.profile.sample import plan_sample, read_layout
from dqops.sql import types
from dqops.sql.catalog import Column, Table
from dqops.sql.names import identifier, literal_array

Readings = dict[Metric, Reading]

SAMPLE_ROWS = 1000
CELLS_PER_BUCKET = 300_000  # a larger bucket is measured on a sample
FEWEST_SAMPLED = 2000
MAX_VALUES = 60  # of one category in one bucket; the commonest are kept
MAX_CHARACTERS = 100
MAX_SEGMENT_AMOUNTS = 12
SEGMENT_ROWS = 5  # the fewest whose level is worth keeping
HOURS_PER_PART = 4
# Text is told apart by its first character, which costs a fraction of a pattern.
SHAPES = {"digit": "between 48 and 57", "upper": "between 65 and 90", "lower": "between 97 and 122"}


@dataclass
class Count:
    """The exact count of one bucket."""

    rows: int = 0
    written: int = 0
    last_row_at: datetime | None = None
    by_hour: dict[int, int] = field(default_factory=dict)

    @property
    def readings(self) -> Readings:
        """The day's shape: the share of its rows in each part of it."""
        parts = {hour: range(hour, hour + HOURS_PER_PART) for hour in range(0, 24, HOURS_PER_PART) if self.rows}
        rows = {hour: sum(self.by_hour.get(each, 0) for each in part) for hour, part in parts.items()}
        return {Metric("hours", value=str(hour)): Reading(n / self.rows, self.rows) for hour, n in rows.items()}


def read_sample(tx: Tx, table: Table) -> Sample:
    """Read some rows from all over the relation: numbers as floats, times as local times, and the rest as text."""
    cells = {name: sql for name, column in [*table.columns.items()][:MAX_COLUMNS] if (sql := _sample_cell(column))}
    _, pages = read_layout(tx, table.relation)
    if pages is None:  # a view's first rows may all be of one day
        source = f"{table.sql} order by random() limit {SAMPLE_ROWS}"
    else:
        source, _ = plan_sample(tx, table.relation, pages, SAMPLE_ROWS)
    rows = _fetch(tx, f"select {', '.join(cells.values())} from {source}")
    return {name: [row[position] for row in rows] for position, name in enumerate(cells)}


def read_mark(tx: Tx, storage: str) -> Mark:
    query = "select pg_snapshot_xmax(s)::text, array(select pg_snapshot_xip(s)::text) from pg_current_snapshot() as s"
    [(following, running)] = _fetch(tx, query)
    return Mark(storage, int(following), tuple(map(int, running)))


def written_since(mark: Mark) -> str:
    """Return the condition for the rows that the look which ended at `mark` could not see."""
    running = literal_array([each % 2**32 for each in mark.running], "xid")
    later = f"age(xmin) between 0 and age('{mark.next_transaction % 2**32}'::xid)"
    return f"({later} or xmin = any({running}))" if mark.running else later


def between(column: str, start: datetime, end: datetime) -> str:
    return f"{identifier(column)} >= '{start}' and {identifier(column)} < '{end}'"


def bucket_of(column: str, grain: str) -> str:
    return f"date_trunc('{grain}', {identifier(column)}::timestamp)"


def count_buckets(tx: Tx, table: Table, column: str, grain: Grain, where: str, written: str) -> dict[datetime, Count]:
    """Count the rows of each bucket, and those of them that are `written`."""
    query = f"""
        select {bucket_of(column, "hour")}, count(*), count(*) filter (where {written}),
            max({identifier(column)})::timestamp
        from {table.sql} where {where} group by 1 order by 1"""
    counts: dict[datetime, Count] = defaultdict(Count)
    for hour, rows, new, last_row_at in _fetch(tx, query):
        count = counts[grain.floor(hour)]
        count.rows, count.written, count.last_row_at = count.rows + rows, count.written + new, last_row_at
        count.by_hour[hour.hour] = count.by_hour.get(hour.hour, 0) + rows
    return dict(counts)


def count_rows(tx: Tx, table: Table, written: str) -> Count:
    return Count(*_fetch(tx, f"select count(*), count(*) filter (where {written}) from {table.sql}")[0])


def share_to_sample(plan: Plan, bucket_rows: float) -> float:
    return min(1.0, max(CELLS_PER_BUCKET / max(len(plan.roles), 1), FEWEST_SAMPLED) / max(bucket_rows, 1))


def measure(tx: Tx, table: Table, plan: Plan, bucket: str, where: str, share: float) -> dict[Any, Readings]:
    """Measure every column in each `bucket`, which is SQL, in one scan of the rows `where`, or of a share of them."""
    if share < 1:
        chance = "(hashtid(ctid) & 1048575) / 1048576::float8" if table.addressable else "random()"
        where = f"{chance} < {share} and ({where})"
    query = _Query(table, plan)
    readings: dict[Any, Readings] = defaultdict(dict)
    values: dict[tuple[Any, str], list[tuple[str, list[Any]]]] = defaultdict(list)
    for start, part, value, numbers in _fetch(tx, query.sql(bucket, where)):
        if part >= 0:
            values[start, query.categories[part]].append((value, numbers))
        else:
            readings[start].update(query.read_columns(numbers) if part == _COLUMNS else query.read_repeats(numbers))
    for (start, name), found in values.items():
        readings[start].update(query.read_category(name, found))
    return readings


def measure_custom(tx: Tx, table: Table, name: str, aggregate: str, bucket: str, where: str) -> dict[Any, Readings]:
    """Measure one aggregate that a user wrote, on all the rows."""
    from dqops.sql.user_sql import parse_query  # the SQL parser is slow to import

    query = f"select {bucket}, count(*), (\n{aggregate}\n)::float8 from {table.sql} where {where} group by 1"
    parse_query(query)
    return {
        start: {Metric("custom", name): Reading(value, rows, 0)}
        for start, rows, value in _fetch(tx, query)
        if value is not None and math.isfinite(value)
    }


def _fetch(tx: Tx, query: str) -> list[tuple[Any, ...]]:
    return tx.cursor(row_factory=tuple_row).execute(query, binary=True).fetchall()


def _sample_cell(column: Column) -> str | None:
    if column.base in types.MOMENT:
        return f"case when {column.sql} between '0100-01-01' and '9000-01-01' then {column.sql}::timestamp end"
    if column.base in NUMBERS:
        return f"case when {column.sql} between -1e300 and 1e300 then round({column.sql}::numeric, 9)::float8 end"
    return f"left({column.sql}::text, {MAX_CHARACTERS})" if column.base in TEXTS | {"uuid"} else None


_COLUMNS, _REPEATS = -1, -2  # the other parts of a query are numbered by their category


class _Query:
    """One statement that computes each row's cells once, and then aggregates them in several ways.

    The cells of column number 3 are `a3`, which is NULL where the column is, and for some roles `b3`.
    """

    def __init__(self, table: Table, plan: Plan) -> None:
        self.table, self.plan = table, plan
        self.categories = plan.columns("category")
        self.measured = [name for name, role in plan.roles.items() if role not in ("time", "ignored")]
        self.number = {name: position for position, name in enumerate(self.measured)}
        self.segment_amounts = plan.columns("amount")[:MAX_SEGMENT_AMOUNTS]
        self.aggregates = {name: self._aggregate(name) for name in self.measured}

    def sql(self, bucket: str, where: str) -> str:
        cells = [f"{bucket} as bucket", *(cell for name in self.measured for cell in self._cells(name))]
        hashes = [self._hash(self.plan.compared), *(self._hash([key]) for key in self.plan.keys)]
        cells += [f"{sql} as h{position}" for position, sql in enumerate(hashes)]
        repeats = [f"count(h{n}), count(distinct h{n})" for n in range(len(hashes))]
        parts = [
            self._part(_COLUMNS, ["count(*)", *(sql for each in self.aggregates.values() for sql in each.values())]),
            self._part(_REPEATS, repeats),
        ]
        for position, name in enumerate(self.categories):
            amounts = [self.number[each] for each in self.segment_amounts if name in self.plan.segments]
            levels = [f"count(b{n}), avg(b{n}), stddev_pop(b{n})" for n in amounts]
            parts.append(self._part(position, ["count(*)", *levels], f"a{self.number[name]}"))
        source = f"select {', '.join(cells)} from {self.table.sql} where {where}"
        return f"with cells as materialized ({source}) {' union all '.join(parts)}"

    def read_columns(self, numbers: Sequence[Any]) -> Iterator[tuple[Metric, Reading]]:
        results = iter(numbers)
        rows = int(next(results))
        for name, aggregates in self.aggregates.items():
            found = {key: next(results) for key in aggregates}
            filled = int(found.pop("filled"))
            yield Metric("nulls", name), Reading(1 - filled / rows, rows)
            if not filled:
                continue
            if (sized := found.pop("sized", None)) is not None:
                level, spread, largest = found.pop("level"), found.pop("spread"), found.pop("largest")
                found["blanks"] = filled - found["zeros"] - sized  # NaN and infinity
                if sized:
                    yield Metric("level", name), Reading(math.exp(level), int(sized), spread)
                    yield Metric("spread", name), Reading(spread, int(sized), 2 * spread)
                if sized and name not in self.plan.sensitive:  # it is one row's value
                    yield Metric("largest", name), Reading(math.exp(largest), int(sized), 0)
            if "length" in found:
                yield Metric("length", name), Reading(found.pop("length"), filled)
            for key, count in found.items():
                metric = Metric("shape", name, value=key) if key in SHAPES else Metric(key, name)
                yield metric, Reading(count / filled, filled)

    def read_repeats(self, numbers: Sequence[Any]) -> Iterator[tuple[Metric, Reading]]:
        for name, rows, distinct in zip(["", *self.plan.keys], numbers[::2], numbers[1::2], strict=True):
            if rows:
                yield Metric("repeats", name), Reading(1 - distinct / rows, int(rows))

    def read_category(self, name: str, found: Sequence[tuple[str, list[Any]]]) -> Iterator[tuple[Metric, Reading]]:
        filled = int(sum(numbers[0] for _, numbers in found))
        yield Metric("values", name), Reading(len(found), filled)
        for value, (rows, *levels) in nlargest(MAX_VALUES, found, key=lambda each: (each[1][0], each[0])):
            yield Metric("share", name, value=value), Reading(rows / filled, filled)
            for position, amount in enumerate(self.segment_amounts if levels else ()):
                sized, level, spread = levels[3 * position : 3 * position + 3]
                if sized >= SEGMENT_ROWS:
                    yield Metric("level", amount, name, value), Reading(math.exp(level), int(sized), spread)

    def _part(self, part: int, aggregates: Sequence[str], by: str | None = None) -> str:
        numbers = f"array[{', '.join(aggregates)}]::float8[]"
        if by is None:
            return f"select bucket, {part}, null::text, {numbers} from cells group by bucket"
        value = f"left({by}, {MAX_CHARACTERS})"
        return f"select bucket, {part}, {value}, {numbers} from cells where {by} is not null group by bucket, {by}"

    def _is_text(self, name: str) -> bool:
        return self.plan.roles[name] in ("text", "identifier") and self.table.columns[name].base in TEXTS

    def _cells(self, name: str) -> list[str]:
        column, role, n = self.table.columns[name], self.plan.roles[name], self.number[name]
        if role == "amount":
            size = f"abs({column.sql}::float8)"
            is_sized = f"{column.sql} <> 0"
            if column.base not in types.INTEGER:
                is_sized += f" and abs({column.sql}) between 1e-300 and 1e300"
            sign = f"case when {column.sql} = 0 then 0 when {column.sql} >= 0 then 1 when {column.sql} < 0 then -1 end"
            return [f"{sign} as a{n}", f"case when {is_sized} then ln({size}) end as b{n}"]
        if role == "category":
            return [f'{column.sql}::text collate "C" as a{n}']
        if self._is_text(name):
            return [f"ascii({column.sql}::text) as a{n}", f"octet_length({column.sql}::text) as b{n}"]
        if role == "identifier" and column.base in NUMBERS:
            return [f"{column.sql} = 0 as a{n}"]
        return [f"nullif(num_nonnulls({column.sql}), 0) as a{n}"]

    def _aggregate(self, name: str) -> dict[str, str]:
        a, b = f"a{self.number[name]}", f"b{self.number[name]}"
        aggregates, conditions = {"filled": f"count({a})"}, {}
        if self.plan.roles[name] == "amount":
            aggregates |= {"sized": f"count({b})", "level": f"avg({b})", "spread": f"stddev_pop({b})"}
            aggregates["largest"] = f"max({b})"
            conditions = {"zeros": "= 0", "negatives": "< 0"}
        elif self._is_text(name):
            aggregates["length"] = f"avg({b})"
            conditions = {"blanks": "<= 32", **SHAPES}
        elif self.plan.roles[name] == "identifier" and self.table.columns[name].base in NUMBERS:
            conditions = {"zeros": "is true"}
        return aggregates | {key: f"count(*) filter (where {a} {test})" for key, test in conditions.items()}

    def _hash(self, names: Sequence[str]) -> str:
        if not names:
            return "null::bigint"
        columns = ", ".join(map(identifier, names))
        digest = f"hash_record_extended(row({columns}), 0)"
        return digest if len(names) > 1 else f"case when {columns} is not null then {digest} end"
