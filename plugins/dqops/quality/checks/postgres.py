"""The executor for PostgreSQL: few statements, on a bounded number of connections, each failure kept to its check."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import psycopg
from psycopg import errors
from psycopg.rows import tuple_row

from dqops.core.database import Tx, reason_of
from dqops.messages import Message, message
from dqops.messages.errors import Refusal
from dqops.quality.checks import probes, rules, samples
from dqops.quality.checks.model import Check, Executor, Result, Suite
from dqops.quality.checks.probes import Known, Probe
from dqops.quality.checks.results import known_result, measured_result, unevaluated_result
from dqops.quality.checks.scope import Scope, existing
from dqops.quality.checks.statements import Compiler
from dqops.sql import catalog, types
from dqops.sql.catalog import Table
from dqops.sql.names import Relation

# Under 4 MB, planning and round trips cost more than reading, so all of a table's own checks make one statement.
SMALL_TABLE_PAGES = 500
SMALL_TABLE_SHAPES = ("row", "total", "duplicates")
# A row holds at most 1,664 values, and a parallel count returns one for each check.
MAX_BATCH = 1000

SETTINGS = {"work_mem": "64MB"}
# The planner expects most rows to fail one of many conditions, and would not gather that many from workers.
SCAN_SETTINGS = {"parallel_tuple_cost": "0"}
# Keys are expected to be unique, and a hash table with an entry for each is four times slower than sorting them.
# Parallel workers would each repeat that sort.
KEY_SETTINGS = {"enable_hashagg": "off", "enable_mergejoin": "off", "max_parallel_workers_per_gather": "0"}

Batch = tuple[Compiler, list[Probe]]


@dataclass(frozen=True)
class PostgresExecutor(Executor):
    """`read` opens a read-only transaction with the given settings, as `Warehouse.read` does."""

    read: Callable[..., AbstractContextManager[Tx]]
    samples: int = 20
    connections: int = 4
    timeout_seconds: int = 600

    def run(self, suites: Sequence[Suite]) -> list[list[Result]]:
        with self.read() as tx:
            tables = catalog.describe(tx, {relation for suite in suites for relation in _relations(suite)})
        results: list[dict[int, Result]] = [{} for _ in suites]
        pool = ThreadPoolExecutor(self.connections)
        try:
            running = [
                (found, pool.submit(self._run_batch, *batch))
                for suite, found in zip(suites, results, strict=True)
                for batch in self._plan(suite, tables, found)
            ]
            for found, future in running:
                found.update(future.result())
        finally:
            pool.shutdown(cancel_futures=True)
        return [[found[position] for position in sorted(found)] for found in results]

    def _plan(self, suite: Suite, tables: Mapping[Relation, Table], found: dict[int, Result]) -> Iterator[Batch]:
        """The batches to run, each as soon as it is known. Checks that need no statement go straight into `found`."""
        try:
            scope = _scope(suite, tables)
        except Refusal as refused:
            found.update(enumerate(unevaluated_result(check, refused.message) for check in suite.checks))
            return
        compiler = Compiler(scope, self.samples)
        shared: dict[str, list[Probe]] = defaultdict(list)
        for position, check in enumerate(suite.checks):
            probe = _probe_or_result(position, check, scope)
            if isinstance(probe, Result):
                found[position] = probe
            elif _is_small(scope.table) and probe.shape in SMALL_TABLE_SHAPES:
                shared["everything"].append(probe)
            elif name := compiler.pass_of(probe):
                shared[name].append(probe)
            else:
                yield compiler, [probe]
        for batch in shared.values():
            yield from ((compiler, batch[start : start + MAX_BATCH]) for start in range(0, len(batch), MAX_BATCH))

    def _run_batch(self, compiler: Compiler, batch: list[Probe]) -> dict[int, Result]:
        """Reading a small table twice costs less than planning, for every check, how to keep rows that few have."""
        if not self.samples or not _is_small(compiler.scope.table) or batch[0].shape not in SMALL_TABLE_SHAPES:
            return self._evaluate(compiler, batch)
        results = self._evaluate(replace(compiler, max_samples=0), batch)
        failed = {position for position, result in results.items() if result.status == "fail" and result.failed_rows}
        if failed:
            results |= self._evaluate(compiler, [probe for probe in batch if probe.position in failed])
        return results

    def _evaluate(self, compiler: Compiler, batch: list[Probe]) -> dict[int, Result]:
        try:
            return self._measure(compiler, batch)
        except psycopg.Error as error:
            reason = self._reason(error, compiler.scope)
            parts = _parts_to_retry(batch, error)
        if not parts:
            return {
                probe.position: replace(unevaluated_result(probe.check, reason), query=probe.query) for probe in batch
            }
        return {position: result for part in parts for position, result in self._evaluate(compiler, part).items()}

    def _measure(self, compiler: Compiler, batch: list[Probe]) -> dict[int, Result]:
        with self.read(statement_timeout=f"{self.timeout_seconds}s", **_settings(batch)) as tx:
            outputs = _outputs(tx, batch[0], compiler.scope) if batch[0].shape == "query" else []
            statement = compiler.statement(batch, [masked for _, masked in outputs])
            cursor = tx.cursor(row_factory=tuple_row).execute(statement, binary=True)
            rows = {position: row for position, *row in cursor}
        results = {}
        for probe in batch:
            value, failed_rows, all_rows, cells = rows[probe.position]
            names = [name for name, _ in outputs]
            if cells and probe.shape != "query":
                names = [column.name for column in compiler.sampled_columns(probe)]
            shown = tuple(dict(zip(names, row, strict=True)) for row in cells or ())
            results[probe.position] = measured_result(probe.check, value, failed_rows, all_rows, shown, probe.query)
        return results

    def _reason(self, error: psycopg.Error, scope: Scope) -> Message:
        reason = reason_of(error)
        if isinstance(error, errors.LockNotAvailable):
            return message("checks.busy", table=str(scope.table.relation))
        if isinstance(error, errors.QueryCanceled):
            return message("checks.timed_out", seconds=self.timeout_seconds)
        if scope.suite.sensitive and not (error.sqlstate or "").startswith(("42", "55")):
            reason = type(error).__name__  # errors about data quote the value
        return message("checks.database_error", reason=reason)


def _relations(suite: Suite) -> Iterator[Relation]:
    yield suite.relation
    named = [check.rule for check in suite.checks]
    yield from (rule.parent for rule in named if isinstance(rule, rules.Orphans))
    if suite.row_filter or any(isinstance(rule, rules.Expect | rules.Scalar | rules.FailingRows) for rule in named):
        yield from suite.objects.values()


def _scope(suite: Suite, tables: Mapping[Relation, Table]) -> Scope:
    scope = Scope(suite, existing(tables, suite.relation), tables)
    if suite.row_filter is None:
        return scope
    from dqops.quality.checks import sql_rules

    return replace(scope, row_filter=sql_rules.condition(suite.row_filter, scope).sql)


def _is_small(table: Table) -> bool:
    return table.pages is not None and table.pages < SMALL_TABLE_PAGES


def _probe_or_result(position: int, check: Check, scope: Scope) -> Probe | Result:
    if isinstance(check.rule, rules.Unsupported):
        return unevaluated_result(check)
    try:
        probe = probes.probe(position, check, scope)
    except Refusal as refused:
        return unevaluated_result(check, refused.message)
    return known_result(check, probe.value, probe.message) if isinstance(probe, Known) else probe


def _settings(batch: list[Probe]) -> dict[str, str]:
    shapes = {probe.shape for probe in batch}
    if len(shapes) > 1:
        return {}
    return SETTINGS | {"row": SCAN_SETTINGS, "duplicates": KEY_SETTINGS}.get(batch[0].shape, {})


def _parts_to_retry(batch: list[Probe], error: psycopg.Error) -> list[list[Probe]]:
    """Split a failed batch until the broken check stands alone, but never wait again for the same lock or timeout."""
    if len(batch) == 1 or isinstance(error, errors.LockNotAvailable):
        return []
    if isinstance(error, errors.QueryCanceled):
        ours = [probe for probe in batch if not probe.authored]
        theirs = [[probe] for probe in batch if probe.authored]
        return [part for part in (ours, *theirs) if part] if theirs else []
    return [batch[: len(batch) // 2], batch[len(batch) // 2 :]]


def _outputs(tx: Tx, probe: Probe, scope: Scope) -> list[tuple[str, bool]]:
    """The name of each column that a query of failing rows returns, and whether to mask it."""
    nothing = f"select * from ({probe.sql}) as _dq_rows limit 0"
    described = tx.cursor(row_factory=tuple_row).execute(nothing, binary=True).description or []
    numbers = {psycopg.postgres.types[name].oid for name in types.NUMBER}
    return [
        (column.name, not samples.may_show_output(scope, probe.sql, column.name, column.type_code in numbers))
        for column in described
    ]
