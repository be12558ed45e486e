"""Run suites on any engine: plan the checks into batches, run those side by side, and judge what they measure."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

from dqops.messages import Message, message
from dqops.messages.errors import Refusal
from dqops.quality.checks import probes, rules, samples
from dqops.quality.checks.model import Check, Result, Sample, Suite
from dqops.quality.checks.probes import KnownValue, Probe
from dqops.quality.checks.results import known_result, measured_result, unevaluated_result
from dqops.quality.checks.scope import Scope, require_table
from dqops.quality.checks.writer import Writer
from dqops.sql.catalog import Table
from dqops.sql.engines import Engine, QueryFailed
from dqops.sql.names import Relation

# A row of PostgreSQL holds at most 1,664 values, and a parallel count returns one for each check.
MAX_BATCH = 1000

Batch = tuple[Scope, list[Probe]]


class Measurement(NamedTuple):
    """What an engine measured for one probe. `all_rows` is needed only for a percentage."""

    value: str | None
    failed_rows: int | None = None
    all_rows: int | None = None
    samples: tuple[Sample, ...] = ()
    share_read: float = 1.0


class Executor(ABC):
    """A subclass says which probes share a statement, and measures them. `samples` is how many rows a check keeps."""

    samples: int
    connections: int
    timeout_seconds: int

    @property
    @abstractmethod
    def engine(self) -> Engine: ...

    @property
    @abstractmethod
    def writer(self) -> Writer: ...

    @abstractmethod
    def shared_pass(self, scope: Scope, probe: Probe) -> str | None:
        """Name the pass over the table that the probe shares with others, or None if it runs alone."""

    @abstractmethod
    def measure(self, scope: Scope, batch: list[Probe]) -> Mapping[int, Measurement]:
        """Measure each probe, by its position. Raises `QueryFailed`."""

    def run(self, suites: Sequence[Suite]) -> list[list[Result]]:
        """Return one result per check, in the order given. Only a lost connection raises."""
        tables = self.engine.describe({relation for suite in suites for relation in list_relations(suite)})
        results: list[dict[int, Result]] = [{} for _ in suites]
        pool = ThreadPoolExecutor(self.connections)
        try:
            running = [
                (suite_results, wait)
                for suite, suite_results in zip(suites, results, strict=True)
                for wait in self.start(pool, self._plan(suite, tables, suite_results))
            ]
            for suite_results, wait in running:
                suite_results.update(wait())
        finally:
            pool.shutdown(cancel_futures=True)
        return [[suite_results[position] for position in sorted(suite_results)] for suite_results in results]

    def start(self, pool: ThreadPoolExecutor, batches: Iterable[Batch]) -> Iterator[Callable[[], dict[int, Result]]]:
        """Start one suite's batches, and yield functions that wait for their results."""
        for batch in batches:
            yield pool.submit(self._run_planned, *batch).result

    def reconcile(self, scope: Scope, check: Check) -> Result:
        """Run a `Reconcile` rule whose other table is on this engine."""
        return self._reconcile_engines(scope, check)

    def _reconcile_engines(self, scope: Scope, check: Check) -> Result:
        from dqops.quality.checks.reconcile_engines import reconcile_engines  # sqlglot is slow to import

        return reconcile_engines(self, scope, check)

    def run_batch(self, scope: Scope, batch: list[Probe]) -> dict[int, Result]:
        return self.try_batch(scope, batch)

    def try_batch(self, scope: Scope, batch: list[Probe]) -> dict[int, Result]:
        """Measure a batch. If its statement fails, retry it in parts, so that one broken check fails alone."""
        try:
            measured = self.measure(scope, batch)
        except QueryFailed as error:
            results, parts = self.give_up(scope, batch, error), _split_for_retry(batch, error)
        else:
            return {probe.position: judge(scope, probe, measured[probe.position]) for probe in batch}
        return results | {position: each for part in parts for position, each in self.try_batch(scope, part).items()}

    def give_up(self, scope: Scope, batch: list[Probe], error: QueryFailed) -> dict[int, Result]:
        """The results of a batch that failed, or none if its parts are worth another try."""
        if _split_for_retry(batch, error):
            return {}
        reason = self.explain_error(error, scope)
        return {probe.position: Result(probe.check, "error", message=reason, query=probe.query) for probe in batch}

    def _run_planned(self, scope: Scope, batch: list[Probe]) -> dict[int, Result]:
        if batch[0].shape == "reconcile":
            [probe] = batch
            is_across = isinstance(probe.check.rule, rules.Reconcile) and probe.check.rule.server
            return {probe.position: (self._reconcile_engines if is_across else self.reconcile)(scope, probe.check)}
        return self.run_batch(scope, batch)

    def _plan(self, suite: Suite, tables: Mapping[Relation, Table], results: dict[int, Result]) -> Iterator[Batch]:
        """Yield each batch as soon as it is known. Checks that need no statement go straight into `results`."""
        try:
            if suite.relation not in tables:
                raise Refusal(self.engine.explain_missing(suite.relation))
            scope = build_scope(suite, tables, self.writer)
        except Refusal as refused:
            results.update(enumerate(unevaluated_result(check, refused.message) for check in suite.checks))
            return
        shared: dict[str, list[Probe]] = defaultdict(list)
        for position, check in enumerate(suite.checks):
            probe = _plan_check(position, check, scope)
            if isinstance(probe, Result):
                results[position] = probe
            elif probe.shape != "reconcile" and (name := self.shared_pass(scope, probe)):
                shared[name].append(probe)
            else:
                yield scope, [probe]
        for batch in shared.values():
            yield from ((scope, batch[start : start + MAX_BATCH]) for start in range(0, len(batch), MAX_BATCH))

    def explain_error(self, error: QueryFailed, scope: Scope) -> Message:
        if error.cause == "busy":
            return message("checks.busy", table=str(scope.table.relation))
        if error.cause == "timeout":
            return message("checks.timed_out", seconds=self.timeout_seconds)
        return message("checks.database_error", reason=error.without_data if scope.suite.sensitive else error.reason)


