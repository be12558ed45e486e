"""Suggest a list of valid values, for a column that later rows are unlikely to add to."""

import math
from collections import Counter

from dqops.core.name_matching import is_identifier
from dqops.messages import message
from dqops.quality.checks import rules
from dqops.quality.suggest import names, trends
from dqops.quality.suggest.model import Draft, max_exceptions
from dqops.quality.suggest.survey import MAX_VALUES, Survey, SurveyedColumn

MIN_ROWS_PER_VALUE = 4  # a rarer value hints at others that have not come yet
MIN_ROWS_OF_ONE_MORE = 0.5
MAX_NUMERIC_CODES = 6
RAREST_CODE = 50  # each numeric code is in at least 1 row of this many
# In fewer rows than this, a count that happens to be small looks like a code.
MIN_ROWS_OF_NUMERIC_CODES = 200
# A value is a stray when the rarest of the others is this many times as frequent.
STRAY_GAP = 50


def suggest_values(survey: Survey, column: SurveyedColumn) -> Draft | None:
    if not column.counts or names.is_calendar(column.name):
        return None
    usual = _drop_strays(column.counts)
    is_list = _are_labels if column.is_text else _are_codes
    if not _has_no_tail(usual) or not is_list(column, usual) or trends.has_batches(survey, column):
        return None
    values = tuple(sorted(usual, key=str if column.is_text else int))
    why = message("suggest.values", count=len(values), least=min(usual.values()))
    return Draft("values", (column.name,), rules.Invalid(column.name, values), why)


def _has_no_tail(usual: dict[str, int]) -> bool:
    """Whether even the rarest value recurs, and one more value would have had a fair chance to show."""
    rarest, next_rarest = (*sorted(usual.values()), math.inf)[:2]
    one_more = rarest * rarest / next_rarest  # if the counts went on falling at this rate
    return rarest >= MIN_ROWS_PER_VALUE and (len(usual) == 1 or one_more >= MIN_ROWS_OF_ONE_MORE)


def _are_labels(column: SurveyedColumn, usual: dict[str, int]) -> bool:
    """Whether the texts make a short list. One value with exceptions is a default, and not a list."""
    is_default = len(usual) == 1 and len(set(map(_normalize, column.counts or ()))) > 1
    return len(usual) <= MAX_VALUES and not is_default


def _are_codes(column: SurveyedColumn, usual: dict[str, int]) -> bool:
    """Whether the integers are a few frequent codes, unlike counts, which thin out, and identifiers."""
    if column.filled < MIN_ROWS_OF_NUMERIC_CODES or is_identifier(column.name):
        return False
    return 1 < len(usual) <= MAX_NUMERIC_CODES and min(usual.values()) >= column.filled // RAREST_CODE


def _drop_strays(counts: Counter[str]) -> dict[str, int]:
    """Leave out the rare values that look like mistakes."""
    allowed, ranked = max_exceptions(counts.total()), counts.most_common()
    for kept in range(1, min(len(ranked), MAX_VALUES + 1)):
        if ranked[kept - 1][1] >= STRAY_GAP * ranked[kept][1] and sum(count for _, count in ranked[kept:]) <= allowed:
            ranked = ranked[:kept]
            break
    # A rare `Paid ` beside `paid` is a stray, whatever the gap.
    commonest = {_normalize(value): value for value, _ in reversed(ranked)}
    return {value: count for value, count in ranked if count > allowed or commonest[_normalize(value)] == value}


def _normalize(value: str) -> str:
    return value.strip().lower()
