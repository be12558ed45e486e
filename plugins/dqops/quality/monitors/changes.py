"""Judge how past buckets have changed: each by itself, and all those of one look together."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from heapq import nlargest
from typing import NamedTuple

from dqops.quality.monitors.arrivals import ENOUGH_BUCKETS, MAX_JITTER, age_of
from dqops.quality.monitors.judge import FEW_ROWS, KINDS, TINY
from dqops.quality.monitors.model import ROWS, Band, Bucket, Metric, Monitor, Oddity, Reading, Way
from dqops.quality.monitors.periods import DAY, GRAINS, HOUR

PART_MATTERS = {"share": 0.15, "level": 0.8}  # the change in one value's share, or in one segment's level
CHANGE_MATTERS = {"rows": 0.05, "level": 0.05, "nulls": 0.25, "zeros": 0.25, "repeats": 0.1}  # on each kind's scale
TIMES_USUAL_CHANGE = 3
ROUNDING = 1e-6  # a mean differs by less when its rows are added up in another order
MANY_BUCKETS = FEW_ROWS  # so many differ in enough rows between them, however small each is
LATE_BATCH = 7 * DAY  # one batch of late rows may touch every bucket of so long a time


class Move(NamedTuple):
    """How one metric of a bucket differs from its settled value."""

    metric: Metric
    was: float
    value: float
    size: float
    reach: float
    """How far it may move. Like `size`, it is on the metric's scale."""
    is_excused: bool = False

    @property
    def way(self) -> Way:
        return self.metric, self.value > self.was

    @property
    def is_far(self) -> bool:
        return self.size > self.reach


@dataclass(frozen=True)
class Survey:
    """What many buckets did at once in one look."""

    shared: Collection[Way]
    undone: Mapping[Way, datetime]
    """The ways in which they came back from an anomaly, each with the oldest bucket that did."""

    def is_undoing(self, bucket: Bucket, moves: Sequence[Move]) -> bool:
        """Whether a bucket that was no part of an anomaly moved as those before it did in coming back from it."""
        is_along = any(bucket.start > self.undone.get(move.way, bucket.start) for move in moves)
        return is_along and not bucket.open_oddities and any(move.is_far for move in moves)


def pick_settled(readings: Mapping[Metric, Reading], sampled: float) -> dict[Metric, float]:
    """Pick the readings whose later changes are watched. Two samples differ anyway, so then it is only the rows."""
    watched = CHANGE_MATTERS | PART_MATTERS if sampled == 1 else ("rows",)
    return {metric: each.value for metric, each in readings.items() if metric.kind in watched}


def is_of_part(metric: Metric) -> bool:
    """Whether a metric is one value's share or one segment's level."""
    return metric.kind == "share" or bool(metric.segment)


def change_key(metric: Metric) -> str:
    """Name a metric's usual changes. A column's parts move more than the whole, so they are learnt apart."""
    return f"{metric.column} by {metric.segment or metric.column}" if is_of_part(metric) else metric.column


def survey(monitor: Monitor, found: Sequence[tuple[Bucket, Mapping[Metric, float]]], now: datetime) -> Survey:
    """Find the ways in which many of these buckets moved, given their current values."""
    moved: dict[Way, list[datetime]] = defaultdict(list)
    back: dict[Way, list[datetime]] = defaultdict(list)
    if len(found) >= MANY_BUCKETS and sum(each.settled.get(ROWS, 0) for each in monitor.buckets) >= TINY:
        for bucket, current in found:
            either_way = {(metric, is_up) for metric in bucket.settled for is_up in (False, True)}
            for oddity in pick_oddities(list_moves(monitor, bucket, current, now, either_way)):
                moved[oddity.way].append(bucket.start)
            for oddity in bucket.open_oddities:
                if not _is_unfixed(oddity.band.usual, oddity.value, current.get(oddity.metric, oddity.value)):
                    back[oddity.metric, not oddity.is_above].append(bucket.start)
    return Survey(
        {way for way, starts in moved.items() if _are_many(monitor, starts)},
        {way: starts[0] for way, starts in back.items() if _are_many(monitor, starts)},
    )


def _is_unfixed(was: float, told: float, value: float) -> bool:
    """Whether a value is nearer to the one that was told as an anomaly than to what it was before."""
    return abs(value - told) < abs(value - was)


def _are_many(monitor: Monitor, starts: Sequence[datetime]) -> bool:
    """Whether these are most of the buckets of a long stretch, which scattered edits and late rows are not."""
    stretch = sum(starts[0] <= each.start <= starts[-1] for each in monitor.buckets if each.settled.get(ROWS))
    return len(starts) >= max(MANY_BUCKETS, stretch / 2) and starts[-1] - starts[0] > LATE_BATCH


