"""Ingest files, and at once apply the renames that were approved for their resources."""

from collections.abc import Sequence
from dataclasses import replace

from dqops.core.context import Context
from dqops.loading.intake import sweep
from dqops.loading.intake.bundles import describe_bundle
from dqops.loading.intake.ingest import Ingested
from dqops.loading.intake.sources import Source
from dqops.loading.repair.lane import apply_remembered_renames
from dqops.quality.candidates.holds import describe_hold, list_holds


def ingest_all(ctx: Context, sources: Sequence[Source]) -> list[Ingested]:
    return _with_renames(ctx, sweep.ingest_all(ctx, sources))


def ingest_file(ctx: Context, identity: str, location: str, **settings: object) -> Ingested:
    [result] = _with_renames(ctx, [sweep.ingest_file(ctx, identity, location, **settings)])
    return result


def _with_renames(ctx: Context, results: Sequence[Ingested]) -> list[Ingested]:
    results = [
        describe_bundle(each.resource, _with_renames(ctx, each.parts)) if each.parts else each for each in results
    ]
    new = [result.resource for result in results if result.status in ("loaded", "held") and not result.parts]
    repaired = set(apply_remembered_renames(ctx, new))
    return [_describe_repaired(ctx, result) if result.resource in repaired else result for result in results]


def _describe_repaired(ctx: Context, result: Ingested) -> Ingested:
    """Say whether the repair went live. A file may have been held only because its contract wants the earlier name."""
    with ctx.warehouse.read() as tx:
        for hold in list_holds(tx, result.resource):
            return replace(result, status="held", reason=describe_hold(hold), hold=hold.id)
    return replace(result, status="loaded", reason=None, hold=None)
