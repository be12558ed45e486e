"""Run the monitors on a batch of relations, passing over those that have not changed, and record what they find."""

import hashlib
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from zoneinfo import ZoneInfo

import psycopg

from dqops.core.context import Context
from dqops.core.database import Tx, is_lost_connection, lock, scalar
from dqops.core.giving_way import NO_WAIT, retry_when_locked
from dqops.core.resources import kind_of, name_of
from dqops.core.stepping_aside import STEPS_ASIDE
from dqops.findings import Finding, Unevaluated
from dqops.findings.gaps import explain_gap
from dqops.messages import message
from dqops.messages.errors import DqopsError, describe, failure
from dqops.quality.contracts.sensitive import Sensitive, classified_names, sensitive_columns, sensitive_elsewhere
from dqops.quality.dbt.nodes import StoredNode, find_nodes
from dqops.quality.monitors import servers, store, verdicts
from dqops.quality.monitors.anomalies import list_anomalies
from dqops.quality.monitors.explain import explain
from dqops.quality.monitors.look import SETTINGS, Subject, look
from dqops.quality.monitors.model import Monitor
from dqops.quality.monitors.source import PostgresSource, Source
from dqops.quality.monitors.store import LastLook, Stored
from dqops.settings.monitors import overrides_for
from dqops.sql import catalog
from dqops.sql.names import Relation

CHECK = "anomaly"
LOCK = "monitors"
ROWS_VERIFIED = 1_000_000  # in one batch, to prove its smaller tables unchanged


@dataclass(frozen=True)
class Target:
    resource_id: str
    relation: Relation
    version: str | None = None
    """Changes whenever its rows do, as a mart's build does. Without one, PostgreSQL's write counters tell."""
    last_rows: int | None = None
    follows_a_decision: bool = False
    """A person has let its new rows through, so a gross change is the new normal. A lesser one may be news."""
    source: Source | None = None
    """Given for a relation on another engine."""


@dataclass(frozen=True)
class Outcome:
    findings: Sequence[Finding] = ()
    gaps: Sequence[Unevaluated] = ()
    stored: Stored | None = None
    """What to write back, if anything."""
    is_unchanged: bool = False
    revision: int | None = None
    """That of the monitor which was read."""


def to_local(ctx: Context, moment: datetime) -> datetime:
    return moment.astimezone(ZoneInfo(ctx.settings.schedule.timezone)).replace(tzinfo=None)


def find_subject(ctx: Context, resource: str, relation: Relation) -> Subject:
    if servers.find_schema(ctx.settings, resource):
        return _make_subject_elsewhere(ctx, resource, relation, classified_names(ctx))
    with ctx.warehouse.read() as tx:
        node = find_nodes(tx, [resource]).get(resource)
    return make_subject(ctx, resource, relation, sensitive_columns(ctx), node)


def make_subject(
    ctx: Context, resource: str, relation: Relation, sensitive: Sensitive, node: StoredNode | None
) -> Subject:
    """Give a relation its settings and its sensitive columns. Both know a mart as `mart.<id>`."""
    known_as = Relation("mart", name_of(resource)) if kind_of(resource) == "mart" else relation
    hidden = sensitive.get(known_as.folded, frozenset()) | sensitive.get(relation.folded, frozenset())
    chosen = overrides_for(ctx.settings.monitors, str(known_as), node.tags if node else ())
    if node and node.kind == "snapshot":  # dbt fills this in long after it wrote the row
        chosen = chosen.model_copy(update={"ignore": (*chosen.ignore, "dbt_valid_to")})
    declared_time = node.time_column if node else None
    return Subject(relation, chosen, hidden, zone=ctx.settings.schedule.timezone, declared_time=declared_time)


def _make_subject_elsewhere(ctx: Context, resource: str, relation: Relation, sensitive: Collection[str]) -> Subject:
    chosen = overrides_for(ctx.settings.monitors, name_of(resource))
    return Subject(relation, chosen, sensitive, zone=ctx.settings.schedule.timezone)


