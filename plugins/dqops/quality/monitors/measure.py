"""The SQL that samples, counts and measures a relation. The rows stay in the server, but for the sample."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from heapq import nlargest
from itertools import chain
from typing import Any

from dqops.quality.monitors.choose import MAX_COLUMNS, NUMBERS, TEXTS, Sample
from dqops.quality.monitors.model import Mark, Metric, Plan, Reading
from dqops.quality.monitors.periods import Grain
from dqops.quality.monitors.source import Source
from dqops.quality.monitors.syntax import Syntax
from dqops.sql import types
from dqops.sql.catalog import Column
from dqops.sql.delta import CURRENT_SNAPSHOT, Snapshot

Readings = dict[Metric, Reading]

SAMPLE_ROWS = 1000
CELLS_PER_BUCKET = 300_000  # a larger bucket is measured on a sample
FEWEST_SAMPLED = 2000
MAX_VALUES = 60  # of one category in one bucket; the commonest are kept
MAX_CHARACTERS = 100
MAX_SEGMENT_AMOUNTS = 12
SEGMENT_ROWS = 5  # the fewest whose level is worth keeping, unless the other segments are as small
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


def read_sample(source: Source) -> Sample:
    """Read some rows from all over the relation: numbers as floats, times as local times, and the rest as text."""
    columns = [*source.table.columns.values()][:MAX_COLUMNS]
    cells = {column.name: sql for column in columns if (sql := _sample_cell(source.syntax, column))}
    rows = source.fetch(f"select {', '.join(cells.values())} from {source.pick_rows(SAMPLE_ROWS)}") if cells else []
    return {name: [row[position] for row in rows] for position, name in enumerate(cells)}


def has_rows(source: Source, where: str) -> bool:
    return bool(source.fetch(f"select 1 from {source.rows} where {where} limit 1"))


def count_nulls(source: Source) -> tuple[int, dict[str, float]]:
    """Return the number of rows, and each column's share of NULLs if there are any rows."""
    names = [*source.table.columns][:MAX_COLUMNS]
    counts = [f"count({source.syntax.quote(name)})" for name in names]
    [(rows, *filled)] = source.fetch(f"select {', '.join(['count(*)', *counts])} from {source.rows}")
    return rows, {name: 1 - count / rows for name, count in zip(names, filled, strict=True) if rows}


def read_mark(source: Source, storage: str) -> Mark:
    """Only PostgreSQL tells when a row was written."""
    [(snapshot,)] = source.fetch(CURRENT_SNAPSHOT)
    return Mark(storage, Snapshot.parse(snapshot))


def count_buckets(source: Source, column: str, grain: Grain, where: str, written: str) -> dict[datetime, Count]:
    """Count the rows of each bucket, and those of them that are `written`."""
    syntax = source.syntax
    newest = syntax.spell("local", f"max({syntax.quote(column)})", source.table.columns[column].base)
    query = f"""
        select {syntax.bucket_of(column, "hour")}, count(*), count(*) filter (where {written}), {newest}
        from {source.rows} where {where} group by 1 order by 1"""
    counts: dict[datetime, Count] = defaultdict(Count)
    for hour, rows, new, last_row_at in source.fetch(query):
        count = counts[grain.floor(hour)]
        count.rows, count.written, count.last_row_at = count.rows + rows, count.written + new, last_row_at
        count.by_hour[hour.hour] = count.by_hour.get(hour.hour, 0) + rows
    return dict(counts)


def count_rows(source: Source, written: str) -> Count:
    return Count(*source.fetch(f"select count(*), count(*) filter (where {written}) from {source.rows}")[0])


def measure_repeats_among_all(source: Source, columns: Sequence[str], where: str) -> Reading | None:
    """Measure the share of the rows `where` that repeat one another, or any other row, in these columns."""
    names = ", ".join(map(source.syntax.quote, columns))
    filled = f"select {names} from {source.rows} where {f'{names} is not null' if len(columns) == 1 else 'true'}"
    [(rows, fresh)] = source.fetch(f"""
        select (select count(*) from ({filled} and ({where})) as chosen),
            (select count(*) from ({filled} and ({where}) except {filled} and not ({where})) as fresh)""")
    return Reading(1 - fresh / rows, rows) if rows else None


def share_to_sample(plan: Plan, bucket_rows: float) -> float:
    return min(1.0, max(CELLS_PER_BUCKET / max(len(plan.roles), 1), FEWEST_SAMPLED) / max(bucket_rows, 1))


def measure(source: Source, plan: Plan, bucket: str, where: str, share: float) -> dict[Any, Readings]:
    """Measure every column in each `bucket`, which is SQL, in one scan of the rows `where`, or of a share of them."""
    if share < 1:
        where = f"{source.chance} < {share} and ({where})"
    query = _Query(source, plan)
    readings: dict[Any, Readings] = defaultdict(dict)
    values: dict[tuple[Any, str], list[tuple[str, list[Any]]]] = defaultdict(list)
    for start, part, value, numbers in chain.from_iterable(map(source.fetch, query.statements(bucket, where))):
        if part >= 0:
            values[start, query.categories[part]].append((value, numbers))
        else:
            readings[start].update(query.read_columns(numbers) if part == _COLUMNS else query.read_repeats(numbers))
    for (start, name), found in values.items():
        readings[start].update(query.read_category(name, found))
    return readings


