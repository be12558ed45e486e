"""When our code and the source's file have both changed, read the earlier file again to see which caused the drift."""

import logging

import psycopg

from dqops.core.context import Context
from dqops.core.database import reason_of
from dqops.loading.drift.changes import changes_between
from dqops.loading.drift.history import snapshot_of
from dqops.loading.drift.snapshot import Snapshot
from dqops.loading.drift.verdict import Evidence
from dqops.loading.registry.versions import Version, get_load
from dqops.messages.errors import DqopsError
from dqops.quality.profile.sample import profile_sample

log = logging.getLogger(__name__)


def read_earlier_file(ctx: Context, before: Snapshot, after: Snapshot) -> Evidence:
    if not before.version_id or before.provenance.parse_settings is None or after.provenance.parse_settings is None:
        return "explains_it"  # the user's own loader, which dqops cannot run
    with ctx.warehouse.read() as tx:
        earlier = get_load(tx, before.version_id)
        # A repaired reference differs from its own file, whatever code reads that.
        as_loaded = before if earlier.id == before.version_id else snapshot_of(tx, before.resource_id, earlier.version)
    if earlier.is_read_alike_by(after.provenance):
        return "reads_the_same"
    if as_loaded is None:
        return "unavailable"
    if earlier.source_file_hash == after.provenance.source_file_hash:
        return _weigh(as_loaded, after, after)
    try:
        return _replay(ctx, earlier, as_loaded, after)
    except (DqopsError, psycopg.Error) as error:
        cause = reason_of(error) if isinstance(error, psycopg.Error) else type(error).__name__
        log.warning("The earlier file of %s could not be read again: %s", after.resource_id, cause)
        return "unavailable"


def _replay(ctx: Context, earlier: Version, as_loaded: Snapshot, after: Snapshot) -> Evidence:
    # The Reader is slow to import, and is needed only on the night that code has changed.
    from dqops.loading.intake.evidence import retrieve_version
    from dqops.loading.intake.parsers import load_parser
    from dqops.loading.intake.reread import reread, source_of

    source = source_of(after.resource_id, after.provenance)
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
    fault = again.loaded.rejection.key if again.loaded.rejection else None
    return _weigh(as_loaded, Snapshot(after.resource_id, profile, fault=fault, notes=as_loaded.notes), after)


def _weigh(as_loaded: Snapshot, read_again: Snapshot, after: Snapshot) -> Evidence:
    """Our code caused what differs between the earlier file's two readings. The source caused the rest."""
    ours = _differences(as_loaded, read_again)
    if not ours:
        return "reads_the_same"
    if not any(_differences(read_again, after)):
        return "explains_it"
    return "explains_part" if any(ours) else "reads_the_same"


def _differences(before: Snapshot, after: Snapshot) -> list[bool]:
    """Say of each change whether it breaks something. Two tables that are rejected for one fault do not differ."""
    if before.fault or after.fault:
        return [] if before.fault == after.fault else [True]
    return [change.breaking for change in changes_between(before, after)]
