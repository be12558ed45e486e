"""What one column shows about itself, and the table about its size and pace."""

import math
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import pairwise

from dqops.checks import rules, types
from dqops.checks.model import Threshold
from dqops.core.messages import message
from dqops.suggest import fences, names, patterns
from dqops.suggest.model import Draft, few
from dqops.suggest.survey import MAX_VALUES, Column, Survey

DAY = 86400
MIN_ROWS_FOR_BOUNDS = 30
MIN_ROWS_PER_VALUE = 4
MIN_ROWS_OF_ONE_MORE = 0.5
MAX_NUMERIC_CODES = 6
# A value is a stray when the rarest of the others is this many times as frequent.
STRAY_GAP = 50
MAX_DAYS_BETWEEN_ROWS = 45
NOT_FUTURE = "{} <= now() + interval '1 day'"


def of_column(survey: Survey, column: Column) -> Iterator[Draft]:
    if survey.rows - column.filled <= few(survey.rows):
        why = message("suggest.not_null", filled=column.filled, rows=survey.rows)
        yield Draft("not_null", (column.name,), rules.Missing(column.name), why)
    if column.sensitive or not column.values:  # any other rule would quote or bound its values
        return
    if closed := _value_set(column):
        yield closed
    elif column.is_text:
        yield from _text(column)
    elif column.low is not None and column.high is not None and len(column.ordered) >= MIN_ROWS_FOR_BOUNDS:
        yield from _moments(survey, column) if column.base in types.MOMENT else _numbers(column)


def row_count(survey: Survey) -> Draft:
    least = fences.rounded(survey.rows * 2 / 3, up=False)
    why = message("suggest.row_count", rows=survey.rows)
    return Draft("row_count", (), rules.RowCount(), why, Threshold(">=", (least,)))


