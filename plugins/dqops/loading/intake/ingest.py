"""Ingest one source: fetch its file and, if that gives a new table, store it as a version in one transaction."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Literal

from dqops.core.context import Context
from dqops.core.database import Tx, fetch, jsonb
from dqops.core.queries import queries
from dqops.files.fetch import Fetcher, hide_secrets
from dqops.files.reader.names import ROW
from dqops.files.storage import Store
from dqops.ledger.attempts import Attempt, AttemptStatus, ChangeRecord, Failure, record_attempts
from dqops.loading.intake.evidence import archive, retrieve_version, temporary_file
from dqops.loading.intake.load import Target, load
from dqops.loading.intake.parsers import Parser, limits_of
from dqops.loading.intake.reread import reread
from dqops.loading.intake.sources import Source
from dqops.loading.registry.provenance import Provenance, changed_code
from dqops.loading.registry.versions import Version, add_version, lock_resource, make_live, next_version
from dqops.messages import Message, message
from dqops.messages.errors import DqopsError
from dqops.sql.catalog import column_names

log = logging.getLogger(__name__)

SQL = queries("loading/intake/loads")

JOB = "ingest"
IngestStatus = Literal["loaded", "unchanged", "rejected", "failed"]
_LEDGER_STATUS: dict[IngestStatus, AttemptStatus] = {
    "loaded": "succeeded",
    "unchanged": "skipped",
    "rejected": "failed",
    "failed": "failed",
}
_LIMIT_CODES = ("reader.too_large", "reader.too_many_columns", "reader.cell_too_long")


@dataclass(frozen=True)
class Ingested:
    resource: str
    status: IngestStatus
    version: int | None = None
    table: str | None = None
    rows: int | None = None
    columns: Sequence[str] = ()
    reason: Message | None = None
    doubts: Sequence[Message] = ()
    failure: Failure | None = None
    our_fault: bool = False


@dataclass(frozen=True)
class _Download:
    """A fetched file, and how it is to be read."""

    source: Source
    parser: Parser
    path: Path
    digest: str

    @property
    def provenance(self) -> Provenance:
        return self.parser.provenance(self.source, self.digest)


def ingest_one(ctx: Context, source: Source, parser: Parser, fetcher: Fetcher, evidence: Store) -> Ingested:
    max_bytes, seconds = limits_of(ctx.settings).file_bytes, ctx.settings.intake.download_minutes * 60
    with temporary_file(source.location) as path:
        digest = fetcher.download(source.location, path, max_bytes=max_bytes, seconds=seconds)
        file = _Download(source, parser, path, digest)
        with ctx.warehouse.rehearse(lock_timeout="10min", statement_timeout="6h") as tx:
            if ctx.persist:
                lock_resource(tx, source.id)
            result, changes = _ingest_download(ctx, tx, file, evidence)
            if ctx.persist:
                record_result(tx, ctx, result, file.provenance.recipe, changes)
    return result


def record_result(
    tx: Tx, ctx: Context, result: Ingested, recipe: str | None, changes: Sequence[ChangeRecord] = ()
) -> None:
    """Write the attempt to the ledger, and note how the source fared."""
    failures = [result.failure or Failure.from_refusal(result.reason)] if result.reason else []
    version = str(result.version) if result.version else None
    attempt = Attempt(result.resource, _LEDGER_STATUS[result.status], failures, changes, result.table, version)
    record_attempts(tx, JOB, ctx.run_id, [attempt])
    state = {"identity": result.resource, "outcome": result.status, "recipe": recipe, "our_fault": result.our_fault}
    tx.execute(SQL["finish"], state | {"problem": result.reason and jsonb(result.reason), "run_id": ctx.run_id})


def _ingest_download(ctx: Context, tx: Tx, file: _Download, evidence: Store) -> tuple[Ingested, Sequence[ChangeRecord]]:
    known = fetch(tx, Version, SQL["known_versions"], {"identity": file.source.id})
    comparable = [version for version in known if version.parse_settings == file.provenance.parse_settings]
    same_bytes = [version for version in comparable if version.source_file_hash == file.digest]
    same_bytes.sort(key=lambda version: not version.is_read_alike_by(file.provenance))  # those need no re-read
    notices = []
    for version in same_bytes:
        differences = _compare_with_todays_code(ctx, tx, version, file.path, file)
        if not differences and (result := _repeat_result(ctx, tx, version)):
            return result, ()
        notices += _upgrade_notices(version, file, differences)
    if not same_bytes:
        notices = _check_earlier_file(ctx, tx, comparable, file)
    return _load_new_version(ctx, tx, file, evidence, notices[:1])


def _compare_with_todays_code(ctx: Context, tx: Tx, version: Version, path: Path, file: _Download) -> Sequence[Message]:
    """Return how the version's bytes, at `path`, would now load differently. If not at all, that is remembered."""
    if version.is_read_alike_by(file.provenance):
        return []
    with reread(ctx, tx, version, path, file.source, file.parser) as again:
        differences = again.differences
    if not differences and ctx.persist:
        tx.execute(SQL["confirm"], {"id": version.id, "recipe": file.provenance.recipe})
    return differences


