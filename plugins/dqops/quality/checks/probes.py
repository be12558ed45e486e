"""Turn a check into a probe, which is the SQL fragment that measures it, or into a value that the catalog gives."""

from dataclasses import dataclass, replace
from typing import Literal

from dqops.messages import Message, message
from dqops.quality.checks import conditions, rules
from dqops.quality.checks.model import Check
from dqops.quality.checks.postgres_writer import POSTGRES
from dqops.quality.checks.scope import Scope, require_table
from dqops.quality.checks.writer import Writer
from dqops.sql import types
from dqops.sql.catalog import Column

Shape = Literal["row", "join", "total", "duplicates", "scalar", "query", "reconcile"]

CHEAP_TO_COUNT_PAGES = 500  # below this, counting in a shared statement beats a statement that stops at the first row


@dataclass(frozen=True)
class Probe:
    """The SQL that measures one check. `query` returns all its failing rows.

    `sql` depends on the shape: the condition that a failing row meets (row, join), an aggregate (total),
    the key's columns (duplicates), or a whole query (scalar, query). A reconciliation writes its own.
    """

    position: int
    check: Check
    shape: Shape
    sql: str
    query: str | None = None
    columns: tuple[Column, ...] = ()
    is_user_sql: bool = False


@dataclass(frozen=True)
class KnownValue:
    value: int
    message: Message | None = None


def build_probe(position: int, check: Check, scope: Scope) -> Probe | KnownValue:
    """Build the check's probe. Raises a `Refusal` when the check cannot be evaluated on this table."""
    rule, table, writer = check.rule, scope.table, scope.writer
    if isinstance(rule, rules.Absent):
        return KnownValue(int(table.find(rule.column) is None), message("checks.absent", column=rule.column))
    if isinstance(rule, rules.SqlRule):
        return _user_sql_probe(position, check, rule, scope)
    columns = tuple(table.column(name) for name in rules.columns_of(rule))
    match rule:
        case rules.WrongType():
            known = _check_type(rule, columns[0], writer)
            if known.value or not columns[0].unreadable:
                return known
            return _row_probe(position, check, "row", columns[0].unreadable, columns, scope)
        case rules.RowCount():
            return Probe(position, check, "total", "count(*)")
        case rules.Reconcile():
            return Probe(position, check, "reconcile", "")
        case rules.NoTable():
            return KnownValue(0)
        case rules.NoRows():
            return _no_rows_probe(position, check, scope)
        case rules.Age():
            return Probe(position, check, "total", writer.age(rule, writer.parse_dates(columns[0], rule.format)))
        case rules.Duplicates():
            return _duplicates_probe(position, check, columns or tuple(table.columns.values()), scope)
        case rules.Orphans():
            probe = _row_probe(position, check, "join", _orphan_condition(rule, columns, scope), columns, scope)
            needs_lookup = _outside_key_range(rule, columns, scope)
            return replace(probe, sql=f"{needs_lookup} and {probe.sql}") if needs_lookup else probe
    assert not isinstance(rule, rules.Unsupported)
    return _row_probe(position, check, "row", conditions.failing_sql(rule, columns[0], writer), columns, scope)


def has_key(columns: tuple[Column, ...], writer: Writer = POSTGRES) -> str:
    """SQL that is true unless every column of the key is NULL."""
    return f"not ({' and '.join(map(writer.is_null, columns))})"


def _row_probe(
    position: int, check: Check, shape: Shape, failing: str, columns: tuple[Column, ...], scope: Scope
) -> Probe:
    return Probe(position, check, shape, failing, f"select {scope.table.shown} from {scope.rows(failing)}", columns)


def _check_type(rule: rules.WrongType, column: Column, writer: Writer) -> KnownValue:
    if rule.families and types.families(column.base, column.stored).isdisjoint(rule.families):
        expected = " / ".join(rule.families)
    elif rule.physical and not writer.is_physical(rule.physical, column):
        expected = rule.physical
    else:
        return KnownValue(0)
    return KnownValue(1, message("checks.wrong_type", column=column.name, actual=column.declared, expected=expected))


