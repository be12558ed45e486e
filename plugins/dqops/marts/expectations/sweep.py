"""The expectations stage: measure each relation, check it, run its monitors, and add to its history."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from zoneinfo import ZoneInfo

import psycopg

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import Tx, jsonb
from dqops.core.giving_way import retry_when_locked
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.core.summary import Summary
from dqops.findings import Evaluation, Finding, Unevaluated
from dqops.findings.gaps import explain_gap
from dqops.marts.definition import Expectations, mart_paths, read_marts
from dqops.marts.expectations import declared
from dqops.marts.sources import STORE
from dqops.messages import message
from dqops.messages.errors import DqopsError, failure
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check, Result, Suite
from dqops.quality.checks.postgres import PostgresExecutor
from dqops.quality.monitors import derived, measure, servers, watching
from dqops.quality.monitors.baseline import Count
from dqops.quality.monitors.derived import Observation
from dqops.quality.monitors.explain import is_about
from dqops.quality.monitors.source import Source
from dqops.quality.profile.measure import measure_sample
from dqops.sql.names import Relation

SQL = queries("marts/expectations/sweep")
AUDIT_SQL = queries("marts/audit/sweep")
MODE = "expectations"
COUNT = Check("", "volume", rules.RowCount())
SAME_NEWS = {"volume": "rows", "null_share": "nulls", "duplicate_rows": "repeated_rows"}
"""The clause of a monitor's finding that says the same as each check of the whole relation."""

Outcome = Finding | Unevaluated | Observation


@dataclass(frozen=True)
class ObservedRelation:
    """A mart or a watched relation, with its history in time order. Only a mart has `build` and `expectations`."""

    resource_id: str
    relation: Relation
    build: Observation | None
    expectations: Mapping[str, object] | None
    earlier_counts: Sequence[Count]
    earlier_shares: Sequence[Mapping[str, float]]
    source: Source | None
    """Given for a relation on another engine."""

    @property
    def target(self) -> watching.Target:
        last_rows = self.earlier_counts[-1][1] if self.earlier_counts else None
        version = str(self.build.build_id) if self.build else None
        return watching.Target(self.resource_id, self.relation, version, last_rows, source=self.source)


@dataclass(frozen=True)
class Examination:
    evaluation: Evaluation
    observations: Sequence[Observation]
    monitored: Mapping[str, watching.Outcome]
    elsewhere: Collection[str]
    """The resources on other engines."""

    @property
    def summary(self) -> Summary:
        return self.evaluation.summary


def list_resources(ctx: Context) -> list[str]:
    """List the built marts, the watched relations, and whatever still has a finding, so that it can be resolved."""
    with ctx.warehouse.read() as tx:
        current = [row.resource_id for row in tx.execute(SQL["relations"], _scope(ctx))]
        current += findings.resources_with_findings(tx, MODE)
        seen = [row.resource_id for row in tx.execute(SQL["seen"])] if ctx.settings.watch_servers else []
    return sorted({*current, *_pick_elsewhere(ctx, seen), *servers.list_resources(ctx)})


def find_target(ctx: Context, name: str) -> watching.Target:
    """Find a watched relation or a built mart by its resource id, as `schema.relation`, or as `mart.id`."""
    ids = name, resource_id("watch", name), resource_id("mart", name.removeprefix("mart."))
    for resource in ids:
        if schema := servers.find_schema(ctx.settings, resource):
            return watching.Target(resource, schema.relation_of(resource))
    with ctx.warehouse.read() as tx:
        for subject in _read_subjects(ctx, tx, ids, {}):
            return subject.target
    raise failure("monitors.unknown", name=name)


def examine(ctx: Context, units: Sequence[str], now: datetime | None = None) -> Examination:
    with servers.open_sources(ctx, units) as opened:
        return _examine(ctx, units, opened, now or datetime.now(UTC))


