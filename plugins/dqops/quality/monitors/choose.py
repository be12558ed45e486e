"""Choose what to monitor in a relation, from its column types, their names and a sample of its rows."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from itertools import pairwise, starmap
from operator import eq, le
from statistics import median
from typing import Any

from dqops.core.name_matching import words
from dqops.quality.contracts.classification import pick_mentioned
from dqops.quality.monitors.model import Plan, Role
from dqops.settings.monitors import GrainName, Overrides
from dqops.sql import types
from dqops.sql.catalog import Column, Table

Sample = Mapping[str, Sequence[Any]]
"""Each column's cells, in the same order of rows."""

NUMBERS = types.NUMBER
TEXTS = types.CHARACTER | {"citext", "enum", "bool"}
MAX_COLUMNS = 800  # each takes up to two of the 1,664 entries that a select list may have
ENOUGH_ROWS = 200
ENOUGH_DAYS = 7
NEARLY_ALL = 0.95
MAX_VALUES = 30  # a category's commonest values, which must cover nearly all of its rows
MAX_SEGMENTS = 3
MAX_KEYS = 2

EVENT_WORDS = {"created", "event", "occurred", "order", "ordered", "transaction", "time", "timestamp", "fecha"}
LOAD_WORDS = {"loaded", "load", "ingested", "inserted", "synced", "extracted", "etl", "dbt", "carga"}
# Rows move from one bucket to another with these, or do not arrive in their order.
NOT_EVENT_WORDS = {
    *("updated", "modified", "changed", "last", "deleted", "birth", "birthday", "birthdate", "born", "dob"),
    *("expires", "expiry", "expiration", "due", "until", "nacimiento", "vencimiento", "actualizado"),
}
BATCH_WORDS = LOAD_WORDS | {"batch", "run"}
ID_WORDS = {"id", "key", "uuid", "guid", "code", "no", "number", "nr", "sk", "pk", "fk", "zip", "codigo"}
WRITTEN_DATE = re.compile(r"(19|20)\d\d(-[01]\d(-|$)|[01]\d[0-3]\d(\.0)?$)")
CALENDAR_WORDS = {"year", "quarter", "month", "week", "weekday", "day", "dow", "ano", "mes", "semana", "dia"}


def choose_plan(
    table: Table,
    sample: Sample,
    chosen: Overrides,
    sensitive: Collection[str],
    now: datetime,
    declared_time: str | None = None,
) -> Plan:
    """Make a relation's plan. A column that `chosen` names and the relation lacks is refused."""
    ignored = {table.column(name).name for name in chosen.ignore if table.find(name)} | {
        *[*table.columns][MAX_COLUMNS:]
    }
    hidden = [name for name in table.columns if name.lower() in sensitive]
    if chosen.time_column is None:
        time_column = _choose_time_column(table, sample, {*ignored, *hidden}, now, declared_time)
    else:
        time_column = table.column(chosen.time_column).name if chosen.time_column else None
    times = sample[time_column] if time_column else ()
    in_order = sorted((row for row, at in enumerate(times) if at), key=times.__getitem__)
    days = [times[row].date() for row in in_order]

    roles: dict[str, Role] = {}
    for name, column in table.columns.items():
        cells = sample.get(name, ())
        role = _choose_role(column, cells, table.primary_key)
        if role in ("amount", "category", "text") and in_order:
            role = _find_tie_to_time([cells[row] for row in in_order], days, role) or role
        roles[name] = "ignored" if name in ignored else "text" if role == "category" and name in hidden else role
    if time_column:
        roles[time_column] = "time"

    if chosen.segments is None:
        segments = _choose_segments({name: sample[name] for name, role in roles.items() if role == "category"})
    else:
        segments = [column.name for column in map(table.column, chosen.segments) if column.name not in hidden]
        roles |= dict.fromkeys(segments, "category")
    keys = [name for name, role in roles.items() if role in ("identifier", "counter") and _is_unique(sample.get(name))]
    hidden += [name for name, sql in chosen.metrics.items() if pick_mentioned(sensitive, sql)]
    is_young = not time_column and any(column.base in types.MOMENT for column in table.columns.values())
    return Plan(
        roles,
        time_column,
        (chosen.grain or _choose_grain(times)) if time_column else "run",
        tuple(segments),
        tuple(name for name in keys if frozenset([name]) not in table.unique_keys)[:MAX_KEYS],
        tuple(
            name for name, role in roles.items() if role not in ("other", "ignored") and (name,) != table.primary_key
        ),
        dict(chosen.metrics),
        tuple(hidden),
        is_provisional=is_young or max(map(len, sample.values()), default=0) < ENOUGH_ROWS,
    )


