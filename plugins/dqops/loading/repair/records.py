"""Repairs as they stand, their append-only audit, and the finding that says one is waiting."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import Tx, jsonb, lock, scalar
from dqops.core.queries import queries
from dqops.findings import Finding
from dqops.ledger.attempts import Attempt, ChangeRecord, SourceValue, record_attempts
from dqops.loading.drift.changes import RepairClass
from dqops.loading.repair.cases import Case
from dqops.loading.repair.recipe import Recipe
from dqops.loading.repair.verifier import Verification
from dqops.messages import Message, message
from dqops.messages.errors import failure

SQL = queries("loading/repair/records")
MODE = "repair"

RepairStatus = Literal["reported", "proposed", "applied", "refused", "rejected", "reverted"]
Tier = Literal["known", "model"]
WAITING: tuple[RepairStatus, ...] = ("reported", "proposed")
_OPERATIONS = {"applied": "apply", "refused": "skip", "rejected": "reject", "reverted": "revert"}


@dataclass(frozen=True)
class RepairAttempt:
    """What came of one attempt at a case."""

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
    """The latest first."""
    return _repairs(ctx, {"id": None, "status": status, "limit": limit, "offset": offset})


def get_repair(ctx: Context, repair_id: int) -> Repair:
    found = _repairs(ctx, {"id": repair_id, "status": None, "limit": 1, "offset": 0})
    if not found:
        raise failure("repair.unknown", id=repair_id)
    return found[0]


def save(ctx: Context, tx: Tx, case: Case, outcome: RepairAttempt, user: str | None = None) -> int:
    """Store the outcome with its audit row, in the transaction that brought it about."""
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
    audit(ctx, tx, repair_id, outcome.status, user)
    if outcome.status == "applied" and outcome.recipe:
        changes = _changes(case, outcome.recipe)
        record_attempts(tx, MODE, ctx.run_id, [Attempt(case.resource, "succeeded", (), changes, None, str(repair_id))])
    report(ctx, tx, [case.resource])
    return repair_id


def set_status(
    ctx: Context, tx: Tx, repair_id: int, status: RepairStatus, user: str | None, reason: Message | None
) -> None:
    tx.execute(SQL["set_status"], {"id": repair_id, "status": status, "user": user, "reason": reason and jsonb(reason)})
    audit(ctx, tx, repair_id, status, user)


def audit(ctx: Context, tx: Tx, repair_id: int, status: RepairStatus, user: str | None) -> None:
    operation = _OPERATIONS.get(status, "dry_run")
    tx.execute(SQL["audit"], {"id": repair_id, "operation": operation, "user": user, "run_id": ctx.run_id})


def report(ctx: Context, tx: Tx, resources: Sequence[str]) -> None:
    """At the level `report` a waiting repair is only shown. From `propose` on, a person is told."""
    lock(tx, f"findings:{MODE}")
    found = [
        Finding(
            row.resource_id,
            "repair_waiting",
            "warn" if row.status == "proposed" else "info",
            message("repair.waiting", id=row.id, name=row.repair_class, version=row.version),
        )
        for row in tx.execute(SQL["waiting"], {"ids": list(resources)})
    ]
    findings.record(tx, findings.evaluation(ctx, MODE, resources, found))


def _repairs(ctx: Context, params: Mapping[str, Any]) -> list[Repair]:
    with ctx.warehouse.read() as tx:
        rows = tx.execute(SQL["list"], params).fetchall()
    language = ctx.settings.language
    return [Repair(**row._asdict() | {"reason": row.reason and Message(**row.reason).text(language)}) for row in rows]


def _changes(case: Case, recipe: Recipe) -> list[ChangeRecord]:
    table = case.version.table_name
    changes = [
        ChangeRecord(
            column.name,
            column.name,
            [SourceValue(table, column.source)],
            ["split_line" if column.field else "name_column"],
        )
        for column in recipe.columns
        if column.name != column.source
    ]
    if recipe.dropped:
        rows = [{"row": line.place, "before": " | ".join(filter(None, line.cells))} for line in recipe.dropped]
        changes.append(ChangeRecord(None, None, [], ["drop_row"], len(rows), rows))
    steps = {"restore_first_row": recipe.first_row, "read_as_utf8": recipe.recode}
    return changes + [ChangeRecord(None, None, [], [step]) for step, done in steps.items() if done]
