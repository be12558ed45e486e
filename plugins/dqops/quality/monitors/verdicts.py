"""Keep a monitor's verdicts up to date, as measures come in and time passes. It reads nothing from the database."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import groupby

from dqops.quality.monitors import arrivals, changes, mending
from dqops.quality.monitors.anomalies import CLEARLY, Anomaly, assign, is_early_break
from dqops.quality.monitors.changes import Move, Survey
from dqops.quality.monitors.judge import FEW_ROWS, LASTING, can_last, judge
from dqops.quality.monitors.model import (
    ROWS,
    Arrival,
    Band,
    Bucket,
    Metric,
    Monitor,
    NewNormal,
    Oddity,
    Outcome,
    Reading,
)
from dqops.quality.monitors.periods import GRAINS, HOUR
from dqops.settings.monitors import Overrides

SILENCE = Metric("silence")
MOVED_BY_FILLING = ("rows", "hours", "share", "custom")
MAX_ARRIVALS = 48  # of one bucket


def extend(monitor: Monitor, oldest: datetime, now: datetime) -> list[Bucket]:
    """Return the buckets from `oldest` to the present one, adding those that the monitor lacks."""
    grain, known = GRAINS[monitor.plan.grain], {bucket.start: bucket for bucket in monitor.buckets}
    start = oldest
    while start <= now:
        condition = monitor.syntax.between(monitor.plan.time_column or "", start, grain.end(start))
        known.setdefault(start, Bucket(start, condition=condition))
        start = grain.end(start)
    monitor.buckets = [known[start] for start in sorted(known)]
    return [bucket for bucket in monitor.buckets if oldest <= bucket.start <= now]


def leave_out_purged(
    monitor: Monitor, rows: Mapping[datetime, int], start: datetime, now: datetime
) -> tuple[list[Bucket], datetime | None]:
    """Return the buckets from `start` that should have rows, and the oldest one if a purge may have cut it short.

    What lies before the oldest row has been purged, or never was, unless most of the rows went at once.
    """
    kept = [each for each in monitor.buckets if each.start >= max(start, monitor.kept_from or start)]
    oldest = monitor.kept_from = min(rows, default=GRAINS[monitor.plan.grain].floor(now))
    if 2 * sum(rows.values()) < sum(each.rows for each in kept):
        return extend(monitor, min(oldest, kept[0].start), now), None
    for purged in (each for each in kept if each.start < oldest and each.rows):
        purged.oddities = list(map(mending.close, purged.oddities))
    return extend(monitor, oldest, now), oldest


def update(
    monitor: Monitor, found: Sequence[tuple[Bucket, Mapping[Metric, Reading]]], sampled: float, now: datetime
) -> None:
    """Take in a look's readings. A bucket that was in order must not have changed much; any other is judged anew."""
    values = [(bucket, changes.pick_settled(readings, sampled)) for bucket, readings in found]
    survey = changes.survey(monitor, [each for each in values if _is_settled(monitor, each[0])], now)
    for (bucket, readings), (_, current) in zip(found, values, strict=True):
        learnt = dict[str, float]()
        is_settled = _is_settled(monitor, bucket)
        moves = changes.list_moves(monitor, bucket, current, now, survey.shared) if is_settled else []
        was_broken = bucket.is_judged and survey.is_undoing(bucket, moves)  # it was first seen in a broken build
        if is_settled and not was_broken:
            if _judge_moves(monitor, bucket, readings, moves, survey, now):
                bucket.settled, bucket.unsettled = current, {}
                learnt = changes.pick_largest(moves) if _are_usual(moves, survey) else {}
            else:
                bucket.unsettled = current
        else:
            if bucket.open_oddities or was_broken:
                arrivals.forget_delay(monitor, bucket)
            bucket.readings, bucket.sampled, bucket.is_judged = dict(readings), sampled, False
            bucket.settled, bucket.unsettled = current, {}
        if learnt or not bucket.arrivals or bucket.arrivals[-1].rows != bucket.rows:
            arrival = Arrival(arrivals.age_of(monitor, bucket, now), bucket.rows, learnt)
            bucket.arrivals = [*bucket.arrivals[: MAX_ARRIVALS - 1], arrival]