def list_moves(
    monitor: Monitor, bucket: Bucket, current: Mapping[Metric, float], now: datetime, shared: Collection[Way]
) -> list[Move]:
    """Compare a judged bucket with what it was. In the `shared` ways, a change counts however few its rows are."""
    age, grain = age_of(monitor, bucket, now), GRAINS[monitor.plan.grain]
    usual = _list_usual_changes(monitor, age)
    # Until it has been watched for some days, nobody knows how late its rows come, or how long they are edited.
    is_learning = now - monitor.watched_since < ENOUGH_BUCKETS * max(grain.length, 24 * HOUR) + grain.length
    told = {odd.metric: odd.value for odd in bucket.open_oddities}
    moves = []
    for metric, was, value, size in _list_differences(bucket, current):
        is_sure = (metric, value > was) in shared or _is_unfixed(was, told.get(metric, was), value)
        largest = usual[change_key(metric)]  # a correction to one or two buckets is no precedent for all of them
        matters = (PART_MATTERS if is_of_part(metric) else CHANGE_MATTERS)[metric.kind]
        reach = max(matters, TIMES_USUAL_CHANGE * largest[-1 if is_sure else 0])
        if metric == ROWS:
            rows, is_excused = abs(value - was), is_learning and was < value < 1.5 * was
        elif is_of_part(metric):
            rows = abs(value - was) * current[ROWS] if metric.kind == "share" else FEW_ROWS
            is_excused = size <= reach or _is_like_others(monitor, bucket, metric, value)
        else:  # a few more rows move a small bucket's level, and a column that is filled in later loses its NULLs
            if metric.kind != "repeats":  # rows that come late do not repeat the earlier ones
                reach += abs(current[ROWS] - bucket.settled[ROWS]) / max(current[ROWS], 1)
            rows, is_excused = current[ROWS], KINDS[metric.kind].only_up and value < was
            is_excused |= is_learning and size < min(KINDS[metric.kind].matters, TIMES_USUAL_CHANGE * reach)
        moves.append(Move(metric, was, value, size, reach, is_excused or (rows < FEW_ROWS and not is_sure)))
    return moves


def _list_differences(bucket: Bucket, current: Mapping[Metric, float]) -> Iterator[tuple[Metric, float, float, float]]:
    """List each metric that differs, with its settled value, its current one, and their distance on its scale."""
    mixed = {metric.column for metric in current if metric.kind == "share"}
    for metric, was in bucket.settled.items():
        is_lost = metric.kind == "share" and metric.column in mixed
        scale, value = KINDS[metric.kind].scale, current.get(metric, 0 if is_lost else was)
        if (size := abs(scale.to(value) - scale.to(was))) >= ROUNDING:
            yield metric, was, value, size


def _list_usual_changes(monitor: Monitor, age: float) -> dict[str, list[float]]:
    """By `change_key`, list the largest changes at about this age or later, one to a bucket, largest first."""
    usual: dict[str, list[float]] = defaultdict(lambda: [0.0] * ENOUGH_BUCKETS)
    for bucket in monitor.buckets:
        as_old = [each.changes for each in bucket.arrivals if each.age >= age / 2 - MAX_JITTER]
        for key in set[str]().union(*as_old):
            usual[key] = nlargest(ENOUGH_BUCKETS, [*usual[key], max(each.get(key, 0) for each in as_old)])
    return usual


def pick_oddities(moves: Sequence[Move]) -> list[Oddity]:
    oddities = []
    for metric, was, value, size, reach, _ in (move for move in moves if move.is_far and not move.is_excused):
        scale = KINDS[metric.kind].scale
        band = Band(scale.back(scale.to(was) - reach), was, scale.back(scale.to(was) + reach))
        oddities.append(Oddity(metric, value, band, size / reach, is_change=True))
    return oddities


def pick_largest(moves: Sequence[Move]) -> dict[str, float]:
    """Return how far each column moved, by `change_key`."""
    return {change_key(move.metric): move.size for move in sorted(moves, key=lambda move: move.size)}


def _is_like_others(monitor: Monitor, bucket: Bucket, metric: Metric, value: float) -> bool:
    """Whether other buckets have had about this value, as when a status moves on or a segment's rows come late."""
    sound = [each for each in monitor.buckets if all(odd.is_change for odd in each.open_oddities)]
    others = [each for each in sound if each is not bucket and each.rows and each.settled]
    seen = [each.settled.get(metric, 0) for each in others if metric in each.settled or metric.kind == "share"]
    seen += [each.readings[metric].value for each in others if metric in each.readings]
    to_scale, margin = KINDS[metric.kind].scale.to, PART_MATTERS[metric.kind] / 2
    return not seen or to_scale(min(seen)) - margin <= to_scale(value) <= to_scale(max(seen)) + margin


def size_of(change: Oddity) -> float:
    scale = KINDS[change.metric.kind].scale
    return abs(scale.to(change.value) - scale.to(change.band.usual))
