"""Look at a relation at a given time: measure what is new, and judge what is due. Nothing here is stored."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import datetime
from statistics import median, median_low
from typing import Any

from dqops.messages import Message
from dqops.messages.errors import DqopsError, failure
from dqops.quality.monitors import measure, mending, verdicts
from dqops.quality.monitors.choose import choose_plan
from dqops.quality.monitors.judge import RARE
from dqops.quality.monitors.measure import Count, Readings
from dqops.quality.monitors.model import ROWS, WRITTEN, Bucket, Mark, Metric, Monitor, Plan, Reading, Role
from dqops.quality.monitors.periods import DAY, GRAINS, join_spans
from dqops.quality.monitors.source import Source
from dqops.settings.monitors import Overrides
from dqops.sql import types
from dqops.sql.delta import are_comparable
from dqops.sql.names import Relation

SETTINGS = {"transaction_isolation": "repeatable read", "work_mem": "64MB"}
"""For a look's transaction. Its counts and its measures must see the same rows."""
STATIC_AFTER = 14  # a time column with nothing in so many of the last buckets does not follow the clock


@dataclass(frozen=True)
class Subject:
    relation: Relation
    chosen: Overrides = field(default_factory=Overrides.model_construct)
    sensitive: Collection[str] = ()
    storage: str | None = None
    """Names the file of a table whose rows tell when they were written. With None, any row may be new."""
    zone: str = "UTC"
    declared_time: str | None = None
    """The time column that dbt names. It is preferred, if it is fit to be one."""


@dataclass(frozen=True)
class Look:
    monitor: Monitor
    broken_metrics: dict[str, Message]
    """The user's own metrics that could not be measured, and why."""


def look(source: Source, subject: Subject, known: Monitor | None, now: datetime, since: datetime | None = None) -> Look:
    """Bring what is `known` up to date, in place. On first sight, judge from `since`, or the last complete buckets."""
    monitor = _prepare(source, subject, known, now, since)
    monitor.syntax = source.syntax
    reader = _Reader(source, monitor, subject.storage)
    present: Readings | None = None
    if monitor.plan.time_column:
        present = _read_buckets(reader, monitor, monitor.plan.time_column, now)
    else:
        _read_run(reader, monitor, now)
    monitor.mark, monitor.zone = reader.mark, subject.zone
    verdicts.judge_due(monitor, subject.chosen, now)
    if present:
        verdicts.judge_present(monitor, present, subject.chosen, now)
    return Look(monitor, reader.broken_metrics)


def _prepare(source: Source, subject: Subject, known: Monitor | None, now: datetime, since: datetime | None) -> Monitor:
    """Return the monitor with a plan that fits the relation's columns and its settings."""
    table = source.table
    columns = [(column.name, column.base) for column in table.columns.values()]
    chosen = subject.chosen.model_dump(exclude={"sensitivity", "country"})
    digest = hashlib.sha256(
        repr((columns, chosen, sorted(subject.sensitive), subject.declared_time)).encode()
    ).hexdigest()
    if known and known.planned_for == digest and not (known.plan.is_provisional and measure.has_rows(source, "true")):
        return known
    wanted = subject.chosen.time_column
    if wanted and table.column(wanted).base not in types.MOMENT:
        raise failure("monitors.not_a_time", table=str(table.relation), column=wanted)
    sample = measure.read_sample(source)
    plan = choose_plan(table, sample, subject.chosen, subject.sensitive, now, subject.declared_time)
    if known:
        _follow_renames(known, plan)
    is_found_anew = plan.time_column and not wanted and not (known and known.plan.time_column == plan.time_column)
    if is_found_anew and not since and not _has_recent_rows(source, plan, now):
        # It is finished, or is loaded with old events.
        roles: dict[str, Role] = {name: "moment" if role == "time" else role for name, role in plan.roles.items()}
        plan = replace(plan, roles=roles, time_column=None, grain="run", is_provisional=True)
    if known and (known.plan.time_column, known.plan.grain) == (plan.time_column, plan.grain):
        if replace(plan, is_provisional=False) != replace(known.plan, is_provisional=False):
            _forget_unplanned(known, plan)
        known.plan, known.planned_for = plan, digest
        return known
    grain = GRAINS[plan.grain]
    judged_from = grain.floor(since) if since else grain.shift(grain.floor(now), -grain.first_judged)
    still_open = [grain.floor(each.start) for each in known.buckets if each.open_oddities] if known else []
    return Monitor(plan, now, now, min([judged_from, *still_open]), digest)