def _is_settled(monitor: Monitor, bucket: Bucket) -> bool:
    """Whether a bucket has been in order, so that it is compared with what it was."""
    is_past = bucket.is_judged or bucket.start < monitor.judged_from
    return bool(bucket.settled) and is_past and all(odd.is_change for odd in bucket.open_oddities)


def _judge_moves(
    monitor: Monitor,
    bucket: Bucket,
    readings: Mapping[Metric, Reading],
    moves: Sequence[Move],
    survey: Survey,
    now: datetime,
) -> bool:
    """Give a bucket the oddities of its moves. Return whether its new values are fit to measure later changes from."""
    oddities, is_history = changes.pick_oddities(moves), bucket.start < monitor.judged_from
    is_suspect = any(move.is_far and move.way in survey.shared for move in moves)
    is_mended = oddities and all(_mends_run(monitor, bucket, change) for change in oddities)
    if is_mended:
        arrivals.forget_delay(monitor, bucket)
    if is_mended or (oddities and is_history and _is_repair(monitor, bucket, readings)):
        is_suspect = not is_mended and _goes_with_anomaly(monitor, bucket, oddities)  # so it is usual only by chance
        oddities, bucket.readings = [], bucket.readings if is_suspect else {}
    label = GRAINS[monitor.plan.grain].label
    changed = assign(monitor, bucket, oddities, f"changed {label(bucket.start)} on {label(now)}")
    bucket.oddities = [odd for odd in bucket.oddities if odd.outcome] + changed
    measured = {metric.column for metric in bucket.readings}
    bucket.readings |= {metric: each for metric, each in readings.items() if metric.column not in measured}
    return not changed and not is_suspect


def _goes_with_anomaly(monitor: Monitor, bucket: Bucket, oddities: Sequence[Oddity]) -> bool:
    """Whether another bucket has an open change in the same way as one of these."""
    others = (odd for each in monitor.buckets if each is not bucket for odd in each.open_oddities if odd.is_change)
    return not {odd.way for odd in oddities}.isdisjoint(odd.way for odd in others)


def _are_usual(moves: Sequence[Move], survey: Survey) -> bool:
    """Whether moves show how buckets usually change. A repair does not, nor what came with an anomaly."""
    return not changes.pick_oddities(moves) and all(move.way not in survey.shared for move in moves)


def _is_repair(monitor: Monitor, bucket: Bucket, readings: Mapping[Metric, Reading]) -> bool:
    """Whether a bucket of the history was odd, and no longer is. Putting it right is no anomaly."""
    usual, after = Overrides.model_construct(), replace(bucket, readings=dict(readings))
    return bool(judge(monitor, bucket, usual).oddities) and not judge(monitor, after, usual).oddities


def _mends_run(monitor: Monitor, bucket: Bucket, change: Oddity) -> bool:
    """Whether a change puts right the start of a lasting anomaly, which raised nothing until it had lasted."""
    following = [each for each in monitor.buckets if each.start > bucket.start][:LASTING]
    lasting = {odd.metric for each in following for odd in each.open_oddities if not odd.is_change}
    band = bucket.bands.get(change.metric)
    if band is None or not can_last(change.metric) or change.metric not in lasting:
        return False
    return abs(change.value - band.usual) < abs(change.band.usual - band.usual)


def add_run(monitor: Monitor, bucket: Bucket, *, is_rewritten: bool) -> None:
    """Add what a run found. Looking at the same rows again adds nothing."""
    for last in monitor.buckets[-1:]:
        is_new_load = is_rewritten and not last.open_oddities and bucket.start - last.start >= 12 * HOUR
        if ROWS in bucket.readings and _are_alike(last.readings, bucket.readings) and not is_new_load:
            return
    for each in monitor.buckets:
        each.oddities = [odd for odd in each.oddities if odd.metric != SILENCE]
    monitor.buckets = [each for each in monitor.buckets if each.start < bucket.start] + [bucket]


