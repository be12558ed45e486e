"""Judge one bucket against the earlier ones. A reading is odd when it is both unlikely and large enough to matter."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import NamedTuple

from dqops.quality.monitors.bands import Point, expect, move_to_new_normal
from dqops.quality.monitors.model import ROWS, Band, Bucket, Metric, Monitor, Oddity, Reading
from dqops.quality.monitors.periods import GRAINS, HOLIDAY, special_day
from dqops.settings.monitors import Overrides


class Scale(NamedTuple):
    """A transformation after which a metric's noise is about the same at any size, and its inverse."""

    to: Callable[[float], float]
    back: Callable[[float], float]


COUNT = Scale(math.log1p, lambda x: max(math.expm1(min(x, 700)), 0))
SIZE = Scale(lambda x: math.log(max(x, 1e-300)), lambda x: math.exp(min(x, 700)))
SHARE = Scale(lambda x: math.asin(math.sqrt(min(max(x, 0), 1))), lambda x: math.sin(min(max(x, 0), math.pi / 2)) ** 2)
PLAIN = Scale(float, float)


class Kind(NamedTuple):
    scale: Scale
    matters: float
    """The least change worth telling, on its scale. For a share, 0.2 is from 0 to 4%, or from 50% to 69%."""
    only_up: bool = False
    follows_people: bool = False
    """Whether it moves with what people do, so that a holiday explains it."""
    if_steady: tuple[float, float] | None = None
    """What matters instead in a whole column, from one that only chance moves to one that events move a lot."""


KINDS = {
    "rows": Kind(COUNT, 0.45, follows_people=True),
    "written": Kind(COUNT, 0.6, follows_people=True),
    "hours": Kind(SHARE, 0.3, follows_people=True),
    "share": Kind(SHARE, 0.25, follows_people=True),
    "new": Kind(SHARE, 0.12, only_up=True),
    "repeats": Kind(SHARE, 0.2, only_up=True),
    "nulls": Kind(SHARE, 0.35, only_up=True, if_steady=(0.22, 0.35)),
    "blanks": Kind(SHARE, 0.25, only_up=True),
    "zeros": Kind(SHARE, 0.3, only_up=True, if_steady=(0.22, 0.3)),
    "negatives": Kind(SHARE, 0.5),
    "level": Kind(SIZE, 0.4, if_steady=(0.16, 2.1)),
    "largest": Kind(SIZE, 3.4, only_up=True),  # 30 times
    "spread": Kind(PLAIN, 0.9),
    "length": Kind(COUNT, 0.2),
    "shape": Kind(SHARE, 0.35),
    "custom": Kind(PLAIN, 0.15, follows_people=True),  # as a share of its usual value
}
SIGMAS = 5.0
USUAL_METRICS = 100  # with more metrics than this, each must be further out, so that width adds no noise
SENSITIVITY = {"low": 1.6, "normal": 1.0, "high": 0.6}
PAST_EXTREMES = 1.5  # a band reaches this many times as far as the metric has been more than once
ENOUGH_HISTORY = 7
ENOUGH_ALIKE = 4  # buckets of the same weekday or hour
GROSS = 2.5  # with less history, only a change this many times as large is told
IN_SEGMENT = 2  # times as wide: segments are many, and each has its own events
FEW_ROWS = 10  # a difference of fewer rows means nothing
LOST_ROWS = 12  # where so many are expected, chance gives none once in 160,000 times
TINY = 100  # rows in all the history
STEADY_SIGMAS = 10  # of the part of a metric's noise that chance does not explain
STEADIER = 3  # a metric that has moved so many times less than chance would move it does not move by chance
LASTING = 3  # buckets in a row that make a smaller change in the rows or a level an anomaly
LASTING_SIGMAS = 2.5  # that they are off by, on average
LASTING_MATTERS = 0.16
RUN_MATTERS = 0.12  # the least that each of the earlier ones is off by
RARE = 0.01  # a value with a smaller share is not followed by itself


@dataclass(frozen=True)
class Judgement:
    bands: dict[Metric, Band]
    oddities: list[Oddity]


