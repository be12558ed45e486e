"""Approve, reject or revert a repair. Each decision is one transaction, with its audit row.

A repair is of one version, so its id names what the person saw. A decision is refused once newer data has taken that
version's place, or if the repair no longer has the status `seen`. Repeating a decision changes nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from dqops.core.context import Context
from dqops.core.database import Tx, fetch, scalar
from dqops.core.decisions import Decision, deciding
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.loading.drift import acceptance, drift_findings
from dqops.loading.drift.changes import RepairClass
from dqops.loading.intake import load_findings
from dqops.loading.intake.catalogues.store import read_sources
from dqops.loading.registry.publishing import publish_or_hold
from dqops.loading.registry.versions import lock_resource
from dqops.loading.repair import autonomy, records
from dqops.loading.repair.autonomy import Level
from dqops.loading.repair.cases import CaseRow, list_open_cases, load_case
from dqops.loading.repair.lane import TIMEOUTS, close_superseded, stored_proposal, verify_and_apply
from dqops.loading.repair.records import WAITING
from dqops.messages import Message, message
from dqops.messages.errors import DqopsError, failure
from dqops.quality.candidates.holds import Hold, clear_hold, list_holds
from dqops.sql.catalog import locate
from dqops.sql.names import Relation

SQL = queries("loading/repair/decisions")
_RESULTS = {"approve": "applied", "reject": "rejected", "revert": "reverted"}
_ALLOWED = {"approve": (*WAITING, "refused", "rejected", "reverted"), "reject": WAITING, "revert": ("applied",)}


@dataclass(frozen=True)
class Reverted:
    live_version: int | None
    marts: Sequence[str]
    """The marts that were built on the repair. The retry stage rebuilds them."""
    level: Level | None


class _StoredRepair(NamedTuple):
    id: int
    resource_id: str
    version_id: int
    repair_class: RepairClass
    status: str
    has_recipe: bool
    result_version_id: int | None
    previous_live_id: int | None
    approved_by: str | None
    is_retired: bool
    failed_verifier: bool


def approve(ctx: Context, user: str, repair_id: int, *, seen: str | None = None) -> Hold | None:
    """Verify the repair again, on the table as it is now, and apply it. It takes as long as copying the table.

    Its result is checked like any load. If it does not go live, its hold is returned.
    """
    sources = read_sources(ctx)
    with ctx.warehouse.rehearse(**TIMEOUTS) as tx:  # not `deciding`, because a dry run too writes a temporary table
        decision = Decision(tx, user, ctx.persist, ctx.seen_decision)
        repair = _lock_repair(decision, repair_id, "approve", seen)
        if repair.status == "applied":
            return _find_hold(tx, repair.resource_id, repair.result_version_id)
        row = _require_case(tx, repair)
        case = load_case(tx, row)
        outcome = verify_and_apply(ctx, tx, case, stored_proposal(row), approved=True)
        if outcome.status == "applied" or repair.status in WAITING:
            decision.record("approve_repair", resource_id("repair", repair_id), outcome=outcome.status)
            records.save_attempt(ctx, tx, case, outcome, user)
            load_findings.report_within(ctx, tx, sources, {repair.resource_id})
    if outcome.reason:
        raise failure("repair.refused", id=repair_id, reason=outcome.reason)
    with ctx.warehouse.read() as tx:
        return _find_hold(tx, repair.resource_id, outcome.result_version_id)


def approve_later(ctx: Context, user: str, repair_id: int, *, seen: str | None = None) -> None:
    """Queue an approval, for a caller that cannot wait. The next repair or rescue stage verifies and applies it."""
    with deciding(ctx, user, **TIMEOUTS) as decision:
        repair = _lock_repair(decision, repair_id, "approve", seen)
        if repair.status == "applied" or repair.approved_by:
            return
        _require_case(decision.tx, repair)
        decision.record("approve_repair", resource_id("repair", repair_id), outcome="queued")
        if repair.status not in WAITING:
            records.set_status(ctx, decision.tx, repair_id, "proposed", None, None)
        decision.tx.execute(SQL["approve_later"], {"id": repair_id, "user": user})


def reject(ctx: Context, user: str, repair_id: int, reason: str | None = None) -> None:
    """Mark a waiting repair as wrong. This counts against its class's precision."""
    with deciding(ctx, user, **TIMEOUTS) as decision:
        repair = _lock_repair(decision, repair_id, "reject")
        if repair.status == "rejected":
            return
        _require_case(decision.tx, repair)
        decision.record("reject_repair", resource_id("repair", repair_id), reason=reason)
        records.set_status(ctx, decision.tx, repair_id, "rejected", user, _as_message(reason))
        records.report_waiting(ctx, decision.tx, [repair.resource_id])


def accept_change(ctx: Context, user: str, resource: str, version: str | None = None) -> str:
    """Accept a change instead of repairing it, which closes the repair that waited. Return the version's name."""
    accepted = acceptance.accept(ctx, user, resource, version)
    if ctx.persist:
        close_superseded(ctx, [resource])
    return accepted


