"""The expectations stage: measure each relation, judge it, and add what was seen to its history."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

import psycopg

from dqops.checks import rules
from dqops.checks.model import Check, Result, Suite
from dqops.checks.postgres import PostgresExecutor
from dqops.core import findings
from dqops.core.context import Context
from dqops.core.database import jsonb, reason_of
from dqops.core.errors import DqopsError
from dqops.core.findings import Evaluation, Finding, Unevaluated
from dqops.core.queries import queries
from dqops.core.summary import Summary
from dqops.expectations import declared, derived
from dqops.expectations.derived import Observation
from dqops.marts.definition import Expectations, mart_paths, read_marts, resource_id
from dqops.marts.sources import STORE
from dqops.profile.sample import null_shares

SQL = queries("expectations/sweep")
MODE = "expectations"

COUNT = Check("", "volume", rules.RowCount())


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
        current = [row.resource_id for row in tx.execute(SQL["subjects"], _scope(ctx, None))]
        return sorted({*current, *findings.resources_with_findings(tx, MODE)})


def examine(ctx: Context, units: Sequence[str]) -> Examined:
    with ctx.warehouse.read() as tx:
        subjects = tx.execute(SQL["subjects"], _scope(ctx, units)).fetchall()
    limits = ctx.settings.contracts
    executor = PostgresExecutor(ctx.warehouse.read, 0, limits.connections, limits.timeout_seconds)
    judged: list[Finding | Unevaluated] = []
    observations = []
    for subject, results in zip(subjects, executor.run(_suites(ctx, subjects)), strict=True):
        observation = _counted(ctx, subject, results)
        if isinstance(observation, Unevaluated):
            judged.append(observation)
            continue
        judged += [
            each
            for result in results
            if result.check != COUNT
            for each in declared.findings_of(subject.resource_id, result)
        ]
        shares = _null_shares(ctx, subject, observation.rows)
        if isinstance(shares, Unevaluated):
            judged.append(shares)
        else:
            observation = replace(observation, null_shares=shares)
        judged += _against_history(ctx, observation)
        observations.append(observation)
    found = [each for each in judged if isinstance(each, Finding)]
    gaps = [each for each in judged if isinstance(each, Unevaluated)]
    return Examined(findings.evaluation(ctx, MODE, units, found, gaps), observations)


def record(ctx: Context, examined: Examined) -> Summary:
    unusual = [finding.resource_id for finding in examined.seen.findings if finding.check in ("volume", "null_share")]
    with ctx.warehouse.write() as tx:
        changes = findings.record(tx, examined.seen)
        tx.execute(SQL["observe"], {"observations": jsonb(examined.observations), "unusual": unusual})
        tx.execute(SQL["forget"], {"resources": list(examined.seen.resources)})
    return examined.summary | changes


def _scope(ctx: Context, units: Sequence[str] | None) -> dict[str, object]:
    return {"watch": list(ctx.settings.watch), "store": STORE, "units": None if units is None else list(units)}


def _suites(ctx: Context, subjects: Sequence[Any]) -> list[Suite]:
    """A mart's file counts as soon as it is saved. If it cannot be read, what its last build stored stands."""
    wanted = {subject.resource_id for subject in subjects}
    files = read_marts(path for path in mart_paths(ctx.root) if resource_id(path.stem) in wanted).definitions
    suites = []
    for subject in subjects:
        checks: tuple[Check, ...] = (COUNT,)
        if subject.build_id is not None:
            name = subject.table_name
            expected = files[name].expectations if name in files else Expectations.model_validate(subject.expectations)
            checks = declared.mart_checks(expected, subject.row_count, ctx.settings.checks)
        suites.append(Suite(rules.Relation(subject.schema_name, subject.table_name), checks))
    return suites


def _counted(ctx: Context, subject: Any, results: Sequence[Result]) -> Observation | Unevaluated:
    """A mart's count was taken when it was built. A watched relation's was taken just now."""
    zone = ZoneInfo(ctx.settings.schedule.timezone)
    if subject.build_id is not None:
        return Observation(subject.resource_id, subject.built_at.astimezone(zone), subject.row_count, subject.build_id)
    [count] = results
    if count.value is None:
        return Unevaluated(subject.resource_id, count.message.text() if count.message else count.status)
    return Observation(subject.resource_id, datetime.now(UTC).astimezone(zone), int(count.value))


def _null_shares(ctx: Context, subject: Any, rows: int) -> dict[str, float] | Unevaluated:
    if not ctx.settings.checks.null_share.enabled or rows < derived.MIN_ROWS:
        return {}
    try:
        with ctx.warehouse.read(statement_timeout=f"{ctx.settings.contracts.timeout_seconds}s") as tx:
            return null_shares(tx, subject.schema_name, subject.table_name)
    except (psycopg.Error, DqopsError) as error:
        reason = reason_of(error) if isinstance(error, psycopg.Error) else str(error)
        return Unevaluated(subject.resource_id, reason, "null_share")


def _against_history(ctx: Context, now: Observation) -> Iterator[Finding]:
    params = {"resource": now.resource_id, "build": now.build_id}
    with ctx.warehouse.read() as tx:
        counts = tx.execute(SQL["earlier_looks" if now.build_id is None else "earlier_builds"], params).fetchall()
        shares = [row.null_shares for row in tx.execute(SQL["earlier_null_shares"], params)]
    yield from derived.volume(now, counts, ctx.settings.checks.volume)
    yield from derived.null_jumps(now, shares, ctx.settings.checks.null_share)
