"""Run a stage: list its units, plan a batch of them, and apply the plan or, in a dry run, preview it."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar
from zlib import crc32

import psycopg

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import jsonb
from dqops.core.progress import progress
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.core.summary import HIDDEN, Summary, merge, without_text
from dqops.findings import Evaluation, Finding
from dqops.messages import message
from dqops.messages.errors import describe

SQL = queries("stages/runs")

PlanT = TypeVar("PlanT")
ListUnits = Callable[[Context], Sequence[str]]


def _summary_of(ctx: Context, plan: Any) -> Summary:
    summary: Summary = plan.summary
    return summary


@dataclass(frozen=True)
class Stage(Generic[PlanT]):
    name: str
    units: ListUnits
    plan: Callable[[Context, Sequence[str]], PlanT]
    """Works out what to do for a batch of units, and changes nothing."""
    apply: Callable[[Context, PlanT], Summary]
    """Carries the plan out, and returns the batch's whole summary."""
    preview: Callable[[Context, PlanT], Summary] = _summary_of
    """What a dry run calls in place of `apply`. By default it reports the plan's own `summary`."""
    batch_size: int | None = None
    """None plans all units together."""

    @staticmethod
    def rehearsed(
        name: str, units: ListUnits, run: Callable[[Context, Sequence[str]], Summary]
    ) -> "Stage[Sequence[str]]":
        """Declare a stage that must do its work, such as a download, to learn what would change.

        Its plan is just its units. `run` is called in both kinds of run, and in a dry run it writes nothing.
        """
        return Stage(name, units, plan=lambda ctx, batch: batch, apply=run, preview=run)


def run_stage(stage: Stage[PlanT], ctx: Context, units: Sequence[str] | None = None) -> Summary:
    """Run a stage on the given units, or on all of its own, and record the run."""
    started = datetime.now(UTC)
    summary = _run_batches(stage, ctx, lambda: stage.units(ctx) if units is None else units)
    record_run(ctx, stage.name, started, summary)
    return summary


def count_shards(stage: Stage[PlanT], ctx: Context) -> int:
    """Return how many workers the stage's units are worth."""
    scale = ctx.settings.scale
    return min(math.ceil(len(stage.units(ctx)) / scale.units_per_task) or 1, scale.max_tasks)


def run_shard(stage: Stage[PlanT], ctx: Context, index: int, count: int) -> Summary:
    """Run one worker's share. Whoever merges the shards records the run.

    A unit's shard follows from its name alone, so workers need no list, and agree even while units come and go.
    """
    return _run_batches(
        stage, ctx, lambda: [unit for unit in stage.units(ctx) if crc32(unit.encode()) % count == index]
    )


def _run_batches(stage: Stage[PlanT], ctx: Context, list_units: Callable[[], Sequence[str]]) -> Summary:
    """Run the units batch by batch. A crash is recorded as a finding, and then raised."""
    started = datetime.now(UTC)
    finish = stage.apply if ctx.persist else stage.preview
    summary: Summary = {}
    try:
        units = list_units()
        size = stage.batch_size or len(units) or 1
        for start in range(0, len(units) or 1, size):  # a stage with no units still gives its summary
            plan = stage.plan(ctx, units[start : start + size])
            summary = merge(summary, finish(ctx, plan))
            progress(stage.name, min(start + size, len(units)), len(units))
    except Exception as error:
        with suppress(psycopg.Error):  # the database may be what failed
            record_run(ctx, stage.name, started, summary, error=describe(error))
        raise
    return summary


def record_run(ctx: Context, stage: str, started: datetime, summary: Summary, error: str | None = None) -> None:
    """Store how a run ended, and open or resolve the finding that says the stage crashes."""
    if not ctx.persist:
        return
    resource = resource_id("stage", stage)
    crash = message("core.stage_failed", stage=stage, error=error)
    found = [Finding(resource, "stage_failed", "critical", crash)] if error else []
    shown = jsonb(without_text(summary))  # the cause of a crash is in its finding, where only editors see it
    run = {"stage": stage, "run_id": ctx.run_id, "started": started, "summary": shown, "error": error and HIDDEN}
    with ctx.warehouse.write() as tx:
        tx.execute(SQL["record"], run)
        findings.record(tx, Evaluation("stage", [resource], found))


def has_failure_on_record(ctx: Context, stage: str) -> bool:
    with ctx.warehouse.read() as tx:
        return bool(tx.execute(SQL["failures"], {"stage": stage, "run_id": ctx.run_id}).rowcount)
