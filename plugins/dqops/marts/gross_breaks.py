"""Judge the newest buckets of a staged build by its mart's monitor, and find the breaks that are worth a hold.

Only those buckets are measured. Their history is what the expectations stage stored of the served builds.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from statistics import median

from dqops.core.context import Context
from dqops.core.database import Tx, scalar
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.marts.copies import MartCopy
from dqops.messages import Message, message
from dqops.quality.contracts.sensitive import sensitive_in
from dqops.quality.monitors import measure, store
from dqops.quality.monitors.anomalies import Anomaly, is_early_break, is_gross
from dqops.quality.monitors.choose import NUMBERS, TEXTS
from dqops.quality.monitors.explain import explain
from dqops.quality.monitors.judge import ENOUGH_HISTORY, FEW_ROWS, judge
from dqops.quality.monitors.model import Bucket, Monitor, Oddity, Plan
from dqops.quality.monitors.periods import GRAINS, HOLIDAY, special_day
from dqops.quality.monitors.source import PostgresSource
from dqops.quality.monitors.watching import to_local
from dqops.settings.monitors import Overrides, overrides_for
from dqops.sql import catalog, types
from dqops.sql.names import Relation

SQL = queries("marts/build_checks")
DEEP_FALL = 50  # a mart's amounts are often sums, which fall far on a quiet or half-loaded day
TYPES_OF_ROLE = {"time": types.MOMENT, "moment": types.MOMENT, "amount": NUMBERS}
PLAIN_TYPES = NUMBERS | TEXTS | {"uuid"}


def find_gross_breaks(ctx: Context, tx: Tx, staged: MartCopy, served: MartCopy) -> list[Message]:
    """Describe the first bucket with a gross break that the served build does not have already."""
    resource, name = resource_id("mart", staged.mart_id), Relation("mart", staged.mart_id)
    chosen = overrides_for(ctx.settings.monitors, str(name))
    stored = store.load(tx, resource) if chosen.enabled and chosen.time_column is not False else None
    if not stored or not stored.monitor.plan.time_column:
        return []
    monitor = stored.monitor
    now = to_local(ctx, datetime.now(UTC))
    for bucket in _measure_newest(tx, monitor, staged, now):
        has_ended = GRAINS[monitor.plan.grain].end(bucket.start) <= now
        breaks = [each for each in _list_breaks(monitor, bucket, chosen) if has_ended or is_early_break(each)]
        if not breaks:
            continue
        built_at = scalar(tx, SQL["built_at"], {"build": served.build_id}) or datetime.now(UTC)
        let_through = _measure_newest(tx, monitor, served, to_local(ctx, built_at))
        ended = [each for each in let_through if GRAINS[monitor.plan.grain].end(each.start) <= to_local(ctx, built_at)]
        alike = [*ended[-1:], *(each for each in let_through if each.start == bucket.start)]
        if breaks := [each for each in breaks if not _is_served(each, alike)]:
            hidden = sensitive_in(ctx, name, query=staged.sql_definition)
            bucket.oddities = [
                _hide_segment(each) if each.metric.segment.lower() in hidden else each for each in breaks
            ]
            told = explain(replace(monitor, buckets=[bucket]), Anomaly("", [bucket]), resource, name).params
            return [message("monitors.gross_break", when=told["when"], clauses=told["clauses"])]
    return []


def _measure_newest(tx: Tx, monitor: Monitor, copy: MartCopy, until: datetime) -> list[Bucket]:
    """Measure, in one scan, the buckets from the newest that the monitor knows to the one that had begun by then.

    The monitor sees only served builds, so a held break stays among them however many good days follow it.
    """
    plan, grain = monitor.plan, GRAINS[monitor.plan.grain]
    known = [each for each in monitor.buckets if each.rows and each.readings]
    if len(known) <= ENOUGH_HISTORY or not plan.time_column:
        return []
    source = PostgresSource(tx, copy.table)
    if not _fits(plan, source.table):
        return []
    end = grain.floor(until)
    first = max((each.start for each in known if each.start < end), default=end)
    share = measure.share_to_sample(plan, median(each.rows for each in known))
    where = source.syntax.between(plan.time_column, first, grain.end(end))
    found = measure.measure(source, plan, source.syntax.bucket_of(plan.time_column, grain.name), where, share)
    return [
        Bucket(start, round(max(each.rows for each in readings.values()) / share), readings=readings, sampled=share)
        for start, readings in sorted(found.items())
    ]


def _fits(plan: Plan, table: catalog.Table) -> bool:
    """Whether a build has the columns that the plan was made for. With others, its rows may mean something else."""
    return plan.roles.keys() == table.columns.keys() and all(
        role in ("other", "ignored") or table.columns[name].base in TYPES_OF_ROLE.get(role, PLAIN_TYPES)
        for name, role in plan.roles.items()
    )


def _list_breaks(monitor: Monitor, bucket: Bucket, chosen: Overrides) -> list[Oddity]:
    if bucket.rows < FEW_ROWS:
        return []
    judgement = judge(monitor, bucket, chosen)
    bucket.bands = judgement.bands
    is_holiday = special_day(bucket.start.date(), chosen.country) == HOLIDAY
    return [
        each
        for each in judgement.oddities
        if _is_worth_a_hold(each) and not {each.metric.column, each.metric.segment}.intersection(chosen.ignore)
        if not (is_holiday and each.metric.kind == "zeros")
    ]


def _is_worth_a_hold(oddity: Oddity) -> bool:
    if oddity.metric.kind == "level" and 1 < oddity.band.usual / oddity.value < DEEP_FALL:
        return False
    return is_gross(oddity)


def _is_served(oddity: Oddity, served: Sequence[Bucket]) -> bool:
    """Whether the reading is no break from what is served: a person published it, or young buckets are always so."""
    readings = (bucket.readings.get(oddity.metric) for bucket in served)
    return any(
        not _is_worth_a_hold(oddity._replace(band=oddity.band._replace(usual=each.value))) for each in readings if each
    )


def _hide_segment(oddity: Oddity) -> Oddity:
    return oddity._replace(metric=oddity.metric._replace(value="…"))
