"""Run checks on PostgreSQL, in few statements and on a bounded number of connections."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import psycopg
from psycopg import errors
from psycopg.rows import tuple_row

from dqops.core.database import Tx, reason_of
from dqops.core.giving_way import LOCKED, NO_WAIT, retry_when_locked
from dqops.messages import Message, message
from dqops.messages.errors import Refusal
from dqops.quality.checks import probes, rules, samples
from dqops.quality.checks.model import Check, Result, Suite
from dqops.quality.checks.probes import KnownValue, Probe
from dqops.quality.checks.results import known_result, measured_result, unevaluated_result
from dqops.quality.checks.scope import Scope, require_table
from dqops.quality.checks.statements import Compiler
from dqops.sql import catalog, types
from dqops.sql.catalog import Table
from dqops.sql.names import Relation

# Under 4 MB, planning and round trips cost more than reading, so all of a table's own checks make one statement.
SMALL_TABLE_PAGES = 500
SMALL_TABLE_SHAPES = ("row", "total", "duplicates")
# A row holds at most 1,664 values, and a parallel count returns one for each check.
MAX_BATCH = 1000
# The SQLSTATE classes for bad syntax or access, and for an object in the wrong state. Others may quote a value.
ERRORS_WITHOUT_DATA = ("42", "55")

SETTINGS = {"work_mem": "64MB"}
# The planner expects most rows to fail one of many conditions, and would not gather that many from workers.
SCAN_SETTINGS = {"parallel_tuple_cost": "0"}
# Keys are expected to be unique, and a hash table with an entry for each is four times slower than sorting them.
# Parallel workers would each repeat that sort.
KEY_SETTINGS = {"enable_hashagg": "off", "enable_mergejoin": "off", "max_parallel_workers_per_gather": "0"}

Batch = tuple[Compiler, list[Probe]]


@dataclass(frozen=True)
class PostgresExecutor:
    """Runs suites. `read` opens a read-only transaction with the given settings, as `Warehouse.read` does."""

    read: Callable[..., AbstractContextManager[Tx]]
    samples: int = 20
    connections: int = 4
    timeout_seconds: int = 600

    def run(self, suites: Sequence[Suite]) -> list[list[Result]]:
        """Return one result per check, in the order given. Only a lost connection raises."""
        with self.read() as tx:
            tables = catalog.describe(tx, {relation for suite in suites for relation in _list_relations(suite)})
        results: list[dict[int, Result]] = [{} for _ in suites]
        pool = ThreadPoolExecutor(self.connections)
        try:
            running = [
                (suite_results, pool.submit(self._run_batch, *batch))
                for suite, suite_results in zip(suites, results, strict=True)
                for batch in self._plan(suite, tables, suite_results)
            ]
            for suite_results, future in running:
                suite_results.update(future.result())
        finally:
            pool.shutdown(cancel_futures=True)
        return [[suite_results[position] for position in sorted(suite_results)] for suite_results in results]

    def _plan(self, suite: Suite, tables: Mapping[Relation, Table], results: dict[int, Result]) -> Iterator[Batch]:
        """Yield each batch as soon as it is known. Checks that need no statement go straight into `results`."""
        try:
            scope = _build_scope(suite, tables)
        except Refusal as refused:
            results.update(enumerate(unevaluated_result(check, refused.message) for check in suite.checks))
            return
        compiler = Compiler(scope, self.samples)
        shared: dict[str, list[Probe]] = defaultdict(list)
        for position, check in enumerate(suite.checks):
            probe = _plan_check(position, check, scope)
            if isinstance(probe, Result):
                results[position] = probe
            elif _is_small(scope.table) and probe.shape in SMALL_TABLE_SHAPES:
                shared["everything"].append(probe)
            elif name := compiler.shared_pass(probe):
                shared[name].append(probe)
            else:
                yield compiler, [probe]
        for batch in shared.values():
            yield from ((compiler, batch[start : start + MAX_BATCH]) for start in range(0, len(batch), MAX_BATCH))

    def _run_batch(self, compiler: Compiler, batch: list[Probe]) -> dict[int, Result]:
        """Run a batch. A small table is read again for samples: that is cheaper than planning them for every check."""
        if not self.samples or not _is_small(compiler.scope.table) or batch[0].shape not in SMALL_TABLE_SHAPES:
            return self._try_batch(compiler, batch)
        results = self._try_batch(replace(compiler, max_samples=0), batch)
        failed = {position for position, result in results.items() if result.status == "fail" and result.failed_rows}
        if failed:
            results |= self._try_batch(compiler, [probe for probe in batch if probe.position in failed])
        return results

    def _try_batch(self, compiler: Compiler, batch: list[Probe]) -> dict[int, Result]:
        """Measure a batch. If its statement fails, retry it in parts, so that one broken check fails alone."""
        try:
            return retry_when_locked(lambda: self._measure(compiler, batch))
        except psycopg.Error as error:
            reason = self._explain_error(error, compiler.scope)
            parts = _split_for_retry(batch, error)
        if not parts:
            return {probe.position: Result(probe.check, "error", message=reason, query=probe.query) for probe in batch}
        return {position: result for part in parts for position, result in self._try_batch(compiler, part).items()}

    def _measure(self, compiler: Compiler, batch: list[Probe]) -> dict[int, Result]:
        with self.read(statement_timeout=f"{self.timeout_seconds}s", **NO_WAIT, **_choose_settings(batch)) as tx:
            outputs = _describe_outputs(tx, batch[0], compiler.scope) if batch[0].shape == "query" else []
            statement = compiler.build_statement(batch, [masked for _, masked in outputs])
            cursor = tx.cursor(row_factory=tuple_row).execute(statement, binary=True)
            rows = {position: row for position, *row in cursor}
        results = {}
        for probe in batch:
            value, failed_rows, all_rows, cells = rows[probe.position]
            names = [name for name, _ in outputs]
            if cells and probe.shape != "query":
                names = [column.name for column in compiler.sampled_columns(probe)]
            shown = tuple(dict(zip(names, row, strict=True)) for row in cells or ())
            result = measured_result(probe.check, value, failed_rows, all_rows, shown, probe.query)
            is_scalar = probe.shape == "scalar"
            results[probe.position] = samples.mask_value(compiler.scope, probe.sql, result) if is_scalar else result
        return results

    def _explain_error(self, error: psycopg.Error, scope: Scope) -> Message:
        reason = reason_of(error)
        if isinstance(error, LOCKED):
            return message("checks.busy", table=str(scope.table.relation))
        if isinstance(error, errors.QueryCanceled):
            return message("checks.timed_out", seconds=self.timeout_seconds)
        if scope.suite.sensitive and not (error.sqlstate or "").startswith(ERRORS_WITHOUT_DATA):
            reason = type(error).__name__
        return message("checks.database_error", reason=reason)


def _list_relations(suite: Suite) -> Iterator[Relation]:
    yield suite.relation
    suite_rules = [check.rule for check in suite.checks]
    yield from (rule.parent for rule in suite_rules if isinstance(rule, rules.Orphans))
    if suite.row_filter or any(isinstance(rule, rules.SqlRule) for rule in suite_rules):
        yield from suite.objects.values()


def _build_scope(suite: Suite, tables: Mapping[Relation, Table]) -> Scope:
    scope = Scope(suite, require_table(tables, suite.relation), tables)
    if suite.row_filter is None:
        return scope
    from dqops.quality.checks import sql_rules

    return replace(scope, row_filter=sql_rules.compile_condition(suite.row_filter, scope).sql)


def _is_small(table: Table) -> bool:
    return table.pages is not None and table.pages < SMALL_TABLE_PAGES


def _plan_check(position: int, check: Check, scope: Scope) -> Probe | Result:
    """Return the check's probe, or its result if it needs no query."""
    if isinstance(check.rule, rules.Unsupported):
        return unevaluated_result(check)
    try:
        probe = probes.build_probe(position, check, scope)
    except Refusal as refused:
        return unevaluated_result(check, refused.message)
    return known_result(check, probe.value, probe.message) if isinstance(probe, KnownValue) else probe