def judge(monitor: Monitor, bucket: Bucket, chosen: Overrides) -> Judgement:
    """Give each of a bucket's readings its band, and list those that are outside it."""
    history = _History(monitor, bucket, chosen.country)
    if sum(each.rows for each in history.buckets) < TINY:
        return Judgement({}, [])
    series = list(history.list_series())
    width = SENSITIVITY[chosen.sensitivity]
    sigmas = SIGMAS * max(len(series) / USUAL_METRICS, 1) ** 0.15
    bands, oddities = {}, []
    for metric, reading, points in series:
        kind = KINDS[metric.kind]
        needs_history = kind.follows_people or metric.kind == "largest" or (metric.segment and reading.rows < FEW_ROWS)
        if not points or (needs_history and len(points) < ENOUGH_HISTORY):
            continue
        if kind.follows_people and history.is_first_of_season:
            continue
        in_all_segments = bucket.rows if metric.segment else reading.rows
        if metric.kind in ("level", "spread", "largest") and in_all_segments < history.fewest_rows:
            continue  # a column that is nearly always 0 or NULL, or a run that found a few corrected rows
        band, score = _place(metric, reading, points, history, sigmas, width)
        bands[metric] = band
        if score > 1 and _is_worth_telling(metric, reading, band, history.special == HOLIDAY):
            examples = history.list_new_values(metric.column) if metric.kind == "new" else ()
            oddities.append(Oddity(metric, reading.value, band, score, examples=examples))
    return Judgement(bands, oddities)


def can_last(metric: Metric) -> bool:
    """Whether a smaller change in this metric is an anomaly once it has lasted."""
    return metric.kind in ("rows", "level") and not metric.segment


def _place(
    metric: Metric, reading: Reading, points: Sequence[Point], history: "_History", sigmas: float, width: float
) -> tuple[Band, float]:
    """Return a reading's band, and how many of its half-widths the reading is from the usual."""
    kind = KINDS[metric.kind]
    expected = expect(points, history.season, history.special)
    usual, value = expected.usual, kind.scale.to(reading.value)
    rows = kind.scale.back(usual) if metric.kind in ("rows", "written") else reading.rows
    chance = max(reading.deviation, history.usual_deviation(metric)) / math.sqrt(max(rows, 1))
    if can_last(metric) and len(points) >= ENOUGH_HISTORY and (metric.kind == "rows" or history.is_usual_size):
        chance = min(chance, STEADIER * expected.sigma)  # a row for each shop or state, every day, is no sample
    matters = kind.matters * (abs(usual) if metric.kind == "custom" else 1)
    if history.is_always_few(metric):  # as in an aggregate: its history tells how it moves, and only a break counts
        chance, matters = 0, math.log(9) / IN_SEGMENT
    sigma = max(expected.sigma, chance)
    if len(points) < ENOUGH_HISTORY:
        matters *= GROSS
    elif kind.if_steady and not metric.segment:
        least, most = kind.if_steady
        matters = min(most, max(least, STEADY_SIGMAS * (sigma - chance)))
    reach = max(sigmas * sigma, matters, 1e-9) * (IN_SEGMENT if metric.segment else 1)
    if can_last(metric) and (so_far := history.add_up_run(metric, value - usual)):
        expected = expect(points[: 1 - LASTING] or points, history.season, history.special)  # before it began
        on_average = max(LASTING_SIGMAS * max(expected.sigma, chance), LASTING_MATTERS)
        reach = min(reach, max(LASTING * on_average - so_far, LASTING_MATTERS))
    below = width * max(reach, -PAST_EXTREMES * expected.lowest)
    above = width * max(reach, PAST_EXTREMES * expected.highest)
    is_reliable = usual > 3 * width * sigma and kind.scale.back(usual) * rows >= width * LOST_ROWS
    if metric.kind == "share" and is_reliable and all(point.value for point in points):
        below = min(below, 0.9 * usual)  # losing a value that is always there matters at any share
    if metric == ROWS and history.is_roll_call(points):
        below = usual - kind.scale.to(rows - 0.5)
    elif metric == ROWS and history.is_never_empty(points):
        below = min(below, usual - kind.scale.to(0.5))
    band = Band(*map(kind.scale.back, (usual - below, usual, usual + above)))
    return band, (value - usual) / above if value > usual else (usual - value) / below


