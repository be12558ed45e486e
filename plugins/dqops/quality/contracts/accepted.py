"""Store the rules that a person accepted for a table, in the warehouse, where every worker finds them.

They join the runs of whichever contract holds the table, and make a contract of their own if none does.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from dqops.core.context import Context
from dqops.core.database import Tx, scalar, to_json
from dqops.core.queries import queries
from dqops.messages.errors import refusal
from dqops.quality.contracts.model import Contract
from dqops.quality.contracts.odcs import Element, rule_problems
from dqops.quality.contracts.translate import AcceptedRule, translate
from dqops.sql.names import Relation

SQL = queries("quality/contracts/accepted")

DAILY = [{"property": "schedule", "value": "0 6 * * *"}]
UNWRITTEN = "not exported"
"""The version of a contract that has no file."""


def accept_rule(tx: Tx, accepted: AcceptedRule, user: str) -> None:
    """Enforce a rule from the next run. It needs an `id`, and replaces an accepted rule with the same one."""
    problems = rule_problems(accepted.rule) or ([] if "id" in accepted.rule else ['"id" is a required property'])
    if problems:
        raise refusal("contracts.invalid_rule", problems=problems)
    fields = {"column": accepted.column, "rule": to_json(accepted.rule), "user": user}
    tx.execute(SQL["accept"], vars(accepted.relation) | fields)


def withdraw_rule(tx: Tx, relation: Relation, rule_id: str) -> None:
    tx.execute(SQL["withdraw"], vars(relation) | {"id": rule_id})


def accepted_rules(tx: Tx) -> list[AcceptedRule]:
    """List the accepted rules. There are none if schema `dqops` is missing, or this login cannot read it."""
    if not scalar(tx, SQL["readable"]):
        return []
    return [AcceptedRule(Relation(schema, table), *rest) for schema, table, *rest in tx.execute(SQL["all"])]


def with_accepted_rules(ctx: Context, contract: Contract) -> Contract:
    tables = {each.relation.folded for each in contract.objects}
    with ctx.warehouse.read() as tx:
        accepted = [each for each in accepted_rules(tx) if each.relation.folded in tables]
    if not accepted:
        return contract
    environment = ctx.settings.contracts.environment
    return translate(contract.document, contract.path, environment=environment, accepted=accepted)


def unwritten_contracts(ctx: Context, written: Sequence[Contract]) -> list[Contract]:
    """Build a daily contract for each table that has accepted rules and is in none of the files."""
    held = {each.relation.folded for contract in written for each in contract.objects}
    ids = {contract.id for contract in written}
    with ctx.warehouse.read() as tx:
        accepted = [each for each in accepted_rules(tx) if each.relation.folded not in held]
    return [
        translate(_daily_contract(relation, ids), _export_path(ctx, relation), accepted=accepted)
        for relation in dict.fromkeys(each.relation for each in accepted)
    ]


def hand_over(tx: Tx, deployed: Sequence[Contract]) -> None:
    """Forget the accepted rules that have reached the dispatcher's files. From then on only the file holds them."""
    written = {
        (each.relation.folded, check.id)
        for contract in deployed
        for each in contract.objects
        for check in each.checks
        if check.origin == "authored"
    }
    for each in accepted_rules(tx):
        if (each.relation.folded, each.rule["id"]) in written:
            withdraw_rule(tx, each.relation, each.rule["id"])


def _daily_contract(relation: Relation, taken_ids: set[str]) -> Element:
    return {
        "apiVersion": "v3.1.0",
        "id": f"{relation} (accepted rules)" if str(relation) in taken_ids else str(relation),
        "version": UNWRITTEN,
        "servers": [{"server": None, "type": "postgres", "schema": relation.schema}],
        "customProperties": DAILY,
        "schema": [{"name": relation.name}],
    }


def _export_path(ctx: Context, relation: Relation) -> Path:
    return ctx.root / "contracts" / (re.sub(r"[^\w.-]", "_", str(relation)).lstrip(".") + ".odcs.yaml")