def freshness(survey: Survey) -> Iterator[Draft]:
    """Of the columns that keep up with the clock, the one that is the most recent."""
    current = []
    for column in survey.columns:
        if column.base not in types.MOMENT or column.high is None or column.high > survey.now + DAY:
            continue
        moments = sorted(set(column.ordered))
        if len(moments) < 7:
            continue
        pause = max(later - earlier for earlier, later in pairwise(moments[len(moments) // 2 :])) / DAY
        days = math.ceil(2 * pause) + 1
        if pause <= MAX_DAYS_BETWEEN_ROWS and survey.now - column.high < days * DAY:
            current.append((column.high, column.name, days, pause))
    if current:
        _, name, days, pause = max(current)
        why = message("suggest.freshness", hours=pause * 24)
        yield Draft("freshness", (name,), rules.Age(name, DAY), why, Threshold("<=", (Decimal(days),)))


def _value_set(column: Column) -> Draft | None:
    """A set is closed when even its rarest value keeps coming back. One with a thin tail has more to come."""
    if not column.counts or names.is_calendar(column.name):
        return None
    usual = _without_strays(column.counts)
    limit = MAX_VALUES if column.is_text else MAX_NUMERIC_CODES
    least = MIN_ROWS_PER_VALUE if column.is_text else max(MIN_ROWS_PER_VALUE, column.filled // 50)
    rarest, next_rarest = (*sorted(usual.values()), math.inf)[:2]
    # If the counts went on falling at this rate, one more value would have had a fair chance to show.
    one_more = rarest * rarest / next_rarest if len(usual) > 1 else rarest
    if len(usual) > limit or rarest < least or one_more < MIN_ROWS_OF_ONE_MORE:
        return None
    if len(usual) == 1 and len({value.strip().lower() for value in column.counts}) > 1:
        return None  # a constant with exceptions is a default, and no constant
    if not column.is_text and (len(usual) == 1 or names.is_identifier(column.name)):
        return None
    values = tuple(sorted(usual, key=str if column.is_text else int))
    why = message("suggest.values", count=len(values), least=rarest)
    return Draft("values", (column.name,), rules.Invalid(column.name, values), why)


def _without_strays(counts: Counter[str]) -> dict[str, int]:
    spare, ranked = few(counts.total()), counts.most_common()
    for kept in range(1, min(len(ranked), MAX_VALUES + 1)):
        if ranked[kept - 1][1] >= STRAY_GAP * ranked[kept][1] and sum(count for _, count in ranked[kept:]) <= spare:
            ranked = ranked[:kept]
            break
    # A rare `Paid ` beside `paid` is a stray, whatever the gap.
    commonest = {value.strip().lower(): value for value, _ in reversed(ranked)}
    return {value: count for value, count in ranked if count > spare or commonest[value.strip().lower()] == value}


def _text(column: Column) -> Iterator[Draft]:
    name = column.name
    if not column.is_cut and (pattern := patterns.learnt(column.values)):
        why = message("suggest.pattern", values=len(column.values))
        yield Draft("pattern", (name,), rules.Invalid(name, pattern=pattern), why)
    elif column.high and len(column.values) >= MIN_ROWS_FOR_BOUNDS:
        is_blank_rare = column.distinct[""] <= few(len(column.values))
        longest = int(fences.rounded(max(3 * column.high, 20), up=True, digits=1))
        why = message("suggest.length", longest=int(column.high))
        yield Draft("length", (name,), rules.WrongLength(name, 1 if is_blank_rare else None, longest), why)


def _numbers(column: Column) -> Iterator[Draft]:
    if names.is_calendar(column.name):
        return
    low, high = _fences(column)
    floor, ceiling = low.bound, high.bound
    if column.base in types.INTEGER and (names.is_identifier(column.name) or is_counter(column)):
        floor, ceiling = (0 if low.edge >= 0 else None), None  # identifiers only grow
    if low.edge >= 0:
        starts_at_one = low.edge == 1 and column.base in types.INTEGER and column.distinct["1"] >= MIN_ROWS_FOR_BOUNDS
        floor = 1 if starts_at_one else max(floor or 0, 0)
    if high.edge <= 0 and low.edge < 0:
        ceiling = min(ceiling or 0, 0)
    if floor is None and ceiling is None:
        return
    minimum, maximum = _written(column, floor, up=False), _written(column, ceiling, up=True)
    why = message("suggest.range", low=f"{low.edge:.12g}", high=f"{high.edge:.12g}")
    yield Draft("range", (column.name,), rules.OutOfRange(column.name, minimum, maximum), why)


def is_counter(column: Column) -> bool:
    """Whole numbers that hardly repeat and leave few gaps."""
    if column.base not in types.INTEGER or not column.ordered:
        return False
    inner = column.ordered[few(len(column.ordered)) : len(column.ordered) - few(len(column.ordered))]
    return len(column.distinct) >= len(inner) and inner[-1] - inner[0] < 3 * column.filled


def _moments(survey: Survey, column: Column) -> Iterator[Draft]:
    name = column.name
    low, high = _fences(column)
    if high.edge <= survey.now + DAY:
        yield Draft("not_future", (name,), rules.Expect(NOT_FUTURE.format(column.sql)), message("suggest.not_future"))
    if low.bound is not None and low.bound > datetime(1000, 1, 1, tzinfo=UTC).timestamp():
        why = message("suggest.earliest", date=_moment(low.edge).date().isoformat())
        yield Draft("range", (name,), rules.OutOfRange(name, f"{_moment(low.bound).year - 1:04}-01-01"), why)


def _fences(column: Column) -> tuple[fences.Fence, fences.Fence]:
    assert column.low is not None and column.high is not None
    unsampled = column.filled / len(column.ordered)
    return fences.lower(column.ordered, column.low, unsampled), fences.upper(column.ordered, column.high, unsampled)


def _written(column: Column, bound: float | None, *, up: bool) -> str | None:
    if bound is None:
        return None
    if column.base in types.INTEGER:
        bound = math.ceil(bound) if up else math.floor(bound)
    return f"{fences.rounded(bound, up=up):f}"


def _moment(epoch: float) -> datetime:
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=epoch)
