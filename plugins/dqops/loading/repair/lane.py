"""The data lane, which the repair and rescue stages share: propose, verify, and apply as far as autonomy allows."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import psycopg

from dqops.core.context import Context
from dqops.core.database import Tx, reason_of
from dqops.core.progress import progress
from dqops.core.summary import Summary, merge
from dqops.llm.port import NoAnswer
from dqops.loading.registry.versions import RAW, lock_resource, next_version
from dqops.loading.repair import records
from dqops.loading.repair.autonomy import Autonomy, autonomy_of
from dqops.loading.repair.cases import SQL, Case, load_case, open_cases, publish, read_table, require_open
from dqops.loading.repair.llm_tier import ask_for_mapping, could_map, holds_sensitive
from dqops.loading.repair.proposers import propose
from dqops.loading.repair.recipe import Recipe
from dqops.loading.repair.records import WAITING, RepairAttempt, RepairStatus
from dqops.loading.repair.verifier import write_verified
from dqops.messages import message
from dqops.messages.errors import Refusal, refusal

log = logging.getLogger(__name__)
TIMEOUTS = {"lock_timeout": "30s", "statement_timeout": "6h"}


@dataclass(frozen=True)
class Lane:
    """Only writing a repair verifies it, and a real run should write it once. So the plan looks when it is asked."""

    ctx: Context
    resources: Sequence[str]
    rejected: bool

    @property
    def summary(self) -> Summary:
        return run(self.ctx, self)


def resources(ctx: Context, *, rejected: bool) -> list[str]:
    with ctx.warehouse.read() as tx:
        waiting = [] if rejected else tx.execute(records.SQL["waiting"], {"ids": None}).fetchall()
        cases = open_cases(tx, None, rejected=rejected)
    due = (row.resource_identity for row in cases if row.repair_status in (None, *WAITING))
    return sorted({*due, *(row.resource_id for row in waiting)})


def run(ctx: Context, lane: Lane) -> Summary:
    if ctx.persist:
        _close_superseded(ctx, lane.resources)
    with ctx.warehouse.read() as tx:
        rows, levels = open_cases(tx, lane.resources, rejected=lane.rejected), autonomy_of(tx)
    counts: Counter[str] = Counter()
    applied, gaps = [], []
    for done, row in enumerate(rows, 1):
        if row.repair_status and not (row.approved_by or _level_changed(row, levels[row.repair_class])):
            counts["waiting"] += row.repair_status in WAITING
            continue
        try:
            outcome = attempt(ctx, row)
        except NoAnswer as error:
            gaps.append(f"{row.resource_identity}: {error}")
        except psycopg.Error as error:  # a lock or a timeout says nothing about the repair, so the next run tries again
            gaps.append(f"{row.resource_identity}: {reason_of(error)}")
        else:
            counts[outcome.status if outcome else "no_repair"] += 1
            if outcome and outcome.status == "applied":
                applied.append(row.resource_identity)
        progress("repairs", done, len(rows))
    for gap in gaps:
        log.warning("Not evaluated: %s", gap)
    return merge(
        {"cases": len(rows), **counts, "repaired": applied, "not_evaluated": len(gaps), "not_evaluated_reasons": gaps}
    )


def attempt(ctx: Context, row: Any) -> RepairAttempt | None:
    """None if there is nothing to propose, or another run got there first."""
    with ctx.warehouse.read() as tx:
        case = load_case(tx, row)
    proposal = stored_proposal(row) if row.repair_status else _new_proposal(ctx, case)
    if proposal is None:
        return None
    with ctx.warehouse.rehearse(**TIMEOUTS) as tx:
        if ctx.persist:
            lock_resource(tx, case.resource)
        if (row.id, row.repair_status) not in [(now.id, now.repair_status) for now in open_cases(tx, [case.resource])]:
            return None
        outcome = settle(ctx, tx, case, proposal, approved=bool(row.approved_by)) if proposal.recipe else proposal
        if ctx.persist:
            records.save(ctx, tx, case, outcome, row.approved_by)
    log.info("%s: %s %s", case.resource, outcome.repair_class, outcome.status)
    return outcome


def settle(ctx: Context, tx: Tx, case: Case, proposal: RepairAttempt, *, approved: bool = False) -> RepairAttempt:
    """Verify the proposal, and make it live if a person approved it or its class may. Otherwise nothing remains."""
    assert proposal.recipe
    autonomy = autonomy_of(tx)[proposal.repair_class]
    overruled = not approved and tx.execute(SQL["overruled"], {"id": case.version.id}).rowcount > 0
    may_apply = approved or (autonomy.applies(proposal.tier) and not overruled)
    new = next_version(tx, case.resource)
    try:
        with tx.transaction() as savepoint:
            require_open(tx, case)
            target = (RAW, new.table_name) if may_apply and ctx.persist else None
            verified = write_verified(tx, read_table(tx, case), proposal.recipe, case.reading, target)
            verification = verified.verification
            if holds_sensitive(ctx, [*proposal.recipe.names, *case.snapshot.columns]):
                verification = replace(verification, rows_before=(), rows_after=())
            if overruled:
                verification = replace(verification, doubts=[message("repair.overruled"), *verification.doubts])
            applies = approved or (may_apply and not verification.doubts)
            status: RepairStatus = "applied" if applies else _waiting_status(autonomy)
            reason = None if applies else next(iter(verification.doubts), None)
            outcome = replace(proposal, status=status, verification=verification, reason=reason)
            if not (applies and ctx.persist):
                raise psycopg.Rollback(savepoint)
            result, previous = publish(ctx, tx, case, new, verified.profile, verification.rows)
            outcome = replace(outcome, result_version_id=result, previous_live_id=previous)
    except Refusal as refused:
        return replace(proposal, status="refused", reason=refused.message)
    return outcome


def stored_proposal(row: Any) -> RepairAttempt:
    return RepairAttempt(row.repair_class, row.tier, "reported", row.recipe and Recipe.from_json(row.recipe))


def _new_proposal(ctx: Context, case: Case) -> RepairAttempt | None:
    """Known classes first. A table that one of them recognises and cannot mend does not go to the model."""
    known = case.known_class
    use_model = ctx.settings.repair.use_model and could_map(case)
    if not (known or use_model):
        return None
    proposal = RepairAttempt(known or "renamed_columns", "known", "reported")
    try:
        with ctx.warehouse.read(**TIMEOUTS) as tx:
            broken = read_table(tx, case)
        recipe = propose(known, broken) if known else None
        if recipe is None and use_model:
            proposal = replace(proposal, tier="model")
            recipe = ask_for_mapping(ctx, case.resource, broken)
        if recipe is None:
            raise refusal("repair.no_recipe")
    except Refusal as refused:
        return replace(proposal, status="refused", reason=refused.message)
    return replace(proposal, recipe=recipe)


def _waiting_status(autonomy: Autonomy) -> RepairStatus:
    return "reported" if autonomy.level == "report" else "proposed"


def _level_changed(row: Any, autonomy: Autonomy) -> bool:
    """Whether a waiting repair would now go further, or less far, than it did."""
    if row.repair_status not in WAITING:
        return False
    return row.repair_status != _waiting_status(autonomy) or (autonomy.applies(row.tier) and not row.doubted)


def _close_superseded(ctx: Context, ids: Sequence[str]) -> None:
    with ctx.warehouse.read() as tx:
        current = {row.id for row in open_cases(tx, ids)}
        stale = [row for row in tx.execute(records.SQL["waiting"], {"ids": list(ids)}) if row.version_id not in current]
    for row in stale:
        with ctx.warehouse.write(**TIMEOUTS) as tx:
            lock_resource(tx, row.resource_id)
            if row in tx.execute(records.SQL["waiting"], {"ids": [row.resource_id]}).fetchall():
                records.set_status(ctx, tx, row.id, "refused", None, message("repair.superseded"))
                records.report(ctx, tx, [row.resource_id])
