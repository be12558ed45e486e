"""Estimate bounds that future rows will stay within, from the shape of each tail.

Three standard deviations are too tight for incomes and too loose for ratings. Hill's estimator gives the index of a
tail: if the largest value is `x` from the median, the odds are 1 to `n` that as many new rows pass `x * n ** index`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from dqops.quality.suggest.model import max_exceptions

MIN_TAIL, MAX_TAIL = 5, 25  # how many of the farthest values the tail's index is estimated from
MAX_INDEX = 10  # keeps `odds ** index` finite
# Headroom multiplies the distance from the median. It is wide, to catch wrong units and let a new record pass.
LEAST_HEADROOM = 5
HEADROOM_WITHOUT_TAIL = 20
HEADROOM_OF_TREND = 50
ODDS_OF_PASSING = 200  # 1 table in this many sees a good row pass its bound
LEAST_GAP = 10  # an outlier is at least this many times as far out as the value before it
ODDS_OF_GAP = 2000  # and so far that the tail would leave such a gap 1 time in this many
MAX_BOUND = 1e24  # a larger bound would catch nothing


@dataclass(frozen=True)
class TailBound:
    """One end of a column's range. `edge` is the farthest value that is not an outlier. A constant has no `bound`."""

    edge: float
    bound: float | None


def find_upper(
    ordered: Sequence[float], highest: float, unsampled: float = 1, headroom: float = LEAST_HEADROOM
) -> TailBound:
    """Bound a sorted sample from above. The table has `unsampled` rows for each of these, and reaches `highest`."""
    median = ordered[len(ordered) // 2]
    distances = [value - median for value in ordered if value > median]
    if len(distances) < MIN_TAIL:
        span = highest - ordered[0]
        return TailBound(highest, median + span * HEADROOM_WITHOUT_TAIL if 0 < span < MAX_BOUND else None)
    if highest > ordered[-1]:
        distances.append(highest - median)
    # Even if this tail is short so far, values may come to stray as far as those of the other tail.
    other_tail = median - ordered[max_exceptions(len(ordered))]
    for kept in range(max(len(distances) - 1 - max_exceptions(len(ordered)), MIN_TAIL), len(distances)):
        gap = max(LEAST_GAP, _estimate_reach(distances[:kept], ODDS_OF_GAP * unsampled))
        if distances[kept] > max(distances[kept - 1] * gap, other_tail * LEAST_GAP):
            distances = distances[:kept]
            break
    reach = distances[-1] * _estimate_reach(distances, ODDS_OF_PASSING)
    bound = median + max(reach, max(distances[-1], other_tail) * headroom)
    return TailBound(median + distances[-1], bound if abs(bound) < MAX_BOUND else None)


def find_lower(ordered: Sequence[float], lowest: float, unsampled: float, headroom: float) -> TailBound:
    mirrored = find_upper([-value for value in reversed(ordered)], -lowest, unsampled, headroom)
    return TailBound(-mirrored.edge, None if mirrored.bound is None else -mirrored.bound)


def round_outwards(value: float, *, up: bool, digits: int = 2) -> Decimal:
    """Round to a few significant digits, as a person would write a bound."""
    context = Context(digits, ROUND_CEILING if up else ROUND_FLOOR)
    return context.create_decimal(f"{value:.15g}").normalize() + 0  # adding drops the sign of a zero


def _estimate_reach(distances: Sequence[float], odds: float) -> float:
    base, *tail = distances[-max(MIN_TAIL, min(MAX_TAIL, len(distances) // 3)) :]
    index = sum(math.log(distance) - math.log(base) for distance in tail) / len(tail)
    return math.pow(odds, min(index, MAX_INDEX))
