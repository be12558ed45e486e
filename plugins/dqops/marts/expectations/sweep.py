"""The expectations stage: measure each relation, check it, and add the measurements to its history."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import psycopg

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import Tx, jsonb
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.core.summary import Summary
from dqops.findings import Evaluation, Finding, Unevaluated
from dqops.findings.gaps import explain_gap
from dqops.marts.definition import Expectations, mart_paths, read_marts
from dqops.marts.expectations import declared
from dqops.marts.sources import STORE
from dqops.messages.errors import DqopsError
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check, Result, Suite
from dqops.quality.checks.postgres import PostgresExecutor
from dqops.quality.monitors import derived
from dqops.quality.monitors.baseline import Count
from dqops.quality.monitors.derived import Observation
from dqops.quality.profile.measure import measure_sample
from dqops.sql.names import Relation

SQL = queries("marts/expectations/sweep")
MODE = "expectations"
COUNT = Check("", "volume", rules.RowCount())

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


@dataclass(frozen=True)
class Examination:
    evaluation: Evaluation
    observations: Sequence[Observation]

    @property
    def summary(self) -> Summary:
        return self.evaluation.summary


def list_resources(ctx: Context) -> list[str]:
    """List the built marts, the watched relations, and whatever still has a finding, so that it can be resolved."""
    with ctx.warehouse.read() as tx:
        current = [row.resource_id for row in tx.execute(SQL["relations"], _scope(ctx))]
        return sorted({*current, *findings.resources_with_findings(tx, MODE)})


def examine(ctx: Context, units: Sequence[str]) -> Examination:
    with ctx.warehouse.read() as tx:
        subjects = list(_read_subjects(ctx, tx, units))
    limits = ctx.settings.contracts
    executor = PostgresExecutor(ctx.warehouse.read, 0, limits.connections, limits.timeout_seconds)
    results = executor.run(list(_make_suites(ctx, subjects)))
    outcomes: list[Outcome] = []
    for subject, subject_results in zip(subjects, results, strict=True):
        outcomes += _evaluate(ctx, subject, subject_results)
    problems = [outcome for outcome in outcomes if isinstance(outcome, Finding)]
    unevaluated = [outcome for outcome in outcomes if isinstance(outcome, Unevaluated)]
    observations = [outcome for outcome in outcomes if isinstance(outcome, Observation)]
    return Examination(findings.evaluation(ctx, MODE, units, problems, unevaluated), observations)


def record(ctx: Context, examination: Examination) -> Summary:
    evaluation = examination.evaluation
    unusual = [finding.resource_id for finding in evaluation.findings if finding.check in ("volume", "null_share")]
    with ctx.warehouse.write() as tx:
        changes = findings.record(tx, evaluation)
        tx.execute(SQL["observe"], {"observations": jsonb(examination.observations), "unusual": unusual})
        tx.execute(SQL["forget"], {"resources": list(evaluation.resources)})
    return examination.summary | changes


def _scope(ctx: Context) -> dict[str, object]:
    return {"watch": list(ctx.settings.watch), "store": STORE}


def _read_subjects(ctx: Context, tx: Tx, units: Sequence[str]) -> Iterator[ObservedRelation]:
    query = SQL["subjects"].format(relations=SQL["relations"])
    for row in tx.execute(query, _scope(ctx) | {"units": list(units)}):
        build = row.build_id and Observation(row.resource_id, row.built_at, row.rows, row.build_id, row.shares or {})
        counts = list(zip(row.earlier_moments or (), row.earlier_rows or (), strict=True))
        relation = Relation(row.schema_name, row.table_name)
        yield ObservedRelation(row.resource_id, relation, build, row.expectations, counts, row.earlier_shares or ())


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


def _evaluate(ctx: Context, subject: ObservedRelation, results: Sequence[Result]) -> Iterator[Outcome]:
    """Yield a relation's findings and its new observation. A mart's rows were already counted when it was built."""
    if current := subject.build:
        for result in results:
            yield from declared.report_result(subject.resource_id, result)
    else:
        [count] = results
        if count.value is None:
            yield Unevaluated(subject.resource_id, count.message or count.status)
            return
        current = Observation(subject.resource_id, datetime.now(UTC), int(count.value))
    current = replace(current, at=current.at.astimezone(ZoneInfo(ctx.settings.schedule.timezone)))
    try:
        if ctx.settings.checks.null_share.enabled and current.rows >= derived.MIN_ROWS and not current.null_shares:
            with ctx.warehouse.read(statement_timeout=f"{ctx.settings.contracts.timeout_seconds}s") as tx:
                current = replace(current, null_shares=measure_sample(tx, subject.relation).null_shares)
    except (psycopg.Error, DqopsError) as error:
        reason = explain_gap(error) if isinstance(error, psycopg.Error) else error.message
        yield Unevaluated(subject.resource_id, reason, "null_share")
    yield from derived.check_volume(current, subject.earlier_counts, ctx.settings.checks.volume)
    yield from derived.check_null_shares(current, subject.earlier_shares, ctx.settings.checks.null_share)
    yield current
