"""Check a new version, and make it live or hold it. Ingest, registration and repair all end here."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import psycopg

from dqops.core.context import Context
from dqops.core.database import Tx, reason_of, set_local
from dqops.core.decisions import deciding
from dqops.ledger.attempts import Attempt, record_attempts
from dqops.loading.registry.admission import may_lack_header
from dqops.loading.registry.history import (
    SQL,
    Published,
    count_rows_and_nulls,
    read_baselines,
    read_published,
    read_sibling_files,
    with_measures,
)
from dqops.loading.registry.provenance import Provenance
from dqops.loading.registry.renames import read_renames
from dqops.loading.registry.versions import Version, get_load, get_version, lock_resource, make_live
from dqops.messages import Message, message
from dqops.messages.errors import DqopsError, failure
from dqops.quality.candidates import holds, quarantine, siblings
from dqops.quality.candidates.added_rows import check_added_rows, match_names
from dqops.quality.candidates.comparison import measure_with_totals
from dqops.quality.candidates.copies import check_copies
from dqops.quality.candidates.history_checks import Delivery, check_against_history, check_line_end
from dqops.quality.candidates.parts import check_part_values
from dqops.quality.candidates.quarantine import Quarantine
from dqops.quality.candidates.sibling_sizes import check_size, find_size_norm
from dqops.quality.contracts.sensitive import sensitive_columns
from dqops.quality.profile.measure import Measures
from dqops.sql.catalog import column_names, locate
from dqops.sql.names import Relation

log = logging.getLogger(__name__)

NEIGHBOURS = 20  # on each side of an id, among which its siblings are looked for


@dataclass(frozen=True)
class Candidate:
    """A new version, as its checks see it. In a dry run it has no id, and its table may be a temporary one."""

    identity: str
    version: int
    table: Relation
    id: int | None = None
    loaded_at: datetime | None = None
    rows: int | None = None
    null_shares: Mapping[str, float] | None = None
    first_row: str | None = None
    faults: Sequence[Message] = ()
    contract: str | None = None
    repair_of: int | None = None
    repaired_table: Relation | None = None
    """The table that it is a repair of, if it has just those rows."""
    quarantine: Quarantine | None = None
    ending: str | None = None
    provenance: Provenance = field(default_factory=Provenance)
    has_parts: bool = False


def publish_or_hold(ctx: Context, tx: Tx, version_id: int) -> holds.Hold | None:
    """Make a stored version live, or hold it and return its hold. The caller holds the resource's lock.

    A version that is held already is checked again: it keeps its hold, or goes live if it now passes.
    """
    version = get_version(tx, version_id)
    identity = version.resource_identity
    reasons = find_reasons_to_hold(ctx, tx, as_candidate(tx, version))
    if not reasons:
        if version.status == "held":
            tx.execute(SQL["set_status"], {"id": version_id, "status": "accepted"})
        make_live(tx, version_id)
        holds.clear_hold(tx, identity)
        quarantine.report(tx, identity)
        return None
    for hold in holds.list_holds(tx, identity):
        if hold.candidate_id == version_id and _kinds(hold.reasons) == _kinds(reasons):
            return hold
    tx.execute(SQL["set_status"], {"id": version_id, "status": "held"})
    return holds.get_hold(tx, _hold(ctx, tx, version, reasons))


def find_reasons_to_hold(ctx: Context, tx: Tx, candidate: Candidate) -> list[Message]:
    """Run a version's checks: its file's own faults, its history or else its siblings, and its contract."""
    reasons = [*candidate.faults, *quarantine.check_share(candidate.quarantine, candidate.identity)]
    published = read_published(tx, candidate.identity, candidate.version, candidate.repair_of)
    if published:
        published[-1] = with_measures(tx, published[-1], persist=ctx.persist)
        if delivery := _as_delivery(ctx, tx, candidate):
            reasons += _check_against_earlier(ctx, tx, candidate, delivery, published)
        reasons += _check_header(tx, candidate, published)
    else:
        reasons += _check_against_siblings(ctx, tx, candidate)
        if candidate.has_parts:
            reasons += check_part_values(tx, None, candidate.table, ctx.settings.checks, {})
    if candidate.contract:
        from dqops.quality.candidates.contract_checks import check_named_contract  # slow to import

        reasons += check_named_contract(ctx, tx, candidate.contract, candidate.table)
    return reasons


def as_candidate(tx: Tx, version: Version) -> Candidate:
    """Describe a stored version. A repair takes over the faults and the contract of the file that it was made from."""
    loaded = get_load(tx, version.id) if version.repair_of else version
    outline, has_same_rows = loaded.outline or {}, loaded.row_count in (None, version.row_count)
    return Candidate(
        version.resource_identity,
        version.version,
        version.relation,
        version.id,
        version.loaded_at,
        version.row_count,
        version.null_shares,
        first_row=outline.get("first_row"),
        faults=[Message(**fault) for fault in loaded.faults],
        contract=version.contract or loaded.contract,
        repair_of=version.repair_of,
        repaired_table=loaded.relation if version.repair_of and has_same_rows else None,
        quarantine=Quarantine.of(version.quarantine),
        ending=outline.get("ending"),
        provenance=version.provenance,
        has_parts=len(outline.get("parts", ())) > 1,
    )


def publish_held(ctx: Context, user: str, hold_id: int) -> None:
    """Make the very version that a hold names live. It is refused if newer data has come."""
    with deciding(ctx, user, lock_timeout="60s") as decision:
        tx = decision.tx
        identity = holds.get_hold(tx, hold_id).resource_id
        if ctx.persist:
            lock_resource(tx, identity)
        decision.lock("registry")
        hold = holds.get_hold(tx, hold_id)
        version = get_version(tx, hold.candidate_id)
        table = locate(tx, [version.relation]).get(version.relation)
        if hold.status == "held" and (table is None or table.storage != version.storage):
            raise failure("holds.table_changed", id=hold_id, table=str(version.relation))
        if holds.record_publication(decision, hold_id):
            tx.execute(SQL["set_status"], {"id": version.id, "status": "accepted"})
            make_live(tx, version.id)
            quarantine.report(tx, identity)
            attempt = Attempt(identity, "succeeded", [], (), version.relation.sql, str(version.version))
            record_attempts(tx, "ingest" if version.owned else "register", ctx.run_id, [attempt])


def _kinds(reasons: Sequence[Message]) -> list[tuple[str, object]]:
    """Reduce reasons to what they are about. A freshness check's hours grow while the file stays the same."""
    return [(each.code, each.params.get("check") or each.text()) for each in reasons]


