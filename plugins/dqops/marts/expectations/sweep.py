"""The expectations stage: measure each relation, judge it, and add what was seen to its history."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import psycopg

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import Tx, jsonb, reason_of
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.core.summary import Summary
from dqops.findings import Evaluation, Finding, Unevaluated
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
from dqops.quality.profile.sample import null_shares
from dqops.sql.names import Relation

SQL = queries("marts/expectations/sweep")
MODE = "expectations"

COUNT = Check("", "volume", rules.RowCount())


@dataclass(frozen=True)
class Subject:
    """A mart, with its latest `build` and what that declared, or else a watched relation. Its past is in time order."""

    resource_id: str
    relation: Relation
    build: Observation | None
    expectations: Mapping[str, object] | None
    earlier_counts: Sequence[Count]
    earlier_shares: Sequence[Mapping[str, float]]


@dataclass(frozen=True)
class Examined:
    seen: Evaluation
    observations: Sequence[Observation]

    @property
    def summary(self) -> Summary:
        return self.seen.summary


def resources(ctx: Context) -> list[str]:
    """Built marts and watched relations, and whatever still has a finding, so that it can be resolved."""
    with ctx.warehouse.read() as tx:
        current = [row.resource_id for row in tx.execute(SQL["relations"], _scope(ctx))]
        return sorted({*current, *findings.resources_with_findings(tx, MODE)})


def examine(ctx: Context, units: Sequence[str]) -> Examined:
    with ctx.warehouse.read() as tx:
        subjects = list(_subjects(ctx, tx, units))
    limits = ctx.settings.contracts
    executor = PostgresExecutor(ctx.warehouse.read, 0, limits.connections, limits.timeout_seconds)
    results = executor.run(list(_suites(ctx, subjects)))
    judged = [each for subject, own in zip(subjects, results, strict=True) for each in _judged(ctx, subject, own)]
    found = [each for each in judged if isinstance(each, Finding)]
    gaps = [each for each in judged if isinstance(each, Unevaluated)]
    observations = [each for each in judged if isinstance(each, Observation)]
    return Examined(findings.evaluation(ctx, MODE, units, found, gaps), observations)


def record(ctx: Context, examined: Examined) -> Summary:
    unusual = [finding.resource_id for finding in examined.seen.findings if finding.check in ("volume", "null_share")]
    with ctx.warehouse.write() as tx:
        changes = findings.record(tx, examined.seen)
        tx.execute(SQL["observe"], {"observations": jsonb(examined.observations), "unusual": unusual})
        tx.execute(SQL["forget"], {"resources": list(examined.seen.resources)})
    return examined.summary | changes


def _scope(ctx: Context) -> dict[str, object]:
    return {"watch": list(ctx.settings.watch), "store": STORE}


def _subjects(ctx: Context, tx: Tx, units: Sequence[str]) -> Iterator[Subject]:
    query = SQL["subjects"].format(relations=SQL["relations"])
    for row in tx.execute(query, _scope(ctx) | {"units": list(units)}):
        build = row.build_id and Observation(row.resource_id, row.built_at, row.rows, row.build_id, row.shares or {})
        counts = list(zip(row.earlier_moments or (), row.earlier_rows or (), strict=True))
        relation = Relation(row.schema_name, row.table_name)
        yield Subject(row.resource_id, relation, build, row.expectations, counts, row.earlier_shares or ())


def _suites(ctx: Context, subjects: Sequence[Subject]) -> Iterator[Suite]:
    """A mart's file counts as soon as it is saved. If it cannot be read, what its last build stored stands."""
    wanted = {subject.resource_id for subject in subjects}
    files = read_marts(path for path in mart_paths(ctx.root) if resource_id("mart", path.stem) in wanted).definitions
    for subject in subjects:
        if subject.build is None:
            yield Suite(subject.relation, (COUNT,))
            continue
        saved = files.get(subject.relation.name)
        expected = saved.expectations if saved else Expectations.model_validate(subject.expectations)
        yield Suite(subject.relation, declared.mart_checks(expected, subject.build.rows, ctx.settings.checks))


def _judged(ctx: Context, subject: Subject, results: Sequence[Result]) -> Iterator[Finding | Unevaluated | Observation]:
    """A mart's rows were counted when it was built. A watched relation's were counted just now."""
    if now := subject.build:
        for result in results:
            yield from declared.findings_of(subject.resource_id, result)
    else:
        [count] = results
        if count.value is None:
            yield Unevaluated(subject.resource_id, count.message.text() if count.message else count.status)
            return
        now = Observation(subject.resource_id, datetime.now(UTC), int(count.value))
    now = replace(now, at=now.at.astimezone(ZoneInfo(ctx.settings.schedule.timezone)))
    try:
        now = replace(now, null_shares=now.null_shares or _null_shares(ctx, subject.relation, now.rows))
    except (psycopg.Error, DqopsError) as error:
        reason = reason_of(error) if isinstance(error, psycopg.Error) else str(error)
        yield Unevaluated(subject.resource_id, reason, "null_share")
    yield from derived.volume(now, subject.earlier_counts, ctx.settings.checks.volume)
    yield from derived.null_jumps(now, subject.earlier_shares, ctx.settings.checks.null_share)
    yield now


def _null_shares(ctx: Context, relation: Relation, rows: int) -> dict[str, float]:
    if not ctx.settings.checks.null_share.enabled or rows < derived.MIN_ROWS:
        return {}
    with ctx.warehouse.read(statement_timeout=f"{ctx.settings.contracts.timeout_seconds}s") as tx:
        return null_shares(tx, relation.schema, relation.name)
