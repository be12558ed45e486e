"""Make a contract's object read other tables than it names: those of a pull request's schema, or a candidate."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from dqops.messages.errors import Refusal
from dqops.quality.checks import rules
from dqops.quality.contracts.model import ContractObject
from dqops.sql.names import Relation

_PLACEHOLDER = re.compile(r"""\{\{[^{}'"]*\}\}|\$?\{[^{}'"]+\}""")


@dataclass(frozen=True)
class Redirect:
    """Puts `find_target(table)` in the place of each table that an object names."""

    find_target: Callable[[Relation], Relation]
    dialect: str = "postgres"

    def apply(self, table: ContractObject) -> ContractObject:
        """Raises a `Refusal` if the row filter cannot be read."""
        own = table.relation
        checks = tuple(replace(check, rule=self._rewrite_rule(check.rule, own)) for check in table.checks)
        row_filter = self._rewrite_condition(table.row_filter, own)
        return replace(table, relation=self.find_target(own), checks=checks, row_filter=row_filter)

    def _rewrite_rule(self, rule: rules.Rule, own: Relation) -> rules.Rule:
        try:
            match rule:
                case rules.Orphans():
                    return replace(rule, parent=self.find_target(rule.parent))
                case rules.Scalar() | rules.FailingRows():
                    return replace(rule, query=self._rewrite_query(rule.query, own))
                case rules.Expect():
                    return replace(rule, expression=self._rewrite_condition(rule.expression, own) or "")
                case rules.Reconcile(options=old, other=other):
                    options = replace(old, where_a=self._rewrite_condition(old.where_a, own))
                    if rule.server is None:  # another server's tables stay where they are
                        options = replace(options, where_b=self._rewrite_condition(old.where_b, other))
                        other = self.find_target(other)
                    return replace(rule, other=other, options=options)
        except Refusal as refused:  # run as it is, it might read the original tables
            return rules.Unsupported(refused.message, is_mistake=True)
        return rule

    def _rewrite_condition(self, text: str | None, own: Relation) -> str | None:
        return text and self._rewrite_query(f"select {text}", own).removeprefix("select ")

    def _rewrite_query(self, text: str, own: Relation) -> str:
        for start, end, new in sorted(set(self._list_edits(text, own)), reverse=True):
            text = text[:start] + new + text[end:]
        return text

    def _list_edits(self, text: str, own: Relation) -> Iterator[tuple[int, int, str]]:
        """Yield where a table is named, and what to write there. A table without a schema is in that of `own`."""
        from sqlglot import exp  # the SQL parser is slow to import
        from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
        from sqlglot.optimizer.scope import traverse_scope

        from dqops.sql.user_sql import parse_query

        def quote(name: str) -> str:
            return exp.to_identifier(name, quoted=True).sql(self.dialect)

        def locate(name: exp.Identifier) -> slice:
            return slice(name.meta["start"], name.meta["end"] + 1)

        # Each placeholder becomes a name of its own length, so that positions in the tree are positions in the text.
        tree = parse_query(_PLACEHOLDER.sub(lambda found: "_" * len(found[0]), text), self.dialect)
        tree = normalize_identifiers(tree, dialect=self.dialect)
        ctes = {id(each) for scope in traverse_scope(tree) for each in scope.tables if each.name in scope.cte_sources}
        for node in tree.find_all(exp.Table, exp.Column):
            is_table = isinstance(node, exp.Table)
            schema, name = node.args.get("db"), node.args.get("this" if is_table else "table")
            if not isinstance(name, exp.Identifier):
                continue
            if not schema and (not is_table or id(node) in ctes or name.name.startswith("pg_")):
                continue
            has_schema = schema and "{" not in text[locate(schema)]
            if "{" in text[locate(name)] and not has_schema:
                continue  # the engine fills it in
            old = Relation(node.text("db") if has_schema else own.schema, name.name)
            new = self.find_target(old)
            # A bare name stays bare if it can, because under a row filter it stands for the filtered rows.
            qualifier = f"{quote(new.schema)}." if schema or new.schema != self.find_target(own).schema else ""
            start, end = locate(schema or name).start, locate(name).stop
            if new.name != old.name:  # the old name becomes its alias
                alias = "" if node.alias else f" as {quote(old.name)}"
                yield start, end, f"{qualifier}{quote(new.name)}{alias}" if is_table else quote(old.name)
            elif new != old or not has_schema:
                yield start, end, qualifier + text[locate(name)]
