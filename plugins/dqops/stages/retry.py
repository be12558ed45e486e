"""Reload what failed through our own fault or would now be read differently, then build the marts that need it."""

from collections.abc import Sequence
from dataclasses import replace

from dqops.core.context import Context
from dqops.core.resources import resource_id
from dqops.core.summary import Summary, merge, name_outcomes
from dqops.loading.ingestion import ingest_all
from dqops.loading.intake import load_findings, sweep
from dqops.loading.intake.catalogues.store import read_sources
from dqops.marts.build import build_marts, summarise
from dqops.marts.definition import load_marts
from dqops.marts.due import marts_to_retry
from dqops.stages.runner import Stage


def list_units(ctx: Context) -> list[str]:
    """List all sources and marts. Most will turn out not to need it."""
    return [*read_sources(ctx).by_id, *(resource_id("mart", name) for name in load_marts(ctx.root).marts)]


def run(ctx: Context, units: Sequence[str]) -> Summary:
    declared, wanted = read_sources(ctx), set(units)
    sources = sweep.to_retry(ctx, [source for source in declared.by_id.values() if source.id in wanted])
    second_try = replace(ctx, run_id=f"{ctx.run_id}/retry")  # it counts also where one command runs the whole chain
    held = load_findings.list_held(ctx)
    results = ingest_all(second_try, sources)
    loads = sweep.summarise(results) | sweep.name_loads(ctx, results)
    reported = load_findings.report(ctx, declared, held_before=held)  # also resolves what rescue has just mended
    builds = build_marts(ctx, [name for name in marts_to_retry(ctx) if resource_id("mart", name) in wanted])
    recovered = sum(build.status == "built" and bool(build.rows) for build in builds)
    summary = merge(loads, reported, summarise(builds), {"recovered": recovered})
    if not ctx.persist:
        summary = merge(summary, name_outcomes((resource_id("mart", each.id), each.status) for each in builds))
    if sources and not ctx.persist:  # which marts are due is known only once the sources are really reloaded
        summary["not_evaluated_reasons"] = ["the marts that read the reloaded sources"]
    return summary


STAGE = Stage.rehearsed("retry", list_units, run)
