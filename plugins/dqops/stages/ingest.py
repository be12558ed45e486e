"""Load each declared source whose bytes are new."""

from collections.abc import Sequence
from dataclasses import dataclass

from dqops.core.context import Context
from dqops.core.stage import Stage
from dqops.core.summary import Summary
from dqops.intake.problems import report
from dqops.intake.sources import Source, Sources, load_sources
from dqops.intake.sweep import ingest_all, summarise


@dataclass(frozen=True)
class IngestPlan:
    """Only a download tells what is new, and a real run should download once. So the plan looks when it is asked."""

    ctx: Context
    declared: Sources
    chosen: Sequence[Source]

    @property
    def summary(self) -> Summary:
        return run(self.ctx, self)


def units(ctx: Context) -> list[str]:
    return list(load_sources(ctx.root).by_id)


def plan(ctx: Context, identities: Sequence[str]) -> IngestPlan:
    declared = load_sources(ctx.root)
    return IngestPlan(ctx, declared, declared.select(identities))


def run(ctx: Context, planned: IngestPlan) -> Summary:
    return summarise(ingest_all(ctx, planned.chosen)) | report(ctx, planned.declared)


STAGE = Stage("ingest", units, plan, run)