def _is_worth_telling(metric: Metric, reading: Reading, band: Band, is_holiday: bool) -> bool:
    kind = KINDS[metric.kind]
    if (kind.only_up and reading.value < band.usual) or (kind.follows_people and is_holiday):
        return False
    if metric.kind == "repeats" and metric.column and band.usual > RARE:  # it is no key after all
        return False
    if metric.kind in ("rows", "written"):
        is_exact = band.usual >= FEW_ROWS and band.usual - band.low < 1
        return abs(reading.value - band.usual) >= FEW_ROWS or is_exact or (not reading.value and band.low >= 1)
    return kind.scale is not SHARE or abs(reading.value - band.usual) * reading.rows >= FEW_ROWS


class _History:
    """The buckets that one bucket is compared with."""

    def __init__(self, monitor: Monitor, bucket: Bucket, country: str | None) -> None:
        self.monitor, self.bucket, self.grain = monitor, bucket, GRAINS[monitor.plan.grain]
        self.buckets = [each for each in monitor.buckets if each.start < bucket.start and each.readings]
        has_days = self.grain.length.days <= 1
        *self.places, (_, self.season, self.special) = [
            (
                (each.start - bucket.start) / self.grain.length,
                self.grain.season(each.start),
                special_day(each.start.date(), country) if has_days else None,
            )
            for each in [*self.buckets, bucket]
        ]
        seasons = {season for _, season, _ in self.places}
        self.is_first_of_season = bool(monitor.plan.time_column) and self.season not in seasons
        # An anomaly never trains its own baseline, unless a person said that it was real.
        self.spoilt = [
            {odd.metric.column for odd in each.oddities if odd.outcome in ("", "replaced") and not odd.is_change}
            for each in self.buckets
        ]
        usual_rows = median(each.rows for each in self.buckets) if self.buckets else 0
        self.is_usual_size = abs(bucket.rows - usual_rows) <= usual_rows / 10
        self.fewest_rows = min(FEW_ROWS, max(bucket.rows, 0 if monitor.plan.time_column else usual_rows) / 2)
        self.enough_rows = min(bucket.rows, TINY) / 3
        self._learnt_from: dict[str, list[int]] = {}

    @cached_property
    def mixes(self) -> list[dict[str, dict[str, float]]]:
        """The shares of each category's values in each earlier bucket, and last in the judged one."""
        mixes: list[dict[str, dict[str, float]]] = []
        for bucket in [*self.buckets, self.bucket]:
            mixes.append(defaultdict(dict))
            for metric, reading in bucket.readings.items():
                if metric.kind == "share":
                    mixes[-1][metric.column][metric.value] = reading.value
        return mixes

    def learnt_from(self, column: str) -> list[int]:
        if column not in self._learnt_from:
            clean = [index for index, columns in enumerate(self.spoilt) if column not in columns]
            if self.monitor.plan.roles.get(column) == "moment":  # filled in later, so only young buckets compare
                clean = [index for index in clean if self.buckets[index].start >= self.monitor.judged_from]
            self._learnt_from[column] = clean[-self.grain.window :]
        return self._learnt_from[column]

    def list_series(self) -> Iterator[tuple[Metric, Reading, list[Point]]]:
        for metric, reading in self.bucket.readings.items():
            if metric.kind == "values":
                yield from self._list_mix(metric.column, reading.rows)
            elif metric.kind != "share":
                earlier = (
                    (index, self.buckets[index].readings.get(metric)) for index in self.learnt_from(metric.column)
                )
                yield metric, reading, self._to_points(metric, {index: each.value for index, each in earlier if each})

    def is_roll_call(self, points: Sequence[Point]) -> bool:
        """Whether every bucket has had the same number of rows, such as one for each shop, so that each is missed."""
        counts = {point.value for point in points}
        is_constant = len(points) >= 2 * ENOUGH_HISTORY and len(counts) == 1 and COUNT.back(*counts) >= FEW_ROWS
        return is_constant and bool(self.monitor.plan.time_column)

    def is_never_empty(self, points: Sequence[Point]) -> bool:
        alike = [COUNT.back(point.value) for point in points if point.season == self.season]
        return len(alike) >= ENOUGH_ALIKE and min(alike) >= 2 * LOST_ROWS

    def is_always_few(self, metric: Metric) -> bool:
        """Whether a segment's level has been of the same few rows in each recent bucket."""
        if not metric.segment or (rows := self.bucket.readings[metric].rows) >= FEW_ROWS:
            return False
        recent = [each.readings[metric].rows for each in self.buckets[-2 * ENOUGH_HISTORY :] if metric in each.readings]
        return len(recent) >= ENOUGH_HISTORY and recent.count(rows) >= 0.7 * len(recent)

    def list_new_values(self, column: str) -> tuple[str, ...]:
        known = {value for index in self.learnt_from(column) for value in self.mixes[index][column]}
        return tuple(value for value in self.mixes[-1][column] if value not in known)

    def usual_deviation(self, metric: Metric) -> float:
        """A few rows may happen to be alike, so a level's noise is at least what the latest bucket's rows showed."""
        whole = Metric(metric.kind, metric.column)
        reading = self.buckets[-1].readings.get(whole) if metric.kind in ("level", "spread") else None
        return reading.deviation if reading and self.bucket.readings[metric].rows < FEW_ROWS else 0

    def add_up_run(self, metric: Metric, distance: float) -> float:
        """Add up how far off the buckets just before were, or return 0 unless all were off in this direction."""
        scale = KINDS[metric.kind].scale
        judged = [each for each in self.buckets[-2 * LASTING :] if metric in each.bands and each.bands[metric].usual]
        offs = [
            scale.to(each.readings[metric].value) - scale.to(each.bands[metric].usual)
            for each in judged[1 - LASTING :]
            if metric in each.readings and not any(odd.outcome for odd in each.oddities)
        ]
        is_run = len(offs) == LASTING - 1 and all(off * distance > 0 and abs(off) > RUN_MATTERS for off in offs)
        return abs(sum(offs)) if is_run else 0

    def _list_mix(self, column: str, rows: int) -> Iterator[tuple[Metric, Reading, list[Point]]]:
        """List each usual value's share, which is 0 where it is absent, and the share of values never seen before."""
        mixes = {index: mix for index in self.learnt_from(column) if (mix := self.mixes[index][column])}
        current, seen, novelty = self.mixes[-1][column], set[str](), {}
        for index, mix in mixes.items():
            novelty[index] = sum(share for value, share in mix.items() if value not in seen) if seen else 0
            seen.update(mix)
        new = Metric("new", column)
        unseen = sum(share for value, share in current.items() if value not in seen)
        yield new, Reading(unseen, rows, 0.3), self._to_points(new, novelty, has_levels=False)
        for value in sorted(seen):
            shares = {index: mix.get(value, 0) for index, mix in mixes.items()}
            if max(median(shares.values()), current.get(value, 0)) >= RARE:
                metric = Metric("share", column, value=value)
                yield metric, Reading(current.get(value, 0), rows), self._to_points(metric, shares)

    def _to_points(self, metric: Metric, values: Mapping[int, float], *, has_levels: bool = True) -> list[Point]:
        to_scale = KINDS[metric.kind].scale.to
        if metric.kind not in ("rows", "written"):  # a nearly closed day says little of a busy one's columns
            busy = {index: values[index] for index in values if self.buckets[index].rows >= self.enough_rows}
            is_enough = len(busy) >= ENOUGH_HISTORY or not self.monitor.plan.time_column  # a few corrected rows
            values = busy if is_enough else values
        points = [Point(*self.places[index], to_scale(value)) for index, value in values.items()]
        for change in self.monitor.new_normals if has_levels else ():
            if metric.column in change.columns:
                points = move_to_new_normal(points, (change.since - self.bucket.start) / self.grain.length)
        return points
