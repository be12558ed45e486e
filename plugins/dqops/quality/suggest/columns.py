"""Suggest rules about one column at a time, and about the table's size and freshness."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import pairwise

from dqops.core.name_matching import is_identifier
from dqops.messages import message
from dqops.quality.checks import rules
from dqops.quality.checks.model import Threshold
from dqops.quality.contracts.quality import SECONDS_PER_DAY as DAY
from dqops.quality.suggest import bounds, names, patterns, trends, value_sets
from dqops.quality.suggest.model import Draft, max_exceptions
from dqops.quality.suggest.survey import Survey, SurveyedColumn
from dqops.sql import types

MIN_ROWS_FOR_BOUNDS = 30
# A column that lacks 1 value in 200 gets through this many rows without a gap 1 time in 20.
MIN_ROWS_BESIDE_GAPS = 600
MAX_SHARE_OF_GAPS = 0.2  # with more, the column is an optional field
HEADROOM_OF_DATES = 2  # later rows bring later dates, so the floor can be close
MAX_DAYS_BETWEEN_ROWS = 45  # a monthly load, with slack
MIN_DATES_FOR_FRESHNESS = 7  # fewer show no rhythm
MIN_SHARE_OF_ROWS = 2 / 3  # fewer of today's rows would mean a partial load
NOT_FUTURE = "{} <= now() + interval '1 day'"


def suggest_for_column(survey: Survey, column: SurveyedColumn) -> Iterator[Draft]:
    if _is_required(survey, column):
        why = message("suggest.not_null", filled=column.filled, rows=survey.rows)
        yield Draft("not_null", (column.name,), rules.Missing(column.name), why)
    if column.sensitive or not column.values:  # any other rule would quote or bound its values
        return
    if closed := value_sets.suggest_values(survey, column):
        yield closed
    elif column.is_text:
        yield from _suggest_for_text(column)
    elif column.low is not None and column.high is not None and len(column.ordered) >= MIN_ROWS_FOR_BOUNDS:
        suggest = _suggest_for_dates if column.base in types.MOMENT else _suggest_for_numbers
        yield from suggest(survey, column)


def suggest_row_count(survey: Survey) -> Draft:
    least = bounds.round_outwards(survey.rows * MIN_SHARE_OF_ROWS, up=False)
    why = message("suggest.row_count", rows=survey.rows)
    return Draft("row_count", (), rules.RowCount(), why, Threshold(">=", (least,)))


def suggest_freshness(survey: Survey) -> Iterator[Draft]:
    """Suggest a maximum age for the most recent of the date columns that keep up with the clock."""
    current = []
    for column in survey.columns:
        if column.base not in types.MOMENT or column.high is None or column.high > survey.now + DAY:
            continue
        moments = sorted(set(column.ordered))
        if len(moments) < MIN_DATES_FOR_FRESHNESS:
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
    """Whether NULL looks like a bug. A measurement beside others that have gaps needs many rows, and no gap."""
    missing = survey.rows - column.filled
    if _is_measurement(column) and any(_has_gaps(survey, each) for each in survey.columns if _is_measurement(each)):
        return not missing and survey.rows >= MIN_ROWS_BESIDE_GAPS
    return missing <= max_exceptions(survey.rows)


def _is_measurement(column: SurveyedColumn) -> bool:
    return column.base in types.NUMBER and not is_identifier(column.name) and not names.is_calendar(column.name)


def _has_gaps(survey: Survey, column: SurveyedColumn) -> bool:
    """Whether more values are missing than bugs would explain, and fewer than in an optional field."""
    missing = survey.rows - column.filled
    return max_exceptions(survey.rows) < missing < survey.rows * MAX_SHARE_OF_GAPS


def _suggest_for_text(column: SurveyedColumn) -> Iterator[Draft]:
    name = column.name
    if not column.is_cut and (pattern := patterns.learn_pattern(column.values)):
        why = message("suggest.pattern", values=len(column.values))
        yield Draft("pattern", (name,), rules.Invalid(name, pattern=pattern), why)
    elif column.high and len(column.values) >= MIN_ROWS_FOR_BOUNDS:
        is_blank_rare = column.distinct[""] <= max_exceptions(len(column.values))
        longest = int(bounds.round_outwards(max(3 * column.high, 20), up=True, digits=1))
        why = message("suggest.length", longest=int(column.high))
        yield Draft("length", (name,), rules.WrongLength(name, 1 if is_blank_rare else None, longest), why)


def _suggest_for_numbers(survey: Survey, column: SurveyedColumn) -> Iterator[Draft]:
    if names.is_calendar(column.name):
        return
    headroom = bounds.HEADROOM_OF_TREND if trends.has_trend(survey, column) else bounds.LEAST_HEADROOM
    low, high = _find_bounds(column, headroom)
    floor, ceiling = low.bound, high.bound
    if column.base in types.INTEGER and (is_identifier(column.name) or is_counter(column)):
        floor, ceiling = (0 if low.edge >= 0 else None), None  # identifiers only grow
    if low.edge >= 0:
        starts_at_one = low.edge == 1 and column.base in types.INTEGER and column.distinct["1"] >= MIN_ROWS_FOR_BOUNDS
        floor = 1 if starts_at_one else max(floor or 0, 0)
    if floor is None and ceiling is None:
        return
    minimum, maximum = _write_bound(column, floor, up=False), _write_bound(column, ceiling, up=True)
    why = message("suggest.range", low=f"{low.edge:.12g}", high=f"{high.edge:.12g}")
    yield Draft("range", (column.name,), rules.OutOfRange(column.name, minimum, maximum), why)


def is_counter(column: SurveyedColumn) -> bool:
    """Whether the column holds whole numbers that hardly repeat and leave few gaps."""
    if column.base not in types.INTEGER or not column.ordered:
        return False
    outliers = max_exceptions(len(column.ordered))
    inner = column.ordered[outliers : len(column.ordered) - outliers]
    return len(column.distinct) >= len(inner) and inner[-1] - inner[0] < 3 * column.filled


def _suggest_for_dates(survey: Survey, column: SurveyedColumn) -> Iterator[Draft]:
    name = column.name
    low, high = _find_bounds(column, HEADROOM_OF_DATES)
    if high.edge <= survey.now + DAY:
        yield Draft("not_future", (name,), rules.Expect(NOT_FUTURE.format(column.sql)), message("suggest.not_future"))
    if low.bound is not None and low.bound > datetime(1000, 1, 1, tzinfo=UTC).timestamp():
        why = message("suggest.earliest", date=_to_datetime(low.edge).date().isoformat())
        yield Draft("range", (name,), rules.OutOfRange(name, f"{_to_datetime(low.bound).year - 1:04}-01-01"), why)


def _find_bounds(column: SurveyedColumn, headroom: float) -> tuple[bounds.TailBound, bounds.TailBound]:
    assert column.low is not None and column.high is not None
    unsampled = column.filled / len(column.ordered)
    low = bounds.find_lower(column.ordered, column.low, unsampled, headroom)
    return low, bounds.find_upper(column.ordered, column.high, unsampled, headroom)


def _write_bound(column: SurveyedColumn, bound: float | None, *, up: bool) -> str | None:
    if bound is None:
        return None
    if column.base in types.INTEGER:
        bound = math.ceil(bound) if up else math.floor(bound)
    return f"{bounds.round_outwards(bound, up=up):f}"


def _to_datetime(epoch: float) -> datetime:
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=epoch)