def _make_subjects(ctx: Context, targets: Sequence[Target]) -> dict[str, Subject]:
    sensitive = sensitive_columns(ctx)
    elsewhere = sensitive_elsewhere(ctx, {each.resource_id: each.source.table for each in targets if each.source})
    with ctx.warehouse.read() as tx:
        nodes = find_nodes(tx, [each.resource_id for each in targets])
    subjects = {}
    for target in targets:
        resource, relation = target.resource_id, target.relation
        if target.source:
            subjects[resource] = _make_subject_elsewhere(ctx, resource, relation, elsewhere[resource])
        else:
            subjects[resource] = make_subject(ctx, resource, relation, sensitive, nodes.get(resource))
    return subjects


@contextmanager
def _opening(ctx: Context, target: Target) -> Iterator[tuple[Source, Stored | None]]:
    """Yield what to measure, and what is known of it. No transaction stays open while another engine works."""
    with reading(ctx) as tx:
        stored = store.load(tx, target.resource_id)
        if not target.source:
            yield PostgresSource(tx, target.relation), stored
            return
    yield target.source, stored


@contextmanager
def reading(ctx: Context) -> Iterator[Tx]:
    """Open a transaction for a look. It waits for no lock, and no statement outlasts the contracts' timeout."""
    timeout, started = ctx.settings.contracts.timeout_seconds, time.monotonic()
    try:
        with read_aside(ctx, **SETTINGS, **NO_WAIT, statement_timeout=f"{timeout}s") as tx:
            yield tx
    except psycopg.errors.QueryCanceled as error:
        if ctx.settings.dbt and time.monotonic() - started < timeout:  # it stepped aside, so it is worth another try
            raise psycopg.errors.LockNotAvailable from error
        raise


def read_aside(ctx: Context, **settings: str) -> AbstractContextManager[Tx]:
    """Open a read that, beside a dbt project, steps aside for whoever wants to replace its table."""
    return ctx.warehouse.read(**settings | (STEPS_ASIDE if ctx.settings.dbt else {}))


def make_findings(resource: str, relation: Relation, monitor: Monitor) -> list[Finding]:
    return [
        Finding(
            resource,
            CHECK,
            "critical" if each.is_gross else "warn",
            explain(monitor, each, resource, relation),
            each.key,
        )
        for each in list_anomalies(monitor)
    ]


def judge_relation(
    ctx: Context,
    resource: str,
    relation: Relation,
    now: datetime,
    *,
    since: datetime | None = None,
    fresh: bool = False,
) -> Monitor:
    """Judge any relation as the resource's next state, and store nothing. `list_anomalies` gives the verdict.

    With `fresh`, what is known of the resource is left aside, and its buckets are judged from `since`.
    """

    def judge_once(target: Target) -> Monitor:
        subject, start = _make_subjects(ctx, [target])[resource], since and to_local(ctx, since)
        with _opening(ctx, target) as (source, known):
            return look(
                source, subject, known.monitor if known and not fresh else None, to_local(ctx, now), start
            ).monitor

    with servers.open_sources(ctx, [resource]) as opened:
        if resource in opened.problems:
            raise DqopsError(opened.problems[resource])
        if servers.find_schema(ctx.settings, resource) and not opened.sources:
            raise failure("checks.no_table", table=name_of(resource))
        return retry_when_locked(lambda: judge_once(Target(resource, relation, source=opened.sources.get(resource))))


