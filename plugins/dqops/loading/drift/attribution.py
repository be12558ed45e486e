"""When our code and the source's file have both changed, read the earlier file again to see which caused the drift."""

import logging

import psycopg

from dqops.core.context import Context
from dqops.core.database import fetch, reason_of
from dqops.core.queries import queries
from dqops.loading.drift.changes import changes_between
from dqops.loading.drift.snapshot import Snapshot
from dqops.loading.drift.verdict import Evidence
from dqops.loading.registry.versions import Version
from dqops.messages.errors import DqopsError
from dqops.quality.profile.sample import profile_sample

log = logging.getLogger(__name__)

SQL = queries("loading/drift/snapshots")


def read_earlier_file(ctx: Context, before: Snapshot, after: Snapshot) -> Evidence:
    if before.provenance.parse_settings is None or after.provenance.parse_settings is None:
        return "explains_it"  # the user's own loader, which dqops cannot run
    with ctx.warehouse.read() as tx:
        [earlier] = fetch(tx, Version, SQL["loaded_version"], {"id": before.version_id})
    if earlier.is_read_alike_by(after.provenance):
        return "reads_the_same"
    is_repair = earlier.id != before.version_id  # which differs from its own file, whatever reads that
    if earlier.source_file_hash == after.provenance.source_file_hash and not is_repair:
        return "explains_it"
    try:
        return _replay(ctx, earlier, after)
    except (DqopsError, psycopg.Error) as error:
        cause = reason_of(error) if isinstance(error, psycopg.Error) else type(error).__name__
        log.warning("The earlier file of %s could not be read again: %s", after.resource_id, cause)
        return "unavailable"


def _replay(ctx: Context, earlier: Version, after: Snapshot) -> Evidence:
    # The Reader is slow to import, and is needed only on the night that code has changed.
    from dqops.loading.intake.evidence import retrieve_version
    from dqops.loading.intake.parsers import load_parser
    from dqops.loading.intake.reread import reread
    from dqops.loading.intake.sources import Source

    source = Source(
        id=after.resource_id, location=earlier.source_location or "", **after.provenance.parse_settings or {}
    )
    parser = load_parser(ctx.root, source.parser)
    if parser.provenance(source).recipe != after.provenance.recipe:
        return "unavailable"  # the code has changed again since the later version was loaded
    with (
        retrieve_version(ctx, earlier) as file,
        ctx.warehouse.scratch(statement_timeout="6h") as tx,
        reread(ctx, tx, earlier, file, source, parser) as again,
    ):
        if not again.differences:
            return "reads_the_same"
        profile = profile_sample(tx, again.table)
    fault = again.loaded.rejection and again.loaded.rejection.key
    if fault or after.fault:
        return "explains_it" if fault == after.fault else "explains_part"
    left = changes_between(Snapshot(after.resource_id, profile, notes=after.notes), after)
    return "explains_part" if any(change.breaking for change in left) else "explains_it"
