"""Work out the band that a number is expected in, from its history. Medians keep one odd bucket from moving it."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from statistics import median
from typing import NamedTuple

LEVEL_POINTS = 14  # the latest points, whose median is the level
SEASON_POINTS = 3  # the fewest points that show what a weekday or an hour is like
TREND_POINTS = 14
MAX_EXTRAPOLATED = 14  # buckets past the last point that a trend is followed for
SIGMAS_IN_MEDIAN, SIGMAS_IN_NINE_TENTHS = 0.6745, 1.645  # of a normal distribution's absolute values


class Point(NamedTuple):
    position: float
    """In buckets from the one that is judged, so it is negative."""
    season: Hashable
    special: str | None
    value: float


class Expected(NamedTuple):
    usual: float
    sigma: float
    lowest: float
    highest: float
    """With `lowest`, how far from the usual it has been more than once, or on a like day that is rare."""


def expect(points: Sequence[Point], season: Hashable, special: str | None) -> Expected:
    """Predict the bucket at position 0, as a trend, plus its season's offset, plus the latest level."""
    if all(point.value == points[0].value for point in points):
        return Expected(points[0].value, 0, 0, 0)
    ordinary = [point for point in points if not point.special]
    if len(ordinary) < LEVEL_POINTS:
        ordinary = list(points)
    seasons = _group(ordinary)
    slope = _estimate_slope(seasons) if len(ordinary) >= TREND_POINTS else 0
    overall = median(point.value - slope * point.position for point in ordinary)
    plain = [point.value - slope * point.position - overall for point in ordinary]

    offsets = {
        key: median(point.value - slope * point.position for point in alike) - overall
        for key, alike in seasons.items()
        if len(alike) >= min(SEASON_POINTS, max(len(ordinary) // len(seasons), 2))
    }
    residuals = [value - offsets.get(point.season, 0) for point, value in zip(ordinary, plain, strict=True)]
    # Each offset was fitted to its own points, so their residuals understate the next one's.
    sigma = _estimate_sigma(residuals) * (len(ordinary) + len(offsets)) / max(len(ordinary) - len(offsets) / 2, 1)
    if (plain_sigma := _estimate_sigma(plain)) <= sigma and all(abs(each) <= 3 * sigma for each in offsets.values()):
        offsets, residuals, sigma = {}, plain, plain_sigma

    level = median(residuals[-LEVEL_POINTS:])
    beyond_reach = min(0.0, points[-1].position + MAX_EXTRAPOLATED)
    usual = overall + level + offsets.get(season, 0) + slope * beyond_reach
    in_order = sorted(residuals)
    extremes = [0.0, *in_order[1:2], *in_order[-2:-1]] if len(in_order) > SEASON_POINTS else [0.0]
    is_season_new = season not in offsets and len(seasons.get(season, ())) < SEASON_POINTS
    for point in points:
        if (special and point.special == special) or (is_season_new and point.season == season):
            extremes.append(point.value - slope * point.position - overall - offsets.get(point.season, 0))
    return Expected(usual, sigma, min(extremes), max(extremes))


def move_to_new_normal(points: Sequence[Point], since: float) -> list[Point]:
    """Move the points before a lasting change to the level after it, so that their seasons and spread still count."""
    before, after = [p for p in points if p.position < since], [p for p in points if p.position >= since]
    if not before or not after:
        return list(points)
    seasons = _group(before)
    steps = [point.value - median(p.value for p in seasons.get(point.season, before)) for point in after]
    step = median(steps)
    return [point._replace(value=point.value + step) for point in before] + after


def _group(points: Sequence[Point]) -> dict[Hashable, list[Point]]:
    seasons = defaultdict(list)
    for point in points:
        seasons[point.season].append(point)
    return seasons


def _estimate_slope(seasons: dict[Hashable, list[Point]]) -> float:
    """Return the median slope between like buckets, if most of them agree on its direction."""
    slopes = [
        (late.value - early.value) / (late.position - early.position)
        for alike in seasons.values()
        for early, late in zip(alike, alike[max(len(alike) // 3, 1) :], strict=False)
        if late.position > early.position
    ]
    agreeing = max(sum(slope > 0 for slope in slopes), sum(slope < 0 for slope in slopes))
    return median(slopes) if slopes and agreeing >= 0.7 * len(slopes) else 0


def _estimate_sigma(residuals: Sequence[float]) -> float:
    """Estimate it from the middle and from the tail, and take the larger, because real data has heavy tails."""
    sizes = sorted(map(abs, residuals))
    return max(median(sizes) / SIGMAS_IN_MEDIAN, sizes[int(0.9 * (len(sizes) - 1))] / SIGMAS_IN_NINE_TENTHS)