def _has_recent_rows(source: Source, plan: Plan, now: datetime) -> bool:
    grain = GRAINS[plan.grain]
    recent = source.syntax.between(plan.time_column or "", now - STATIC_AFTER * max(grain.length, DAY), now)
    return measure.has_rows(source, recent)


def _follow_renames(monitor: Monitor, plan: Plan) -> None:
    """Move the history and the anomalies of a column to the new name that has taken its place and its role."""
    old = monitor.plan
    pairs = zip(old.roles.items(), plan.roles.items(), strict=False)
    names = {was: now for (was, role), (now, same) in pairs if role == same and was not in plan.roles}
    names = {was: now for was, now in names.items() if now not in old.roles and len(old.roles) == len(plan.roles)}
    if not names:
        return

    def rename(metric: Metric) -> Metric:
        return metric._replace(
            **{key: names[name] for key in ("column", "segment") if (name := getattr(metric, key)) in names}
        )

    for bucket in monitor.buckets:
        bucket.readings = {rename(metric): each for metric, each in bucket.readings.items()}
        bucket.bands = {rename(metric): each for metric, each in bucket.bands.items()}
        bucket.settled = {rename(metric): each for metric, each in bucket.settled.items()}
        bucket.unsettled = {rename(metric): each for metric, each in bucket.unsettled.items()}
        bucket.oddities = [odd._replace(metric=rename(odd.metric)) for odd in bucket.oddities]
    monitor.new_normals = [
        each._replace(columns=tuple(names.get(name, name) for name in each.columns)) for each in monitor.new_normals
    ]
    roles = {names.get(name, name): role for name, role in old.roles.items()}
    monitor.plan = replace(old, roles=roles, time_column=names.get(old.time_column or "", old.time_column))


def _forget_unplanned(monitor: Monitor, plan: Plan) -> None:
    """Drop what the new plan does not measure, such as the values of a column that has become sensitive."""
    old = monitor.plan
    gone = {name for name, role in old.roles.items() if plan.roles.get(name) != role}
    gone |= {name for name, sql in old.custom.items() if plan.custom.get(name) != sql}
    for bucket in monitor.buckets:
        for by_metric in bucket.readings, bucket.bands, bucket.settled, bucket.unsettled:
            for metric in [each for each in by_metric if gone & {each.column, each.segment}]:
                del by_metric[metric]
        bucket.oddities = [odd for odd in bucket.oddities if not gone & {odd.metric.column, odd.metric.segment}]
    if plan.time_column:
        monitor.mark = None  # so that the history of what is newly planned is measured


class _Reader:
    """Measures the rows of one relation, and knows which of them are new."""

    def __init__(self, source: Source, monitor: Monitor, storage: str | None) -> None:
        self.source, self.plan, self.before = source, monitor.plan, monitor.mark
        self.mark = measure.read_mark(source, storage) if storage else None
        self.written = self.before.snapshot.written_since if self.before and self._follows(self.before) else "true"
        self.broken_metrics: dict[str, Message] = {}

    def _follows(self, before: Mark) -> bool:
        if not self.mark or self.mark.storage.split("/")[0] != before.storage.split("/")[0]:
            return False  # it is another table. VACUUM FULL gives the same one a new file, and keeps its rows' ages
        return are_comparable(before.snapshot.next_id, self.mark.snapshot.next_id)

    def measure(self, bucket: str, where: str, share: float) -> dict[Any, Readings]:
        readings = measure.measure(self.source, self.plan, bucket, where, share)
        for name, aggregate in self.plan.custom.items():
            try:
                for start, found in measure.measure_custom(self.source, name, aggregate, bucket, where).items():
                    readings[start] |= found
            except DqopsError as error:
                self.broken_metrics[name] = error.message
        return readings


