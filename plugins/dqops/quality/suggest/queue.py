"""Accept, reject and undo suggestions. Each decision is all or nothing, and a dry run only validates it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

from dqops.core.context import Context
from dqops.core.decisions import Decision, deciding
from dqops.core.resources import resource_id
from dqops.messages.errors import failure
from dqops.quality.contracts.accepted import accept_rule, emptied_contracts, withdraw_rule
from dqops.quality.contracts.store import forget_contracts
from dqops.quality.contracts.translate import AcceptedRule
from dqops.quality.suggest import framework, new_contract, store
from dqops.quality.suggest.model import Suggestion, SuggestionStatus
from dqops.quality.suggest.target import find_holders, valid_contracts
from dqops.sql.names import Relation

ACTIONS = {"accepted": "accept", "rejected": "reject", "exported": "export", "pending": "undo"}


def list_suggestions(
    ctx: Context, relation: Relation | None = None, status: SuggestionStatus | None = "pending"
) -> list[Suggestion]:
    with ctx.warehouse.read() as tx:
        return store.select(tx, relation=relation, status=status)


def get_suggestion(ctx: Context, suggestion_id: int) -> Suggestion:
    with ctx.warehouse.read() as tx:
        return store.get(tx, [suggestion_id])[0]


def rule_version(rule: Mapping[str, Any]) -> str:
    return sha256(json.dumps(rule, sort_keys=True).encode()).hexdigest()[:16]


def accept(ctx: Context, ids: Sequence[int], user: str, *, seen: str | None = None) -> list[Suggestion]:
    """Enforce the rules from the next run of their table's contract, or daily if it has none. No file is written.

    `seen` is the `rule_version` that the person saw: an edit or a new run may have changed the rule since.
    """
    contracts = valid_contracts(ctx)
    accepted = []
    with deciding(ctx, user) as decision:
        waiting = store.lock_waiting(decision.tx, ids)
        for suggestion in waiting:
            new_contract.require_nameable(suggestion.relation)
            if seen not in (None, rule_version(suggestion.rule)):
                raise failure("decisions.rule_changed", id=suggestion.id)
        for suggestion in waiting:
            holders = find_holders(contracts, suggestion.relation)
            contract_id = holders[0].id if holders else str(suggestion.relation)
            accepted.append(set_status(decision, suggestion, "accepted", contract_id=contract_id))
            accept_rule(decision.tx, AcceptedRule(suggestion.relation, suggestion.column, suggestion.rule), user)
        framework.mark_applied(decision.tx, {each.run for each in waiting if each.run})
    return accepted or waiting


def reject(ctx: Context, ids: Sequence[int], user: str, note: str | None = None) -> list[Suggestion]:
    """Reject suggestions. No rule of the same kind is suggested again for the same columns."""
    rejected = []
    with deciding(ctx, user) as decision:
        waiting = store.lock_waiting(decision.tx, ids)
        rejected = [set_status(decision, each, "rejected", note=note) for each in waiting]
    return rejected or waiting


def undo(ctx: Context, ids: Sequence[int], user: str) -> list[Suggestion]:
    """Put decided suggestions back in the queue. A rule that an export put in a file stays there."""
    with deciding(ctx, user) as decision:
        store.lock_queue(decision.tx)
        suggestions = store.get(decision.tx, ids)
        if pending := [each for each in suggestions if each.status == "pending"]:
            raise failure("suggest.not_decided", id=pending[0].id)
        applied = [each for each in suggestions if each.status != "rejected"]
        suggestions = [set_status(decision, each, "pending", note=None, contract_id=None) for each in suggestions]
        for suggestion in applied:
            withdraw_rule(decision.tx, suggestion.relation, suggestion.rule["id"])
        for relation in {each.relation for each in applied if each.status == "accepted"}:
            forget_contracts(decision.tx, emptied_contracts(decision.tx, relation))
        for run in {each.run for each in applied if each.run}:
            if not store.has_applied(decision.tx, run):
                framework.mark_undone(decision.tx, run)
    return suggestions


def set_status(decision: Decision, suggestion: Suggestion, status: SuggestionStatus, **changes: Any) -> Suggestion:
    """Record a decision and store it; a dry run leaves its `deciding` block here. The failing rows are not kept."""
    now = datetime.now(UTC)
    after = replace(suggestion, status=status, samples=[], decided_by=decision.user, decided_at=now, **changes)
    subject = resource_id("suggestion", after.id)
    decision.record(f"{ACTIONS[status]}_suggestion", subject, rule=after.rule, note=after.note)
    store.update(decision.tx, after)
    return after
