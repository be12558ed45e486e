"""Follow some columns of one table through a query.

`column_flow` decides what to mask, so in doubt it names too many columns. This decides what one fault explains, so it
resolves each name in its own scope, and in doubt it says that it cannot tell.
"""

from collections.abc import Collection
from dataclasses import dataclass

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope, walk_in_scope

from dqops.sql.names import Relation
from dqops.sql.user_sql import MAX_LENGTH


@dataclass(frozen=True)
class ColumnUse:
    """What a query does with the columns. All names are in lower case."""

    outputs: frozenset[str] = frozenset()
    """The columns of its result that are made from them."""
    named: frozenset[str] = frozenset()
    """The names by which it asks for them, or for what it made from them. A `*` names none."""
    chooses_rows: bool = False
    """Whether they filter, join or group its rows."""
    reads_table: bool = True


def follow_columns(query: str, table: Relation, columns: Collection[str]) -> ColumnUse | None:
    """Return None if the query cannot be read."""
    if len(query) > MAX_LENGTH:
        return None
    try:
        scopes = traverse_scope(sqlglot.parse_one(query, read="postgres"))
        return _Follower(table.folded, frozenset(columns)).follow(scopes) if scopes else None
    except (sqlglot.errors.SqlglotError, RecursionError, _CannotTell):
        return None


class _CannotTell(Exception):
    pass


class _Follower:
    def __init__(self, table: Relation, columns: frozenset[str]) -> None:
        self.table, self.columns = table, columns
        self.outputs: dict[int, frozenset[str]] = {}  # by the id of a scope's expression
        self.named: set[str] = set()
        self.chooses_rows = self.reads_table = False

    def follow(self, scopes: list[Scope]) -> ColumnUse:
        for scope in scopes:  # each comes after those that it reads
            query = scope.expression
            found = self._follow_union(query) if isinstance(query, exp.SetOperation) else self._follow_select(scope)
            self.outputs[id(query)] = _rename(found, query, scope.outer_columns)
        result = self.outputs[id(scopes[-1].expression)]
        return ColumnUse(result, frozenset(self.named), self.chooses_rows, self.reads_table)

    def _follow_union(self, union: exp.SetOperation) -> frozenset[str]:
        left, right = union.left.unnest(), union.right.unnest()
        names = [each.output_name for each in union.selects]
        from_left, from_right = (self.outputs.get(id(part), frozenset()) for part in (left, right))
        if left.is_star and from_right and not right.is_star:
            raise _CannotTell
        return from_left | (from_right if left.is_star else _rename(from_right, right, names))

    def _follow_select(self, scope: Scope) -> frozenset[str]:
        query = scope.expression
        inputs = self._list_inputs(scope)
        if not isinstance(query, exp.Select):  # a function in FROM, such as unnest
            if any(self._is_followed(scope, column) for column in query.find_all(exp.Column)):
                raise _CannotTell
            return frozenset()
        found: set[str] = set()
        for output in query.expressions:
            if isinstance(output, exp.Star):
                found.update(*inputs.values())
            elif isinstance(output, exp.Column) and output.is_star:
                found.update(inputs.get(output.table.lower(), ()))
            elif self._uses(scope, output):
                found.add(output.output_name.lower())
        joins = query.args.get("joins") or ()
        keys = {key.name.lower() for join in joins for key in join.args.get("using") or ()}
        keys &= set().union(*inputs.values())
        self.named |= keys
        conditions = [*(join.args.get("on") for join in joins), *map(query.args.get, ("where", "group", "having"))]
        uses = [self._uses(scope, condition) for condition in conditions if condition]
        self.chooses_rows |= bool(keys) or any(uses)
        if order := query.args.get("order"):
            self._uses(scope, order)
        return frozenset(found)

    def _uses(self, scope: Scope, expression: exp.Expr) -> bool:
        """Whether an expression uses a followed column, directly or through a subquery."""
        nodes = list(walk_in_scope(expression))
        used = [node.name.lower() for node in nodes if isinstance(node, exp.Column) and self._is_followed(scope, node)]
        self.named.update(used)
        return bool(used) or any(self.outputs.get(id(node)) for node in expression.find_all(exp.Query))

    def _is_followed(self, scope: Scope, column: exp.Column) -> bool:
        """A name without a table is in only one of the scope's sources, or the query would not have run."""
        inputs, table, name = self._list_inputs(scope), column.table.lower(), column.name.lower()
        if not table and inputs:
            if inputs.get(name):  # the whole row, as in to_jsonb(orders)
                raise _CannotTell
            return any(name in names for names in inputs.values())
        if table in inputs:
            return name in inputs[table] or (column.is_star and bool(inputs[table]))
        return scope.parent is not None and self._is_followed(scope.parent, column)

    def _list_inputs(self, scope: Scope) -> dict[str, frozenset[str]]:
        """Map the alias of each of the scope's sources to its followed columns."""
        return {alias.lower(): self._list_followed(source) for alias, (_, source) in scope.selected_sources.items()}

    def _list_followed(self, source: exp.Table | Scope) -> frozenset[str]:
        if isinstance(source, Scope):
            return self.outputs.get(id(source.expression), frozenset())
        # A mart is read as its view or as its table, and a view's query leaves out a schema on the search path.
        schemas = ("", self.table.schema, *(("mart",) if self.table.schema == "dqops_store" else ()))
        if source.name.lower() != self.table.name or source.db.lower() not in schemas:
            return frozenset()
        if source.alias_column_names:  # renamed by position
            raise _CannotTell
        self.reads_table = True
        return self.columns


def _rename(found: frozenset[str], query: exp.Expr, names: list[str]) -> frozenset[str]:
    """Give a query's columns other names, by position."""
    if not (found and names):
        return found
    if not isinstance(query, exp.Query) or query.is_star:
        raise _CannotTell
    renamed = dict(zip((each.output_name.lower() for each in query.selects), names, strict=False))
    return frozenset(renamed.get(name, name).lower() for name in found)
