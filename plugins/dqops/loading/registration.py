"""Register what the user's own loader made, with as much provenance as they can give."""

import shutil
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from dqops.core.context import Context
from dqops.core.summary import Summary
from dqops.loading.drift.sweep import snapshot_now
from dqops.loading.intake.catalogues.store import read_sources
from dqops.loading.intake.evidence import archive, evidence_store, temporary_file
from dqops.loading.intake.load_findings import report
from dqops.loading.registry.fingerprint import describe_user_code, file_hash
from dqops.loading.registry.publishing import publish_held
from dqops.loading.registry.register import Load, Registered, loads_from_query, register
from dqops.loading.repair.lane import apply_remembered_renames
from dqops.quality.candidates.holds import Hold
from dqops.sql.names import parse_relation


def register_table(
    ctx: Context,
    table: str,
    identity: str,
    *,
    parser: Path | None = None,
    source: Path | None = None,
    loaded_at: datetime | None = None,
) -> Registered:
    """Register one table. `parser` is fingerprinted, and `source` kept as evidence. What is not given stays NULL."""
    with ctx.warehouse.read() as tx:
        relation = parse_relation(tx, table)
    load = Load(identity, relation.schema, relation.name, loaded_at=loaded_at)
    if parser:
        code = describe_user_code([parser])
        load = replace(load, parser_version=code.fingerprint, libraries=code.libraries)
    if source:
        with temporary_file("") as copy:  # the loader may overwrite the file between hashing and archiving
            shutil.copyfile(source, copy)
            digest = file_hash(copy)
            address = archive(evidence_store(ctx), copy, digest) if ctx.persist else None
        load = replace(load, source_file_hash=digest, evidence_address=address)
    [result] = _register(ctx, [load])
    report(ctx, read_sources(ctx), only={identity})
    return result


def register_query(ctx: Context, query: str) -> Summary:
    results = _register(ctx, loads_from_query(ctx, query))
    report(ctx, read_sources(ctx))
    return {
        "tables": len(results),
        "new_versions": sum(result.new for result in results),
        "rejected": sum(result.status == "rejected" for result in results),
        "held": sum(result.status == "held" for result in results),
    }


def publish_load(ctx: Context, user: str, hold: Hold) -> None:
    """Make a held version live, and bring its findings up to date. Drift sees it now, before any mart reads it."""
    publish_held(ctx, user, hold.id)
    apply_remembered_renames(ctx, [hold.resource_id])
    snapshot_now(ctx, [hold.resource_id])
    report(ctx, read_sources(ctx), only={hold.resource_id})


def _register(ctx: Context, loads: list[Load]) -> list[Registered]:
    """Register the loads and snapshot them, since a loader may replace its table again before the chain runs."""
    contracts = {source.id: source.contract for source in read_sources(ctx).by_id.values()}
    results = register(ctx, [replace(load, contract=contracts.get(load.resource_identity)) for load in loads])
    resources = sorted({result.resource_identity for result in results if result.new})
    apply_remembered_renames(ctx, resources)
    snapshot_now(ctx, resources)
    return results