def _are_alike(one: Mapping[Metric, Reading], other: Mapping[Metric, Reading]) -> bool:
    return one.keys() == other.keys() and all(math.isclose(one[each].value, other[each].value) for each in one)


def judge_due(monitor: Monitor, chosen: Overrides, now: datetime) -> None:
    """Judge each bucket that can be judged by now, and note when to come back."""
    if monitor.plan.time_column:
        _judge_buckets(monitor, chosen, now)
    else:
        _judge_runs(monitor, chosen, now)
    monitor.looked_at = now


def _judge_buckets(monitor: Monitor, chosen: Overrides, now: datetime) -> None:
    grain = GRAINS[monitor.plan.grain]
    if monitor.last_row_at is None:
        monitor.review_at = None
        return
    monitor.review_at = grain.end(grain.floor(now))
    for bucket in extend(monitor, monitor.buckets[0].start, now):
        if bucket.is_judged or not monitor.judged_from <= bucket.start < grain.floor(now):
            continue
        if not bucket.readings:
            bucket.readings, bucket.settled = {ROWS: Reading(bucket.rows, bucket.rows, 1)}, {ROWS: bucket.rows}
        if any(map(_may_be_missing_rows, bucket.open_oddities)) or arrivals.is_due(monitor, bucket, now):
            _pass_verdict(monitor, bucket, chosen)
            continue
        monitor.review_at = min(monitor.review_at, now + HOUR)
        if bucket.rows:  # what is there can be judged already, but not what is missing
            _pass_verdict(
                monitor, bucket, chosen, is_filling=True, seems_whole=arrivals.seems_whole(monitor, bucket, now)
            )


def judge_present(monitor: Monitor, readings: Mapping[Metric, Reading], chosen: Overrides, now: datetime) -> None:
    """Judge the bucket that has not ended, only on gross breaks that no hour of the day explains.

    Its readings are not kept, because they are no whole bucket's.
    """
    [bucket] = extend(monitor, GRAINS[monitor.plan.grain].floor(now), now)
    found = judge(monitor, replace(bucket, readings=dict(readings)), chosen).oddities if bucket.rows >= FEW_ROWS else []
    decided = [odd for odd in bucket.oddities if odd.outcome]
    breaks = [odd for odd in found if is_early_break(odd) and odd.metric not in {each.metric for each in decided}]
    bucket.oddities = decided + assign(monitor, bucket, breaks, GRAINS[monitor.plan.grain].label(bucket.start))


def _judge_runs(monitor: Monitor, chosen: Overrides, now: datetime) -> None:
    for bucket in (each for each in monitor.buckets if not each.is_judged):
        if bucket.condition == "true":
            _judge_whole(monitor, bucket, chosen)
        else:
            mending.make_up_for_missing_rows(monitor, bucket)
            _pass_verdict(monitor, bucket, chosen)
    monitor.review_at = due = arrivals.next_load_by(monitor)
    if due and due <= now:
        last, monitor.review_at = monitor.buckets[-1], None
        if all(odd.metric != SILENCE for odd in last.oddities):
            hours = (due - last.start) / HOUR
            key = f"silent {GRAINS['run'].label(last.start)}"
            last.oddities.append(Oddity(SILENCE, 0, Band(0, hours, hours), 1, is_change=True, anomaly=key))


def _judge_whole(monitor: Monitor, bucket: Bucket, chosen: Overrides) -> None:
    """Judge a run that found all rows rewritten. A fault in some of them is small among all, and stays open."""
    bucket.oddities += mending.dilute_earlier(monitor, bucket)
    unfixed = list(mending.list_unfixed(bucket))
    _pass_verdict(monitor, bucket, chosen)
    found = {odd.metric for odd in bucket.oddities}
    bucket.oddities += {odd.metric: odd for odd in unfixed if odd.metric not in found}.values()
    for earlier in (each for each in monitor.buckets if each.start < bucket.start):
        earlier.oddities = list(map(mending.close, earlier.oddities))


