"""Tell whether a later run has put right an earlier one, in a relation without a time column."""

from collections.abc import Iterator
from datetime import datetime
from statistics import median

from dqops.quality.monitors.anomalies import CLEARLY
from dqops.quality.monitors.judge import FEW_ROWS, PLAIN, SIZE
from dqops.quality.monitors.model import WRITTEN, Bucket, Monitor, Oddity
from dqops.quality.monitors.periods import DAY

AVERAGES = ("level", "nulls", "blanks", "zeros", "negatives", "repeats")  # other rows dilute these in proportion
MOVED_BY_MISSING_ROWS = ("written", "share", "values", "custom")
MADE_UP = 0.7  # the share of the missing rows that must come, since nobody knows their exact number


def count_daily_load(monitor: Monitor, now: datetime, written: int, corrected: int) -> float:
    """Return the rows that were loaded in a day, or 0 if the run found only corrected ones.

    Corrected rows may have been written again or only deleted, and a load after a pause may bring one day's rows or
    those of several. The reading that is nearest to the usual load counts.
    """
    if corrected and abs(written - corrected) < FEW_ROWS and now - monitor.buckets[-1].start < DAY / 2:
        return 0
    days = max(round((now - monitor.buckets[-1].start) / DAY), 1) if monitor.buckets else 1
    earlier = [each.readings[WRITTEN].value for each in monitor.buckets if WRITTEN in each.readings]
    usual = median(earlier) if earlier else 0
    choices = (rows / n for rows in (written, written - corrected) for n in range(1, days + 1) if rows > 0)
    return min(choices, key=lambda daily: abs(daily - usual))


def make_up_for_missing_rows(monitor: Monitor, bucket: Bucket) -> None:
    """Close the anomalies whose missing rows this run brought. It is then not judged on having too many of them."""
    earlier = [each for each in monitor.buckets if each.start < bucket.start]
    short = [(each, odd) for each in earlier for odd in each.open_oddities if odd.value < odd.band.usual]
    has_a_load = bool(earlier) and bucket.start - earlier[-1].start >= DAY / 2
    brought = 0.0
    for each, oddity in short:
        missing, surplus = _count_missing(each, oddity), _count_surplus(bucket, oddity, has_a_load)
        if oddity in each.open_oddities and 0 < MADE_UP * missing <= surplus - brought:
            brought += missing
            each.oddities = [close(odd) if _follows_from(odd, oddity) else odd for odd in each.oddities]
    if brought:
        unmoved = {metric: each for metric, each in bucket.readings.items() if metric.kind not in MOVED_BY_MISSING_ROWS}
        bucket.readings = unmoved if brought * 2 < bucket.rows else {}


def dilute_earlier(monitor: Monitor, whole: Bucket) -> Iterator[Oddity]:
    """Yield the open oddities of earlier runs as they would show among all the rows, if nothing was fixed."""
    for each in (each for each in monitor.buckets if each.start < whole.start):
        share = min(each.rows / max(whole.rows, 1), 1)
        for oddity in (odd for odd in each.open_oddities if _is_carried(odd)):
            scale = SIZE if oddity.metric.kind == "level" else PLAIN
            usual = scale.to(oddity.band.usual)
            yield oddity._replace(value=scale.back(usual + share * (scale.to(oddity.value) - usual)))


def list_unfixed(whole: Bucket) -> Iterator[Oddity]:
    """List the clear oddities that are nearer to what they were than to the usual, even if inside their band."""
    for oddity in filter(_is_carried, whole.open_oddities):
        reading = whole.readings.get(oddity.metric)
        if reading and abs(reading.value - oddity.value) < abs(reading.value - oddity.band.usual):
            yield oddity._replace(value=reading.value)


def _is_carried(oddity: Oddity) -> bool:
    return oddity.metric.kind in AVERAGES and oddity.score >= CLEARLY


def close(oddity: Oddity) -> Oddity:
    return oddity._replace(outcome=oddity.outcome or "replaced")


def _follows_from(oddity: Oddity, lack: Oddity) -> bool:
    return oddity.anomaly == lack.anomaly and (oddity.metric.kind in MOVED_BY_MISSING_ROWS or oddity.score < CLEARLY)


def _count_missing(bucket: Bucket, oddity: Oddity) -> float:
    usual = oddity.band.usual
    if oddity.metric.kind == "share" and usual < 1:
        return bucket.rows * (usual - oddity.value) / (1 - usual)
    return usual - oddity.value if oddity.metric == WRITTEN else 0


def _count_surplus(bucket: Bucket, lack: Oddity, has_a_load: bool) -> float:
    reading, usual = bucket.readings.get(lack.metric), lack.band.usual
    if reading and lack.metric.kind == "share" and usual < 1:
        return reading.rows * (reading.value - usual) / (1 - usual)
    return reading.value - usual * has_a_load if reading else 0
