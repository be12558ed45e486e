"""A stage lists its units, plans a batch of them without changing anything, and applies the plan."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Generic, Protocol, TypeVar

import psycopg

from dqops.core import findings
from dqops.core.context import Context
from dqops.core.database import jsonb
from dqops.core.errors import describe
from dqops.core.findings import Evaluation, Finding
from dqops.core.messages import message
from dqops.core.queries import queries
from dqops.core.summary import Summary, merge

log = logging.getLogger(__name__)
SQL = queries("core/stage_runs")


class Plan(Protocol):
    @property
    def summary(self) -> Summary:
        """What a dry run reports."""


P = TypeVar("P", bound=Plan)


@dataclass(frozen=True)
class Stage(Generic[P]):
    name: str
    units: Callable[[Context], Sequence[str]]
    plan: Callable[[Context, Sequence[str]], P]
    apply: Callable[[Context, P], Summary]
    """Carries the plan out, and returns the batch's whole summary."""
    batch_size: int | None = None
    """None plans all units together."""


def run_stage(stage: Stage[P], ctx: Context, units: Sequence[str] | None = None) -> Summary:
    """Run a stage on the given units, or on all of its own. A crash becomes a finding, and is raised."""
    started = datetime.now(UTC)
    try:
        summary = merge(*(run_batch(stage, ctx, batch) for batch in batches(stage, ctx, units)))
    except Exception as error:
        with suppress(psycopg.Error):  # the database may be what failed
            record_run(ctx, stage.name, started, {}, error=describe(error))
        raise
    record_run(ctx, stage.name, started, summary)
    return summary


def batches(stage: Stage[P], ctx: Context, units: Sequence[str] | None = None) -> list[Sequence[str]]:
    """There is always one, so that a stage with no units still gives its summary."""
    units = stage.units(ctx) if units is None else units
    size = stage.batch_size or len(units) or 1
    return [units[start : start + size] for start in range(0, len(units) or 1, size)]


def run_batch(stage: Stage[P], ctx: Context, units: Sequence[str]) -> Summary:
    log.info("%s: %s %d units", stage.name, "running" if ctx.persist else "planning", len(units))
    plan = stage.plan(ctx, units)
    return stage.apply(ctx, plan) if ctx.persist else plan.summary


def record_run(ctx: Context, stage: str, started: datetime, summary: Summary, error: str | None = None) -> None:
    """Keep the outcome of a run, and open or resolve the finding that says the stage crashes."""
    if not ctx.persist:
        return
    resource = f"stage::{stage}"
    crash = message("core.stage_failed", stage=stage, error=error)
    found = [Finding(resource, "stage_failed", "critical", crash)] if error else []
    run = {"stage": stage, "run_id": ctx.run_id, "started": started, "summary": jsonb(summary), "error": error}
    with ctx.warehouse.write() as tx:
        tx.execute(SQL["record"], run)
        findings.record(tx, Evaluation("stage", [resource], found))


def has_failure_on_record(ctx: Context, stage: str) -> bool:
    with ctx.warehouse.read() as tx:
        return bool(tx.execute(SQL["failures"], {"stage": stage, "run_id": ctx.run_id}).rowcount)
