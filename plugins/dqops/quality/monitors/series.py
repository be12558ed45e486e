"""Read a relation's metrics as series, each point with the band that applied to it."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from dqops.core.context import Context
from dqops.quality.monitors import store
from dqops.quality.monitors.judge import KINDS
from dqops.quality.monitors.model import Band, Metric, Monitor, Oddity, Outcome
from dqops.quality.monitors.watching import find_subject
from dqops.sql.names import Relation

KINDS_WITH_VALUES = ("level", "largest", "spread", "share", "custom")
"""Their numbers or names tell what the cells hold."""


@dataclass(frozen=True)
class SeriesPoint:
    start: datetime
    value: float
    band: Band | None
    """None in the history before first sight, and in a bucket that is not judged yet."""
    anomaly: str | None = None
    outcome: Outcome = ""


@dataclass(frozen=True)
class Monitored:
    relation: Relation
    monitor: Monitor
    series: dict[Metric, list[SeriesPoint]]
    """Without what would show a sensitive column's values. Viewers may see no `KINDS_WITH_VALUES` at all."""


def read_monitored(ctx: Context, resource: str) -> Monitored | None:
    """Read all that is kept of a resource, or None if it has not been looked at."""
    with ctx.warehouse.read() as tx:
        stored = store.load(tx, resource, everything=True)
    if stored is None:
        return None
    hidden = {name.lower() for name in stored.monitor.plan.sensitive}
    hidden.update(find_subject(ctx, resource, stored.relation).sensitive)
    series = {
        metric: points
        for metric, points in list_series(stored.monitor).items()
        if metric.kind not in (*KINDS_WITH_VALUES, "length")
        or not hidden & {metric.column.lower(), metric.segment.lower()}
    }
    return Monitored(stored.relation, stored.monitor, series)


def list_series(monitor: Monitor) -> dict[Metric, list[SeriesPoint]]:
    series = defaultdict(list)
    for bucket in monitor.buckets:
        odd: dict[Metric, Oddity] = {oddity.metric: oddity for oddity in bucket.oddities}
        values = {metric: 0.0 for metric in bucket.bands if metric.kind == "share"}  # a value that is absent
        values |= {metric: reading.value for metric, reading in bucket.readings.items()}
        for metric, value in (values | {metric: oddity.value for metric, oddity in odd.items()}).items():
            if oddity := odd.get(metric):
                series[metric].append(SeriesPoint(bucket.start, value, oddity.band, oddity.anomaly, oddity.outcome))
            else:
                series[metric].append(SeriesPoint(bucket.start, value, bucket.bands.get(metric)))
    return {metric: points for metric, points in series.items() if metric.kind in KINDS}
