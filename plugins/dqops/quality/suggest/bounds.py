"""Bounds that the next rows will stay within, from the shape of each tail.

Three standard deviations are too tight for incomes and too loose for ratings. Hill's estimator gives the index of a
tail: if the largest value is `x` from the median, the odds are 1 to `n` that as many new rows pass `x * n ** index`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from dqops.quality.suggest.model import few

MIN_TAIL = 5
TAIL = 25
# A bound is there for wrong units and slipped digits, not for the next record.
LEAST_HEADROOM = 5
HEADROOM_WITHOUT_TAIL = 20
HEADROOM_OF_TREND = 50
ODDS_OF_PASSING = 200
LEAST_GAP = 10
ODDS_OF_GAP = 2000
MAX_BOUND = 1e24


@dataclass(frozen=True)
class Fence:
    """`edge` is the farthest value that is not an outlier. A constant has no `bound`."""

    edge: float
    bound: float | None


def upper(ordered: Sequence[float], highest: float, unsampled: float = 1, headroom: float = LEAST_HEADROOM) -> Fence:
    """`highest` is the largest value of all the rows, of which there are `unsampled` for each one in `ordered`."""
    median = ordered[len(ordered) // 2]
    distances = [value - median for value in ordered if value > median]
    if len(distances) < MIN_TAIL:
        span = highest - ordered[0]
        return Fence(highest, median + span * HEADROOM_WITHOUT_TAIL if 0 < span < MAX_BOUND else None)
    if highest > ordered[-1]:
        distances.append(highest - median)
    # A short tail is no promise: the values may stray as far this way as they do the other.
    other_tail = median - ordered[few(len(ordered))]
    for kept in range(max(len(distances) - 1 - few(len(ordered)), MIN_TAIL), len(distances)):
        gap = max(LEAST_GAP, _reach(distances[:kept], ODDS_OF_GAP * unsampled))
        if distances[kept] > max(distances[kept - 1] * gap, other_tail * LEAST_GAP):
            distances = distances[:kept]
            break
    bound = median + max(distances[-1] * _reach(distances, ODDS_OF_PASSING), max(distances[-1], other_tail) * headroom)
    return Fence(median + distances[-1], bound if abs(bound) < MAX_BOUND else None)


def lower(ordered: Sequence[float], lowest: float, unsampled: float = 1, headroom: float = LEAST_HEADROOM) -> Fence:
    mirrored = upper([-value for value in reversed(ordered)], -lowest, unsampled, headroom)
    return Fence(-mirrored.edge, None if mirrored.bound is None else -mirrored.bound)


def rounded(value: float, *, up: bool, digits: int = 2) -> Decimal:
    """Outwards, to a number that a person would write."""
    context = Context(digits, ROUND_CEILING if up else ROUND_FLOOR)
    return context.create_decimal(f"{value:.15g}").normalize() + 0  # adding drops the sign of a zero


def _reach(distances: Sequence[float], odds: float) -> float:
    base, *tail = distances[-max(MIN_TAIL, min(TAIL, len(distances) // 3)) :]
    index = sum(math.log(distance) - math.log(base) for distance in tail) / len(tail)
    return math.pow(odds, min(index, 10))