def _as_delivery(ctx: Context, tx: Tx, candidate: Candidate) -> Delivery | None:
    if candidate.rows is None or candidate.null_shares is None:
        counted = count_rows_and_nulls(tx, candidate.table, candidate.id if ctx.persist else None)
        if counted is None:
            return None
        candidate = replace(candidate, rows=candidate.rows or counted[0], null_shares=counted[1])
    at = candidate.loaded_at or datetime.now(UTC)
    return Delivery(at, candidate.rows or 0, candidate.null_shares or {}, first_row=candidate.first_row)


def _check_header(tx: Tx, candidate: Candidate, published: Sequence[Published]) -> list[Message]:
    """Hold a file whose header may be its first row of data. Renaming its columns would not bring that row back."""
    table = candidate.repaired_table if candidate.repair_of else candidate.table
    if table is None:
        return []
    params = {"identity": candidate.identity, "before": candidate.version, "ids": [each.id for each in published]}
    earlier, now = tx.execute(SQL["served_names"], params).fetchall(), candidate.provenance
    is_same_file = earlier and now.source_file_hash and earlier[0].source_file_hash == now.source_file_hash
    if is_same_file and not candidate.repair_of and earlier[0].parse_settings != now.parse_settings:
        return []  # a person has said how to read it
    return [message("holds.no_header")] if may_lack_header(tx, table, [row.column_names for row in earlier]) else []


def _check_against_earlier(
    ctx: Context, tx: Tx, candidate: Candidate, delivery: Delivery, published: Sequence[Published]
) -> list[Message]:
    """Check the whole, its parts and its added rows. A column with an approved rename is checked under that name."""
    checks, renames = ctx.settings.checks, read_renames(tx, candidate.identity)
    names = match_names(delivery.null_shares, published[-1].null_shares or {}, renames)
    delivery = replace(delivery, null_shares={names[name]: share for name, share in delivery.null_shares.items()})
    reasons = check_against_history(delivery, [earlier for each in published if (earlier := each.delivery)], checks)
    if checks.volume.enabled:
        reasons += check_copies(tx, candidate.table, delivery.rows, published[-1].row_count or 0)
    for baseline in read_baselines(tx, candidate.identity, candidate.version, published):
        if baseline.relation == candidate.table:  # its loader has replaced it, so the old rows are gone
            continue
        found = check_part_values(tx, baseline, candidate.table, checks, renames) if candidate.has_parts else []
        if found := found or check_added_rows(tx, baseline, candidate.table, delivery.rows, checks, renames):
            return reasons + found
    return reasons


def _check_against_siblings(ctx: Context, tx: Tx, candidate: Candidate) -> list[Message]:
    neighbours = [
        siblings.Sibling(row.resource_identity, Relation(row.schema_name, row.table_name), row.column_names)
        for row in tx.execute(SQL["neighbours"], {"identity": candidate.identity, "limit": NEIGHBOURS})
    ]
    if not neighbours:
        return []
    new = siblings.Sibling(candidate.identity, candidate.table, column_names(tx, candidate.table))
    picked = siblings.pick_siblings(new, neighbours)
    if not picked:
        return []
    files = read_sibling_files(tx, [each.identity for each in picked], ctx.run_id)
    # An error message at its end, say, explains the missing line end already.
    reasons = [] if candidate.faults else check_line_end(candidate.ending, [each.live for each in files])
    if (norm := find_size_norm(files)) and (delivery := _as_delivery(ctx, tx, candidate)):
        reasons += check_size(delivery, norm, ctx.settings.checks)
    return reasons + siblings.check_against_siblings(tx, new, picked, ctx.settings.checks)


def _hold(ctx: Context, tx: Tx, version: Version, reasons: Sequence[Message]) -> int:
    live = tx.execute(SQL["live_table"], {"identity": version.resource_identity}).fetchone()
    served = _measure(tx, Relation(*live)) if live else None
    candidate = _measure(tx, version.relation) or Measures(version.row_count or 0, {})
    # A version's table has a name of its own, so a column is sensitive here if any contract says so of its name.
    sensitive = {name for names in sensitive_columns(ctx).values() for name in names}
    return holds.hold_candidate(
        tx, version.resource_identity, version.id, reasons, served, candidate, sensitive=sensitive
    )


def _measure(tx: Tx, table: Relation) -> Measures | None:
    """Measure a table for a hold's comparison. One that is gone or locked does not stop the hold."""
    try:
        with tx.transaction(force_rollback=True):
            set_local(tx, statement_timeout="10min", lock_timeout="5s")
            return measure_with_totals(tx, table)
    except (psycopg.Error, DqopsError) as error:
        log.warning("%s was not measured: %s", table, reason_of(error) if isinstance(error, psycopg.Error) else error)
        return None
