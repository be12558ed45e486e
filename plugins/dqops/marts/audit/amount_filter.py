"""Find comparisons between two amounts that drop rows before those rows are aggregated."""

from collections.abc import Callable, Iterator
from itertools import product

from sqlglot import exp
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.optimizer.scope import Scope, traverse_scope, walk_in_scope

COMPARISONS = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ)

IsAmount = Callable[[str], bool]


def find_amount_filters(query: exp.Query, is_amount: IsAmount) -> Iterator[tuple[str, str]]:
    """Yield the two column names of each such comparison."""
    for scope in _find_aggregated_scopes(traverse_scope(normalize_identifiers(query, dialect="postgres"))):
        for left, right in _find_comparisons(scope):
            pairs = product(_find_amounts(left, scope, is_amount), _find_amounts(right, scope, is_amount))
            if pair := next(((a, b) for a, b in pairs if a != b), None):
                yield pair


def _find_aggregated_scopes(scopes: list[Scope]) -> list[Scope]:
    """Find the queries that aggregate, and all the queries that feed them rows."""
    visited: dict[int, Scope] = {}
    waiting = [scope for scope in scopes if _has_aggregation(scope.expression)]
    while waiting:
        scope = waiting.pop()
        if id(scope) not in visited:
            visited[id(scope)] = scope
            waiting += [*scope.set_operation_scopes, *_list_subqueries(scope).values()]
    return list(visited.values())


def _has_aggregation(query: exp.Expr) -> bool:
    if not isinstance(query, exp.Select):
        return False
    nodes = (node for item in query.selects for node in item.walk(prune=_is_subquery_or_window))
    return bool(query.args.get("group")) or any(isinstance(node, exp.AggFunc) for node in nodes)


def _is_subquery_or_window(node: exp.Expr) -> bool:
    return isinstance(node, exp.Query | exp.Window)


def _find_comparisons(scope: Scope) -> Iterator[tuple[exp.Expr, exp.Expr]]:
    where = scope.expression.args.get("where")
    for node in walk_in_scope(where) if where else ():
        if isinstance(node, exp.Between):
            yield from ((node.this, node.args[bound]) for bound in ("low", "high"))
        elif isinstance(node, COMPARISONS) and not _is_join_condition(node):
            yield node.this, node.expression


def _is_join_condition(comparison: exp.Expr) -> bool:
    tables = {column.table for column in comparison.find_all(exp.Column) if column.table}
    return isinstance(comparison, exp.EQ) and len(tables) > 1


def _find_amounts(expression: exp.Expr, scope: Scope, is_amount: IsAmount) -> list[str]:
    """Name the amount columns in an expression. Aggregated ones are skipped: comparing them is like HAVING."""
    amounts = []
    for column in _find_value_columns(expression):
        steps = _trace_column(column, scope)
        if not any(step.find(exp.AggFunc) for step in steps):
            names = [source.name for step in steps for source in _find_value_columns(step)]
            amounts += [name for name in names if is_amount(name)][:1]
    return amounts


def _find_value_columns(expression: exp.Expr) -> list[exp.Column]:
    """Find the columns that give an expression its value, leaving out those that it only tests."""
    nodes = expression.walk(prune=lambda node: isinstance(node, exp.Query | exp.Predicate | exp.Length))
    return [node for node in nodes if isinstance(node, exp.Column)]


def _trace_column(column: exp.Column, scope: Scope) -> list[exp.Expr]:
    """Return the column, and then the expressions that define it in the subqueries and CTEs below."""
    steps: dict[int, exp.Expr] = {id(column): column}
    waiting = [(column, scope)]
    while waiting:
        column, scope = waiting.pop()
        for alias, inner in _list_subqueries(scope).items():
            for definition, owner in _find_definitions(column.name, inner) if column.table in ("", alias) else ():
                if id(definition) not in steps:
                    steps[id(definition)] = definition
                    waiting += [(source, owner) for source in _find_value_columns(definition)]
    return list(steps.values())


def _find_definitions(name: str, scope: Scope) -> list[tuple[exp.Expr, Scope]]:
    """Find the expressions behind a query's output column, each with the query that holds it."""
    while scope.set_operation_scopes:  # the first branch names the columns
        scope = scope.set_operation_scopes[0]
    if not isinstance(scope.expression, exp.Select):
        return []
    selects = scope.expression.selects
    renamed = dict(zip(scope.outer_columns, selects, strict=False))  # `t (a, b)`
    if defined := renamed.get(name) or next((item for item in selects if item.alias_or_name == name), None):
        return [(defined, scope)]
    passed_on = _list_subqueries(scope).values() if scope.expression.is_star else ()
    return [definition for inner in passed_on for definition in _find_definitions(name, inner)]


def _list_subqueries(scope: Scope) -> dict[str, Scope]:
    return {alias: source for alias, (_, source) in scope.selected_sources.items() if isinstance(source, Scope)}
