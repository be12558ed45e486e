"""See what the monitors watch, replay their past, and tell them what was real."""

from datetime import UTC, datetime, timedelta

import click

from dqops.cli._invocation import Invocation, with_invocation
from dqops.cli._text import printable, table
from dqops.marts.expectations.sweep import find_target
from dqops.messages.errors import failure
from dqops.quality.monitors import decisions, watching
from dqops.quality.monitors.model import Metric
from dqops.quality.monitors.periods import GRAINS
from dqops.quality.monitors.series import read_monitored

command = click.Group("monitor")
relation = click.argument("name", metavar="RELATION")
version = click.argument("version")


@command.command()
@relation
@click.option("--metric", help="Which series to print, as the list names it. By default, the rows.")
@click.option("--last", type=click.IntRange(1), default=14, show_default=True, help="How many buckets to print.")
@with_invocation
def show(cli: Invocation, name: str, metric: str | None, last: int) -> None:
    """Show what is monitored in schema.relation or mart.id, and one series with its bands."""
    ctx = cli.context()
    resource = find_target(ctx, name).resource_id
    monitored = read_monitored(ctx, resource)
    if monitored is None:
        raise failure("monitors.not_seen", name=name)
    plan, series = monitored.monitor.plan, {_name(each): points for each, points in monitored.series.items()}
    if metric and metric not in series:
        if alike := [each for each in series if metric.lower() in each.lower().split(":") and "=" not in each]:
            raise failure("monitors.metric_is_named", name=name, metric=metric, known=alike)
        raise failure("monitors.no_metric", name=name, metric=metric)
    metric = metric or ("written" if "written" in series else "rows")
    points = series.get(metric, [])[-last:]
    rows = [
        (
            GRAINS[plan.grain].label(point.start),
            _number(point.value),
            point.band and f"{_number(point.band.low)} to {_number(point.band.high)}",
            point.anomaly and (point.outcome or "open"),
        )
        for point in points
    ]
    uses = dict.fromkeys(plan.segments, "segment") | dict.fromkeys(plan.keys, "key")
    sections = [
        printable(f"{resource}: by {plan.grain}" + (f" of {plan.time_column}" if plan.time_column else "")),
        table(["column", "taken for", "also"], [(name, role, uses.get(name)) for name, role in plan.roles.items()]),
        table(["bucket", metric, "expected", "anomaly"], rows, "No history yet."),
        printable("Metrics: " + ", ".join(name for name in series if "=" not in name)),
    ]
    shown = [vars(point) | {"band": point.band and point.band._asdict()} for point in points]
    document = {"resource_id": resource, "plan": plan, "metrics": list(series), "metric": metric, "series": shown}
    cli.report(document, "\n\n".join(sections))


@command.command()
@relation
@click.option("--days", type=click.IntRange(1, 400), default=90, show_default=True, help="How far back to start.")
@with_invocation
def backtest(cli: Invocation, name: str, days: int) -> None:
    """Show what would have been raised, with today's settings. Nothing is stored or sent."""
    ctx, now = cli.context(), datetime.now(UTC)
    target = find_target(ctx, name)
    resource = target.resource_id
    monitor = watching.judge_relation(ctx, resource, target.relation, now, since=now - timedelta(days), fresh=True)
    if not monitor.plan.time_column:
        raise failure("monitors.no_history", name=name)
    anomalies = [
        {"key": each.key, "severity": each.severity, "message": each.message.text(ctx.settings.language)}
        for each in watching.make_findings(resource, target.relation, monitor)
    ]
    judged = sum(bool(bucket.bands) for bucket in monitor.buckets)
    lines = [f"{each['severity']:<8} {printable(each['message'])}" for each in anomalies]
    lines.append(f"Anomalies: {len(anomalies)}, in {judged} {monitor.plan.grain}s.")
    cli.report({"resource_id": resource, "buckets": judged, "anomalies": anomalies}, "\n".join(lines))


@command.command()
@relation
@version
@with_invocation
def real(cli: Invocation, name: str, version: str) -> None:
    """Say that an anomaly really happened, and the data is right."""
    ctx = cli.context()
    resource = find_target(ctx, name).resource_id
    decisions.decide(ctx, cli.user, resource, version, "real")
    cli.confirm(f"Anomaly {version} was real.", resource_id=resource, version=version)


@command.command()
@relation
@version
@with_invocation
def normal(cli: Invocation, name: str, version: str) -> None:
    """Say that an anomaly is the new normal."""
    ctx = cli.context()
    resource = find_target(ctx, name).resource_id
    decisions.decide(ctx, cli.user, resource, version, "normal")
    cli.confirm(f"Anomaly {version} is the new normal.", resource_id=resource, version=version)


def _name(metric: Metric) -> str:
    """`rows`, `nulls:email`, `share:country=JP` or `level:amount:country=JP`."""
    return ":".join(filter(None, metric[:3])) + (f"={metric.value}" if metric.value or metric.kind == "share" else "")


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
