"""A check becomes a probe: the fragment of SQL that measures it, or a value that the catalog already gives."""

from dataclasses import dataclass, replace
from typing import Literal

from dqops.messages import Message, message
from dqops.quality.checks import conditions, rules, values
from dqops.quality.checks.model import Check
from dqops.quality.checks.scope import Scope, existing
from dqops.sql import types
from dqops.sql.catalog import Column
from dqops.sql.names import identifier

Shape = Literal["row", "join", "total", "duplicates", "scalar", "query"]


@dataclass(frozen=True)
class Probe:
    """By shape, `sql` is a failing row's condition (row, join), an aggregate (total), a key, or a whole query."""

    position: int
    check: Check
    shape: Shape
    sql: str
    query: str | None = None
    columns: tuple[Column, ...] = ()
    authored: bool = False


@dataclass(frozen=True)
class Known:
    value: int
    message: Message | None = None


def probe(position: int, check: Check, scope: Scope) -> Probe | Known:
    """Raises a `Refusal` when the check cannot be evaluated on this table."""
    rule, table = check.rule, scope.table
    if isinstance(rule, rules.Absent):
        return Known(int(table.find(rule.column) is None), message("checks.absent", column=rule.column))
    if isinstance(rule, rules.Expect | rules.Scalar | rules.FailingRows):
        return _authored(position, check, rule, scope)
    columns = tuple(table.column(name) for name in rules.columns_of(rule))
    match rule:
        case rules.WrongType():
            return _type(rule, columns[0])
        case rules.RowCount():
            return Probe(position, check, "total", "count(*)")
        case rules.Age():
            return Probe(position, check, "total", _age(rule, columns[0]))
        case rules.Duplicates():
            return _duplicates(position, check, columns or tuple(table.columns.values()), scope)
        case rules.Orphans():
            plain = _on_rows(position, check, "join", _orphaned(rule, columns, scope), columns, scope)
            unproven = _outside_run_of_keys(rule, columns, scope)
            return replace(plain, sql=f"{unproven} and {plain.sql}") if unproven else plain
    assert not isinstance(rule, rules.Unsupported)
    return _on_rows(position, check, "row", conditions.failing(rule, columns[0]), columns, scope)


def keyed(columns: tuple[Column, ...]) -> str:
    """The condition on rows that have a key."""
    return f"not ({' and '.join(map(conditions.is_null, columns))})"


def _on_rows(
    position: int, check: Check, shape: Shape, failing: str, columns: tuple[Column, ...], scope: Scope
) -> Probe:
    return Probe(position, check, shape, failing, f"select * from {scope.rows(failing)}", columns)


def _type(rule: rules.WrongType, column: Column) -> Known:
    if rule.families and types.families(column.base, column.declared).isdisjoint(rule.families):
        expected = " / ".join(rule.families)
    elif rule.physical and not types.is_physical(rule.physical, column.declared):
        expected = rule.physical
    else:
        return Known(0)
    return Known(1, message("checks.wrong_type", column=column.name, actual=column.declared, expected=expected))


def _age(rule: rules.Age, column: Column) -> str:
    newest = values.instant(column, f"(max({column.sql}) filter (where {column.sql} < 'infinity'))", rule.zone)
    return f"(extract(epoch from now()) - extract(epoch from {newest})) / {rule.unit_seconds:d}"


def _duplicates(position: int, check: Check, columns: tuple[Column, ...], scope: Scope) -> Probe | Known:
    names = {column.name for column in columns}
    if not check.percent and any(key <= names for key in scope.table.unique_keys if _proves(key, names)):
        return Known(0)
    key = ", ".join(map(values.comparable, columns))
    counted = f"select *, count(*) over (partition by {key}) as _dq_copies from {scope.rows(keyed(columns))}"
    shown = ", ".join(column.sql for column in scope.table.columns.values())
    query = f"select {shown} from ({counted}) as _dq_counted where _dq_copies > 1"
    return Probe(position, check, "duplicates", key, query, columns)


def _proves(indexed: frozenset[str], names: set[str]) -> bool:
    """An index on one column lets its NULLs repeat, and beside other columns they would count."""
    return len(indexed) > 1 or len(names) == 1


def _orphaned(rule: rules.Orphans, columns: tuple[Column, ...], scope: Scope) -> str:
    parent, child = existing(scope.tables, rule.parent), identifier(scope.table.relation.name)
    pairs = zip(map(parent.column, rule.parent_columns), columns, strict=True)
    same = " and ".join(f"_dq_parent.{theirs.sql} = {child}.{ours.sql}" for theirs, ours in pairs)
    present = " and ".join(f"{column.sql} is not null" for column in columns)
    return f"{present} and not exists (select from {parent.sql} as _dq_parent where {same})"


def _outside_run_of_keys(rule: rules.Orphans, columns: tuple[Column, ...], scope: Scope) -> str | None:
    """Serial keys with no gap hold every number between their ends, so only the other rows need looking up."""
    parent = existing(scope.tables, rule.parent)
    theirs, ours = parent.column(rule.parent_columns[0]), columns[0]
    is_serial = {theirs.base, ours.base} <= types.INTEGER and {theirs.name} in parent.unique_keys
    is_cheap = scope.row_filter is None and 0 < (parent.pages or 0) <= (scope.table.pages or 0)
    if len(columns) > 1 or not is_serial or not is_cheap:
        return None
    first, last = f"min({theirs.sql})", f"max({theirs.sql})"
    end = f"case when {last}::numeric - {first} < count({theirs.sql}) then {last} end"
    return f"({ours.sql} between (select {first} from {parent.sql}) and (select {end} from {parent.sql})) is not true"


def _authored(
    position: int, check: Check, rule: rules.Expect | rules.Scalar | rules.FailingRows, scope: Scope
) -> Probe:
    from dqops.quality.checks import (
        sql_rules,  # the SQL parser takes longer to import than a thousand checks take to run
    )

    def on_rows(shape: Shape, failing: str) -> Probe:
        named = tuple(column for column in scope.table.columns.values() if column.name.lower() in failing.lower())
        return replace(_on_rows(position, check, shape, failing, named, scope), authored=True)

    if isinstance(rule, rules.Expect):
        expected = sql_rules.condition(rule.expression, scope, rule.column)
        return on_rows("row" if expected.simple else "join", f"not ({expected.sql})")
    if isinstance(rule, rules.Scalar) and (failing := sql_rules.counted_condition(rule.query, scope, rule.column)):
        return on_rows("row", failing)
    query = sql_rules.query(rule.query, scope, rule.column)
    if isinstance(rule, rules.Scalar):
        return Probe(position, check, "scalar", query, authored=True)
    return Probe(position, check, "query", query, query, authored=True)
