"""Move the rows that fail a row check out of a candidate's table. The check engine writes every condition."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial
from uuid import uuid4

from dqops.core.context import Context
from dqops.core.database import Tx, set_local
from dqops.core.queries import queries
from dqops.files.reader.names import ROW
from dqops.quality.candidates.contract_checks import read_within
from dqops.quality.checks import probes, rules, sql_rules
from dqops.quality.checks.model import Check, Suite
from dqops.quality.checks.postgres import PostgresExecutor
from dqops.quality.checks.probes import Probe
from dqops.quality.checks.samples import array_sql
from dqops.quality.checks.scope import Scope
from dqops.quality.checks.values import comparable_sql
from dqops.sql.catalog import describe
from dqops.sql.names import Relation, literal, literal_array

SQL = queries("quality/candidates/bad_rows")

_NO_FAULTS = "(select null::bigint as row_number, null as cells where false) as no_faults"
_ONE_ROW_PERCENT = Decimal("1e-12")


def move_bad_rows(
    ctx: Context, tx: Tx, table: Relation, suites: Sequence[Suite], faults: Relation | None = None
) -> Relation:
    """Delete the bad rows, and return a temporary table with each one's `row_number`, `reasons` and `cells`.

    `faults` is a table of `RowFaults`, for rows that are known to be bad already. Every check sees the whole input, so
    a row gets all its reasons. A check that cannot be run marks nothing here, and holds the candidate later.
    """
    marks, aside = (Relation("pg_temp", f"{name}_{uuid4().hex}") for name in ("marks", "aside"))
    names = {"table": table.sql, "marks": marks.sql, "aside": aside.sql, "faults": faults.sql if faults else _NO_FAULTS}
    tx.execute(SQL["create"].format(**names))
    if faults:
        tx.execute(SQL["mark_known"].format(**names))
    for scope, probe in _find_failing_checks(ctx, tx, suites):
        with tx.transaction():  # users' SQL runs read-only, which ends with the savepoint and allows temporary tables
            set_local(tx, transaction_read_only="on")
            tx.execute(f"insert into {marks.sql} {_select_failing_rows(scope, probe, faults)}", binary=True)
    tx.execute(f"analyze {marks.sql}")
    columns = describe(tx, [table])[table].columns
    is_numbered = faults is not None
    data = [column for column in columns.values() if not (is_numbered and column.name == ROW)]
    row = {
        "row_number": f"t.{ROW}" if is_numbered else "null::bigint",
        "names": literal_array(column.name for column in data),
        "texts": array_sql([f"t.{column.sql}::text" for column in data]),
    }
    tx.execute(SQL["move"].format(**names, **row))
    return aside


def list_row_checks(suite: Suite) -> tuple[Check, ...]:
    """List the checks that one failing row would fail. One that tolerates some is about the table as a whole."""
    return tuple(
        check
        for check in suite.checks
        if check.severity == "error"
        and isinstance(check.rule, rules.ValueRule | rules.Duplicates | rules.Orphans | rules.Expect | rules.Scalar)
        and check.threshold.holds(Decimal(0))
        and not check.threshold.holds(_ONE_ROW_PERCENT if check.percent else Decimal(1))
    )


def _find_failing_checks(ctx: Context, tx: Tx, suites: Sequence[Suite]) -> Iterator[tuple[Scope, Probe]]:
    """Run the row checks together, so that only those that fail need a pass of their own."""
    suites = [replace(suite, checks=checks) for suite in suites if (checks := list_row_checks(suite))]
    executor = PostgresExecutor(partial(read_within, tx), 0, 1, ctx.settings.contracts.timeout_seconds)
    for suite, results in zip(suites, executor.run(suites), strict=True):
        if failed := [result.check for result in results if result.status == "fail" and result.failed_rows]:
            parents = [check.rule.parent for check in failed if isinstance(check.rule, rules.Orphans)]
            tables = describe(tx, {suite.relation, *suite.objects.values(), *parents})
            scope = Scope(suite, tables[suite.relation], tables)
            if suite.row_filter:
                scope = replace(scope, row_filter=sql_rules.compile_condition(suite.row_filter, scope).sql)
            for check in failed:
                probe = probes.build_probe(0, check, scope)
                assert isinstance(probe, Probe)
                yield scope, probe


def _select_failing_rows(scope: Scope, probe: Probe, faults: Relation | None) -> str:
    """Select each failing row's address and reason. A cell that could not be read is NULL, but fails no other check."""

    def has_fault(condition: str) -> str:
        own_row = f"_dq_fault.row_number = {ROW}"
        return f"exists (select from {faults.sql} as _dq_fault where {own_row} and {condition})" if faults else "false"

    is_unread = has_fault(f"_dq_fault.column_name = any({literal_array(column.name for column in probe.columns)})")
    if probe.shape != "duplicates":
        return f"select ctid, {literal(probe.check.id)} from {scope.rows(f'({probe.sql}) and not {is_unread}')}"
    contents = [comparable_sql(column) for column in scope.table.columns.values() if column.name != ROW]
    return SQL["repeated_keys"].format(
        key=probe.sql,
        rows=scope.rows(f"{probes.has_key(probe.columns)} and not {is_unread}"),
        contents=", ".join([*contents, has_fault("true")] if faults else contents),
        order=ROW if faults else "_dq_address",
        conflict=literal(f"{probe.check.id}:conflict"),
        copy=literal(f"{probe.check.id}:copy"),
    )
