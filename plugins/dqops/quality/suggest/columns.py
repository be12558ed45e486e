"""What one column shows about itself, and the table about its size and pace."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import pairwise

from dqops.messages import message
from dqops.quality.checks import rules
from dqops.quality.checks.model import Threshold
from dqops.quality.suggest import bounds, names, patterns, trends, value_sets
from dqops.quality.suggest.model import Draft, few
from dqops.quality.suggest.survey import Survey, SurveyedColumn
from dqops.sql import types

DAY = 86400
MIN_ROWS_FOR_BOUNDS = 30
# A column that lacks 1 value in 200 gets through this many rows without a gap 1 time in 20.
MIN_ROWS_BESIDE_GAPS = 600
MAX_SHARE_OF_GAPS = 0.2
HEADROOM_OF_DATES = 2  # later rows bring later dates, so the floor can be close
MAX_DAYS_BETWEEN_ROWS = 45
NOT_FUTURE = "{} <= now() + interval '1 day'"


def of_column(survey: Survey, column: SurveyedColumn) -> Iterator[Draft]:
    if _is_required(survey, column):
        why = message("suggest.not_null", filled=column.filled, rows=survey.rows)
        yield Draft("not_null", (column.name,), rules.Missing(column.name), why)
    if column.sensitive or not column.values:  # any other rule would quote or bound its values
        return
    if closed := value_sets.closed_set(survey, column):
        yield closed
    elif column.is_text:
        yield from _text(column)
    elif column.low is not None and column.high is not None and len(column.ordered) >= MIN_ROWS_FOR_BOUNDS:
        yield from _moments(survey, column) if column.base in types.MOMENT else _numbers(survey, column)


def row_count(survey: Survey) -> Draft:
    least = bounds.rounded(survey.rows * 2 / 3, up=False)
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


def _is_required(survey: Survey, column: SurveyedColumn) -> bool:
    """Measurements go missing by nature. Where others in the table do, it takes many rows and no gap at all."""
    missing = survey.rows - column.filled
    if _is_measurement(column) and any(_has_gaps(survey, each) for each in survey.columns if _is_measurement(each)):
        return not missing and survey.rows >= MIN_ROWS_BESIDE_GAPS
    return missing <= few(survey.rows)


def _is_measurement(column: SurveyedColumn) -> bool:
    return column.base in types.NUMBER and not names.is_identifier(column.name) and not names.is_calendar(column.name)


def _has_gaps(survey: Survey, column: SurveyedColumn) -> bool:
    """More than a few, which would be bugs, and fewer than those of a field that only some rows take."""
    return few(survey.rows) < survey.rows - column.filled < survey.rows * MAX_SHARE_OF_GAPS


def _text(column: SurveyedColumn) -> Iterator[Draft]:
    name = column.name
    if not column.is_cut and (pattern := patterns.learnt(column.values)):
        why = message("suggest.pattern", values=len(column.values))
        yield Draft("pattern", (name,), rules.Invalid(name, pattern=pattern), why)
    elif column.high and len(column.values) >= MIN_ROWS_FOR_BOUNDS:
        is_blank_rare = column.distinct[""] <= few(len(column.values))
        longest = int(bounds.rounded(max(3 * column.high, 20), up=True, digits=1))
        why = message("suggest.length", longest=int(column.high))
        yield Draft("length", (name,), rules.WrongLength(name, 1 if is_blank_rare else None, longest), why)


def _numbers(survey: Survey, column: SurveyedColumn) -> Iterator[Draft]:
    if names.is_calendar(column.name):
        return
    low, high = _fences(column, bounds.HEADROOM_OF_TREND if trends.drifts(survey, column) else bounds.LEAST_HEADROOM)
    floor, ceiling = low.bound, high.bound
    if column.base in types.INTEGER and (names.is_identifier(column.name) or is_counter(column)):
        floor, ceiling = (0 if low.edge >= 0 else None), None  # identifiers only grow
    if low.edge >= 0:
        starts_at_one = low.edge == 1 and column.base in types.INTEGER and column.distinct["1"] >= MIN_ROWS_FOR_BOUNDS
        floor = 1 if starts_at_one else max(floor or 0, 0)
    if floor is None and ceiling is None:
        return
    minimum, maximum = _written(column, floor, up=False), _written(column, ceiling, up=True)
    why = message("suggest.range", low=f"{low.edge:.12g}", high=f"{high.edge:.12g}")
    yield Draft("range", (column.name,), rules.OutOfRange(column.name, minimum, maximum), why)


def is_counter(column: SurveyedColumn) -> bool:
    """Whole numbers that hardly repeat and leave few gaps."""
    if column.base not in types.INTEGER or not column.ordered:
        return False
    inner = column.ordered[few(len(column.ordered)) : len(column.ordered) - few(len(column.ordered))]
    return len(column.distinct) >= len(inner) and inner[-1] - inner[0] < 3 * column.filled


def _moments(survey: Survey, column: SurveyedColumn) -> Iterator[Draft]:
    name = column.name
    low, high = _fences(column, HEADROOM_OF_DATES)
    if high.edge <= survey.now + DAY:
        yield Draft("not_future", (name,), rules.Expect(NOT_FUTURE.format(column.sql)), message("suggest.not_future"))
    if low.bound is not None and low.bound > datetime(1000, 1, 1, tzinfo=UTC).timestamp():
        why = message("suggest.earliest", date=_moment(low.edge).date().isoformat())
        yield Draft("range", (name,), rules.OutOfRange(name, f"{_moment(low.bound).year - 1:04}-01-01"), why)


def _fences(column: SurveyedColumn, headroom: float) -> tuple[bounds.Fence, bounds.Fence]:
    assert column.low is not None and column.high is not None
    unsampled = column.filled / len(column.ordered)
    return (
        bounds.lower(column.ordered, column.low, unsampled, headroom),
        bounds.upper(column.ordered, column.high, unsampled, headroom),
    )


def _written(column: SurveyedColumn, bound: float | None, *, up: bool) -> str | None:
    if bound is None:
        return None
    if column.base in types.INTEGER:
        bound = math.ceil(bound) if up else math.floor(bound)
    return f"{bounds.rounded(bound, up=up):f}"


def _moment(epoch: float) -> datetime:
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=epoch)