def measure_custom(source: Source, name: str, aggregate: str, bucket: str, where: str) -> dict[Any, Readings]:
    """Measure one aggregate that a user wrote, on all the rows."""
    from dqops.sql.user_sql import parse_query  # the SQL parser is slow to import

    number = source.syntax.spell("float", f"(\n{aggregate}\n)")
    query = f"select {bucket}, count(*), {number} from {source.table.sql} where {where} group by 1"
    parse_query(query, source.syntax.dialect)
    return {
        start: {Metric("custom", name): Reading(value, rows, 0)}
        for start, rows, value in source.try_fetch(query)
        if value is not None and math.isfinite(value)
    }


def _sample_cell(syntax: Syntax, column: Column) -> str | None:
    name = column.name
    if column.base in types.MOMENT:
        return f"case when {syntax.on('is_in_history', name)} then {syntax.on('local', name)} end"
    if column.base in NUMBERS:
        return f"case when {syntax.quote(name)} between -1e300 and 1e300 then {syntax.on('rounded', name)} end"
    if column.base in TEXTS | {"uuid"}:
        return syntax.spell("first_characters", syntax.on("text", name), n=MAX_CHARACTERS)
    return None


_COLUMNS, _REPEATS = -1, -2  # the other parts of a query are numbered by their category


class _Query:
    """SQL that computes each row's cells once, and then aggregates them in several ways.

    The cells of column number 3 are `a3`, which is NULL where the column is, and for some roles `b3`.
    """

    def __init__(self, source: Source, plan: Plan) -> None:
        self.source, self.table, self.syntax, self.plan = source, source.table, source.syntax, plan
        self.categories = plan.columns("category")
        self.measured = [name for name, role in plan.roles.items() if role not in ("time", "ignored")]
        self.number = {name: position for position, name in enumerate(self.measured)}
        self.segment_amounts = plan.columns("amount")[:MAX_SEGMENT_AMOUNTS]
        self.aggregates = {name: self._aggregate(name) for name in self.measured}

    def statements(self, bucket: str, where: str) -> Iterator[str]:
        cells = [f"{bucket} as bucket", *(cell for name in self.measured for cell in self._cells(name))]
        hashes = [self._row_key(self.plan.compared), *(self._row_key([key]) for key in self.plan.keys)]
        cells += [f"{sql} as h{position}" for position, sql in enumerate(hashes)]
        repeats = [sql for n in range(len(hashes)) for sql in (f"count(h{n})", f"count(distinct h{n})")]
        parts = [
            self._part(_COLUMNS, ["count(*)", *(sql for each in self.aggregates.values() for sql in each.values())]),
            self._part(_REPEATS, repeats),
        ]
        for position, name in enumerate(self.categories):
            amounts = [self.number[each] for each in self.segment_amounts if name in self.plan.segments]
            levels = [f"{function}(b{n})" for n in amounts for function in ("count", "avg", "stddev_pop")]
            parts.append(self._part(position, ["count(*)", *levels], f"a{self.number[name]}"))
        rows = self.syntax.spell("materialized", f"select {', '.join(cells)} from {self.source.rows} where {where}")
        for first in range(0, len(parts), size := self.source.parts_per_statement):
            yield f"with cells as {rows} {' union all '.join(parts[first : first + size])}"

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
                if sized >= min(SEGMENT_ROWS, filled / len(found) / 2):
                    yield Metric("level", amount, name, value), Reading(math.exp(level), int(sized), spread)

    def _part(self, part: int, aggregates: Sequence[str], by: str | None = None) -> str:
        numbers = self.syntax.list_floats(aggregates)
        if by is None:
            return f"select bucket, {part}, {self.syntax.spell('text', 'null')}, {numbers} from cells group by bucket"
        value = self.syntax.spell("first_characters", by, n=MAX_CHARACTERS)
        return f"select bucket, {part}, {value}, {numbers} from cells where {by} is not null group by bucket, {by}"

    def _is_text(self, name: str) -> bool:
        return self.plan.roles[name] in ("text", "identifier") and self.table.columns[name].base in TEXTS

    def _cells(self, name: str) -> list[str]:
        column, role, n = self.table.columns[name], self.plan.roles[name], self.number[name]
        syntax, x = self.syntax, self.syntax.quote(name)
        if role == "amount":
            is_sized = f"{x} <> 0"
            if column.base not in types.INTEGER:
                is_sized += f" and abs({x}) between 1e-300 and 1e300"
            sign = f"case when {x} = 0 then 0 when {x} < 0 then -1 when {x} is not null then 1 end"
            return [f"{sign} as a{n}", f"case when {is_sized} then ln(abs({syntax.on('float', name)})) end as b{n}"]
        if role == "category":
            return [f"{syntax.on('exact_text', name)} as a{n}"]
        if self._is_text(name):
            text = syntax.on("text", name)
            return [f"{syntax.spell('first_code', text)} as a{n}", f"{syntax.spell('bytes', text)} as b{n}"]
        if role == "identifier" and column.base in NUMBERS:
            return [f"{x} = 0 as a{n}"]
        return [f"{syntax.on('one_if_filled', name)} as a{n}"]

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
            conditions = {"zeros": "= true"}
        return aggregates | {key: f"count(*) filter (where {a} {test})" for key, test in conditions.items()}

    def _row_key(self, names: Sequence[str]) -> str:
        if not names:
            return "cast(null as bigint)"
        columns = self.syntax.quote_each(names)
        floats = [name for name in names if self.table.columns[name].base in types.FLOAT]  # 0.0 hashes as NULL does
        key = self.syntax.spell("row_key", ", ".join([columns, *(f"{self.syntax.quote(f)} is null" for f in floats)]))
        return key if len(names) > 1 else f"case when {columns} is not null then {key} end"