def undo_acceptance(ctx: Context, user: str, resource: str, version: str) -> None:
    """Take back the acceptance of a change. Its finding opens again, and the repair that it closed waits again."""
    with deciding(ctx, user, **TIMEOUTS) as decision:
        if decision.persist:
            lock_resource(decision.tx, resource)
        acceptance.withdraw(ctx, decision, resource, version)
        for row in list_open_cases(decision.tx, [resource]):
            if closed := scalar(decision.tx, SQL["closed_as_superseded"], {"version_id": row.id}):
                records.set_status(ctx, decision.tx, closed, "proposed", None, None)
        records.report_waiting(ctx, decision.tx, [resource])


def revert(ctx: Context, user: str, repair_id: int, reason: str | None = None) -> Reverted:
    """Make the version that was live before the repair live again. The repair never changed that version's table."""
    sources, level = read_sources(ctx), None
    with deciding(ctx, user, **TIMEOUTS) as decision:
        repair = _lock_repair(decision, repair_id, "revert")
        if repair.status == "reverted":
            return Reverted(scalar(decision.tx, SQL["live_number"], repair._asdict()), [], None)
        decision.lock("registry")
        tx, params = decision.tx, repair._asdict()
        previous = _require_previous(tx, repair)
        marts = [row.mart_id for row in tx.execute(SQL["marts"], params)]
        decision.record("revert_repair", resource_id("repair", repair_id), reason=reason, marts=marts)
        decision.lock(f"findings:{drift_findings.MODE}")
        for step in ("unpoint", "repoint", "retire", "forget_snapshots", "reopen_load"):
            tx.execute(SQL[step], params)
        if _find_hold(tx, repair.resource_id, repair.result_version_id):
            clear_hold(tx, repair.resource_id, "replaced")
        if tx.execute(SQL["is_latest_and_held"], params).rowcount:  # the repair had ended its hold
            publish_or_hold(ctx, tx, repair.version_id)
        records.set_status(ctx, tx, repair_id, "reverted", user, _as_message(reason))
        records.note_revert(ctx, tx, repair.resource_id, repair_id, user)
        level = autonomy.lower_level(tx, user, repair.repair_class)
        drift_findings.report(ctx, tx, [repair.resource_id])
        load_findings.report_within(ctx, tx, sources, {repair.resource_id})
    return Reverted(previous and previous.version, marts, level)


def list_actions(ctx: Context, repair_id: int) -> dict[str, Message | None]:
    """List the decisions that the repair's status allows, each with the reason why it would fail now, if it would."""
    actions: dict[str, Message | None] = {}
    with ctx.warehouse.read() as tx:
        [repair] = fetch(tx, _StoredRepair, SQL["repair"], {"id": repair_id})
        for action in (name for name, statuses in _ALLOWED.items() if repair.status in statuses):
            try:
                _require_allowed(repair, action)
                (_require_previous if action == "revert" else _require_case)(tx, repair)
                actions[action] = message("decisions.verifier_refused") if repair.failed_verifier else None
            except DqopsError as error:
                actions[action] = error.message
    return actions


def _lock_repair(decision: Decision, repair_id: int, action: str, seen: str | None = None) -> _StoredRepair:
    """Lock the repair's resource, and return the repair if its status allows the action, or is its result."""
    unlocked = fetch(decision.tx, _StoredRepair, SQL["repair"], {"id": repair_id})
    if not unlocked:
        raise failure("repair.unknown", id=repair_id)
    if decision.persist:
        lock_resource(decision.tx, unlocked[0].resource_id)
    [repair] = fetch(decision.tx, _StoredRepair, SQL["repair"], {"id": repair_id})
    if repair.status == _RESULTS[action]:
        return repair
    if seen not in (None, repair.status) and repair.status not in WAITING:
        raise failure("repair.decided_since", id=repair_id, status=repair.status)
    _require_allowed(repair, action)
    return repair


def _require_allowed(repair: _StoredRepair, action: str) -> None:
    if repair.is_retired:
        raise failure("repair.retired", id=repair.id, resource=repair.resource_id)
    if repair.status not in _ALLOWED[action] or not repair.has_recipe:
        raise failure("repair.wrong_status", id=repair.id, status=repair.status, action=action)


def _require_previous(tx: Tx, repair: _StoredRepair) -> Any:
    """Return the version that a revert makes live, or None if none was live before. Refuse if there is no way back."""
    if newer := scalar(tx, SQL["newer_version"], repair._asdict()):
        raise failure("repair.newer_version", id=repair.id, version=newer)
    previous = tx.execute(SQL["previous_live"], repair._asdict()).fetchone()
    if previous and not locate(tx, [Relation(previous.schema_name, previous.table_name)]):
        raise failure("repair.previous_gone", id=repair.id, version=previous.version)
    return previous


def _find_hold(tx: Tx, resource: str, version_id: int | None) -> Hold | None:
    return next((hold for hold in list_holds(tx, resource) if hold.candidate_id == version_id), None)


def _require_case(tx: Tx, repair: _StoredRepair) -> CaseRow:
    for row in list_open_cases(tx, [repair.resource_id]):
        if row.id == repair.version_id:
            return row
    raise _explain_superseded(tx, repair)


def _explain_superseded(tx: Tx, repair: _StoredRepair) -> DqopsError:
    waiting = records.find_waiting(tx, repair.resource_id)
    return failure("repair.superseded_by", id=waiting) if waiting else failure("repair.superseded")


def _as_message(reason: str | None) -> Message | None:
    return message("repair.said", text=reason) if reason else None