def examine(ctx: Context, targets: Sequence[Target], now: datetime) -> dict[str, Outcome]:
    """Look at each relation that has changed, or whose load may be late by now. Nothing is written."""
    subjects, local = _make_subjects(ctx, targets), to_local(ctx, now)
    targets = [each for each in targets if subjects[each.resource_id].chosen.enabled]
    with ctx.warehouse.read() as tx:
        last_looks = store.read_last_looks(tx, subjects)
        located = catalog.locate(tx, [each.relation for each in targets if not (each.version or each.source)])
    stamps = {}
    for target in targets:
        subject, place = subjects[target.resource_id], None if target.source else located.get(target.relation)
        if place and place.stamp:
            subjects[target.resource_id] = replace(subject, storage=place.storage)
        if version := target.version or (place and place.stamp):
            stamp = version, subject.chosen.model_dump(), sorted(subject.sensitive), subject.declared_time
            stamps[target.resource_id] = hashlib.sha256(repr(stamp).encode()).hexdigest()[:32]
    same = [each for each in targets if (last := last_looks.get(each.resource_id)) and last.stamp]
    same = [each for each in same if last_looks[each.resource_id].stamp == stamps.get(each.resource_id)]
    unchanged = {each.resource_id for each in same} - _find_written(ctx, same, last_looks)

    def examine_one(target: Target) -> Outcome:
        resource = target.resource_id
        if resource in unchanged:
            last = last_looks[resource]
            if last.review_at is None or local < last.review_at:
                return Outcome(last.findings, is_unchanged=True, revision=last.revision)
        try:
            arguments = target, subjects[resource], stamps.get(resource), local, resource in unchanged
            return retry_when_locked(lambda: _look_again(ctx, *arguments))
        except (psycopg.Error, DqopsError) as error:
            reason = explain_gap(error) if isinstance(error, psycopg.Error) else error.message
        except (ArithmeticError, ValueError) as error:  # numbers that no scale can hold must not stop the others
            reason = message("checks.database_error", reason=describe(error))
        return Outcome(gaps=[Unevaluated(resource, reason, CHECK)])

    with ThreadPoolExecutor(ctx.settings.contracts.connections) as pool:
        return dict(zip([each.resource_id for each in targets], pool.map(examine_one, targets), strict=True))


def record(tx: Tx, outcomes: Mapping[str, Outcome]) -> set[str]:
    """Store the monitors. Return the resources that another run or a decision has changed since they were read."""
    lock(tx, LOCK)
    current = store.read_last_looks(tx, outcomes)
    overtaken = {name for name, last in current.items() if outcomes[name].revision not in (None, last.revision)}
    for resource, outcome in outcomes.items():
        if outcome.stored and resource not in overtaken:
            store.save(tx, outcome.stored)
    return overtaken


def _look_again(
    ctx: Context, target: Target, subject: Subject, stamp: str | None, now: datetime, is_unchanged: bool
) -> Outcome:
    resource, gaps = target.resource_id, []
    with _opening(ctx, target) as (source, stored):
        if stored and is_unchanged:
            verdicts.judge_due(stored.monitor, subject.chosen, now)
        else:
            seen = look(source, subject, stored.monitor if stored else None, now)
            gaps = [Unevaluated(resource, reason, CHECK, name) for name, reason in seen.broken_metrics.items()]
            if not stored or stored.monitor is not seen.monitor:
                stored = Stored(resource, subject.relation, seen.monitor, stored.revision if stored else 0)
    if target.follows_a_decision:
        already_open = {finding.key for finding in stored.findings if finding.severity == "critical"}
        for anomaly in list_anomalies(stored.monitor):
            if anomaly.is_gross and anomaly.key not in already_open:
                verdicts.decide(stored.monitor, anomaly, "normal")
    stored.stamp = None if gaps else stamp
    stored.findings = make_findings(resource, subject.relation, stored.monitor)
    return Outcome(stored.findings, gaps, stored, is_unchanged, stored.revision)


def _find_written(ctx: Context, targets: Sequence[Target], last_looks: Mapping[str, LastLook]) -> set[str]:
    """Find the smaller tables that have changed although their write counters, which lag, do not show it yet."""
    probes, rows = {}, 0
    for target in sorted(targets, key=lambda each: each.last_rows or 0):
        mark, rows = last_looks[target.resource_id].mark, rows + (target.last_rows or 0)
        if not target.version and target.last_rows is not None and rows <= ROWS_VERIFIED:
            differs = f"count(*) <> {target.last_rows}"
            differs += f" or bool_or({mark.snapshot.written_since})" if mark else ""
            probes[target.resource_id] = f"(select {differs} from {target.relation.sql})"
    if not probes:
        return set()
    try:
        with reading(ctx) as tx:
            answers = scalar(tx, f"select array[{', '.join(probes.values())}]")
    except psycopg.Error as error:  # each is then looked at by itself, and the one at fault is reported
        if is_lost_connection(error):
            raise
        return set(probes)
    return {resource for resource, differs in zip(probes, answers, strict=True) if differs}
