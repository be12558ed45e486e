"""Gather oddities into anomalies, so that one cause is one finding however many metrics and buckets it moves."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from dqops.quality.monitors.model import Bucket, Monitor, Oddity

PAUSE = 3  # buckets with rows that may look usual in the middle of one anomaly
DEFECTS = ("repeats", "nulls", "blanks", "zeros", "new", "level", "length")
CLEARLY = 2  # the score with which a defect in another column is an anomaly of its own


@dataclass(frozen=True)
class Anomaly:
    key: str
    buckets: Sequence[Bucket]

    def oddities_in(self, bucket: Bucket) -> list[Oddity]:
        return [oddity for oddity in bucket.open_oddities if oddity.anomaly == self.key]

    @property
    def oddities(self) -> list[Oddity]:
        return [oddity for bucket in self.buckets for oddity in self.oddities_in(bucket)]

    @property
    def version(self) -> str:
        """A digest of what a person sees of it."""
        seen = [
            (each.start, [(odd.metric, f"{odd.value:.4g}") for odd in self.oddities_in(each)]) for each in self.buckets
        ]
        return hashlib.sha256(repr((self.key, seen)).encode()).hexdigest()[:8]

    @property
    def is_gross(self) -> bool:
        """Whether the data is surely broken, as opposed to unusual."""
        return any(map(is_gross, self.oddities))


def list_anomalies(monitor: Monitor) -> list[Anomaly]:
    """List the open anomalies, oldest first."""
    buckets = defaultdict(list)
    for bucket in monitor.buckets:
        for key in dict.fromkeys(oddity.anomaly for oddity in bucket.open_oddities):
            buckets[key].append(bucket)
    return [Anomaly(key, members) for key, members in buckets.items()]


def assign(monitor: Monitor, bucket: Bucket, oddities: Sequence[Oddity], new_key: str) -> list[Oddity]:
    """Put each oddity in the anomaly that its column is already part of, or else in a new one."""
    if not oddities:
        return []
    is_change = oddities[0].is_change
    earlier = [each for each in monitor.buckets if each.start < bucket.start and (each.rows or each.oddities)]
    nearby = monitor.buckets if is_change else [*earlier[-PAUSE:], bucket]
    # New rows that are off in the way that the old ones were just restated have the same cause.
    shifts = set() if is_change else {odd.way for odd in oddities}
    running = {
        odd.metric.column: odd.anomaly
        for each in nearby
        for odd in each.open_oddities
        if odd.is_change == is_change or odd.way in shifts
    }
    joined = next((running[odd.metric.column] for odd in oddities if odd.metric.column in running), None)
    rest = [odd for odd in oddities if odd.metric.column not in running]
    is_news = any(odd.metric.kind in DEFECTS and odd.score >= CLEARLY for odd in rest)
    key = new_key if is_news or not joined else joined
    return [odd._replace(anomaly=running.get(odd.metric.column, key)) for odd in oddities]


def is_early_break(oddity: Oddity) -> bool:
    """Whether it is gross in a bucket that has not ended, whose sums are still low and whose columns fill later."""
    return oddity.metric.kind in ("level", "repeats") and oddity.is_above and is_gross(oddity)


def is_gross(oddity: Oddity) -> bool:
    value, usual = oddity.value, oddity.band.usual
    match oddity.metric.kind:
        case "rows":
            return not value
        case "repeats":
            return value - usual >= 0.4
        case "nulls" | "blanks" | "zeros":
            return value - usual >= 0.8
        case "level":
            return not usual / 9 < value < usual * 9
    return False
