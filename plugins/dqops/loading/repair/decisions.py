"""What a person decides about a repair. Each decision is one transaction, with its audit row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dqops.core.context import Context
from dqops.core.database import Tx, lock, scalar
from dqops.core.decisions import record_decision
from dqops.core.queries import queries
from dqops.loading.drift import drift_findings
from dqops.loading.drift.capture import relations
from dqops.loading.intake import load_findings as load_problems
from dqops.loading.intake.sources import load_sources
from dqops.loading.registry.versions import lock_resource
from dqops.loading.repair import autonomy, records
from dqops.loading.repair.autonomy import Level
from dqops.loading.repair.cases import load_case, open_cases
from dqops.loading.repair.lane import TIMEOUTS, settle, stored_proposal
from dqops.loading.repair.records import WAITING
from dqops.messages import Message, message
from dqops.messages.errors import DqopsError, failure

SQL = queries("loading/repair/decisions")


@dataclass(frozen=True)
class Reverted:
    live_version: int | None
    marts: Sequence[str]
    """Those built on the repair. The retry stage rebuilds them."""
    level: Level | None


def approve(ctx: Context, user: str, repair_id: int) -> None:
    """Verify the repair again, on the table as it is now, and make it live. It takes as long as copying the table."""
    sources = load_sources(ctx.root)
    with ctx.warehouse.rehearse(**TIMEOUTS) as tx:
        repair = _locked(ctx, tx, repair_id)
        if repair.status == "applied" or repair.recipe is None:
            raise _wrong_status(repair, "approve")
        row = next((row for row in open_cases(tx, [repair.resource_id]) if row.id == repair.version_id), None)
        if row is None:
            raise failure("repair.superseded")
        case = load_case(tx, row)
        outcome = settle(ctx, tx, case, stored_proposal(row), approved=True)
        if ctx.persist and (outcome.status == "applied" or repair.status in WAITING):
            records.save(ctx, tx, case, outcome, user)
            record_decision(tx, user, "approve_repair", f"repair::{repair_id}", outcome=outcome.status)
            load_problems.report_within(ctx, tx, sources, {repair.resource_id})
    if outcome.reason:
        raise failure("repair.refused", id=repair_id, reason=outcome.reason)


def approve_later(ctx: Context, user: str, repair_id: int) -> None:
    """For a caller that cannot wait: the next run of the repair or rescue stage verifies and applies it."""
    with ctx.warehouse.change(**TIMEOUTS) as tx:
        repair = _locked(ctx, tx, repair_id)
        if repair.status not in WAITING:
            raise _wrong_status(repair, "approve")
        if ctx.persist:
            tx.execute(SQL["approve_later"], {"id": repair_id, "user": user})
            record_decision(tx, user, "approve_repair", f"repair::{repair_id}", outcome="queued")


def reject(ctx: Context, user: str, repair_id: int, reason: str | None = None) -> None:
    """Say that the repair is wrong. It counts against its class's precision."""
    with ctx.warehouse.change(**TIMEOUTS) as tx:
        repair = _locked(ctx, tx, repair_id)
        if repair.status not in WAITING:
            raise _wrong_status(repair, "reject")
        if ctx.persist:
            records.set_status(ctx, tx, repair_id, "rejected", user, _said(reason))
            record_decision(tx, user, "reject_repair", f"repair::{repair_id}", reason=reason)
            records.report(ctx, tx, [repair.resource_id])


def revert(ctx: Context, user: str, repair_id: int, reason: str | None = None) -> Reverted:
    """Move the live pointer back. The repair never touched what it pointed at, so that is all there is to undo."""
    sources = load_sources(ctx.root)
    with ctx.warehouse.change(**TIMEOUTS) as tx:
        repair = _locked(ctx, tx, repair_id)
        if repair.status != "applied":
            raise _wrong_status(repair, "revert")
        if ctx.persist:
            lock(tx, "registry")
        params = repair._asdict()
        if newer := scalar(tx, SQL["newer_version"], params):
            raise failure("repair.newer_version", id=repair_id, version=newer)
        previous = tx.execute(SQL["previous_live"], params).fetchone()
        if previous and not relations(tx, [(previous.schema_name, previous.table_name)]):
            raise failure("repair.previous_gone", id=repair_id, version=previous.version)
        marts, level = [row.mart_id for row in tx.execute(SQL["marts"], params)], None
        if ctx.persist:
            lock(tx, f"findings:{drift_findings.MODE}")
            for step in ("unpoint", "repoint", "retire", "forget_snapshots", "reopen_load"):
                tx.execute(SQL[step], params)
            records.set_status(ctx, tx, repair_id, "reverted", user, _said(reason))
            record_decision(tx, user, "revert_repair", f"repair::{repair_id}", reason=reason, marts=marts)
            level = autonomy.lower(tx, user, repair.repair_class)
            drift_findings.report(ctx, tx, [repair.resource_id])
            load_problems.report_within(ctx, tx, sources, {repair.resource_id})
    return Reverted(previous and previous.version, marts, level)


def _locked(ctx: Context, tx: Tx, repair_id: int) -> Any:
    repair = tx.execute(SQL["repair"], {"id": repair_id}).fetchone()
    if repair is None:
        raise failure("repair.unknown", id=repair_id)
    if ctx.persist:
        lock_resource(tx, repair.resource_id)
    return tx.execute(SQL["repair"], {"id": repair_id}).fetchone()  # as whoever held the lock left it


def _said(reason: str | None) -> Message | None:
    return message("repair.said", text=reason) if reason else None


def _wrong_status(repair: Any, action: str) -> DqopsError:
    return failure("repair.wrong_status", id=repair.id, status=repair.status, action=action)
