"""Run the project's contracts on a mart against a build that is not served yet."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from dqops.core.context import Context
from dqops.marts.sources import STORE
from dqops.messages import Message, message
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check
from dqops.quality.contracts import scores
from dqops.quality.contracts.accepted import with_accepted_rules
from dqops.quality.contracts.files import Files, project_contracts
from dqops.quality.contracts.model import Contract, ContractObject
from dqops.quality.contracts.runs import run_checks
from dqops.sql.names import Relation, identifier

# After a table's name, these words start the next clause. Any other word is its alias.
_CLAUSES = (
    "where|group|having|window|order|limit|offset|fetch|union|intersect|except|join|inner|left|right|full|cross"
    "|natural|on|using"
)


class MartContracts:
    """The project's contracts, which are read once, and only if a mart is built."""

    def __init__(self, ctx: Context) -> None:
        self.ctx = ctx

    def check(self, mart_id: str, staged: Relation) -> Iterator[Message]:
        """Yield a reason for each check of severity `error` that the staged table fails, or that cannot be run."""
        for path in self._files[1]:
            if re.search(rf"(?<![\w-]){re.escape(mart_id)}(?![\w-])", path.read_text(errors="replace"), re.IGNORECASE):
                yield message("marts.contract_unreadable", file=path.name)
        for contract in self._find_contracts(mart_id):
            objects = with_accepted_rules(self.ctx, contract).objects
            names = [each.name for each in objects if _is_mart(each.relation, mart_id)]
            objects = tuple(_point_at(each, mart_id, staged) if each.name in names else each for each in objects)
            for result in run_checks(self.ctx, replace(contract, objects=objects), objects=names, samples=0).results:
                if scores.blocks(result):
                    why = result.message
                    yield message("marts.contract_broken", contract=contract.name, check=result.check.id, why=why)

    @cached_property
    def _files(self) -> Files:
        return project_contracts(self.ctx)

    def _find_contracts(self, mart_id: str) -> list[Contract]:
        return [
            contract
            for contract in self._files[0]
            if contract.server not in self.ctx.settings.contracts.servers  # those are other databases
            if any(_is_mart(each.relation, mart_id) for each in contract.objects)
        ]


def _is_mart(relation: Relation, mart_id: str) -> bool:
    return relation.folded in (Relation("mart", mart_id).folded, Relation(STORE, mart_id).folded)


def _point_at(table: ContractObject, mart_id: str, staged: Relation) -> ContractObject:
    """Make a contract's object stand for the staged table. Freshness is left out: the served build is no fresher."""
    checks = [_redirect(check, mart_id, staged) for check in table.checks if not isinstance(check.rule, rules.Age)]
    return replace(table, relation=staged, checks=tuple(checks))


def _redirect(check: Check, mart_id: str, staged: Relation) -> Check:
    """Where a rule names the mart itself, name the staged table, or the rule would look at the served rows."""
    match rule := check.rule:
        case rules.Orphans() if _is_mart(rule.parent, mart_id):
            rule = replace(rule, parent=staged)
        case rules.Scalar() | rules.FailingRows():
            rule = replace(rule, query=_replace_table(rule.query, mart_id, staged))
        case rules.Expect():
            rule = replace(rule, expression=_replace_table(rule.expression, mart_id, staged))
    return replace(check, rule=rule)


def _replace_table(sql: str, mart_id: str, staged: Relation) -> str:
    name = rf'(?:"{re.escape(mart_id)}"|\b{re.escape(mart_id)}\b)'
    schema = rf'(?:"?\b(?:mart|{STORE})"?|\$?\{{schema\}})\s*\.\s*'
    pattern = rf"""'(?:[^']|'')*' | (?P<table> (?P<before>\b(?:from|join)\s+){name} | {schema}{name} ) (?!\s*[.(])
        (?P<alias> \s+ (?!(?:{_CLAUSES})\b) (?=[\w"]) )?"""

    def substitute(found: re.Match[str]) -> str:
        if not found["table"]:
            return found[0]
        return f"{found['before'] or ''}{staged.sql} " + ("" if found["alias"] else f"as {identifier(mart_id)}")

    return re.sub(pattern, substitute, sql, flags=re.IGNORECASE | re.VERBOSE)
