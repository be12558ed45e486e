"""Ingest files, and at once apply the renames that were approved for their resources."""

from collections.abc import Sequence

from dqops.core.context import Context
from dqops.loading.intake import sweep
from dqops.loading.intake.ingest import Ingested
from dqops.loading.intake.sources import Source
from dqops.loading.repair.lane import apply_remembered_renames


def ingest_all(ctx: Context, sources: Sequence[Source]) -> list[Ingested]:
    results = sweep.ingest_all(ctx, sources)
    apply_remembered_renames(ctx, [result.resource for result in results if result.status == "loaded"])
    return results


def ingest_file(ctx: Context, identity: str, location: str, **settings: object) -> Ingested:
    result = sweep.ingest_file(ctx, identity, location, **settings)
    apply_remembered_renames(ctx, [identity] if result.status == "loaded" else [])
    return result
