"""What a person does with suggestions. Each decision is all or nothing, and a dry run only validates it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from dqops.checks.rules import Relation
from dqops.contracts import flags, odcs, quality
from dqops.contracts.accepted import accept_rule, withdraw_rule
from dqops.contracts.odcs import Element
from dqops.contracts.translate import AcceptedRule
from dqops.core.context import Context
from dqops.core.database import Tx
from dqops.core.decisions import record_decision
from dqops.core.errors import DqopsError
from dqops.core.yaml_file import FileError, YamlFile
from dqops.suggest import framework, new_contract, store
from dqops.suggest.home import Home, home_of, opened
from dqops.suggest.model import Status, Suggestion


def list_suggestions(
    ctx: Context,
    relation: Relation | None = None,
    status: Status | None = "pending",
    *,
    limit: int | None = None,
    offset: int = 0,
) -> list[Suggestion]:
    with ctx.warehouse.read() as tx:
        return store.select(tx, relation=relation, status=status, limit=limit, offset=offset)


def get_suggestion(ctx: Context, suggestion_id: int) -> Suggestion:
    with ctx.warehouse.read() as tx:
        return store.having(tx, [suggestion_id])[0]


def accept(ctx: Context, ids: Sequence[int], user: str) -> list[Suggestion]:
    """Enforce them from their contract's next run. A table without a contract gets a bare one in `contracts/`."""
    with ctx.warehouse.change() as tx:
        store.lock_queue(tx)
        waiting = store.having(tx, ids, "pending")
        if not ctx.persist:
            return waiting
        homes = {
            relation: home_of(ctx, relation) or new_contract.bare(ctx, relation)
            for relation in dict.fromkeys(each.relation for each in waiting)
        }
        with framework.applying(tx, {each.run for each in waiting if each.run}):
            return [_accept(tx, each, homes[each.relation], user) for each in waiting]


def reject(ctx: Context, ids: Sequence[int], user: str, note: str | None = None) -> list[Suggestion]:
    """No rule of the same kind is suggested again for the same columns."""
    with ctx.warehouse.change() as tx:
        store.lock_queue(tx)
        waiting = store.having(tx, ids, "pending")
        if not ctx.persist:
            return waiting
        return [decided(tx, each, user, "reject", status="rejected", note=note) for each in waiting]


def undo(ctx: Context, ids: Sequence[int], user: str) -> list[Suggestion]:
    """Put accepted or rejected suggestions back in the queue. An exported rule is its contract file's to remove."""
    with ctx.warehouse.change() as tx:
        store.lock_queue(tx)
        settled = store.having(tx, ids, "accepted", "rejected")
        if not ctx.persist:
            return settled
        for each in settled:
            if each.contract_id and each.object_name:
                withdraw_rule(tx, each.contract_id, each.object_name, each.rule["id"])
        cleared = dict.fromkeys(("note", "contract_id", "object_name"))
        waiting = [decided(tx, each, user, "undo", status="pending", **cleared) for each in settled]
        for run in {each.run for each in settled if each.run and each.status == "accepted"}:
            if not store.has_applied(tx, run):
                framework.undone(tx, run)
        return waiting


def edit(ctx: Context, suggestion_id: int, rule: Element, user: str) -> Suggestion:
    """Replace a waiting suggestion's ODCS quality rule, once the new one has been tried. It keeps its id."""
    with ctx.warehouse.read() as tx:
        [before] = store.having(tx, [suggestion_id], "pending")
    rule = {"id": before.rule["id"]} | {key: value for key, value in rule.items() if key != "id"}
    if problems := odcs.rule_problems(rule):
        raise DqopsError(f"The rule is not valid ODCS: {'; '.join(problems)}")
    with opened(ctx, before.relation) as source:
        checks = (
            quality.authored(rule, before.column, {}),
            quality.authored({"metric": "rowCount", "mustBe": 0}, None, {}),
        )
        [[result, rows]] = source.engine.run([replace(source.suite, checks=checks)])
    if result.status not in ("pass", "fail"):
        raise DqopsError(f"The rule cannot run: {result.message.text(ctx.settings.language) if result.message else ''}")
    after = replace(before, rule=rule, flags={}, edited_by=user, rows=int(rows.value or 0))
    after = replace(after, holds=result.status == "pass", failing_rows=result.failed_rows, samples=result.samples)
    if ctx.persist:
        with ctx.warehouse.write() as tx:
            store.lock_queue(tx)
            store.having(tx, [suggestion_id], "pending")
            store.update(tx, after)
            record_decision(tx, user, "edit_suggestion", f"suggestion::{after.id}", before=before.rule, after=rule)
    return after


def rule_from_yaml(text: str) -> dict[str, Any]:
    """Read as a contract file is, so that the listed value `1.10` stays `1.10`."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "rule")
        path.write_text(text, encoding="utf-8")
        try:
            file = YamlFile.read(path)
        except FileError as error:
            raise DqopsError(str(error).replace(f"{path}:", "The rule, line ")) from None
    if not isinstance(file.data, dict):
        raise DqopsError("A rule is a YAML mapping, such as {metric: nullValues, mustBe: 0}.")
    arguments = file.data.get("arguments")
    for key, values in arguments.items() if isinstance(arguments, dict) else ():
        node = file.node(["arguments", key])
        if isinstance(values, list) and isinstance(node, yaml.SequenceNode):
            typed = zip(values, node.value, strict=True)
            values[:] = [each.value if isinstance(value, float) else value for value, each in typed]
    return file.data


def changed(rule: Element, changes: Element) -> dict[str, Any]:
    """The rule with these keys set. A rule has one comparator, so a new one takes the old one's place."""
    has_comparator = not changes.keys().isdisjoint(quality.COMPARATORS)
    return {key: value for key, value in rule.items() if not (has_comparator and key in quality.COMPARATORS)} | dict(
        changes
    )


def decided(tx: Tx, suggestion: Suggestion, user: str, action: str, **changes: Any) -> Suggestion:
    """Store a decision. The failing rows have served their purpose, and are not kept."""
    after = replace(suggestion, samples=[], decided_by=user, decided_at=datetime.now(UTC), **changes)
    store.update(tx, after)
    record_decision(tx, user, f"{action}_suggestion", f"suggestion::{after.id}", rule=after.rule, note=after.note)
    return after


def property_name(home: Home, column: str | None) -> str | None:
    """The contract's name for a column."""
    properties = home.object.element.get("properties", ())
    by_column = {flags.column_name(each): each["name"] for each in properties}
    in_any_case = {name.lower(): own for name, own in by_column.items()}
    return column and by_column.get(column, in_any_case.get(column.lower(), column))


def _accept(tx: Tx, suggestion: Suggestion, home: Home, user: str) -> Suggestion:
    contract_id, object_name = home.contract.id, home.object.name
    accept_rule(
        tx, contract_id, AcceptedRule(object_name, property_name(home, suggestion.column), suggestion.rule), user
    )
    return decided(tx, suggestion, user, "accept", status="accepted", contract_id=contract_id, object_name=object_name)