def _no_rows_probe(position: int, check: Check, scope: Scope) -> Probe:
    """Look for one row. Under a row filter that may read the whole table, so a parallel count is used instead."""
    pages = scope.table.pages
    if scope.row_filter or not scope.writer.knows_sizes or (pages is not None and pages < CHEAP_TO_COUNT_PAGES):
        return Probe(position, check, "total", "count(*) = 0")
    return Probe(position, check, "scalar", f"select not exists (select from {scope.rows()})")


def _duplicates_probe(position: int, check: Check, columns: tuple[Column, ...], scope: Scope) -> Probe | KnownValue:
    names = {column.name for column in columns}
    if not check.percent and any(key <= names for key in scope.table.unique_keys if _index_proves_key(key, names)):
        return KnownValue(0)
    key = ", ".join(map(scope.writer.comparable, columns))
    present = scope.rows(has_key(columns, scope.writer))
    counted = f"select *, count(*) over (partition by {key}) as _dq_copies from {present}"
    names_sql = ", ".join(column.sql for column in scope.table.columns.values())
    shown = names_sql if scope.table.shown == "*" else scope.table.shown
    query = f"select {shown} from ({counted}) as _dq_counted where _dq_copies > 1"
    return Probe(position, check, "duplicates", key, query, columns)


def _index_proves_key(indexed: frozenset[str], names: set[str]) -> bool:
    """Whether a unique index proves a key. A one-column index lets NULL repeat, which a wider key would count."""
    return len(indexed) > 1 or len(names) == 1


def _orphan_condition(rule: rules.Orphans, columns: tuple[Column, ...], scope: Scope) -> str:
    parent, child = require_table(scope.tables, rule.parent), scope.writer.identifier(scope.table.relation.name)
    pairs = list(zip(map(parent.column, rule.parent_columns), columns, strict=True))
    present = " and ".join(f"{column.written or column.sql} is not null" for column in columns)
    return f"{present} and not {scope.writer.has_parent(pairs, parent.source, child)}"


def _outside_key_range(rule: rules.Orphans, columns: tuple[Column, ...], scope: Scope) -> str | None:
    """SQL for the rows that need a lookup. If the parent's integer key has no gaps, rows within its range do not."""
    parent = require_table(scope.tables, rule.parent)
    key, column = parent.column(rule.parent_columns[0]), columns[0]
    is_serial = {key.base, column.base} <= types.INTEGER and {key.name} in parent.unique_keys
    parent_pages, child_pages = parent.pages or 0, scope.table.pages or 0
    is_cheap = scope.row_filter is None and parent_pages > 0 and parent_pages <= child_pages
    if len(columns) > 1 or not is_serial or not is_cheap:
        return None
    first, last = f"min({key.sql})", f"max({key.sql})"
    end = f"case when {last}::numeric - {first} < count({key.sql}) then {last} end"
    return f"({column.sql} between (select {first} from {parent.sql}) and (select {end} from {parent.sql})) is not true"


def _user_sql_probe(position: int, check: Check, rule: rules.SqlRule, scope: Scope) -> Probe:
    from dqops.quality.checks import sql_rules  # the SQL parser is slow to import
    from dqops.sql.user_sql import check_subquery

    def row_probe(shape: Shape, failing: str) -> Probe:
        mentioned = tuple(column for column in scope.table.columns.values() if column.name.lower() in failing.lower())
        return replace(_row_probe(position, check, shape, failing, mentioned, scope), is_user_sql=True)

    if isinstance(rule, rules.Expect):
        expected = sql_rules.compile_condition(rule.expression, scope, rule.column)
        return row_probe("row" if expected.has_no_subquery else "join", f"not ({expected.sql})")
    if rule.as_written:
        query = check_subquery(rule.query)
    elif isinstance(rule, rules.Scalar) and (failing := sql_rules.find_count_filter(rule.query, scope, rule.column)):
        return row_probe("row", failing)
    else:
        query = sql_rules.compile_query(rule.query, scope, rule.column)
    if isinstance(rule, rules.Scalar):
        return Probe(position, check, "scalar", query, is_user_sql=True)
    return Probe(position, check, "query", query, query, is_user_sql=True)
