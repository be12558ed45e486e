"""Store and list repairs, write their append-only audit, and report the ones that wait for a person."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import Tx, jsonb, lock, scalar
from dqops.core.queries import queries
from dqops.findings import Finding
from dqops.ledger.attempts import Attempt, ChangeRecord, Failure, SourceValue, record_attempts
from dqops.loading.drift.changes import RepairClass
from dqops.loading.repair.cases import Case, Tier, list_open_cases
from dqops.loading.repair.recipe import Recipe
from dqops.loading.repair.verifier import Verification
from dqops.messages import Message, message
from dqops.messages.errors import failure

SQL = queries("loading/repair/records")
MODE = "repair"

RepairStatus = Literal["reported", "proposed", "applied", "refused", "rejected", "reverted"]
WAITING: tuple[RepairStatus, ...] = ("reported", "proposed")
_OPERATIONS = {"applied": "apply", "refused": "skip", "rejected": "reject", "reverted": "revert"}


@dataclass(frozen=True)
class RepairAttempt:
    """A proposed repair, and what came of verifying it."""

    repair_class: RepairClass
    tier: Tier
    status: RepairStatus
    recipe: Recipe | None = None
    verification: Verification | None = None
    reason: Message | None = None
    result_version_id: int | None = None
    previous_live_id: int | None = None


@dataclass(frozen=True)
class Repair:
    id: int
    resource: str
    repair_class: RepairClass
    signature: str
    tier: Tier
    status: RepairStatus
    version: int
    reference_version: int | None
    result_version: int | None
    old_columns: Sequence[str]
    new_columns: Sequence[str]
    reason: str | None
    verification: Mapping[str, Any] | None
    """The fields of `Verification`."""
    decided_by: str | None
    changed_at: datetime


def list_repairs(
    ctx: Context, status: RepairStatus | None = None, *, limit: int | None = None, offset: int = 0
) -> list[Repair]:
    """List repairs, the latest first."""
    return _read_repairs(ctx, {"id": None, "status": status, "limit": limit, "offset": offset})


def get_repair(ctx: Context, repair_id: int) -> Repair:
    repairs = _read_repairs(ctx, {"id": repair_id, "status": None, "limit": 1, "offset": 0})
    if not repairs:
        raise failure("repair.unknown", id=repair_id)
    return repairs[0]


def find_waiting(tx: Tx, resource: str) -> int | None:
    """Return the id of the resource's repair that can be approved now. It may be of a version that is not live."""
    current = {row.id for row in list_open_cases(tx, [resource])}
    return next((row.id for row in tx.execute(SQL["waiting"], {"ids": [resource]}) if row.version_id in current), None)


def save_attempt(ctx: Context, tx: Tx, case: Case, outcome: RepairAttempt, user: str | None = None) -> None:
    """Store an attempt with its audit row, ledger entry and finding, in the transaction that made the attempt."""
    row = {
        **vars(outcome),
        "resource_id": case.resource,
        "version_id": case.version.id,
        "reference_version": case.reference and case.reference.version,
        "signature": case.signature,
        "old_columns": list(case.snapshot.columns),
        "new_columns": outcome.recipe.names if outcome.recipe else [],
        "decided_by": user if outcome.status == "applied" else None,
    }
    repair_id: int = scalar(tx, SQL["save"], {"repair": jsonb(row)})
    _write_audit(ctx, tx, repair_id, outcome.status, user)
    if outcome.status == "applied" and outcome.recipe:
        changes = list(_describe_changes(case, outcome.recipe))
        record_attempts(tx, MODE, ctx.run_id, [Attempt(case.resource, "succeeded", (), changes, None, str(repair_id))])
    report_waiting(ctx, tx, [case.resource])


def note_revert(ctx: Context, tx: Tx, resource: str, repair_id: int, user: str) -> None:
    """Add to the ledger that the repair did not last. Its earlier entry cannot be changed."""
    reverted = Failure("reverted", "Reverted", message("decisions.reverted", id=repair_id, user=user).text())
    record_attempts(tx, MODE, ctx.run_id, [Attempt(resource, "failed", [reverted], target_id=str(repair_id))])


def set_status(
    ctx: Context, tx: Tx, repair_id: int, status: RepairStatus, user: str | None, reason: Message | None
) -> None:
    tx.execute(SQL["set_status"], {"id": repair_id, "status": status, "user": user, "reason": reason and jsonb(reason)})
    _write_audit(ctx, tx, repair_id, status, user)


def _write_audit(ctx: Context, tx: Tx, repair_id: int, status: RepairStatus, user: str | None) -> None:
    operation = _OPERATIONS.get(status, "dry_run")
    tx.execute(SQL["audit"], {"id": repair_id, "operation": operation, "user": user, "run_id": ctx.run_id})


def report_waiting(ctx: Context, tx: Tx, resources: Sequence[str]) -> None:
    """Open a finding for each waiting repair: `info` at the level `report`, and `warn` from `propose` on."""
    lock(tx, f"findings:{MODE}")
    waiting = [
        Finding(
            row.resource_id,
            "repair_waiting",
            "warn" if row.status == "proposed" else "info",
            message("repair.waiting", id=row.id, name=row.repair_class, version=row.version),
        )
        for row in tx.execute(SQL["waiting"], {"ids": list(resources)})
    ]
    findings.record(tx, findings.evaluation(ctx, MODE, resources, waiting))


def _read_repairs(ctx: Context, params: Mapping[str, Any]) -> list[Repair]:
    with ctx.warehouse.read() as tx:
        rows = tx.execute(SQL["list"], params).fetchall()
    language = ctx.settings.language
    return [Repair(**row._asdict() | {"reason": row.reason and Message(**row.reason).text(language)}) for row in rows]


def _describe_changes(case: Case, recipe: Recipe) -> Iterator[ChangeRecord]:
    """Describe what the recipe does, for the ledger."""
    for column in recipe.columns:
        if column.name != column.source:
            source = SourceValue(case.version.table_name, column.source)
            yield ChangeRecord(column.name, column.name, [source], ["split_line" if column.field else "name_column"])
    if recipe.dropped:
        rows = [{"row": line.place, "before": " | ".join(filter(None, line.cells))} for line in recipe.dropped]
        yield ChangeRecord(None, None, [], ["drop_row"], len(rows), rows)
    if recipe.first_row:
        yield ChangeRecord(None, None, [], ["restore_first_row"])
    if recipe.recode:
        yield ChangeRecord(None, None, [], ["read_as_utf8"])
