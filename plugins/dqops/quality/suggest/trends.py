"""Tell whether a column changes over time. If it does, the rows so far say little about the next."""

import math
from itertools import groupby
from statistics import quantiles

from dqops.quality.suggest.survey import Survey, SurveyedColumn

MIN_ROWS = 30


def has_trend(survey: Survey, column: SurveyedColumn) -> bool:
    """Whether most numbers of the last third lie beyond most of the first third, as prices and totals do."""
    if len(column.ordered) < MIN_ROWS:
        return False
    for timeline in survey.timelines:
        numbers = [number for row in timeline if not math.isnan(number := column.numbers[row])]
        third = len(numbers) // 3
        (early_low, _, early_high), (late_low, _, late_high) = quantiles(numbers[:third]), quantiles(numbers[-third:])
        if late_low > early_high or late_high < early_low:
            return True
    return False


def has_batches(survey: Survey, column: SurveyedColumn) -> bool:
    """Whether hardly any value comes back once the next has started, as with batches and releases."""
    in_order = (filter(None, map(column.cells.__getitem__, timeline)) for timeline in survey.timelines)
    streaks = (sum(1 for _ in groupby(cells)) for cells in in_order)
    return len(column.distinct) > 1 and any(count < 2 * len(column.distinct) for count in streaks)
