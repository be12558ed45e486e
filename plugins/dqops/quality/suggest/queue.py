"""What a person decides about suggestions. Each decision is all or nothing, and a dry run only validates it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from dqops.core.context import Context
from dqops.core.database import Tx
from dqops.core.decisions import record_decision
from dqops.messages.errors import failure
from dqops.quality.contracts.accepted import accept_rule, withdraw_rule
from dqops.quality.contracts.translate import AcceptedRule
from dqops.quality.suggest import framework, new_contract, store
from dqops.quality.suggest.model import Suggestion, SuggestionStatus
from dqops.quality.suggest.target import holding, valid_contracts
from dqops.sql.names import Relation

ACTIONS: dict[SuggestionStatus, str] = {
    "accepted": "accept",
    "rejected": "reject",
    "exported": "export",
    "pending": "undo",
}


def list_suggestions(
    ctx: Context, relation: Relation | None = None, status: SuggestionStatus | None = "pending"
) -> list[Suggestion]:
    with ctx.warehouse.read() as tx:
        return store.select(tx, relation=relation, status=status)


def get_suggestion(ctx: Context, suggestion_id: int) -> Suggestion:
    with ctx.warehouse.read() as tx:
        return store.named(tx, [suggestion_id])[0]


def accept(ctx: Context, ids: Sequence[int], user: str) -> list[Suggestion]:
    """Enforce them from the next run of their table's contract, or daily if it has none. No file is written."""
    contracts = valid_contracts(ctx)
    with ctx.warehouse.change() as tx:
        waiting = store.waiting(tx, ids)
        for each in waiting:
            new_contract.require_nameable(each.relation)
        if not ctx.persist:
            return waiting
        accepted = []
        with framework.applying(tx, {each.run for each in waiting if each.run}):
            for each in waiting:
                accept_rule(tx, AcceptedRule(each.relation, each.column, each.rule), user)
                holders = holding(contracts, each.relation)
                contract_id = holders[0].id if holders else str(each.relation)
                accepted.append(decided(tx, replace(each, contract_id=contract_id), "accepted", user))
        return accepted


def reject(ctx: Context, ids: Sequence[int], user: str, note: str | None = None) -> list[Suggestion]:
    """No rule of the same kind is suggested again for the same columns."""
    with ctx.warehouse.change() as tx:
        waiting = store.waiting(tx, ids)
        if not ctx.persist:
            return waiting
        return [decided(tx, replace(each, note=note), "rejected", user) for each in waiting]


def undo(ctx: Context, ids: Sequence[int], user: str) -> list[Suggestion]:
    """Put decided suggestions back in the queue. A rule that an export put in a file stays there."""
    with ctx.warehouse.change() as tx:
        store.lock_queue(tx)
        settled = store.named(tx, ids)
        for each in settled:
            if each.status == "pending":
                raise failure("suggest.not_decided", id=each.id)
        if not ctx.persist:
            return settled
        applied = [each for each in settled if each.status != "rejected"]
        for each in applied:
            withdraw_rule(tx, each.relation, each.rule["id"])
        waiting = [decided(tx, replace(each, note=None, contract_id=None), "pending", user) for each in settled]
        for run in {each.run for each in applied if each.run}:
            if not store.has_applied(tx, run):
                framework.undone(tx, run)
        return waiting


def decided(tx: Tx, suggestion: Suggestion, status: SuggestionStatus, user: str) -> Suggestion:
    """Store a decision. The failing rows have served their purpose, and are not kept."""
    after = replace(suggestion, status=status, samples=[], decided_by=user, decided_at=datetime.now(UTC))
    store.update(tx, after)
    action = f"{ACTIONS[status]}_suggestion"
    record_decision(tx, user, action, f"suggestion::{after.id}", rule=after.rule, note=after.note)
    return after
