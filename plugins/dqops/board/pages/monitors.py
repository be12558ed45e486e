"""The page of a relation's monitors: its series and their bands, its anomalies, its segments, and what is monitored."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Response

from dqops.board.charts import Chart, chart_any_scale
from dqops.board.formatting import Wording
from dqops.board.rendering import url
from dqops.board.request import BoardRequest, EditorRequest, ViewerRequest
from dqops.findings.redaction import without_values
from dqops.messages import Message
from dqops.quality.monitors import decisions
from dqops.quality.monitors.anomalies import Anomaly, list_anomalies
from dqops.quality.monitors.explain import explain
from dqops.quality.monitors.judge import KINDS, SHARE
from dqops.quality.monitors.measure import HOURS_PER_PART
from dqops.quality.monitors.model import ROWS, WRITTEN, Bucket, Metric, Monitor
from dqops.quality.monitors.periods import GRAINS, Grain
from dqops.quality.monitors.series import KINDS_WITH_VALUES, Monitored, SeriesPoint, read_monitored
from dqops.quality.monitors.watching import find_subject

router = APIRouter(prefix="/monitors")

CHART_POINTS = 90
OVERVIEW_CHARTS = 6
COLUMN_CHARTS = 60
BREAKDOWN_AMOUNTS = 3
BREAKDOWN_BUCKETS = 6

Series = Mapping[Metric, Sequence[SeriesPoint]]


@dataclass(frozen=True)
class Drawn:
    title: str
    chart: Chart
    last: SeriesPoint
    is_share: bool


@dataclass(frozen=True)
class Breakdown:
    """One segment column in one bucket. Each value has its share of the rows, and then the level of each amount."""

    amounts: Sequence[str]
    values: Mapping[str, Sequence[SeriesPoint | None]]


@router.get("")
def monitors(
    request: ViewerRequest, resource: Annotated[str, Query(alias="id")], column: str = "", at: str = ""
) -> Response:
    """Chart the rows and what is odd, or every series of one `column`. Break down the bucket `at` by segment."""
    monitored = read_monitored(request.ctx, resource)
    if monitored is None:
        return request.render("monitors", resource=resource, plan=None)
    monitor, plan, grain = monitored.monitor, monitored.monitor.plan, GRAINS[monitored.monitor.plan.grain]
    subject = find_subject(request.ctx, resource, monitored.relation)
    series = _visible_series(request, monitored)
    column = column if column in plan.roles or column in plan.custom else ""
    charted = _pick_of_column(series, column, plan.time_column) if column else _pick_overview(series)
    buckets = {grain.label(each.start): each for each in _pick_buckets(monitor)}
    at = at if at in buckets else next(reversed(buckets), "")
    breakdowns = {name: _break_down(series, name, buckets[at]) for name in plan.segments if at}
    return request.render(
        "monitors",
        resource=resource,
        plan=plan,
        chosen=subject.chosen,
        sensitive={*subject.sensitive, *(name.lower() for name in plan.sensitive)},
        looked_at=GRAINS["run"].label(monitor.looked_at),
        anomalies=[(each, _describe(monitored, each, resource, subject.sensitive)) for each in list_anomalies(monitor)],
        decided=_list_decided(monitor),
        column=column,
        charts=[_draw(request.wording, grain, metric, series[metric]) for metric in charted],
        buckets=list(buckets),
        at=at,
        breakdowns={name: each for name, each in breakdowns.items() if each.values},
    )


@router.post("/decision")
def decide(
    request: EditorRequest,
    resource: Annotated[str, Form()],
    version: Annotated[str, Form()],
    outcome: Annotated[Literal["real", "normal"], Form()],
) -> Response:
    decisions.decide(request.ctx, request.user, resource, version, outcome)
    return request.redirect(f"monitor_{outcome}", url("monitors", id=resource))


def draw_overview(request: BoardRequest, resource: str) -> list[Drawn]:
    """Chart the series that tell most about a resource, if it is monitored."""
    if not (monitored := read_monitored(request.ctx, resource)):
        return []
    series, grain = _visible_series(request, monitored), GRAINS[monitored.monitor.plan.grain]
    return [_draw(request.wording, grain, metric, series[metric]) for metric in _pick_overview(series)]


def _visible_series(request: BoardRequest, monitored: Monitored) -> Series:
    return {
        metric: points
        for metric, points in monitored.series.items()
        if request.visitor.is_editor or metric.kind not in KINDS_WITH_VALUES
    }


def _describe(monitored: Monitored, anomaly: Anomaly, resource: str, sensitive: Collection[str]) -> Message:
    """Explain an anomaly, without its values if one of its columns has become sensitive since the last look."""
    told = explain(monitored.monitor, anomaly, resource, monitored.relation)
    names = {name for odd in anomaly.oddities for name in (odd.metric.column, odd.metric.segment)}
    is_stale = any(name.lower() in sensitive for name in names - set(monitored.monitor.plan.sensitive))
    return without_values(told) if is_stale else told


def _list_decided(monitor: Monitor) -> dict[str, str]:
    """Return what a person said of each bucket that had an anomaly, newest first."""
    return {
        GRAINS[monitor.plan.grain].label(bucket.start): oddity.outcome
        for bucket in reversed(monitor.buckets[-CHART_POINTS:])
        for oddity in bucket.oddities
        if oddity.outcome in ("real", "normal")
    }


def _count_open(points: Sequence[SeriesPoint]) -> int:
    return sum(bool(point.anomaly and not point.outcome) for point in points)


def _pick_overview(series: Series) -> list[Metric]:
    """Pick the volume, one odd series of each column, and then the columns' levels. One cause moves many series."""
    odd = [metric for metric, points in series.items() if _count_open(points)]
    worst = {metric.column: metric for metric in sorted(odd, key=lambda metric: _rate_oddness(series[metric]))}
    levels = [metric for metric in series if metric.kind in ("custom", "level") and not metric.segment]
    picked = dict.fromkeys([ROWS, WRITTEN, *worst.values(), *levels, Metric("repeats")])
    return [metric for metric in picked if metric in series][:OVERVIEW_CHARTS]


