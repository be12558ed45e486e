"""Store the rules that a person accepted for a table, in the warehouse, where every worker finds them.

They join the runs of whichever contract holds the table, and make a contract of their own if none does.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dqops.core.context import Context
from dqops.core.database import Tx, scalar, to_json
from dqops.core.queries import queries
from dqops.messages.errors import refusal
from dqops.quality.contracts.model import Contract, ContractObject
from dqops.quality.contracts.odcs import Element, rule_problems
from dqops.quality.contracts.servers import is_postgres
from dqops.quality.contracts.translate import AcceptedRule, translate
from dqops.sql.names import Relation

SQL = queries("quality/contracts/accepted")

DAILY = [{"property": "schedule", "value": "0 6 * * *"}]
UNWRITTEN = "not exported"
"""The version of a contract that has no file."""
EXPORT = "dqopsExport"
"""The custom property in which an export leaves its id. It outlasts the renaming or deleting of a rule."""


@dataclass(frozen=True)
class StoredRule(AcceptedRule):
    """An accepted rule, with the ids of the exports that copied it into a file."""

    exports: Sequence[str] = ()

    def is_handed_to(self, table: ContractObject) -> bool:
        """Whether the object's file has the rule, or had it and was edited since."""
        marks = [
            each.get("value") for each in table.element.get("customProperties", ()) if each.get("property") == EXPORT
        ]
        is_written = any(check.id == self.rule["id"] and check.origin == "authored" for check in table.checks)
        return is_written or any(export in marks for export in self.exports)


def accept_rule(tx: Tx, accepted: AcceptedRule, user: str) -> None:
    """Enforce a rule from the next run. It needs an `id`, and replaces an accepted rule with the same one."""
    problems = rule_problems(accepted.rule) or ([] if "id" in accepted.rule else ['"id" is a required property'])
    if problems:
        raise refusal("contracts.invalid_rule", problems=problems)
    fields = {"column": accepted.column, "rule": to_json(accepted.rule), "user": user}
    tx.execute(SQL["accept"], vars(accepted.relation) | fields)


def withdraw_rule(tx: Tx, relation: Relation, rule_id: str) -> None:
    tx.execute(SQL["withdraw"], vars(relation) | {"id": rule_id})


def note_export(tx: Tx, accepted: AcceptedRule, export_id: str) -> None:
    tx.execute(SQL["note_export"], vars(accepted.relation) | {"id": accepted.rule["id"], "export": export_id})


def emptied_contracts(tx: Tx, relation: Relation) -> list[str]:
    """Return the id under which the table's accepted rules ran without a file, if none of them is left."""
    if any(each.relation.folded == relation.folded for each in accepted_rules(tx)):
        return []
    params = {"ids": _unwritten_ids(relation), "unwritten": UNWRITTEN}
    return [row.contract_id for row in tx.execute(SQL["ran_unwritten"], params)]


def accepted_rules(tx: Tx) -> list[StoredRule]:
    """List the accepted rules. There are none if schema `dqops` is missing, or this login cannot read it."""
    if not scalar(tx, SQL["readable"]):
        return []
    return [StoredRule(Relation(schema, table), *rest) for schema, table, *rest in tx.execute(SQL["all"])]


def rules_to_add(tx: Tx, contract: Contract) -> list[StoredRule]:
    """List the accepted rules of the contract's tables that its file has not taken over."""
    tables = _group_objects([contract])
    own = [each for each in accepted_rules(tx) if each.relation.folded in tables]
    return [each for each in own if not any(map(each.is_handed_to, tables[each.relation.folded]))]


def with_accepted_rules(ctx: Context, contract: Contract) -> Contract:
    servers = contract.document.get("servers")
    if contract.other_engine or (contract.problem and servers and not any(map(is_postgres, servers))):
        return contract  # rules are suggested only on PostgreSQL, and files are checked without a warehouse
    with ctx.warehouse.read() as tx:
        accepted = rules_to_add(tx, contract)
    if not accepted:
        return contract
    environment = ctx.settings.contracts.environment
    translated = translate(contract.document, contract.path, environment=environment, accepted=accepted)
    return replace(contract, objects=translated.objects)


def unwritten_contracts(ctx: Context, written: Sequence[Contract]) -> list[Contract]:
    """Build a daily contract for each table that has accepted rules and is in none of the files."""
    held, ids = _group_objects(written), {contract.id for contract in written}
    by_table = defaultdict(list)
    with ctx.warehouse.read() as tx:
        for each in accepted_rules(tx):
            by_table[each.relation.folded].append(each)
    return [
        translate(_daily_contract(relation, ids), _export_path(ctx, relation), accepted=accepted)
        for table, accepted in by_table.items()
        if table not in held
        for relation in dict.fromkeys(each.relation for each in accepted)
    ]


def hand_over(tx: Tx, deployed: Sequence[Contract]) -> None:
    """Forget the accepted rules that have reached the dispatcher's files. From then on only the file holds them."""
    tables = _group_objects(deployed)
    for each in accepted_rules(tx):
        if any(map(each.is_handed_to, tables.get(each.relation.folded, ()))):
            withdraw_rule(tx, each.relation, each.rule["id"])


def _group_objects(contracts: Sequence[Contract]) -> dict[Relation, list[ContractObject]]:
    """The objects on PostgreSQL, by their table's name in lower case."""
    tables = defaultdict(list)
    for table in (table for contract in contracts if not contract.other_engine for table in contract.objects):
        tables[table.relation.folded].append(table)
    return tables


def _unwritten_ids(relation: Relation) -> list[str]:
    """The id of a table's contract that has no file, and the one that it gets if a file has taken that."""
    return [str(relation), f"{relation} (accepted rules)"]


def _daily_contract(relation: Relation, taken_ids: set[str]) -> Element:
    usual_id, fallback_id = _unwritten_ids(relation)
    return {
        "apiVersion": "v3.1.0",
        "id": fallback_id if usual_id in taken_ids else usual_id,
        "version": UNWRITTEN,
        "servers": [{"server": None, "type": "postgres", "schema": relation.schema}],
        "customProperties": DAILY,
        "schema": [{"name": relation.name}],
    }


def _export_path(ctx: Context, relation: Relation) -> Path:
    return ctx.root / "contracts" / (re.sub(r"[^\w.-]", "_", str(relation)).lstrip(".") + ".odcs.yaml")
