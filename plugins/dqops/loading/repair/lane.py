"""Run the data lane for the repair and rescue stages: propose a repair, verify it, and apply it if that is allowed."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import psycopg

from dqops.core.context import Context
from dqops.core.database import Tx, reason_of
from dqops.core.giving_way import give_way
from dqops.core.progress import progress
from dqops.core.summary import Summary, merge, name_outcomes
from dqops.llm.port import NoAnswer
from dqops.loading.drift import sweep
from dqops.loading.drift.changes import RepairClass
from dqops.loading.registry.renames import Renames, read_remembered, read_renames
from dqops.loading.registry.versions import lock_resource, next_version
from dqops.loading.repair import records, remembered
from dqops.loading.repair.autonomy import Autonomy, read_autonomy
from dqops.loading.repair.cases import SQL, Case, CaseRow, list_open_cases, load_case, publish, read_table, require_open
from dqops.loading.repair.llm_tier import ask_for_mapping, has_sensitive_column, may_be_renamed
from dqops.loading.repair.proposers import lost_opaque_columns, propose_repair
from dqops.loading.repair.recipe import BrokenTable, Recipe
from dqops.loading.repair.records import WAITING, RepairAttempt, RepairStatus
from dqops.loading.repair.verifier import write_and_verify
from dqops.messages import message
from dqops.messages.errors import Refusal, refusal

log = logging.getLogger(__name__)
TIMEOUTS = {"lock_timeout": "30s", "statement_timeout": "6h"}


def list_resources(ctx: Context, *, rejected: bool) -> list[str]:
    """List the resources that have a version to repair, or a repair that waits for a person."""
    with ctx.warehouse.read() as tx:
        waiting = [] if rejected else tx.execute(records.SQL["waiting"], {"ids": None}).fetchall()
        cases = list_open_cases(tx, None, rejected=rejected)
    due = (row.resource_identity for row in cases if row.repair_status in (None, *WAITING))
    return sorted({*due, *(row.resource_id for row in waiting)})


def run_lane(ctx: Context, resources: Sequence[str], *, rejected: bool) -> Summary:
    """Attempt each open case. Only writing a repair can verify it, so a dry run writes to temporary tables."""
    if ctx.persist:
        close_superseded(ctx, resources)
    with ctx.warehouse.read() as tx:
        rows, levels = list_open_cases(tx, resources, rejected=rejected), read_autonomy(tx)
    counts: Counter[str] = Counter()
    outcomes, gaps = {}, []
    for done, row in enumerate(rows, 1):
        if row.repair_class and not _needs_another_attempt(row, levels[row.repair_class]):
            counts["waiting"] += row.repair_status in WAITING
            continue
        try:
            outcome = _attempt_repair(ctx, row)
        except NoAnswer as error:
            gaps.append(f"{row.resource_identity}: {error}")
        except psycopg.Error as error:  # a lock or a timeout says nothing about the repair, so the next run tries again
            gaps.append(f"{row.resource_identity}: {reason_of(error)}")
        else:
            counts[outcome.status if outcome else "no_repair"] += 1
            if outcome:
                outcomes[row.resource_identity] = outcome.status
        progress("repairs", done, len(rows))
    for gap in gaps:
        log.warning("Not evaluated: %s", gap)
    not_evaluated = {"not_evaluated": len(gaps), "not_evaluated_reasons": gaps}
    applied = [resource for resource, status in outcomes.items() if status == "applied"]
    named = {} if ctx.persist else name_outcomes(outcomes.items())
    return merge({"cases": len(rows), **counts, "repaired": applied, **not_evaluated}, named)


def apply_remembered_renames(ctx: Context, resources: Sequence[str]) -> list[str]:
    """Repair new versions whose renames were approved before, at once, so that no build or alert sees them broken.

    Returns the resources that were repaired. Any other is left to the drift and repair stages.
    """
    if not (ctx.persist and resources):
        return []
    with ctx.warehouse.read() as tx:
        known = list(read_remembered(tx, resources))
    repaired = []
    for resource in known:
        try:
            sweep.store_unreported(ctx, sweep.plan(ctx, [resource]))
            with ctx.warehouse.read() as tx:
                rows = [row for row in list_open_cases(tx, [resource], rejected=False) if row.repair_status is None]
            outcomes = [_attempt_repair(ctx, row, only_remembered=True) for row in rows]
            repaired += [resource for outcome in outcomes if outcome and outcome.status == "applied"]
        except psycopg.Error as error:
            log.warning("%s is left to the repair stage: %s", resource, reason_of(error))
    return repaired


def _attempt_repair(ctx: Context, row: CaseRow, *, only_remembered: bool = False) -> RepairAttempt | None:
    """Propose and verify a repair, and store the outcome. None if there is no proposal, or another run took it."""
    with ctx.warehouse.read() as tx:
        case = load_case(tx, row)
        renames = _find_renames(tx, case)
    if only_remembered and not renames:
        return None
    proposal = stored_proposal(row) if row.repair_status else _make_proposal(ctx, case, renames)
    if proposal is None:
        return None
    with ctx.warehouse.rehearse(**TIMEOUTS) as tx:
        if ctx.persist:
            lock_resource(tx, case.resource)
        still_open = [(now.id, now.repair_status) for now in list_open_cases(tx, [case.resource])]
        if (row.id, row.repair_status) not in still_open:
            return None
        approved = bool(row.approved_by)
        outcome = verify_and_apply(ctx, tx, case, proposal, approved=approved) if proposal.recipe else proposal
        if ctx.persist:
            records.save_attempt(ctx, tx, case, outcome, row.approved_by)
    log.info("%s: %s %s", case.resource, outcome.repair_class, outcome.status)
    return outcome


def verify_and_apply(
    ctx: Context, tx: Tx, case: Case, proposal: RepairAttempt, *, approved: bool = False
) -> RepairAttempt:
    """Verify a proposal, and make it live if it is approved, now or once before, or its class may apply it.

    Otherwise its table is rolled back.
    """
    recipe = proposal.recipe
    assert recipe
    autonomy = read_autonomy(tx)[proposal.repair_class]
    overruled = not approved and tx.execute(SQL["overruled"], {"id": case.version.id}).rowcount > 0
    is_remembered = remembered.is_remembered(recipe, _find_renames(tx, case))
    may_apply = approved or ((is_remembered or autonomy.applies(proposal.tier)) and not overruled)
    new = next_version(tx, case.resource)
    try:
        with tx.transaction() as savepoint:
            require_open(tx, case)
            target = new.relation if may_apply and ctx.persist else None
            verification, profile = give_way(
                tx, lambda: write_and_verify(tx, read_table(tx, case), recipe, case.reading, target)
            )
            if has_sensitive_column(ctx, [*recipe.names, *case.snapshot.columns]):
                verification = replace(verification, rows_before=(), rows_after=())
            if is_remembered and case.reference:
                verification = remembered.settle_doubts(verification, recipe, case.reference)
            if overruled:
                verification = replace(verification, doubts=[message("repair.overruled"), *verification.doubts])
            applies = approved or (may_apply and not verification.doubts)
            status: RepairStatus = "applied" if applies else _waiting_status(autonomy)
            reason = None if applies else next(iter(verification.doubts), None)
            outcome = replace(proposal, status=status, verification=verification, reason=reason)
            if not (applies and ctx.persist):
                raise psycopg.Rollback(savepoint)
            result, previous = publish(ctx, tx, case, recipe, new, profile, verification.rows)
            outcome = replace(outcome, result_version_id=result, previous_live_id=previous)
    except Refusal as refused:
        return replace(proposal, status="refused", reason=refused.message)
    return outcome


def stored_proposal(row: CaseRow) -> RepairAttempt:
    assert row.repair_class and row.tier
    return RepairAttempt(row.repair_class, row.tier, "reported", Recipe.from_json(row.recipe) if row.recipe else None)


def _find_renames(tx: Tx, case: Case) -> Renames:
    return remembered.find_applicable(read_renames(tx, case.resource), case.snapshot, case.reference)


def _propose(kind: RepairClass, broken: BrokenTable, renames: Renames) -> Recipe | None:
    """Prefer the remembered renames, unless the values show others as well, or instead. Those need a person."""
    recipe = propose_repair(kind, broken)
    if renames and (recipe is None or remembered.is_remembered(recipe, renames)):
        return remembered.recipe_for(broken, renames)
    return recipe


def _make_proposal(ctx: Context, case: Case, renames: Renames) -> RepairAttempt | None:
    """Try the built-in proposers, then the LLM. A table that a proposer recognises and refuses skips the LLM."""
    known = case.known_class
    if renames or (known is None and lost_opaque_columns(case.reference, list(case.snapshot.columns))):
        known = "renamed_columns"
    use_llm = ctx.settings.repair.use_model and may_be_renamed(case)
    if not (known or use_llm):
        return None
    proposal = RepairAttempt(known or "renamed_columns", "known", "reported")
    try:
        with ctx.warehouse.read(**TIMEOUTS) as tx:
            broken = read_table(tx, case)
        recipe = _propose(known, broken, renames) if known else None
        if recipe is None and use_llm:
            proposal = replace(proposal, tier="model")
            recipe = ask_for_mapping(ctx, case.resource, broken)
        if recipe is None:
            raise refusal("repair.no_recipe")
    except Refusal as refused:
        return replace(proposal, status="refused", reason=refused.message)
    return replace(proposal, recipe=recipe)


def _waiting_status(autonomy: Autonomy) -> RepairStatus:
    return "reported" if autonomy.level == "report" else "proposed"


def _needs_another_attempt(row: CaseRow, autonomy: Autonomy) -> bool:
    """Whether a waiting repair was approved, or its class's level now takes it further, or less far, than before."""
    may_apply = row.tier is not None and autonomy.applies(row.tier) and not row.doubted
    level_changed = may_apply or row.repair_status != _waiting_status(autonomy)
    return bool(row.approved_by) or (row.repair_status in WAITING and level_changed)


def close_superseded(ctx: Context, ids: Sequence[str]) -> None:
    """Refuse the waiting repairs whose version is no longer an open case."""
    with ctx.warehouse.read() as tx:
        current = {row.id for row in list_open_cases(tx, ids)}
        stale = [row for row in tx.execute(records.SQL["waiting"], {"ids": list(ids)}) if row.version_id not in current]
    for row in stale:
        with ctx.warehouse.write(**TIMEOUTS) as tx:
            lock_resource(tx, row.resource_id)
            if row in tx.execute(records.SQL["waiting"], {"ids": [row.resource_id]}).fetchall():
                records.set_status(ctx, tx, row.id, "refused", None, message("repair.superseded"))
                records.report_waiting(ctx, tx, [row.resource_id])