def _choose_time_column(
    table: Table, sample: Sample, excluded: Collection[str], now: datetime, declared: str | None
) -> str | None:
    """Choose the column that says when a row happened: it is filled, lies in the past and spans some days."""
    ranks, preferred = {}, table.find(declared.strip('"')) if declared else None
    for name, column in table.columns.items():
        if column.base not in types.MOMENT or name in excluded or NOT_EVENT_WORDS.intersection(words(name)):
            continue
        past = [at for at in sample[name] if at and at <= now]
        if len(past) >= 0.9 * len(sample[name]) and len({at.date() for at in past}) >= ENOUGH_DAYS:
            said = words(name)
            ranks[name] = LOAD_WORDS.isdisjoint(said), column is preferred, not EVENT_WORDS.isdisjoint(said)
    return max(ranks, key=ranks.__getitem__, default=None)


def _choose_grain(times: Sequence[datetime | None]) -> GrainName:
    days = sorted({at.date() for at in times if at})
    if len(days) < ENOUGH_DAYS:
        return "day"
    if len({day.weekday() for day in days}) == 1:
        return "week"
    is_monthly = len({(day.year, day.month) for day in days}) == len(days)
    return "month" if is_monthly and median((b - a).days for a, b in pairwise(days)) <= 31 else "day"


def _choose_role(column: Column, cells: Sequence[Any], primary_key: Sequence[str]) -> Role:
    name = words(column.name)
    if column.base in types.MOMENT:
        return "moment"
    if column.base not in NUMBERS | TEXTS | {"uuid"}:
        return "other"
    first = [str(cell) for cell in cells[:ENOUGH_ROWS] if cell is not None]
    if (name and CALENDAR_WORDS.issuperset(name)) or (first and all(map(WRITTEN_DATE.match, first))):
        return "calendar"
    if name and BATCH_WORDS.intersection(name) and name[-1] in ID_WORDS | {"batch"}:
        return "counter"  # such as `batch_id`
    is_id = column.base == "uuid" or primary_key == (column.name,) or bool(name and name[-1] in ID_WORDS)
    if column.base in NUMBERS and not is_id:
        filled = [cell for cell in cells if cell is not None]
        is_serial = column.base in types.INTEGER and _is_unique(filled) and filled == sorted(filled)
        return "counter" if is_serial else "amount"
    counts = Counter(cell for cell in cells if cell is not None)
    covered = sum(count for _, count in counts.most_common(MAX_VALUES))
    if counts and covered >= NEARLY_ALL * counts.total() and counts.total() >= 5 * len(counts):
        return "category"
    return "identifier" if is_id else "text"


def _find_tie_to_time(cells: Sequence[Any], days: Sequence[object], role: Role) -> Role | None:
    """Tell, from cells in time order, a column that is the same all day and one that only ever grows."""
    steps = [
        (before, after, day == next_day)
        for (before, day), (after, next_day) in pairwise(zip(cells, days, strict=True))
        if before is not None and after is not None
    ]
    within = [(before, after) for before, after, is_same_day in steps if is_same_day]
    between = [(before, after) for before, after, is_same_day in steps if not is_same_day]
    commonest = Counter(cells).most_common(1)[0][1] / len(cells)
    if len(within) >= ENOUGH_DAYS and commonest < 0.8 and _share(eq, within) >= 0.98 > _share(eq, between):
        return "calendar"
    is_varied = role == "amount" and len(set(cells)) > MAX_VALUES and commonest < 0.5
    return "counter" if is_varied and min(_share(le, within), _share(le, between)) >= NEARLY_ALL else None


def _share(holds: Callable[[Any, Any], bool], pairs: Sequence[tuple[Any, Any]]) -> float:
    return sum(starmap(holds, pairs)) / len(pairs) if pairs else 1


def _choose_segments(categories: Sample) -> list[str]:
    """Choose the categories that split the rows into the most parts of a useful size."""
    parts = {
        name: sum(count >= 0.03 * len(cells) for value, count in Counter(cells).items() if value is not None)
        for name, cells in categories.items()
    }
    return sorted((name for name in parts if parts[name] > 1), key=lambda name: -parts[name])[:MAX_SEGMENTS]


def _is_unique(cells: Sequence[Any] | None) -> bool:
    """Whether nearly all cells differ. A few may repeat, because the sample may hold an anomaly."""
    return bool(cells and len(cells) >= ENOUGH_DAYS and len(set(cells)) >= NEARLY_ALL * len(cells))
