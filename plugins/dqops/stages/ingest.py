"""Load each declared source whose bytes are new. Only a download tells that, so a dry run downloads too."""

from collections.abc import Sequence

from dqops.core.context import Context
from dqops.core.summary import Summary
from dqops.loading.ingestion import ingest_all
from dqops.loading.intake import load_findings
from dqops.loading.intake.sources import load_sources
from dqops.loading.intake.sweep import summarise
from dqops.stages.runner import Stage


def list_units(ctx: Context) -> list[str]:
    return load_findings.list_resources(ctx, load_sources(ctx.root))


def run(ctx: Context, units: Sequence[str]) -> Summary:
    declared, wanted = load_sources(ctx.root), set(units)
    results = ingest_all(ctx, [source for source in declared.by_id.values() if source.id in wanted])
    undeclared = {"not_declared": sorted(wanted - declared.by_id.keys())}
    return summarise(results) | undeclared | load_findings.report(ctx, declared, only=wanted)


STAGE = Stage.rehearsed("ingest", list_units, run)
