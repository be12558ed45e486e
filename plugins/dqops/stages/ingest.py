"""Load each declared source whose bytes are new. Only a download tells that, so a dry run downloads too."""

from collections.abc import Sequence

from dqops.core.context import Context
from dqops.core.summary import Summary, merge
from dqops.loading.ingestion import ingest_all
from dqops.loading.intake import load_findings
from dqops.loading.intake.catalogues.refresh import refresh_sources
from dqops.loading.intake.catalogues.store import read_passed_over, read_sources
from dqops.loading.intake.sweep import name_loads, summarise
from dqops.stages.runner import Stage


def list_units(ctx: Context) -> list[str]:
    """List the catalogues anew, once in a run, and name every resource."""
    return load_findings.list_resources(ctx, refresh_sources(ctx))


def run(ctx: Context, units: Sequence[str]) -> Summary:
    # A dry run has stored no listing.
    declared, wanted = read_sources(ctx) if ctx.persist else refresh_sources(ctx), set(units)
    held = load_findings.list_held(ctx)
    results = ingest_all(ctx, [source for source in declared.by_id.values() if source.id in wanted])
    listing: Summary = {
        "not_declared": sorted(wanted.difference(declared.by_id, declared.catalogues, declared.vanished))
    }
    if declared.catalogues:
        listing |= {"catalogues_failed": len(wanted & declared.listing_problems.keys())}
        listing |= {"files_passed_over": len(read_passed_over(ctx, declared, wanted))} if ctx.persist else {}
    reported = load_findings.report(ctx, declared, only=wanted, held_before=held)
    return summarise(results) | listing | merge(name_loads(ctx, results), reported)


STAGE = Stage.rehearsed("ingest", list_units, run)
