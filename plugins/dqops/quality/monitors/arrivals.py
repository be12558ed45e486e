"""Learn when a relation's rows arrive: which buckets are still filling, and when a load is late."""

from datetime import datetime
from itertools import pairwise
from statistics import median

from dqops.quality.monitors.judge import FEW_ROWS
from dqops.quality.monitors.model import Arrival, Bucket, Monitor
from dqops.quality.monitors.periods import GRAINS, HOUR

ENOUGH_BUCKETS = 3
RECENT_BUCKETS = 28
WHOLE = 0.9  # the share of its rows with which a bucket can be judged
BEGUN = 0.3  # if so much has usually arrived by now, then nothing at all is late
MAX_JITTER = 3.0  # hours by which one night's run may be earlier than the others
PATIENCE = 36.0  # hours without a new row, while the rhythm is unknown: a daily load, and half a day more
STALLED = 26.0  # the same for a bucket that has begun: the next daily load should have finished it
STRAGGLERS = 12.0  # hours that a bucket whose rows reach its end is given for the rest of them
EARLY = 2 * HOUR  # rows that stop this much earlier than in most recent buckets have stopped early
ENOUGH_RUNS = 6


def age_of(monitor: Monitor, bucket: Bucket, now: datetime) -> float:
    """Return the hours since a bucket ended."""
    return (now - GRAINS[monitor.plan.grain].end(bucket.start)) / HOUR


def is_due(monitor: Monitor, bucket: Bucket, now: datetime) -> bool:
    """Whether a bucket's rows should be there by now, so that too few of them are an anomaly."""
    age, grain = age_of(monitor, bucket, now), GRAINS[monitor.plan.grain]
    newest = monitor.last_row_at or bucket.start
    is_overtaken = newest >= grain.end(bucket.start)
    if age >= 0 and _has_lost_rows(bucket):  # what had come and is gone is not late
        return True
    if age < 0 or (not is_overtaken and age <= monitor.allowed_delay):
        return False
    share = _usual_share_by(monitor, bucket, age + min(MAX_JITTER, (now - monitor.looked_at) / HOUR / 2))
    if share is not None:
        return share >= (WHOLE if bucket.rows else BEGUN)
    if grain.length.days > 1:  # a week or a month may be loaded at any time in the next one
        return is_overtaken or age > grain.length / HOUR
    if is_overtaken or (age > STRAGGLERS and seems_whole(monitor, bucket, now)):
        return True
    return (now - max(newest, bucket.start)) / HOUR > (STALLED if newest > bucket.start else PATIENCE)


def _has_lost_rows(bucket: Bucket) -> bool:
    most = max((arrival.rows for arrival in bucket.arrivals), default=0)
    return bucket.rows < WHOLE * most and (not bucket.rows or most - bucket.rows >= FEW_ROWS)


def seems_whole(monitor: Monitor, bucket: Bucket, now: datetime) -> bool:
    """Whether a day's rows reach its usual end, while it is not known that more of them come later."""
    has_times = monitor.plan.grain == "day" and (bucket.last_row_at or bucket.start) > bucket.start
    is_rhythm_known = _usual_share_by(monitor, bucket, age_of(monitor, bucket, now)) is not None
    return has_times and not is_rhythm_known and not stops_early(monitor, bucket)


def stops_early(monitor: Monitor, bucket: Bucket) -> bool:
    earlier = [each for each in monitor.buckets if each.start < bucket.start and not each.oddities][-14:]
    ends = sorted(each.last_row_at - each.start for each in earlier if each.last_row_at)
    if monitor.plan.grain != "day" or not bucket.last_row_at or not ends:
        return False
    return bucket.last_row_at - bucket.start < ends[len(ends) // 4] - EARLY


def forget_delay(monitor: Monitor, bucket: Bucket) -> None:
    """Count the rows that mend an anomaly as on time, or one outage would excuse the next.

    The first buckets that are seen to arrive keep their delay, because it may be the relation's rhythm.
    """
    if _usual_share_by(monitor, bucket, 0) is not None:
        bucket.arrivals = [Arrival(0, bucket.rows, {})]


def _usual_share_by(monitor: Monitor, bucket: Bucket, age: float) -> float | None:
    """Return the share of their rows that all but one of the recent buckets had at this age, if enough were seen."""
    seen = [each for each in _list_seen_at(monitor, age) if each.start < bucket.start and not each.open_oddities]
    shares = sorted(
        next((arrival.rows for arrival in reversed(each.arrivals) if arrival.age <= age), 0) / each.rows
        for each in seen[-RECENT_BUCKETS:]
    )
    return shares[len(shares) > 2 * ENOUGH_BUCKETS] if len(shares) >= ENOUGH_BUCKETS else None


def _list_seen_at(monitor: Monitor, age: float) -> list[Bucket]:
    """List the buckets with rows that reached this age while the relation was watched."""
    return [
        each
        for each in monitor.buckets
        if each.rows and age_of(monitor, each, monitor.watched_since) <= age
        if age_of(monitor, each, monitor.looked_at) + MAX_JITTER >= age
    ]


def next_load_by(monitor: Monitor) -> datetime | None:
    """Return when a relation that is followed run by run is overdue, or None if its loads have no rhythm."""
    loads = [bucket.start for bucket in monitor.buckets]
    gaps = [(earlier.weekday(), later - earlier) for earlier, later in pairwise(loads)]
    if len(gaps) < ENOUGH_RUNS or loads[-1] - loads[0] < ENOUGH_RUNS * 24 * HOUR:
        return None
    typical = median(gap / HOUR for _, gap in gaps)
    longest = max([gap for weekday, gap in gaps if weekday == loads[-1].weekday()] or [gap for _, gap in gaps]) / HOUR
    if sum(gap / HOUR > 4 * max(typical, 24) for _, gap in gaps) > 1:
        return None
    return loads[-1] + max(longest + typical / 2, monitor.allowed_delay) * HOUR
