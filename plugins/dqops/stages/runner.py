"""A stage lists its units, plans a batch of them without changing anything, and applies the plan."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Generic, Protocol, TypeVar
from zlib import crc32

import psycopg

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import jsonb
from dqops.core.progress import progress
from dqops.core.queries import queries
from dqops.core.summary import Summary, merge
from dqops.findings import Evaluation, Finding
from dqops.messages import message
from dqops.messages.errors import describe

SQL = queries("stages/runs")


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
    """Run a stage on the given units, or on all of its own, and record the run."""
    started = datetime.now(UTC)
    summary = _run(stage, ctx, lambda: stage.units(ctx) if units is None else units)
    record_run(ctx, stage.name, started, summary)
    return summary


def count_shards(stage: Stage[P], ctx: Context) -> int:
    """How many workers the stage's units are worth."""
    scale = ctx.settings.scale
    return min(math.ceil(len(stage.units(ctx)) / scale.units_per_task) or 1, scale.max_tasks)


def run_shard(stage: Stage[P], ctx: Context, index: int, count: int) -> Summary:
    """Run one worker's share. Whoever merges the shards records the run.

    A unit's shard follows from its name alone, so workers need no list, and agree even while units come and go.
    """
    return _run(stage, ctx, lambda: [unit for unit in stage.units(ctx) if crc32(unit.encode()) % count == index])


def _run(stage: Stage[P], ctx: Context, list_units: Callable[[], Sequence[str]]) -> Summary:
    """A crash becomes a finding, and is raised."""
    started = datetime.now(UTC)
    summary: Summary = {}
    try:
        units = list_units()
        size = stage.batch_size or len(units) or 1
        for start in range(0, len(units) or 1, size):  # a stage with no units still gives its summary
            plan = stage.plan(ctx, units[start : start + size])
            summary = merge(summary, stage.apply(ctx, plan) if ctx.persist else plan.summary)
            progress(stage.name, min(start + size, len(units)), len(units))
    except Exception as error:
        with suppress(psycopg.Error):  # the database may be what failed
            record_run(ctx, stage.name, started, summary, error=describe(error))
        raise
    return summary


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
