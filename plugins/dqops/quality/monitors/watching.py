"""Run the monitors on a batch of relations, passing over those that have not changed, and record what they find."""

import hashlib
import time
from collections.abc import Iterator, Mapping, Sequence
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
from dqops.messages.errors import DqopsError, describe
from dqops.quality.contracts.sensitive import Sensitive, sensitive_columns
from dqops.quality.dbt.nodes import StoredNode, find_nodes
from dqops.quality.monitors import store, verdicts
from dqops.quality.monitors.anomalies import list_anomalies
from dqops.quality.monitors.explain import explain
from dqops.quality.monitors.look import SETTINGS, Subject, look
from dqops.quality.monitors.measure import written_since
from dqops.quality.monitors.model import Monitor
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
    subject = find_subject(ctx, resource, relation)

    def judge_once() -> Monitor:
        with reading(ctx) as tx:
            known = None if fresh else store.load(tx, resource)
            return look(
                tx, subject, known.monitor if known else None, to_local(ctx, now), since and to_local(ctx, since)
            ).monitor

    return retry_when_locked(judge_once)


def examine(ctx: Context, targets: Sequence[Target], now: datetime) -> dict[str, Outcome]:
    """Look at each relation that has changed, or whose load may be late by now. Nothing is written."""
    sensitive, local = sensitive_columns(ctx), to_local(ctx, now)
    with ctx.warehouse.read() as tx:
        nodes = find_nodes(tx, [each.resource_id for each in targets])
    subjects = {
        each.resource_id: make_subject(ctx, each.resource_id, each.relation, sensitive, nodes.get(each.resource_id))
        for each in targets
    }
    targets = [each for each in targets if subjects[each.resource_id].chosen.enabled]
    with ctx.warehouse.read() as tx:
        last_looks = store.read_last_looks(tx, subjects)
        located = catalog.locate(tx, [each.relation for each in targets if not each.version])
    stamps = {}
    for target in targets:
        subject, place = subjects[target.resource_id], located.get(target.relation)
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
    with reading(ctx) as tx:
        stored = store.load(tx, resource)
        if stored and is_unchanged:
            verdicts.judge_due(stored.monitor, subject.chosen, now)
        else:
            seen = look(tx, subject, stored.monitor if stored else None, now)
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
            differs = f"count(*) <> {target.last_rows}" + (f" or bool_or({written_since(mark)})" if mark else "")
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