def _choose_settings(batch: list[Probe]) -> dict[str, str]:
    shapes = {probe.shape for probe in batch}
    if len(shapes) > 1:
        return {}
    return SETTINGS | {"row": SCAN_SETTINGS, "duplicates": KEY_SETTINGS}.get(batch[0].shape, {})


def _split_for_retry(batch: list[Probe], error: psycopg.Error) -> list[list[Probe]]:
    """Split a failed batch to isolate the broken check. Never wait again for the same lock or timeout."""
    if len(batch) == 1 or isinstance(error, LOCKED):
        return []
    if isinstance(error, errors.QueryCanceled):
        generated = [probe for probe in batch if not probe.is_user_sql]
        if len(generated) == len(batch):
            return []
        return ([generated] if generated else []) + [[probe] for probe in batch if probe.is_user_sql]
    return [batch[: len(batch) // 2], batch[len(batch) // 2 :]]


def _describe_outputs(tx: Tx, probe: Probe, scope: Scope) -> list[tuple[str, bool]]:
    """The name of each column that a query of failing rows returns, and whether to mask it."""
    empty_query = f"select * from ({probe.sql}) as _dq_rows limit 0"
    described = tx.cursor(row_factory=tuple_row).execute(empty_query, binary=True).description or []
    number_oids = {psycopg.postgres.types[name].oid for name in types.NUMBER}
    return [
        (column.name, not samples.may_show_output(scope, probe.sql, column.name, column.type_code in number_oids))
        for column in described
    ]
