"""Say which checks give the same answer whenever the rows are the same. All others are read whole."""

from collections.abc import Iterable

from dqops.quality.checks import rules
from dqops.quality.checks.probes import Probe
from dqops.quality.checks.scope import Scope
from dqops.sql import types
from dqops.sql.catalog import Column

# The text of other types may depend on a setting, on the day, or on other rows of the catalog.
PLAIN_TYPES = (types.COMPARABLE | types.CHARACTER | {"json", "cidr", "macaddr"}) - {"timetz"}
FUNCTIONS = frozenset({
    "abs", "btrim", "ceil", "char_length", "count", "floor", "left", "length", "lower", "ltrim", "max", "min", "mod",
    "octet_length", "right", "round", "rtrim", "substr", "substring", "upper",
})  # fmt: skip
"""What users' SQL may call."""


def is_provable(probe: Probe, scope: Scope) -> bool:
    rule = probe.check.rule
    if isinstance(rule, rules.RowCount | rules.NoRows):
        return True
    if isinstance(rule, rules.SqlRule):
        from dqops.quality.checks.carrying import pure_sql  # the SQL parser is slow to import

        if probe.shape == "row":
            return pure_sql.is_pure_condition(probe.sql, scope.table)
        is_query = probe.shape in ("scalar", "query") and scope.row_filter is None
        return is_query and pure_sql.is_pure_query(probe.sql, scope.table, must_count=probe.shape == "scalar")
    if isinstance(rule, rules.Age):
        return scope.table.column(rule.column).base in types.MOMENT
    if isinstance(rule, rules.Orphans):
        return _are_plain([*probe.columns, *map(scope.tables[rule.parent].column, rule.parent_columns)])
    if isinstance(rule, rules.Missing) and not rule.markers:
        return True
    if isinstance(rule, rules.Expired) or (isinstance(rule, rules.OutOfRange) and rule.zone != "UTC"):
        return False
    return isinstance(rule, rules.ValueRule | rules.Duplicates) and _are_plain(probe.columns)


def has_provable_filter(scope: Scope) -> bool:
    if scope.row_filter is None:
        return True
    from dqops.quality.checks.carrying import pure_sql

    return pure_sql.is_pure_condition(scope.row_filter, scope.table)


def is_plain(column: Column) -> bool:
    return (types.base_name(column.stored).removesuffix("[]") if column.base == "array" else column.base) in PLAIN_TYPES


def _are_plain(columns: Iterable[Column]) -> bool:
    return all(map(is_plain, columns))
