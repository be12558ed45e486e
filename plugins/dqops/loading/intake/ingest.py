"""One source: fetch it, and if its bytes or our way of reading them are new, make a version in one transaction."""

import hashlib
import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from dqops.core.context import Context
from dqops.core.database import Tx, jsonb
from dqops.core.queries import queries
from dqops.files.fetch import Fetcher, shown
from dqops.files.reader.names import ROW
from dqops.files.reader.options import Limits
from dqops.files.storage import Store
from dqops.ledger.attempts import Attempt, AttemptStatus, ChangeRecord, Failure, record_attempts
from dqops.loading.intake.evidence import archive, temporary_file
from dqops.loading.intake.load import Loaded, Target, load
from dqops.loading.intake.parsers import Parser, limits_of, normalization_fingerprint
from dqops.loading.intake.sources import Source
from dqops.loading.registry.admission import column_names_of
from dqops.loading.registry.versions import RAW, add_version, lock_resource, make_live, next_version
from dqops.messages import Message
from dqops.sql.names import Relation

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


def recipe(source: Source, parser: Parser) -> dict[str, Any]:
    """Our side of a version's provenance, as columns of `raw_table_versions`."""
    return {
        "parser_version": parser.fingerprint,
        "normalization_version": normalization_fingerprint(),
        "parse_settings": source.declared | ({"parser": source.parser} if source.parser else {}),
    }


def recipe_digest(source: Source, parser: Parser) -> str:
    return hashlib.sha256(json.dumps(recipe(source, parser), sort_keys=True).encode()).hexdigest()[:16]


def ingest_one(ctx: Context, source: Source, parser: Parser, fetcher: Fetcher, evidence: Store) -> Ingested:
    limits, seconds = limits_of(ctx.settings), ctx.settings.intake.download_minutes * 60
    with temporary_file(source.location) as path:
        digest = fetcher.download(source.location, path, max_bytes=limits.file_bytes, seconds=seconds)
        provenance = {"source_file_hash": digest, **recipe(source, parser)}
        with ctx.warehouse.change(lock_timeout="10min", statement_timeout="6h") as tx:
            if ctx.persist:
                lock_resource(tx, source.id)
            changes: Sequence[ChangeRecord] = ()
            result = _already_known(tx, source.id, provenance, limits)
            if result is None:
                result, changes = _new_version(ctx, tx, source, parser, path, provenance, evidence)
            if ctx.persist:
                record_outcome(tx, ctx, result, recipe_digest(source, parser), changes)
    return result


def record_outcome(
    tx: Tx, ctx: Context, result: Ingested, digest: str | None, changes: Sequence[ChangeRecord] = ()
) -> None:
    failures = [result.failure or Failure.refused(result.reason)] if result.reason else []
    version = str(result.version) if result.version else None
    attempt = Attempt(result.resource, _LEDGER_STATUS[result.status], failures, changes, result.table, version)
    record_attempts(tx, JOB, ctx.run_id, [attempt])
    state = {"identity": result.resource, "outcome": result.status, "recipe": digest, "our_fault": result.our_fault}
    tx.execute(SQL["finish"], state | {"problem": result.reason and jsonb(result.reason), "run_id": ctx.run_id})


def _already_known(tx: Tx, identity: str, provenance: dict[str, Any], limits: Limits) -> Ingested | None:
    versions = tx.execute(SQL["known_versions"], {"identity": identity}).fetchall()
    same = next((v for v in versions if all(getattr(v, key) == value for key, value in provenance.items())), None)
    if same is None:
        return None
    if same.status == "rejected" and same.version > (same.live_version or 0):
        reason = Message(**same.rejection)
        if reason.code in _LIMIT_CODES and reason.params["limit"] not in astuple(limits):
            return None
        return replace(_described(tx, same), status="rejected", reason=reason)
    return _described(tx, versions[0])  # the live one, which may be a repair of these bytes


def _described(tx: Tx, stored: Any) -> Ingested:
    table = stored.schema_name, stored.table_name
    columns, doubts = column_names_of(tx, *table), [Message(**doubt) for doubt in stored.doubts]
    identity = stored.resource_identity
    return Ingested(
        identity, "unchanged", stored.version, Relation(*table).sql, stored.row_count, columns, doubts=doubts
    )


def _new_version(
    ctx: Context, tx: Tx, source: Source, parser: Parser, path: Path, provenance: dict[str, Any], evidence: Store
) -> tuple[Ingested, Sequence[ChangeRecord]]:
    new = next_version(tx, source.id)
    if ctx.persist:
        target = Target(tx, Relation(RAW, new.table_name))
        with ThreadPoolExecutor(1) as beside:
            archived = beside.submit(archive, evidence, path, provenance["source_file_hash"], final=not source.parser)
            if source.parser:
                archived.result()  # a user's parser could alter the file
            loaded = load(path, source, parser, limits_of(ctx.settings), target)
        origin = {"source_location": shown(source.location), "evidence_address": archived.result()}
        version_id = add_version(tx, new, provenance | origin | _columns(loaded))
        if loaded.rejection is None:
            make_live(tx, version_id)
    else:
        loaded = load(path, source, parser, limits_of(ctx.settings), None)
    status: IngestStatus = "rejected" if loaded.rejection else "loaded"
    table, columns = Relation(RAW, new.table_name).sql, [ROW, *loaded.names]
    result = Ingested(source.id, status, new.version, table, loaded.rows, columns, loaded.rejection, loaded.doubts)
    return result, loaded.changes


def _columns(loaded: Loaded) -> dict[str, Any]:
    return {"layout": loaded.layout, "row_count": loaded.rows, "rejection": loaded.rejection, "doubts": loaded.doubts}