def _examine(ctx: Context, units: Sequence[str], opened: servers.Opened, now: datetime) -> Examination:
    with ctx.warehouse.read() as tx:
        subjects = list(_read_subjects(ctx, tx, units, opened.sources))
        marts = [subject.relation.name for subject in subjects if subject.build]
        decided = {row.resource_id for row in tx.execute(SQL["decided"], {"marts": marts})}
    limits = ctx.settings.contracts
    executor = PostgresExecutor(partial(watching.read_aside, ctx), 0, limits.connections, limits.timeout_seconds)
    targets = [replace(each.target, follows_a_decision=each.resource_id in decided) for each in subjects]
    monitored = watching.examine(ctx, targets, now)
    known = {each.resource_id: _repeat_last_look(each, monitored.get(each.resource_id), now) for each in subjects}
    checked = [subject for subject in subjects if not known[subject.resource_id] and not subject.source]
    suites = list(_make_suites(ctx, checked))
    results = dict(zip((subject.resource_id for subject in checked), executor.run(suites), strict=True))
    outcomes: list[Outcome] = list(_explain_problems(ctx, opened))
    for subject in subjects:
        resource = subject.resource_id
        whole = list(_evaluate(ctx, subject, known[resource], results.get(resource, ()), now))
        if (stored := monitored.get(resource, watching.Outcome()).stored) and not isinstance(whole[-1], Observation):
            stored.stamp = None  # it was not counted, so the next run has no count to repeat
        outcomes += [*whole, *_add_monitors(whole, monitored.get(resource, watching.Outcome()))]
    problems = [outcome for outcome in outcomes if isinstance(outcome, Finding)]
    unevaluated = [outcome for outcome in outcomes if isinstance(outcome, Unevaluated)]
    observations = [outcome for outcome in outcomes if isinstance(outcome, Observation)]
    evaluation = findings.evaluation(ctx, MODE, units, problems, unevaluated)
    return Examination(evaluation, observations, monitored, _pick_elsewhere(ctx, units))


def record(ctx: Context, examination: Examination) -> Summary:
    evaluation = examination.evaluation
    unusual = [finding.resource_id for finding in evaluation.findings if finding.check in ("volume", "null_share")]
    with ctx.warehouse.write() as tx:
        overtaken = watching.record(tx, examination.monitored)
        changes = findings.record(tx, _leave_anomalies_of(overtaken, evaluation))
        tx.execute(SQL["observe"], {"observations": jsonb(examination.observations), "unusual": unusual})
        tx.execute(SQL["forget"], {"resources": list(evaluation.resources)})
        if examination.elsewhere:
            _record_seen(tx, examination)
    return examination.summary | changes


def _pick_elsewhere(ctx: Context, resources: Sequence[str]) -> set[str]:
    return {each for each in resources if servers.find_schema(ctx.settings, each)}


def _explain_problems(ctx: Context, opened: servers.Opened) -> Iterator[Unevaluated]:
    """While a whole schema is not evaluated, its relations keep their findings, and get none that says so again."""
    for resource, reason in opened.problems.items():
        schema = servers.find_schema(ctx.settings, resource)
        is_announced = schema is not None and schema.resource_id in opened.problems.keys() - {resource}
        yield Unevaluated(resource, reason, is_announced=is_announced)


def _record_seen(tx: Tx, examination: Examination) -> None:
    """Note the relations on other engines that were looked at, as the audit does those of the warehouse."""
    seen = [each.resource_id for each in examination.observations if each.resource_id in examination.elsewhere]
    gone = {*examination.elsewhere} - {*seen} - {each.resource_id for each in examination.evaluation.unevaluated}
    tx.execute(AUDIT_SQL["record"], {"resources": seen, "hits": [0] * len(seen), "gone": list(gone)})


def _leave_anomalies_of(resources: Collection[str], evaluation: Evaluation) -> Evaluation:
    """Neither open nor resolve these resources' anomalies, because what was found of them is out of date."""
    kept = [each for each in evaluation.findings if each.check != watching.CHECK or each.resource_id not in resources]
    gaps = [Unevaluated(each, message("monitors.overtaken"), watching.CHECK, is_announced=True) for each in resources]
    return replace(evaluation, findings=kept, unevaluated=[*evaluation.unevaluated, *gaps])


def _repeat_last_look(
    subject: ObservedRelation, monitored: watching.Outcome | None, now: datetime
) -> Observation | None:
    """Return a watched relation's last measurements as today's, if it has not changed since."""
    if subject.build or not subject.earlier_counts or not monitored or not monitored.is_unchanged:
        return None
    return Observation(subject.resource_id, now, subject.earlier_counts[-1][1], None, subject.earlier_shares[-1])


def _add_monitors(whole: Sequence[Outcome], monitored: watching.Outcome) -> Iterator[Outcome]:
    """Yield what the monitors found, less what a check of the whole relation already says."""
    if not any(isinstance(outcome, Unevaluated) and not outcome.check for outcome in whole):
        yield from monitored.gaps
    found = [each for each in whole if isinstance(each, Finding) and each.check in SAME_NEWS]
    told = [(SAME_NEWS[each.check], each.key if each.check == "null_share" else None) for each in found]
    yield from (each for each in monitored.findings if not any(is_about(each.message, *news) for news in told))