def _read_buckets(reader: _Reader, monitor: Monitor, column: str, now: datetime) -> Readings | None:
    """Count every bucket of the window, and measure the new or changed. Return the present one's readings."""
    grain = GRAINS[monitor.plan.grain]
    current = grain.floor(now)
    unfinished = [each.start for each in monitor.buckets if each.open_oddities]
    start = min([grain.shift(current if monitor.buckets else monitor.judged_from, -grain.window), *unfinished])
    window = monitor.syntax.between(column, start, grain.end(current))
    counts = measure.count_buckets(reader.source, column, grain, window, reader.written)
    if not counts and not monitor.buckets:
        return None
    rows = {at: count.rows for at, count in counts.items()}
    buckets, cut_short = verdicts.leave_out_purged(monitor, rows, start, now)
    stale = [
        bucket
        for bucket in buckets
        if (count := counts.get(bucket.start, Count())).written or count.rows != bucket.rows or not bucket.readings
    ]
    filled = [bucket.start for bucket in stale if bucket.start in counts]
    share = measure.share_to_sample(monitor.plan, median(rows.values()) if rows else 0)
    where = " or ".join(
        monitor.syntax.between(column, *span) for span in join_spans((at, grain.end(at)) for at in filled)
    )
    readings = reader.measure(monitor.syntax.bucket_of(column, grain.name), where, share) if filled else {}
    measured = []
    for bucket in stale:
        count = counts.get(bucket.start, Count())
        found = {ROWS: Reading(count.rows, count.rows, 1)} | readings.get(bucket.start, {})
        found |= count.readings if grain.name == "day" else {}
        is_purged = bucket.start == cut_short and count.rows < bucket.rows and not bucket.open_oddities
        bucket.rows, bucket.last_row_at = count.rows, count.last_row_at
        if not is_purged:
            measured.append((bucket, found if bucket.start < current else {}))
    verdicts.update(monitor, measured, share, now)
    present = counts.get(current, Count()).rows
    return {ROWS: Reading(present, present, 1)} | readings.get(current, {})


def _read_run(reader: _Reader, monitor: Monitor, now: datetime) -> None:
    """Add a bucket of the rows written since the last look, or of all rows if they were all replaced."""
    count = measure.count_rows(reader.source, reader.written)
    is_whole = count.written == count.rows

    def read(where: str, rows: int) -> tuple[Readings, float]:
        share = measure.share_to_sample(monitor.plan, rows)
        readings = reader.measure("cast(0 as integer)", where, share).get(0, {})
        for metric in _list_unique(monitor) if rows < count.rows else ():  # a load may repeat an earlier one
            columns = [metric.column] if metric.column else monitor.plan.compared
            if among_all := measure.measure_repeats_among_all(reader.source, columns, where):
                readings[metric] = among_all
        return readings, share

    corrected = 0
    for bucket in (each for each in monitor.buckets if each.open_oddities and not is_whole):
        left = measure.count_rows(reader.source, bucket.condition).written
        may_be_fixed = left < bucket.rows or any(odd.metric.kind == "repeats" for odd in bucket.open_oddities)
        if may_be_fixed and bucket.condition != "true":  # its rows, or their twins, were corrected or deleted
            bucket.readings, bucket.sampled = read(bucket.condition, left)
            corrected += bucket.rows - left
            bucket.rows, bucket.is_judged = left, False
        elif bucket.condition == "true" and bucket.is_judged:
            bucket.readings, bucket.sampled = read("true", count.rows)
            bucket.readings[ROWS], bucket.is_judged = Reading(count.rows, count.rows, 1), False
    if not count.written and not is_whole:
        return
    readings, share = read(reader.written, count.written)
    bucket = Bucket(now, count.written, now, readings, sampled=share)
    if is_whole:
        readings[ROWS] = Reading(count.rows, count.rows, 1)
    elif reader.mark:
        bucket.condition = f"{reader.written} and not ({reader.mark.snapshot.written_since})"
        if daily := mending.count_daily_load(monitor, now, count.written, corrected):
            readings[WRITTEN] = Reading(daily, count.written, 1)
    verdicts.add_run(monitor, bucket, is_rewritten=reader.mark is not None)


def _list_unique(monitor: Monitor) -> list[Metric]:
    """List the repeats of the keys, and of whole rows, that most runs found next to none of."""
    earlier = {
        metric: [each.readings[metric].value for each in monitor.buckets if metric in each.readings]
        for metric in (Metric("repeats", name) for name in ("", *monitor.plan.keys))
    }
    return [metric for metric, shares in earlier.items() if shares and median_low(shares) < RARE]
