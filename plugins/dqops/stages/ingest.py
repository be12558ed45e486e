"""Load each declared source whose bytes are new."""

from collections.abc import Sequence
from dataclasses import dataclass

from dqops.core.context import Context
from dqops.core.summary import Summary
from dqops.loading.intake.load_findings import report, reported_on
from dqops.loading.intake.sources import load_sources
from dqops.loading.intake.sweep import ingest_all, summarise
from dqops.stages.runner import Stage


@dataclass(frozen=True)
class IngestPlan:
    """Only a download tells what is new, and a real run should download once. So the plan looks when it is asked."""

    ctx: Context
    units: Sequence[str]

    @property
    def summary(self) -> Summary:
        return run(self.ctx, self)


def units(ctx: Context) -> list[str]:
    return reported_on(ctx, load_sources(ctx.root))


def run(ctx: Context, planned: IngestPlan) -> Summary:
    declared, wanted = load_sources(ctx.root), set(planned.units)
    results = ingest_all(ctx, [source for source in declared.by_id.values() if source.id in wanted])
    undeclared = {"not_declared": sorted(wanted - declared.by_id.keys())}
    return summarise(results) | undeclared | report(ctx, declared, only=wanted)


STAGE = Stage("ingest", units, IngestPlan, run)
