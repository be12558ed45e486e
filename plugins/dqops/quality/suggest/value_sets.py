"""Columns that take their values from a short list, which later rows will not add to."""

import math
from collections import Counter

from dqops.messages import message
from dqops.quality.checks import rules
from dqops.quality.suggest import names, trends
from dqops.quality.suggest.model import Draft, few
from dqops.quality.suggest.survey import MAX_VALUES, Survey, SurveyedColumn

MIN_ROWS_PER_VALUE = 4
MIN_ROWS_OF_ONE_MORE = 0.5
MAX_NUMERIC_CODES = 6
# In fewer rows than this, a count that happens to be small looks like a code.
MIN_ROWS_OF_NUMERIC_CODES = 200
# A value is a stray when the rarest of the others is this many times as frequent.
STRAY_GAP = 50


def closed_set(survey: Survey, column: SurveyedColumn) -> Draft | None:
    if not column.counts or names.is_calendar(column.name):
        return None
    usual = _without_strays(column.counts)
    if not _has_no_tail(usual) or not (_are_labels if column.is_text else _are_codes)(column, usual):
        return None
    if trends.comes_in_turns(survey, column):
        return None
    values = tuple(sorted(usual, key=str if column.is_text else int))
    why = message("suggest.values", count=len(values), least=min(usual.values()))
    return Draft("values", (column.name,), rules.Invalid(column.name, values), why)


def _has_no_tail(usual: dict[str, int]) -> bool:
    """Even the rarest value keeps coming back, and one more would have had a fair chance to show."""
    rarest, next_rarest = (*sorted(usual.values()), math.inf)[:2]
    one_more = rarest * rarest / next_rarest  # if the counts went on falling at this rate
    return rarest >= MIN_ROWS_PER_VALUE and (len(usual) == 1 or one_more >= MIN_ROWS_OF_ONE_MORE)


def _are_labels(column: SurveyedColumn, usual: dict[str, int]) -> bool:
    """A constant with exceptions is a default, and no constant."""
    is_default = len(usual) == 1 and len(set(map(_plain, column.counts or ()))) > 1
    return len(usual) <= MAX_VALUES and not is_default


def _are_codes(column: SurveyedColumn, usual: dict[str, int]) -> bool:
    """A few integers, each in 1 row of 50 or more. Counts thin out, and identifiers go on."""
    if column.filled < MIN_ROWS_OF_NUMERIC_CODES or names.is_identifier(column.name):
        return False
    return 1 < len(usual) <= MAX_NUMERIC_CODES and min(usual.values()) >= column.filled // 50


def _without_strays(counts: Counter[str]) -> dict[str, int]:
    spare, ranked = few(counts.total()), counts.most_common()
    for kept in range(1, min(len(ranked), MAX_VALUES + 1)):
        if ranked[kept - 1][1] >= STRAY_GAP * ranked[kept][1] and sum(count for _, count in ranked[kept:]) <= spare:
            ranked = ranked[:kept]
            break
    # A rare `Paid ` beside `paid` is a stray, whatever the gap.
    commonest = {_plain(value): value for value, _ in reversed(ranked)}
    return {value: count for value, count in ranked if count > spare or commonest[_plain(value)] == value}


def _plain(value: str) -> str:
    return value.strip().lower()
