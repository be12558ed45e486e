"""Ingest one source's file: if it gives a new table, store it as a version in one transaction."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from dqops.core.context import Context
from dqops.core.database import Tx, fetch, jsonb, lock
from dqops.core.queries import queries
from dqops.files.fetch import Fetcher, hide_secrets
from dqops.files.reader.names import ROW
from dqops.files.storage import Store
from dqops.ledger.attempts import Attempt, AttemptStatus, ChangeRecord, Failure, record_attempts
from dqops.loading.intake import bad_rows
from dqops.loading.intake.code_changes import check_earlier_file, compare_with_todays_code, describe_change
from dqops.loading.intake.combined import load_file
from dqops.loading.intake.completeness import find_cut_copy, find_faults, outline_file
from dqops.loading.intake.downloads import Copy, remember_download, with_charset
from dqops.loading.intake.evidence import archive
from dqops.loading.intake.load import Target
from dqops.loading.intake.masking import mask_sensitive
from dqops.loading.intake.parsers import Parser, limits_of
from dqops.loading.intake.part_checks import check_parts
from dqops.loading.intake.sources import Source
from dqops.loading.registry.fingerprint import file_hash
from dqops.loading.registry.history import read_published
from dqops.loading.registry.provenance import Provenance
from dqops.loading.registry.publishing import Candidate, as_candidate, find_reasons_to_hold, publish_or_hold
from dqops.loading.registry.renames import read_renames
from dqops.loading.registry.versions import Version, add_version, lock_resource, next_version
from dqops.messages import Message, message
from dqops.quality.candidates.holds import Hold, clear_hold, describe_hold
from dqops.quality.candidates.quarantine import Quarantine
from dqops.sql.catalog import column_names, temporary_schema
from dqops.sql.names import Relation

SQL = queries("loading/intake/loads")

JOB = "ingest"
DRY_RUN_TABLE = "dqops_candidate"
IngestStatus = Literal["loaded", "unchanged", "held", "rejected", "failed"]
_LEDGER_STATUS: dict[IngestStatus, AttemptStatus] = {
    "loaded": "succeeded",
    "unchanged": "skipped",
    "held": "failed",
    "rejected": "failed",
    "failed": "failed",
}
_LIMIT_CODES = (
    "reader.too_large",
    "reader.too_many_columns",
    "reader.cell_too_long",
    "formats.unpacks_too_large",
    "formats.too_many_members",
)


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
    hold: int | None = None
    quarantine: Quarantine | None = None
    parts: Sequence["Ingested"] = ()
    """For a bundle, how each of its resources fared."""


@dataclass(frozen=True)
class Unpacked:
    """What is read in place of a fetched archive, and what the ledger is told of the rest."""

    path: Path
    left_out: Sequence[ChangeRecord] = ()


@dataclass(frozen=True)
class _Download:
    """A fetched file, and how it is to be read."""

    source: Source
    parser: Parser
    path: Path
    digest: str
    require_finished: Callable[[], None]
    """Raises if the source's file has been written to since."""

    @property
    def provenance(self) -> Provenance:
        return self.parser.provenance(self.source, self.digest)


def ingest_one(
    ctx: Context,
    source: Source,
    parser: Parser,
    fetcher: Fetcher,
    evidence: Store,
    copy: Copy,
    member: Unpacked | None = None,
) -> Ingested:
    require_finished = partial(fetcher.require_finished, source.location, copy.path)
    if member:  # the charset that HTTP gave an archive says nothing of what is in it
        file = _Download(source, parser, member.path, file_hash(member.path), require_finished)
    else:
        file = _Download(with_charset(source, copy), parser, copy.path, copy.fetched.digest, require_finished)
    with ctx.warehouse.rehearse(lock_timeout="10min", statement_timeout="6h") as tx:
        if ctx.persist:
            lock_resource(tx, source.id)
        result, changes = _ingest_download(ctx, tx, file, evidence)
        if member and result.status != "unchanged":
            changes = [*member.left_out, *changes]
        if ctx.persist and copy.is_downloaded:
            remember_download(tx, source, copy.fetched)
        if ctx.persist:
            record_result(tx, ctx, result, parser.provenance(source).recipe, changes)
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
    held = _find_version(tx, "held_version", file.source.id)
    notices = []
    for version in same_bytes:
        if bad_rows.has_other_bad_rows(ctx, tx, version, file.path, file.source, file.parser):
            continue
        differences = compare_with_todays_code(ctx, tx, version, file.path, file.parser)
        if not differences and held and version.version in (held.version, held.repair_of):
            return _recheck_held(ctx, tx, held, file.source), ()
        if not differences and (result := _repeat_result(ctx, tx, version)):
            if held and ctx.persist:
                clear_hold(tx, file.source.id)
            return result, ()
        notices += describe_change(version, file.parser, differences)
    if known and not same_bytes:
        notices = check_earlier_file(ctx, tx, known[0], file.parser)
    return _load_new_version(ctx, tx, file, evidence, notices[:1], known)


def _find_version(tx: Tx, query: str, identity: str) -> Version | None:
    return next(iter(fetch(tx, Version, SQL[query], {"identity": identity})), None)