def _scope(ctx: Context, units: Sequence[str] | None = None) -> dict[str, object]:
    """A schema's name may hold dots too, so a table's name is whatever follows any dot of its resource id."""
    names = units and [unit[at + 1 :] for unit in units for at, letter in enumerate(unit) if letter == "."]
    return {"watch": list(ctx.settings.watch), "store": STORE, "names": names}


def _read_subjects(
    ctx: Context, tx: Tx, units: Sequence[str], sources: Mapping[str, Source]
) -> Iterator[ObservedRelation]:
    elsewhere = [{"resource_id": name, **vars(source.table.relation)} for name, source in sources.items()]
    query = SQL["subjects"].format(relations=SQL["relations"])
    for row in tx.execute(query, _scope(ctx, units) | {"units": list(units), "elsewhere": jsonb(elsewhere)}):
        build = row.build_id and Observation(row.resource_id, row.built_at, row.rows, row.build_id, row.shares or {})
        counts = list(zip(row.earlier_moments or (), row.earlier_rows or (), strict=True))
        relation = Relation(row.schema_name, row.table_name)
        shares, source = row.earlier_shares or (), sources.get(row.resource_id)
        yield ObservedRelation(row.resource_id, relation, build, row.expectations, counts, shares, source)


def _make_suites(ctx: Context, subjects: Sequence[ObservedRelation]) -> Iterator[Suite]:
    """Make each relation's checks from its mart file as saved now, or from the stored copy if the file is invalid."""
    wanted = {subject.resource_id for subject in subjects}
    files = read_marts(path for path in mart_paths(ctx.root) if resource_id("mart", path.stem) in wanted).definitions
    for subject in subjects:
        if subject.build is None:
            yield Suite(subject.relation, (COUNT,))
            continue
        definition = files.get(subject.relation.name)
        expected = definition.expectations if definition else Expectations.model_validate(subject.expectations)
        yield Suite(subject.relation, declared.make_checks(expected, subject.build.rows, ctx.settings.checks))


def _evaluate(
    ctx: Context, subject: ObservedRelation, known: Observation | None, results: Sequence[Result], now: datetime
) -> Iterator[Outcome]:
    """Yield a relation's findings and its new observation. A mart's rows were already counted when it was built."""
    if current := subject.build or known:
        for result in results:
            yield from declared.report_result(subject.resource_id, result)
    elif subject.source:
        try:
            current = _observe_elsewhere(ctx, subject.resource_id, subject.source, now)
        except DqopsError as error:
            yield Unevaluated(subject.resource_id, error.message)
            return
    else:
        [count] = results
        if count.value is None:
            yield Unevaluated(subject.resource_id, count.message or count.status)
            return
        current = Observation(subject.resource_id, now, int(count.value))
    current = replace(current, at=current.at.astimezone(ZoneInfo(ctx.settings.schedule.timezone)))
    try:
        if ctx.settings.checks.null_share.enabled and current.rows >= derived.MIN_ROWS and not current.null_shares:
            current = replace(current, null_shares=retry_when_locked(lambda: _sample_nulls(ctx, subject.relation)))
    except (psycopg.Error, DqopsError) as error:
        reason = explain_gap(error) if isinstance(error, psycopg.Error) else error.message
        yield Unevaluated(subject.resource_id, reason, "null_share")
    yield from derived.check_volume(current, subject.earlier_counts, ctx.settings.checks.volume)
    yield from derived.check_null_shares(current, subject.earlier_shares, ctx.settings.checks.null_share)
    yield current


def _observe_elsewhere(ctx: Context, resource: str, source: Source, now: datetime) -> Observation:
    """Count the NULLs of all rows: an engine samples whole files, which may differ from the others."""
    if not ctx.settings.checks.null_share.enabled:
        return Observation(resource, now, measure.count_rows(source, "true").rows)
    rows, shares = measure.count_nulls(source)
    return Observation(resource, now, rows, None, shares if rows >= derived.MIN_ROWS else {})


def _sample_nulls(ctx: Context, relation: Relation) -> dict[str, float]:
    with watching.reading(ctx) as tx:
        return measure_sample(tx, relation).null_shares