def _pass_verdict(
    monitor: Monitor, bucket: Bucket, chosen: Overrides, *, is_filling: bool = False, seems_whole: bool = False
) -> None:
    """Judge a bucket. One that is filling and short is judged only on what more rows would not put right.

    If its rows reach its end, then a lost segment or a gap in its hours is not put down to filling.
    """
    judgement = judge(monitor, bucket, chosen)
    oddities = judgement.oddities
    missing = {odd.metric.kind for odd in oddities if is_filling and _may_be_missing_rows(odd)}
    is_short = bool(missing) and not (seems_whole and missing & {"hours", "share"})
    if is_short:
        oddities = [odd for odd in oddities if odd.metric.kind not in MOVED_BY_FILLING and odd.score >= CLEARLY]
    decided = [odd for odd in bucket.oddities if odd.outcome]
    accepted = {(odd.metric, odd.value) for odd in decided}
    oddities = [odd for odd in oddities if (odd.metric, odd.value) not in accepted]
    bucket.oddities = decided + assign(monitor, bucket, oddities, GRAINS[monitor.plan.grain].label(bucket.start))
    bucket.bands = {
        metric: band for metric, band in judgement.bands.items() if not is_short or metric.kind not in MOVED_BY_FILLING
    }
    bucket.is_judged = not is_filling or (bool(oddities) and not is_short)


def _may_be_missing_rows(oddity: Oddity) -> bool:
    return oddity.metric.kind in MOVED_BY_FILLING and oddity.value < oddity.band.usual


def decide(monitor: Monitor, anomaly: Anomaly, outcome: Outcome) -> None:
    """Close an anomaly as a person decided. Its buckets join the history; a new normal also moves the baseline."""
    closed = anomaly.oddities
    for _, buckets in groupby(anomaly.buckets, key=lambda bucket: anomaly.oddities_in(bucket)[0].is_change):
        _decide_alike(monitor, replace(anomaly, buckets=list(buckets)), outcome)
    if any(odd.is_change for odd in closed):  # all that moved with it is accepted too
        for bucket in (each for each in monitor.buckets if each.unsettled and not each.open_oddities):
            bucket.settled, bucket.unsettled = bucket.unsettled, {}


def _decide_alike(monitor: Monitor, anomaly: Anomaly, outcome: Outcome) -> None:
    """Close buckets that all changed after they were judged, or that were all odd when they came."""
    oddities, first = anomaly.oddities, anomaly.buckets[0]
    newest = monitor.last_row_at or first.start
    is_silence = oddities[0].metric == SILENCE or (newest < first.start and not oddities[0].is_change)
    if outcome == "normal" and is_silence:  # its rows may come later from now on, or never
        monitor.allowed_delay = (monitor.looked_at - newest + GRAINS[monitor.plan.grain].length / 2) / HOUR
    if outcome == "normal" and not oddities[0].is_change:
        monitor.new_normals.append(NewNormal(first.start, tuple({odd.metric.column for odd in oddities})))
    for bucket in anomaly.buckets:
        closed = anomaly.oddities_in(bucket)
        bucket.oddities = [odd._replace(outcome=outcome) if odd in closed else odd for odd in bucket.oddities]
        if is_silence and monitor.plan.time_column:
            bucket.settled = {}  # its rows may still come
        elif closed[0].is_change and not is_silence:
            bucket.settled |= {odd.metric: odd.value for odd in closed}
            if outcome == "normal" and bucket.arrivals:
                bucket.arrivals[-1].changes.update(
                    {changes.change_key(odd.metric): changes.size_of(odd) for odd in closed}
                )
