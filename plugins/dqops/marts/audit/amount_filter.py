"""Find comparisons between two amounts that drop rows before those rows are aggregated."""

from collections.abc import Callable, Iterator

from sqlglot import exp
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.optimizer.scope import Scope, traverse_scope, walk_in_scope

COMPARISONS = (exp.LT, exp.LTE, exp.GT, exp.GTE, exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ)

IsAmount = Callable[[str], bool]


def amount_filters(query: exp.Query, is_amount: IsAmount) -> Iterator[tuple[str, str]]:
    """The two columns of each such comparison."""
    for scope in _before_aggregation(traverse_scope(normalize_identifiers(query, dialect="postgres"))):
        for left, right in _comparisons(scope):
            pairs = ((a, b) for a in _amounts(left, scope, is_amount) for b in _amounts(right, scope, is_amount))
            if pair := next(((a, b) for a, b in pairs if a != b), None):
                yield pair


def _before_aggregation(scopes: list[Scope]) -> list[Scope]:
    """The queries that aggregate, and all that feed them rows."""
    found: dict[int, Scope] = {}
    waiting = [scope for scope in scopes if _aggregates(scope.expression)]
    while waiting:
        scope = waiting.pop()
        if id(scope) not in found:
            found[id(scope)] = scope
            waiting += [*scope.set_operation_scopes, *_inner_sources(scope).values()]
    return list(found.values())


def _aggregates(query: exp.Expr) -> bool:
    return isinstance(query, exp.Select) and (bool(query.args.get("group")) or any(map(_is_aggregate, query.selects)))


def _is_aggregate(expression: exp.Expr) -> bool:
    nodes = expression.walk(prune=lambda node: isinstance(node, exp.Query | exp.Window))
    return any(isinstance(node, exp.AggFunc) for node in nodes)


def _comparisons(scope: Scope) -> Iterator[tuple[exp.Expr, exp.Expr]]:
    where = scope.expression.args.get("where")
    for node in walk_in_scope(where) if where else ():
        if isinstance(node, exp.Between):
            yield from ((node.this, node.args[bound]) for bound in ("low", "high"))
        elif isinstance(node, COMPARISONS) and not _joins(node):
            yield node.this, node.expression


def _joins(comparison: exp.Expr) -> bool:
    tables = {column.table for column in comparison.find_all(exp.Column) if column.table}
    return isinstance(comparison, exp.EQ) and len(tables) > 1


def _amounts(expression: exp.Expr, scope: Scope, is_amount: IsAmount) -> list[str]:
    """The amounts in an expression, by the first name that says so. Comparing aggregates is what HAVING does."""
    found = []
    for column in _value_columns(expression):
        lineage = _lineage(column, scope)
        if not any(step.find(exp.AggFunc) for step in lineage):
            found += [source.name for step in lineage for source in _value_columns(step) if is_amount(source.name)][:1]
    return found


def _value_columns(expression: exp.Expr) -> list[exp.Column]:
    """The columns that give an expression its value, as opposed to those that it only tests."""
    nodes = expression.walk(prune=lambda node: isinstance(node, exp.Query | exp.Predicate | exp.Length))
    return [node for node in nodes if isinstance(node, exp.Column)]


def _lineage(column: exp.Column, scope: Scope) -> list[exp.Expr]:
    """The column, and then the expressions that define it in the subqueries and CTEs below."""
    steps: dict[int, exp.Expr] = {id(column): column}
    waiting = [(column, scope)]
    while waiting:
        column, scope = waiting.pop()
        for alias, inner in _inner_sources(scope).items():
            for definition, owner in _definitions(column.name, inner) if column.table in ("", alias) else ():
                if id(definition) not in steps:
                    steps[id(definition)] = definition
                    waiting += [(source, owner) for source in _value_columns(definition)]
    return list(steps.values())


def _definitions(name: str, scope: Scope) -> list[tuple[exp.Expr, Scope]]:
    """The expressions behind a query's output column, each with the query that holds it."""
    while scope.set_operation_scopes:  # the first branch names the columns
        scope = scope.set_operation_scopes[0]
    if not isinstance(scope.expression, exp.Select):
        return []
    selects = scope.expression.selects
    renamed = dict(zip(scope.outer_columns, selects, strict=False))  # `t (a, b)`
    if defined := renamed.get(name) or next((item for item in selects if item.alias_or_name == name), None):
        return [(defined, scope)]
    passed_on = _inner_sources(scope).values() if scope.expression.is_star else ()
    return [definition for inner in passed_on for definition in _definitions(name, inner)]


def _inner_sources(scope: Scope) -> dict[str, Scope]:
    return {alias: source for alias, (_, source) in scope.selected_sources.items() if isinstance(source, Scope)}
