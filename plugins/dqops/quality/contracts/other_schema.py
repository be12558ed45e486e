"""Point a contract at another schema, such as the one that a pull request was built in."""

import re
from collections.abc import Mapping
from dataclasses import replace

from dqops.messages.errors import Refusal, failure
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check
from dqops.quality.contracts.model import Contract, ContractObject
from dqops.quality.contracts.servers import DIALECTS
from dqops.sql.names import Relation

OWN_SCHEMA = ""
"""Among the schemas to move, this stands for the one that all of a contract's objects are in."""

_PLACEHOLDER = re.compile(r"""\{\{[^{}'"]*\}\}|\$?\{[^{}'"]+\}""")


def point_at(contract: Contract, schemas: Mapping[str, str]) -> Contract:
    """Replace schemas wherever the contract names them: in its objects, relationships, rules and row filters."""
    if contract.other_engine and "files" in contract.other_engine:
        raise failure("engines.no_schemas", contract=contract.id)
    own = list(dict.fromkeys(table.relation.schema.lower() for table in contract.objects))
    targets = {old.lower(): new for old, new in schemas.items()}
    if OWN_SCHEMA in targets:
        target, left = targets.pop(OWN_SCHEMA), [name for name in own if name not in targets]
        if len(left) > 1:
            raise failure("ci.several_schemas", contract=contract.id, schemas=left, schema=left[0])
        targets |= dict.fromkeys(left, target)
    if own and targets.keys().isdisjoint(own):
        raise failure("ci.nothing_moved", contract=contract.id, schemas=own)
    move = _Move(targets, DIALECTS.get(contract.other_engine["type"], "spark") if contract.other_engine else "postgres")
    objects = tuple(map(move.object, contract.objects))
    return replace(contract, objects=objects, original=contract, moved_schemas=frozenset(move.used))


class _Move:
    def __init__(self, targets: Mapping[str, str], dialect: str) -> None:
        self.targets = targets
        self.dialect = dialect
        self.used: set[str] = set()

    def object(self, table: ContractObject) -> ContractObject:
        moved = replace(table, relation=self.relation(table.relation), checks=tuple(map(self.check, table.checks)))
        return replace(moved, row_filter=self.condition(table.row_filter))

    def check(self, check: Check) -> Check:
        try:
            return replace(check, rule=self.rule(check.rule))
        except Refusal as refused:  # run as it is, it might read the original tables
            return replace(check, rule=rules.Unsupported(refused.message, is_mistake=True))

    def rule(self, rule: rules.Rule) -> rules.Rule:
        match rule:
            case rules.Orphans():
                return replace(rule, parent=self.relation(rule.parent))
            case rules.Scalar() | rules.FailingRows():
                return replace(rule, query=self.sql(rule.query))
            case rules.Expect():
                return replace(rule, expression=self.sql(rule.expression, "select "))
            case rules.Reconcile(options=old, server=str()):  # another server's tables stay where they are
                return replace(rule, options=replace(old, where_a=self.condition(old.where_a)))
            case rules.Reconcile(options=old):
                options = replace(old, where_a=self.condition(old.where_a), where_b=self.condition(old.where_b))
                return replace(rule, other=self.relation(rule.other), options=options)
        return rule

    def relation(self, relation: Relation) -> Relation:
        return Relation(self.find_target(relation.schema) or relation.schema, relation.name)

    def condition(self, text: str | None) -> str | None:
        return text and self.sql(text, "select ")

    def sql(self, text: str, prefix: str = "") -> str:
        """Replace the schemas of tables. An alias, a function's schema or a string that looks the same stays."""
        if not any(old.replace('"', '""') in text.lower() for old in self.targets):
            return text
        from sqlglot import exp  # the SQL parser is slow to import

        from dqops.sql.user_sql import parse_query

        # Each placeholder becomes a name of its own length, so that positions in the tree are positions in the text.
        tree = parse_query(prefix + _PLACEHOLDER.sub(lambda found: "_" * len(found[0]), text), self.dialect)
        named = [node for node in tree.find_all(exp.Table, exp.Column) if not isinstance(node.this, exp.Func)]
        schemas = [schema for node in named if isinstance(schema := node.args.get("db"), exp.Identifier)]
        for schema in sorted(schemas, key=lambda schema: schema.meta["start"], reverse=True):
            if target := self.find_target(schema.name):
                start, end = schema.meta["start"] - len(prefix), schema.meta["end"] - len(prefix)
                text = text[:start] + exp.to_identifier(target, quoted=True).sql(self.dialect) + text[end + 1 :]
        return text

    def find_target(self, schema: str) -> str | None:
        if target := self.targets.get(schema.lower()):
            self.used.add(schema.lower())
        return target