def build_scope(suite: Suite, tables: Mapping[Relation, Table], writer: Writer) -> Scope:
    scope = Scope(suite, require_table(tables, suite.relation), tables, writer=writer)
    if suite.row_filter is None:
        return scope
    from dqops.quality.checks import sql_rules

    return replace(scope, row_filter=sql_rules.compile_condition(suite.row_filter, scope).sql)


def list_relations(suite: Suite) -> Iterator[Relation]:
    """The relations that a suite may read."""
    yield suite.relation
    suite_rules = [check.rule for check in suite.checks]
    yield from (rule.parent for rule in suite_rules if isinstance(rule, rules.Orphans))
    beside = [rule for rule in suite_rules if isinstance(rule, rules.Reconcile) and rule.server is None]
    yield from (rule.find_other(suite.objects) for rule in beside)
    if suite.row_filter or any(isinstance(rule, rules.SqlRule) for rule in suite_rules):
        yield from suite.objects.values()


def _plan_check(position: int, check: Check, scope: Scope) -> Probe | Result:
    """Return the check's probe, or its result if it needs no query."""
    if isinstance(check.rule, rules.Unsupported):
        return unevaluated_result(check)
    try:
        probe = probes.build_probe(position, check, scope)
    except Refusal as refused:
        return unevaluated_result(check, refused.message)
    return known_result(check, probe.value, probe.message) if isinstance(probe, KnownValue) else probe


def judge(scope: Scope, probe: Probe, measured: Measurement) -> Result:
    value, failed_rows, all_rows, shown, share_read = measured
    result = measured_result(probe.check, value, failed_rows, all_rows, shown, probe.query)
    result = replace(result, share_read=share_read)
    return samples.mask_value(scope, result)


def _split_for_retry(batch: list[Probe], error: QueryFailed) -> list[list[Probe]]:
    """Split a failed batch to isolate the broken check. Never wait again for the same lock or timeout."""
    if len(batch) == 1 or error.cause == "busy":
        return []
    if error.cause == "timeout":
        generated = [probe for probe in batch if not probe.is_user_sql]
        if len(generated) == len(batch):
            return []
        return ([generated] if generated else []) + [[probe] for probe in batch if probe.is_user_sql]
    return [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