def _rate_oddness(points: Sequence[SeriesPoint]) -> float:
    """Rate the open point that is furthest from its usual value, from 0 to 1."""
    pairs = [(point.value, point.band.usual) for point in points if point.band and point.anomaly and not point.outcome]
    return max((abs(value - usual) / (abs(value) + abs(usual)) for value, usual in pairs if value != usual), default=0)


def _pick_of_column(series: Series, column: str, time_column: str | None) -> list[Metric]:
    """Pick a column's series, the odd ones first. Those of whole rows go with the time column."""
    own = [metric for metric in series if (metric.column or time_column) == column]
    return sorted(own, key=lambda metric: (not _count_open(series[metric]), bool(metric.segment)))[:COLUMN_CHARTS]


def _pick_buckets(monitor: Monitor) -> list[Bucket]:
    """Pick the buckets that can be broken down: the newest with rows, and the latest with an anomaly."""
    measured = [each for each in monitor.buckets if each.rows and each.readings]
    return [*(each for each in measured[:-1] if each.open_oddities), *measured[-1:]][-BREAKDOWN_BUCKETS:]


def _break_down(series: Series, segment: str, bucket: Bucket) -> Breakdown:
    points = {
        metric: point
        for metric, each in series.items()
        if segment in (metric.column, metric.segment)
        for point in each
        if point.start == bucket.start
    }
    levels = sorted((metric for metric in points if metric.segment), key=lambda metric: not points[metric].anomaly)
    amounts = list(dict.fromkeys(metric.column for metric in levels))[:BREAKDOWN_AMOUNTS]
    values = {
        metric.value: [point, *(points.get(Metric("level", amount, segment, metric.value)) for amount in amounts)]
        for metric, point in sorted(points.items(), key=lambda each: -each[1].value)
        if metric.kind == "share"
    }
    return Breakdown(amounts, values)


def _draw(wording: Wording, grain: Grain, metric: Metric, points: Sequence[SeriesPoint]) -> Drawn:
    """Chart a series, with shares as percentages. The points of anomalies stand out, and no others."""
    points, is_share = points[-CHART_POINTS:], KINDS[metric.kind].scale is SHARE
    unit = 100 if is_share else 1
    chart = chart_any_scale(
        [(grain.label(point.start), unit * point.value) for point in points],
        [(unit * point.band.low, unit * point.band.high) if point.band else None for point in points],
    )
    dots = [replace(dot, is_unusual=bool(point.anomaly)) for dot, point in zip(chart.dots, points, strict=True)]
    return Drawn(_title(wording, metric), replace(chart, dots=dots), points[-1], is_share)


def _title(wording: Wording, metric: Metric) -> str:
    if metric.kind == "hours":
        return wording.text("series_hours", start=int(metric.value), end=int(metric.value) + HOURS_PER_PART)
    if metric.kind == "share":
        return wording.text("series_share", column=metric.column, value=metric.value)
    if metric.segment:
        return wording.text("series_in_segment", column=metric.column, segment=metric.segment, value=metric.value)
    name = wording.label("series", metric.value if metric.kind == "shape" else metric.kind)
    return f"{metric.column}: {name}" if metric.column else name[0].upper() + name[1:]
