"""The monitors on every engine. A module that imports these tests gives them a `lake`, as for `conformance.py`."""

import math
from collections import Counter, defaultdict
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from random import Random
from statistics import fmean, pstdev
from zoneinfo import ZoneInfo

import pytest

from dqops.quality.monitors import measure
from dqops.quality.monitors.model import Metric, Plan
from dqops.quality.monitors.other_source import OtherSource
from dqops.quality.monitors.periods import GRAINS
from dqops.quality.monitors.source import PostgresSource

ZONE = "America/Los_Angeles"


@contextmanager
def open_source(lake, name):
    engine, relation = lake.engine(), lake.relation(name)
    if lake.dialect == "postgres":
        with engine.read(timezone=ZONE) as tx:
            yield PostgresSource(tx, relation)
    else:
        yield OtherSource(engine, engine.describe([relation])[relation], 600, nullcontext())


def measure_by_loop(rows):
    _, amounts, kinds, notes = zip(*rows, strict=True)
    found = {Metric("repeats"): 1 - len({repr(row) for row in rows}) / len(rows)}
    for name, cells in {"amount": amounts, "ki'nd": kinds, "a note": notes}.items():
        found[Metric("nulls", name)] = cells.count(None) / len(rows)
    if filled := [each for each in amounts if each is not None]:
        found[Metric("zeros", "amount")] = fmean(each == 0 for each in filled)
        found[Metric("negatives", "amount")] = fmean(each < 0 for each in filled)
        found[Metric("blanks", "amount")] = fmean(not math.isfinite(each) for each in filled)
    if sizes := [math.log(abs(each)) for each in filled if each and math.isfinite(each)]:
        found[Metric("level", "amount")], found[Metric("spread", "amount")] = math.exp(fmean(sizes)), pstdev(sizes)
    counts = Counter(each for each in kinds if each is not None)
    found |= {Metric("share", "ki'nd", value=value): n / counts.total() for value, n in counts.items()}
    if filled := [each for each in notes if each is not None]:
        found[Metric("length", "a note")] = fmean(len(each.encode()) for each in filled)
        found[Metric("blanks", "a note")] = fmean(each[:1] <= " " for each in filled)
        found[Metric("shape", "a note", value="upper")] = fmean("A" <= each[:1] <= "Z" for each in filled)
    return found


@pytest.mark.parametrize("time_type", ["timestamptz", "timestamp", "date"])
def test_the_monitors_measure_what_a_loop_measures(lake, time_type):
    """The rows lie around the night when the zone's clocks skip an hour, and one is in that hour."""
    random, skipped = Random(7), datetime.fromisoformat("2026-03-08 02:30")
    times = [skipped + timedelta(hours=hours) for hours in (-200, -27, -3, 0, 8, 21, 22, 700)]
    times = {"timestamptz": [at.replace(tzinfo=UTC) for at in times], "date": [at.date() for at in times]}.get(
        time_type, times
    )
    amounts = [None, 0.0, -2.5, 1e-5, 40.0, math.nan, math.inf, -math.inf]
    choices = times, amounts, [None, "a", "A", "a ", "ñ\\'"], [None, "", " x", "Zoë", "😀", "7"]
    rows = [tuple(map(random.choice, choices)) for _ in range(100)]
    rows += rows[:9]
    lake.load("t", {"at": time_type, "amount": "double", "ki'nd": "text", "a note": "text"}, rows)
    roles = {"at": "time", "amount": "amount", "ki'nd": "category", "a note": "text"}
    plan = Plan(roles, "at", segments=("ki'nd",), compared=tuple(roles))

    def to_local(at):
        if time_type == "date":
            return datetime.fromisoformat(str(at))
        return at.astimezone(ZoneInfo(ZONE)).replace(tzinfo=None) if at.tzinfo else at

    with open_source(lake, "t") as source:
        assert Counter(measure.read_sample(source)["at"]) == Counter(to_local(row[0]) for row in rows)
        start, end = map(datetime.fromisoformat, ("2026-03-07", "2026-05-01"))
        where = source.syntax.between("at", start, end)
        inside = [row for row in rows if start <= to_local(row[0]) < end]
        in_zone = source.syntax.between("at", *(at.replace(tzinfo=ZoneInfo(ZONE)) for at in (start, end)))
        assert measure.count_rows(source, in_zone).written == len(inside)
        for grain in (GRAINS[name] for name in ("hour", "day", "week", "month")):
            buckets = defaultdict(list)
            for row in inside:
                buckets[grain.floor(to_local(row[0]))].append(row)
            counts = measure.count_buckets(source, "at", grain, where, "true")
            assert {at: (each.rows, each.last_row_at) for at, each in counts.items()} == {
                at: (len(own), max(to_local(row[0]) for row in own)) for at, own in buckets.items()
            }
            found = measure.measure(source, plan, source.syntax.bucket_of("at", grain.name), where, 1)
            assert found.keys() == buckets.keys()
            for at, own in buckets.items():
                expected = measure_by_loop(own)
                assert {metric: found[at][metric].value for metric in expected} == pytest.approx(expected, abs=1e-7)


def test_the_monitors_measure_a_wide_table_of_many_types(lake):
    kinds = {"int": -(2**31), "decimal(30, 2)": Decimal("1e27"), "float": 0.5, "boolean": True, "array<int>": [1]}
    kinds = [*kinds.items(), *[("text", "x")] * 2]
    columns = {f"c{n}": kinds[n % len(kinds)] for n in range(84)}
    lake.load("t", {name: kind for name, (kind, _) in columns.items()}, [[cell for _, cell in columns.values()]] * 2)
    role_of = {"boolean": "category", "text": "category", "array<int>": "other"}
    roles = {name: role_of.get(kind, "amount") for name, (kind, _) in columns.items()}
    plan = Plan(roles, compared=tuple(name for name in roles if roles[name] != "other"))
    with open_source(lake, "t") as source:
        assert measure.read_sample(source)["c3"] == ["true"] * 2
        assert measure.count_nulls(source) == (2, dict.fromkeys(columns, 0))
        [found] = measure.measure(source, plan, "cast(0 as integer)", "true", 1 - 1e-12).values()
    assert (found[Metric("repeats")].value, found[Metric("share", "c83", value="x")].value) == (0.5, 1)
    assert [found[Metric("level", f"c{n}")].value for n in (77, 78, 79)] == pytest.approx([2**31, 1e27, 0.5])


__all__ = [name for name in dir() if name.startswith("test_")]