def _check_earlier_file(ctx: Context, tx: Tx, versions: Sequence[Version], file: _Download) -> list[Message]:
    """New bytes on the night of an upgrade cannot show what the upgrade changed, but the last file's evidence can."""
    earlier = next((version for version in versions if version.source_file_hash), None)
    if earlier is None or not _is_upgrade(earlier, file) or earlier.is_read_alike_by(file.provenance):
        return []
    try:
        with retrieve_version(ctx, earlier) as path:
            return _upgrade_notices(earlier, file, _compare_with_todays_code(ctx, tx, earlier, path, file))
    except DqopsError as error:
        log.warning("The earlier file of %s could not be read again: %s", file.source.id, error)
        return []


def _is_upgrade(version: Version, file: _Download) -> bool:
    """Whether only dqops or a library can have changed. Users know when they edit their own parser."""
    return not file.source.parser or version.parser_version == file.provenance.parser_version


def _upgrade_notices(version: Version, file: _Download, differences: Sequence[Message]) -> list[Message]:
    if not (differences and _is_upgrade(version, file)):
        return []
    changed = changed_code(version.provenance, file.provenance)
    upgraded = [f"{name} {old} → {new}" for name, (old, new) in changed.items() if name in file.parser.libraries]
    if "normalization_version" in changed:
        upgraded.insert(0, "dqops")
    table = version.relation.sql
    return [
        message("intake.read_differently", version=version.version, table=table, upgraded=upgraded, how=differences)
    ]


def _repeat_result(ctx: Context, tx: Tx, same: Version) -> Ingested | None:
    """Describe a file that was ingested before. None if it was rejected for a limit that has since been changed."""
    live = next(iter(fetch(tx, Version, SQL["live_version"], {"identity": same.resource_identity})), None)
    reason = same.rejection_message
    if reason is None or (live and same.version <= live.version):
        return _describe(tx, live or same)  # the live one may be a repair of these bytes
    if reason.code in _LIMIT_CODES and reason.params["limit"] not in astuple(limits_of(ctx.settings)):
        return None
    return replace(_describe(tx, same), status="rejected", reason=reason)


def _describe(tx: Tx, stored: Version) -> Ingested:
    table, doubts = stored.relation, [Message(**doubt) for doubt in stored.doubts]
    identity, columns = stored.resource_identity, column_names(tx, table)
    return Ingested(identity, "unchanged", stored.version, table.sql, stored.row_count, columns, doubts=doubts)


def _load_new_version(
    ctx: Context, tx: Tx, file: _Download, evidence: Store, notices: Sequence[Message]
) -> tuple[Ingested, Sequence[ChangeRecord]]:
    source, limits = file.source, limits_of(ctx.settings)
    new = next_version(tx, source.id)
    if ctx.persist:
        with ThreadPoolExecutor(1) as background:
            archived = background.submit(archive, evidence, file.path, file.digest, final=not source.parser)
            if source.parser:
                archived.result()  # a user's parser could alter the file
            loaded = load(file.path, source, file.parser, limits, Target(tx, new.relation))
    else:
        loaded = load(file.path, source, file.parser, limits, None)
    doubts = [*loaded.doubts, *notices]
    if ctx.persist:
        origin = {"source_location": hide_secrets(source.location), "evidence_address": archived.result()}
        contents = {"layout": loaded.layout, "row_count": loaded.rows, "rejection": loaded.rejection, "doubts": doubts}
        version_id = add_version(tx, new, vars(file.provenance) | origin | contents)
        if loaded.rejection is None:
            make_live(tx, version_id)
    status: IngestStatus = "rejected" if loaded.rejection else "loaded"
    columns = [ROW, *loaded.names]
    result = Ingested(source.id, status, new.version, new.relation.sql, loaded.rows, columns, loaded.rejection, doubts)
    return result, loaded.changes
