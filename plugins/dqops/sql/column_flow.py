"""Find the source columns whose values reach each column of a query's result. When in doubt, it names too many."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import sqlglot
from sqlglot import exp

ANY = "*"
CALLS = "()"  # the table of an origin that is a function's result. Its column is the function's name, then `()`
UNNAMED = ""  # the result of an expression without an alias, which PostgreSQL names


class Origin(NamedTuple):
    """A source column, in lower case. Either name may be `ANY`. `is_copy` says that its values arrive unchanged."""

    table: str
    column: str
    is_copy: bool = False


UNKNOWN = Origin(ANY, ANY)


@dataclass(frozen=True)
class ColumnFlow:
    """What each name in a query is made from, in any of its subqueries. None if the query could not be parsed."""

    made_from: Mapping[str, set[Origin]] | None
    has_star: bool = False

    def origins(self, name: str) -> set[Origin]:
        """The origins of one column of the result."""
        if self.made_from is None:
            return {UNKNOWN}
        found: set[Origin] = set()
        own = Origin(ANY, name.lower(), is_copy=True)
        pending = [own] if self.has_star or own.column not in self.made_from else list(self.made_from[own.column])
        while pending:
            if (origin := pending.pop()) in found:
                continue
            found.add(origin)
            if origin.table == ANY:  # it may come from a subquery
                inputs = self.made_from.get(origin.column, self.made_from.get(UNNAMED, ()))
                pending += [each._replace(is_copy=each.is_copy and origin.is_copy) for each in inputs]
        return found

    def reveals(self, name: str, columns: Mapping[str, Collection[str]]) -> bool:
        """Whether a column of the result is made from any of these columns, which are given by table or for `ANY`."""
        return any(
            origin.column == ANY or origin.column in names
            for origin in self.origins(name)
            for table, names in columns.items()
            if names and (origin.table == table or ANY in (origin.table, table))
        )

    def calls(self, name: str, functions: Collection[str]) -> bool:
        """Whether a column of the result is made by any of these functions."""
        return self.reveals(name, {CALLS: {function + CALLS for function in functions}})


@lru_cache(maxsize=4096)
def trace_columns(query: str, dialect: str = "postgres") -> ColumnFlow:
    try:
        tree = sqlglot.parse_one(query, read=dialect)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return ColumnFlow(None)
    if any(map(_hides_names, tree.walk())):
        return ColumnFlow(None)
    tables = _name_tables(tree)
    made_from: dict[str, set[Origin]] = defaultdict(set)
    for select in filter(_gives_columns, tree.find_all(exp.Select)):
        for output in select.expressions:
            if not _is_star(output):
                made_from[_name_of(output)].update(_list_inputs(output, tables))
    for union in tree.find_all(exp.SetOperation):  # the first part names the columns of all
        first, other = union.left.selects, union.right.selects
        if any(map(_is_star, (*first, *other))):
            if [output.sql() for output in first] != [output.sql() for output in other]:
                return ColumnFlow(None)
            continue
        for named, output in zip(first, other, strict=False):
            made_from[_name_of(named)].update(_list_inputs(output, tables))
    for alias in tree.find_all(exp.TableAlias):
        source = alias.parent or alias
        is_table = isinstance(source, exp.Table) and isinstance(source.this, exp.Identifier)
        if is_table or isinstance(source.this, exp.Query):  # its columns are renamed by position
            names, inputs = alias.columns, {UNKNOWN}
        else:  # a function, such as unnest
            names, inputs = [alias, *alias.columns], set(_list_inputs(source, tables))
            made_from[UNNAMED].update(inputs)
        for renamed in names:
            made_from[renamed.name.lower()].update(inputs)
    for source in tree.find_all(exp.Table, exp.Lateral):
        if not isinstance(source.this, exp.Identifier | exp.Query) and not source.alias_column_names:
            calls = {origin for origin in _list_inputs(source, tables) if origin.table == CALLS}
            for name in (*made_from, UNNAMED) if calls else ():  # a function's columns may have any names
                made_from[name].update(calls)
    has_star = any(_is_star(output) for select in tree.find_all(exp.Select) for output in select.expressions)
    return ColumnFlow(dict(made_from), has_star)


def _hides_names(node: exp.Expr) -> bool:
    """Whether it picks or renames columns without naming them, as other engines' `columns('.*')` and `#2` do."""
    if isinstance(node, exp.Star):
        return any(node.args.get(change) for change in ("replace", "rename"))
    return isinstance(node, exp.Columns | exp.PositionalColumn | exp.Pivot | exp.Summarize) or bool(
        node.args.get("by_name")
    )


def _name_tables(tree: exp.Expr) -> dict[str, str]:
    """Map each alias to the table that it stands for, or to `ANY` for a subquery or an alias that is used twice."""
    meanings: dict[str, set[str]] = defaultdict(set)
    ctes = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
    for source in tree.find_all(exp.Table, exp.Subquery, exp.Lateral):
        is_table = isinstance(source, exp.Table) and source.name and not source.alias_column_names
        name = source.name.lower() if is_table and source.name.lower() not in ctes else ANY
        meanings[source.alias_or_name.lower()].add(name)
    return {alias: names.pop() if len(names) == 1 else ANY for alias, names in meanings.items()}


def _list_inputs(output: exp.Expr, tables: Mapping[str, str]) -> Iterator[Origin]:
    """List the columns whose values an expression can reveal. Counting rows or choosing them reveals none."""
    value = output.unalias()
    while isinstance(value, exp.Cast | exp.Paren):
        value = value.this
    for node in value.walk(prune=_only_counts):
        if isinstance(node, exp.Column):
            is_whole_row = node.is_star or (not node.table and node.name.lower() in tables)
            table = tables.get(node.table.lower(), ANY) if node.table else ANY
            yield UNKNOWN if is_whole_row else Origin(table, node.name.lower(), is_copy=node is value)
            # In `profile.salary`, what looks like a table may be a column with fields.
            yield from (Origin(ANY, part.name.lower()) for part in node.parts[:-1] if part.name.lower() not in tables)
        elif isinstance(node, exp.Star):
            yield UNKNOWN
        elif isinstance(node, exp.Func):
            names = [node.name] if isinstance(node, exp.Anonymous) else node.sql_names()
            yield from (Origin(CALLS, name.lower() + CALLS) for name in names)


def _gives_columns(select: exp.Select) -> bool:
    """Whether it is the query itself or one of its tables, and not a part of a condition or of another column."""
    place = select.find_ancestor(exp.From, exp.Join, exp.CTE, exp.Lateral, exp.Where, exp.Having, exp.Select)
    return not isinstance(place, exp.Where | exp.Having | exp.Select)


def _only_counts(node: exp.Expr) -> bool:
    if isinstance(node, exp.Predicate) and node.find_ancestor(exp.AggFunc):
        return True
    return isinstance(node, exp.Count | exp.Exists | exp.Where | exp.Having | exp.Join | exp.From | exp.With)


def _name_of(output: exp.Expr) -> str:
    return output.alias_or_name.lower() if isinstance(output, exp.Alias | exp.Column) else UNNAMED


def _is_star(output: exp.Expr) -> bool:
    return isinstance(output, exp.Star) or (isinstance(output, exp.Column) and output.is_star)
