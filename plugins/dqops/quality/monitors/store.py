"""The Metric store: each relation's monitor in `dqops.monitors`, and its buckets in `dqops.metrics`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from dqops.core.database import Tx, jsonb, to_json
from dqops.core.queries import queries
from dqops.findings import Finding
from dqops.messages import Message
from dqops.quality.monitors.model import Arrival, Band, Bucket, Mark, Metric, Monitor, NewNormal, Oddity, Plan, Reading
from dqops.quality.monitors.periods import GRAINS
from dqops.quality.monitors.syntax import Syntax
from dqops.sql.delta import Snapshot
from dqops.sql.names import Relation

SQL = queries("quality/monitors")
KEPT = timedelta(days=400)


@dataclass(frozen=True)
class LastLook:
    """What is enough to pass over a relation that has not changed."""

    revision: int
    stamp: str | None
    mark: Mark | None
    review_at: datetime | None
    findings: Sequence[Finding]


@dataclass
class Stored:
    """A monitor, and what is needed to write back only what has changed."""

    resource_id: str
    relation: Relation
    monitor: Monitor
    revision: int = 0
    stamp: str | None = None
    findings: Sequence[Finding] = ()
    as_read: dict[datetime, int] = field(default_factory=dict)
    """A hash of each bucket as it was read. If it is empty, the relation's stored buckets are replaced."""
    sensitive_as_read: tuple[str, ...] = ()


def read_last_looks(tx: Tx, resources: Collection[str]) -> dict[str, LastLook]:
    return {
        row.resource_id: LastLook(
            row.revision, row.stamp, _to_mark(row.mark), row.review_at, _to_findings(row.findings)
        )
        for row in tx.execute(SQL["summaries"], {"resources": list(resources)})
    }


def load(tx: Tx, resource: str, *, everything: bool = False) -> Stored | None:
    """Read a monitor with the buckets that judging needs, or with `everything` that is kept."""
    row = tx.execute(SQL["monitor"], {"resource": resource}).fetchone()
    if row is None:
        return None
    state, plan = row.state, row.state["plan"]
    rows = tx.execute(SQL["buckets"], {"resource": resource, "since": None if everything else row.needed_from})
    monitor = Monitor(
        Plan(
            **plan
            | {key: tuple(value) for key, value in plan.items() if isinstance(value, list)}
            | {"roles": dict(plan["roles"])}
        ),
        _to_time(state["watched_since"]),
        _to_time(state["looked_at"]),
        _to_time(state["judged_from"]),
        state["planned_for"],
        _to_mark(row.mark),
        [NewNormal(_to_time(since), tuple(columns)) for since, columns in state["new_normals"]],
        state["allowed_delay"],
        row.review_at,
        [_to_bucket(each) for each in rows],
        state.get("zone", "UTC"),
        Syntax(**state.get("syntax", {})),
        state.get("kept_from") and _to_time(state["kept_from"]),
    )
    as_read = {bucket.start: _hash(bucket) for bucket in monitor.buckets}
    relation, found = Relation(row.schema_name, row.table_name), _to_findings(row.findings)
    return Stored(resource, relation, monitor, row.revision, row.stamp, found, as_read, monitor.plan.sensitive)


def save(tx: Tx, stored: Stored) -> None:
    """Write a monitor back. The caller holds the lock under which it saw that the revision is still the stored one."""
    monitor, resource = stored.monitor, {"resource": stored.resource_id}
    needed_from = _first_needed(monitor)
    state = {name: value for name, value in vars(monitor).items() if name not in ("buckets", "mark", "review_at")}
    state["plan"] = vars(monitor.plan) | {"roles": list(monitor.plan.roles.items())}  # jsonb would sort an object
    params = {
        "schema": stored.relation.schema,
        "table": stored.relation.name,
        "revision": stored.revision,
        "stamp": stored.stamp,
        "mark": jsonb(monitor.mark),
        "review_at": monitor.review_at,
        "needed_from": needed_from,
        "findings": jsonb(stored.findings),
        "state": jsonb(state),
    }
    tx.execute(SQL["save_monitor"], resource | params)
    if stored.revision:
        forget_before = min(monitor.looked_at - KEPT, needed_from or monitor.looked_at)
        if stored.as_read and set(monitor.plan.sensitive) - set(stored.sensitive_as_read):
            forget_before = min(stored.as_read)  # the buckets that were not read still hold the values
        tx.execute(SQL["forget_buckets"], resource | {"before": forget_before if stored.as_read else None})
    if changed := [_to_row(each) for each in monitor.buckets if _hash(each) != stored.as_read.get(each.start)]:
        tx.execute(SQL["save_buckets"], resource | {"at": monitor.looked_at, "buckets": jsonb(changed)})


def _first_needed(monitor: Monitor) -> datetime | None:
    """Return the start of the window before the oldest open anomaly, or else before the newest bucket."""
    buckets = monitor.buckets
    oldest = next((index for index, bucket in enumerate(buckets) if bucket.open_oddities), len(buckets))
    return buckets[max(oldest - GRAINS[monitor.plan.grain].window - 1, 0)].start if buckets else None


def _hash(bucket: Bucket) -> int:
    parts = (tuple(each.items()) if isinstance(each, dict) else each for each in vars(bucket).values())
    return hash(tuple(to_json(each) if isinstance(each, list) else each for each in parts))


def _to_row(bucket: Bucket) -> dict[str, object]:
    details = {name: getattr(bucket, name) for name in ("last_row_at", "is_judged", "sampled", "arrivals", "condition")}
    return {
        "bucket": bucket.start,
        "row_count": bucket.rows,
        "readings": list(bucket.readings.items()),
        "bands": list(bucket.bands.items()),
        "oddities": bucket.oddities,
        "details": details | {name: list(getattr(bucket, name).items()) for name in ("settled", "unsettled")},
    }


def _to_bucket(row: Any) -> Bucket:
    details = row.details
    return Bucket(
        row.bucket,
        row.row_count,
        details["last_row_at"] and _to_time(details["last_row_at"]),
        {Metric(*metric): Reading(*reading) for metric, reading in row.readings},
        {Metric(*metric): Band(*band) for metric, band in row.bands},
        [
            Oddity(Metric(*metric), value, Band(*band), score, is_change, tuple(examples), anomaly, outcome)
            for metric, value, band, score, is_change, examples, anomaly, outcome in row.oddities
        ],
        details["is_judged"],
        details["sampled"],
        [Arrival(*each) for each in details["arrivals"]],
        {Metric(*metric): value for metric, value in details["settled"]},
        details["condition"],
        {Metric(*metric): value for metric, value in details["unsettled"]},
    )


def _to_time(text: str) -> datetime:
    return datetime.fromisoformat(text)


def _to_mark(stored: Any) -> Mark | None:
    if not stored:
        return None
    storage, (next_id, running) = stored
    return Mark(storage, Snapshot(next_id, tuple(running)))


def _to_findings(stored: Any) -> list[Finding]:
    return [Finding(**each | {"message": Message(**each["message"])}) for each in stored]
