"""Write the SQL for samples of failing rows. Values become text, and are shortened and masked in the database."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from dqops.messages import Message, message
from dqops.quality.checks import rules
from dqops.quality.checks.model import Result
from dqops.quality.checks.scope import Scope
from dqops.sql import types
from dqops.sql.catalog import Column
from dqops.sql.cells import MASK as MASK
from dqops.sql.cells import MAX_CHARACTERS as MAX_CHARACTERS
from dqops.sql.cells import array_sql as array_sql
from dqops.sql.cells import cell_sql as cell_sql
from dqops.sql.engines import Output

MAX_LEADING_COLUMNS = 24


def context_columns(scope: Scope) -> list[Column]:
    """The columns that every sample of a table shows: the key, then the first ones. A check adds its own."""
    key = filter(None, map(scope.table.find, scope.suite.key or scope.table.primary_key))
    return list(dict.fromkeys([*key, *islice(scope.table.columns.values(), MAX_LEADING_COLUMNS)]))


def extra_columns(context: Sequence[Column], own: Sequence[Column]) -> list[Column]:
    """The columns of a check that its samples show after the context."""
    return [column for column in own if column not in context][:MAX_LEADING_COLUMNS]


def is_sensitive(scope: Scope, name: str) -> bool:
    return any(name.lower() == sensitive.lower() for sensitive in scope.suite.sensitive)


def find_masked_outputs(scope: Scope, query: str, outputs: Sequence[Output]) -> list[bool]:
    """Say of each column of a user's query whether to mask it."""
    return [not _may_show_output(scope, query, name, base in types.NUMBER) for name, base in outputs]


def _may_show_output(scope: Scope, query: str, name: str, is_number: bool) -> bool:
    """Whether a column of a user's query may be shown unmasked. The query could rename or wrap a sensitive value."""
    if not scope.suite.sensitive:
        return True
    if is_sensitive(scope, name) or _is_made_from_sensitive(scope, query, name):
        return False
    if any(sensitive.lower() in query.lower() for sensitive in scope.suite.sensitive):
        return name in scope.suite.key
    return is_number or name in scope.table.columns


def mask_value(scope: Scope, result: Result) -> Result:
    """Hide a check's number if it is made from sensitive values, as `max(salary)` and the age of a birth date are."""
    rule = result.check.rule
    if isinstance(rule, rules.Age) and result.value is not None and is_sensitive(scope, rule.column):
        return replace(result, value=None, message=result.message and message("checks.too_old"))
    is_count = result.failed_rows is not None
    if not scope.suite.sensitive or is_count or not isinstance(rule, rules.Scalar) or rule.as_written:
        return result
    from dqops.quality.checks import sql_rules  # the SQL parser is slow to import

    query = sql_rules.compile_query(rule.query, replace(scope, row_filter=None), rule.column)
    if not _is_made_from_sensitive(scope, f"select ({query}) as _dq_value", "_dq_value"):
        return result
    reason = result.message and Message(result.message.code, {**result.message.params, "value": MASK})
    return replace(result, value=None, message=reason)


def cells_sql(scope: Scope, columns: Sequence[Column]) -> str:
    return array_sql([cell_sql(column.sql, masked=is_sensitive(scope, column.name)) for column in columns])


def _is_made_from_sensitive(scope: Scope, query: str, name: str) -> bool:
    from dqops.sql.column_flow import ANY, trace_columns  # the SQL parser is slow to import

    flow = trace_columns(query, scope.writer.dialect)
    return flow.reveals(name, {ANY: {each.lower() for each in scope.suite.sensitive}})
