"""Run checks on PostgreSQL, in few statements and on a bounded number of connections."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from psycopg.errors import InsufficientPrivilege

from dqops.core.database import Tx
from dqops.quality.checks import samples
from dqops.quality.checks.executor import Executor, Measurement
from dqops.quality.checks.model import Check, Result
from dqops.quality.checks.postgres_writer import POSTGRES, PostgresWriter
from dqops.quality.checks.probes import Probe
from dqops.quality.checks.scope import Scope
from dqops.quality.checks.statements import Compiler
from dqops.sql.catalog import Table
from dqops.sql.engines import QueryFailed
from dqops.sql.engines.postgres import PostgresEngine, fetch_answer

# Under 4 MB, planning and round trips cost more than reading, so all of a table's own checks make one statement.
SMALL_TABLE_PAGES = 500
SMALL_TABLE_SHAPES = ("row", "total", "duplicates")

SETTINGS = {"work_mem": "64MB"}
# The planner expects most rows to fail one of many conditions, and would not gather that many from workers.
SCAN_SETTINGS = {"parallel_tuple_cost": "0"}
# Keys are expected to be unique, and a hash table with an entry for each is four times slower than sorting them.
# Parallel workers would each repeat that sort.
KEY_SETTINGS = {"enable_hashagg": "off", "enable_mergejoin": "off", "max_parallel_workers_per_gather": "0"}


@dataclass(frozen=True)
class PostgresExecutor(Executor):
    """Runs suites. `read` opens a read-only transaction with the given settings, as `Warehouse.read` does."""

    read: Callable[..., AbstractContextManager[Tx]]
    samples: int = 20
    connections: int = 4
    timeout_seconds: int = 600

    @property
    def engine(self) -> PostgresEngine:
        return PostgresEngine(self.read)

    @property
    def writer(self) -> PostgresWriter:
        return POSTGRES

    def shared_pass(self, scope: Scope, probe: Probe) -> str | None:
        if _is_small(scope.table) and probe.shape in SMALL_TABLE_SHAPES:
            return "everything"
        return Compiler(scope, self.samples).shared_pass(probe)

    def run_batch(self, scope: Scope, batch: list[Probe]) -> dict[int, Result]:
        """Run a batch. A small table is read again for samples: that is cheaper than planning them for every check."""
        if not self.samples or not _is_small(scope.table) or batch[0].shape not in SMALL_TABLE_SHAPES:
            return self.try_batch(scope, batch)
        results = replace(self, samples=0).try_batch(scope, batch)
        failed = {position for position, result in results.items() if result.status == "fail" and result.failed_rows}
        if failed:
            results |= self.try_batch(scope, [probe for probe in batch if probe.position in failed])
        return results

    def reconcile(self, scope: Scope, check: Check) -> Result:
        from dqops.quality.checks.comparer import Comparer  # few contracts need these
        from dqops.quality.checks.reconcile import reconcile

        sensitive = frozenset(name.lower() for name in scope.suite.sensitive)
        return reconcile(Comparer(self.read, sensitive, self.samples, self.timeout_seconds), scope.suite, check)

    def measure(self, scope: Scope, batch: list[Probe]) -> dict[int, Measurement]:
        """A role that may read only some of a table's columns gets the counts, without samples."""
        compiler, settings = Compiler(scope, self.samples), _choose_settings(batch)
        try:
            return self.engine.transact(lambda tx: _measure(tx, compiler, batch), self.timeout_seconds, **settings)
        except QueryFailed as error:
            if self.samples and isinstance(error.__cause__, InsufficientPrivilege):
                return replace(self, samples=0).measure(scope, batch)
            raise


def _measure(tx: Tx, compiler: Compiler, batch: list[Probe]) -> dict[int, Measurement]:
    outputs, masked = [], []
    if batch[0].shape == "query":
        outputs = list(fetch_answer(tx, f"select * from ({batch[0].sql}) as _dq_rows limit 0").columns)
        masked = samples.find_masked_outputs(compiler.scope, batch[0].sql, outputs)
    rows = {position: row for position, *row in fetch_answer(tx, compiler.build_statement(batch, masked)).rows}
    measured = {}
    for probe in batch:
        value, failed_rows, all_rows, cells = rows[probe.position]
        names = [output.name for output in outputs]
        if cells and probe.shape != "query":
            names = [column.name for column in compiler.sampled_columns(probe)]
        shown = tuple(dict(zip(names, row, strict=True)) for row in cells or ())
        measured[probe.position] = Measurement(value, failed_rows, all_rows, shown)
    return measured


def _is_small(table: Table) -> bool:
    return table.pages is not None and table.pages < SMALL_TABLE_PAGES


def _choose_settings(batch: list[Probe]) -> dict[str, str]:
    shapes = {probe.shape for probe in batch}
    if len(shapes) > 1:
        return {}
    return SETTINGS | {"row": SCAN_SETTINGS, "duplicates": KEY_SETTINGS}.get(batch[0].shape, {})