def _repeat_result(ctx: Context, tx: Tx, same: Version) -> Ingested | None:
    """Describe a file that was ingested before. None if it was rejected for a limit that has since been changed."""
    live = _find_version(tx, "live_version", same.resource_identity)
    reason = same.rejection_message
    if reason is None or (live and same.version <= live.version):
        return _describe(tx, live or same)  # the live one may be a repair of these bytes
    cause = Message(**reason.params["reason"]) if reason.code == "formats.in_part" else reason
    if cause.code in _LIMIT_CODES and cause.params["limit"] not in astuple(limits_of(ctx.settings)):
        return None
    return replace(_describe(tx, same), status="rejected", reason=reason)


def describe_unchanged(stored: Version, columns: Sequence[str]) -> Ingested:
    return Ingested(
        stored.resource_identity,
        "unchanged",
        stored.version,
        stored.relation.sql,
        stored.row_count,
        columns,
        doubts=[Message(**doubt) for doubt in stored.doubts],
        quarantine=Quarantine.of(stored.quarantine),
    )


def _describe(tx: Tx, stored: Version) -> Ingested:
    return describe_unchanged(stored, column_names(tx, stored.relation))


def _recheck_held(ctx: Context, tx: Tx, held: Version, source: Source) -> Ingested:
    """Describe a file that is held already. It goes live if its contract or the settings now let it pass."""
    held = bad_rows.apply_share(ctx, tx, held, source)
    result = replace(_describe(tx, held), status="loaded")
    if not ctx.persist:
        candidate = replace(as_candidate(tx, held), contract=source.contract)
        return _with_reasons(result, find_reasons_to_hold(ctx, tx, candidate))
    if held.contract != source.contract:
        tx.execute(SQL["set_contract"], {"id": held.id, "contract": source.contract})
    return _with_hold(result, publish_or_hold(ctx, tx, held.id))


def _load_new_version(
    ctx: Context, tx: Tx, file: _Download, evidence: Store, notices: Sequence[Message], known: Sequence[Version]
) -> tuple[Ingested, Sequence[ChangeRecord]]:
    source, limits = file.source, limits_of(ctx.settings)
    new, renames = next_version(tx, source.id), read_renames(tx, source.id)
    with ThreadPoolExecutor(1) as background:
        if ctx.persist:
            archived = background.submit(archive, evidence, file.path, file.digest, final=not source.parser)
            if source.parser:
                archived.result()  # a user's parser could alter the file
        target = Target(tx, new.relation if ctx.persist else Relation("pg_temp", DRY_RUN_TABLE), renames)
        loaded = load_file(file.path, source, file.parser, limits, target)
    file.require_finished()
    loaded, quarantine = bad_rows.set_aside_in_load(ctx, target, source, loaded)
    loaded = mask_sensitive(ctx, source, loaded, renames)
    published = read_published(tx, source.id, new.version)
    outline = outline_file(file.path, loaded)
    faults = find_faults(loaded, outline, published)
    # The first known version is the live one's file, if anything is live.
    if published and known and known[0].status != "held" and known[0].evidence_address and not faults:
        faults = find_cut_copy(ctx, file.path, loaded, outline, known[0], published)
    faults += [*loaded.faults, *check_parts(loaded.parts, published, ctx.settings.checks)]
    doubts, columns = [*loaded.doubts, *notices], [ROW, *loaded.names]
    status: IngestStatus = "rejected" if loaded.rejection else "loaded"
    result = Ingested(source.id, status, new.version, new.relation.sql, loaded.rows, columns, loaded.rejection, doubts)
    result = replace(result, quarantine=quarantine)
    if not ctx.persist:
        table = Relation(temporary_schema(tx), DRY_RUN_TABLE)
        candidate = Candidate(source.id, new.version, table, rows=loaded.rows, null_shares=loaded.null_shares)
        candidate = replace(candidate, first_row=outline.first_row, faults=faults, contract=source.contract)
        candidate = replace(candidate, ending=outline.ending, quarantine=quarantine, provenance=file.provenance)
        candidate = replace(candidate, has_parts=len(loaded.parts) > 1)
        return result if loaded.rejection else _with_reasons(result, find_reasons_to_hold(ctx, tx, candidate)), ()
    origin = {"source_location": hide_secrets(source.location), "evidence_address": archived.result()}
    layout = {**(loaded.layout or {}), "renames": renames} if renames else loaded.layout
    contents = {"layout": layout, "row_count": loaded.rows, "rejection": loaded.rejection, "doubts": doubts}
    checked = {"null_shares": loaded.null_shares, "outline": outline, "faults": faults, "contract": source.contract}
    version_id = add_version(tx, new, vars(file.provenance) | origin | contents | checked | {"quarantine": quarantine})
    if not published:  # or two new siblings that are loaded side by side would not see each other
        lock(tx, f"siblings:{source.portal}")
    if loaded.rejection:
        clear_hold(tx, source.id, "replaced")
        return result, loaded.changes
    return _with_hold(result, publish_or_hold(ctx, tx, version_id)), loaded.changes


def _with_hold(result: Ingested, hold: Hold | None) -> Ingested:
    return replace(result, status="held", reason=describe_hold(hold), hold=hold.id) if hold else result


def _with_reasons(result: Ingested, reasons: Sequence[Message]) -> Ingested:
    """Describe what a dry run would hold."""
    return replace(result, status="held", reason=message("holds.would_hold", reasons=reasons)) if reasons else result
