"""Rules that a person accepted for a contract. They are kept in the warehouse, and join each run until exported."""

from dqops.contracts.model import Contract
from dqops.contracts.odcs import rule_problems
from dqops.contracts.translate import AcceptedRule, translate
from dqops.core.context import Context
from dqops.core.database import Tx, jsonb, scalar
from dqops.core.errors import refusal
from dqops.core.queries import queries

SQL = queries("contracts/accepted")


def accept_rule(tx: Tx, contract_id: str, accepted: AcceptedRule, user: str) -> None:
    """Enforce a rule from the next run. It needs an `id`, and replaces an accepted rule with the same one."""
    problems = rule_problems(accepted.rule) or ([] if "id" in accepted.rule else ['"id" is a required property'])
    if problems:
        raise refusal("contracts.invalid_rule", problems=problems)
    tx.execute(SQL["accept"], vars(accepted) | {"contract": contract_id, "rule": jsonb(accepted.rule), "user": user})


def withdraw_rule(tx: Tx, contract_id: str, object_name: str, rule_id: str) -> bool:
    return bool(tx.execute(SQL["withdraw"], {"contract": contract_id, "object": object_name, "id": rule_id}).rowcount)


def accepted_rules(tx: Tx, contract_id: str) -> list[AcceptedRule]:
    """None for a login that cannot read schema `dqops`, or where there is no such schema."""
    if not scalar(tx, SQL["readable"]):
        return []
    return [AcceptedRule(*row) for row in tx.execute(SQL["of_contract"], {"contract": contract_id})]


def with_accepted_rules(ctx: Context, contract: Contract) -> Contract:
    with ctx.warehouse.read() as tx:
        accepted = accepted_rules(tx, contract.id)
    if not accepted:
        return contract
    environment = ctx.settings.contracts.environment
    return translate(contract.document, contract.path, environment=environment, accepted=accepted)
