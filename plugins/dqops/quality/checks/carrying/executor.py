"""Run checks on PostgreSQL, carrying over from the last look what is proved unchanged.

A table's provable checks run in one snapshot, so that what is kept of them describes one set of rows. Whatever goes
wrong there, the checks concerned are run the plain way.
"""

import hashlib
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

import psycopg

from dqops.core.database import Tx, reason_without_values, scalar
from dqops.core.giving_way import NO_WAIT
from dqops.quality.checks import rules
from dqops.quality.checks.carrying import provable
from dqops.quality.checks.carrying.memory import Look, Memory, Tally
from dqops.quality.checks.carrying.one_snapshot import Rows, run_in_snapshot
from dqops.quality.checks.carrying.planning import Planner, Step, add_tallies
from dqops.quality.checks.carrying.statements import Tallier
from dqops.quality.checks.executor import Batch, Measurement, judge
from dqops.quality.checks.model import Result, Sample
from dqops.quality.checks.postgres import SETTINGS, SMALL_TABLE_PAGES, PostgresExecutor
from dqops.quality.checks.probes import Probe
from dqops.quality.checks.scope import Scope
from dqops.sql import delta
from dqops.sql.delta import Delta, Layout
from dqops.sql.engines import QueryFailed
from dqops.sql.engines.postgres import as_failure, fetch_answer
from dqops.sql.names import Relation

log = logging.getLogger(__name__)

MAX_PARENT_SIZE = 4  # times its child's. Counting the rows of a larger parent costs more than looking up the keys
Results = dict[int, Result]


@dataclass(frozen=True)
class CarryingExecutor(PostgresExecutor):
    """A table of fewer than `min_pages` is read whole, which costs less than proving anything about it."""

    memory: Memory = field(kw_only=True)
    min_pages: int = field(default=SMALL_TABLE_PAGES, kw_only=True)

    def start(self, pool: ThreadPoolExecutor, batches: Iterable[Batch]) -> Iterator[Callable[[], Results]]:
        batches = list(batches)
        scope = batches[0][0] if batches else None
        probes = self._choose_probes(scope, batches) if scope else []
        if scope and probes:
            looking = pool.submit(self._look_or_read, pool, scope, probes, batches)
            yield lambda: {position: each for wait in looking.result() for position, each in wait().items()}
        taken = {probe.position for probe in probes}
        yield from super().start(pool, _narrow(batches, lambda probe: probe.position not in taken))

    def _choose_probes(self, scope: Scope, batches: Sequence[Batch]) -> list[Probe]:
        is_small = scope.table.pages is not None and scope.table.pages < self.min_pages
        if is_small or scope.suite.is_window or not provable.has_provable_filter(scope):
            return []
        probes = [probe for _, batch in batches for probe in batch if provable.is_provable(probe, scope)]
        return probes if not all(map(_is_row_count, probes)) else []

    def _look_or_read(
        self, pool: ThreadPoolExecutor, scope: Scope, probes: Sequence[Probe], batches: Sequence[Batch]
    ) -> list[Callable[[], Results]]:
        """Look, and start a plain read for each probe that the look gave no result for."""
        results: Results = {}
        try:
            results = self._look(pool, scope, probes)
        except psycopg.Error as error:
            log.info("%s is read whole: %s", scope.table.relation, reason_without_values(error))
        left = {probe.position for probe in probes} - results.keys()
        return [lambda: results, *super().start(pool, _narrow(batches, lambda probe: probe.position in left))]

    def _look(self, pool: ThreadPoolExecutor, scope: Scope, probes: Sequence[Probe]) -> Results:
        layouts = self._read_layouts(scope, probes)
        if not layouts:
            return {}
        probes = [probe for probe in probes if _find_parent(probe) in (None, *layouts)]
        key = _digest(scope.table.sql, scope.row_filter or "", *sorted(map(_identify, probes)))
        earlier = self.memory.recall(key)
        with self._read_repeatably() as tx:
            planner, look = self._compare(tx, scope, probes, layouts, earlier)
            found, errors = self._run_steps(tx, pool, scope, list(planner.plan(probes)))
            measured = _measure(tx, planner, probes, found)
        if self._read_layouts(scope, probes) != layouts:
            return {}
        tallies = {_identify(probe): found[probe.position][0] for probe in probes if probe.position in found}
        self.memory.keep(key, Look(look.mark, look.parents, tallies))
        judged = [probe for probe in probes if probe.position in measured]
        return errors | {probe.position: judge(scope, probe, measured[probe.position]) for probe in judged}

    def _read_repeatably(self, **settings: str) -> AbstractContextManager[Tx]:
        limits = {"statement_timeout": f"{self.timeout_seconds}s", **NO_WAIT}
        return self.read(transaction_isolation="repeatable read", **limits, **settings)

    def _read_layouts(self, scope: Scope, probes: Sequence[Probe]) -> dict[Relation, Layout]:
        """The layouts of the table, and of the parents that are worth a proof. Empty if the table is not."""
        with self.read(**NO_WAIT) as tx:
            own = delta.read_layout(tx, scope.table)
            if own is None or own.pages < self.min_pages:
                return {}
            if scalar(tx, delta.SQL["is_overloaded"], {"functions": sorted(provable.FUNCTIONS)}):
                return {}
            parents = {name: delta.read_layout(tx, scope.tables[name]) for name in _list_parents(probes)}
        most = MAX_PARENT_SIZE * max(own.pages, SMALL_TABLE_PAGES)
        return {name: each for name, each in parents.items() if each and each.pages <= most} | {
            scope.suite.relation: own
        }

    def _compare(
        self, tx: Tx, scope: Scope, probes: Sequence[Probe], layouts: Mapping[Relation, Layout], earlier: Look | None
    ) -> tuple[Planner, Look]:
        """Compare the table and its parents with the last look. Return the new look too, without its tallies."""
        before = earlier.mark if earlier else None
        own, mark = delta.read_delta(tx, scope.table, layouts[scope.suite.relation], before, scope.row_filter)
        parents: dict[Relation, Delta] = {}
        marks = {}
        for name in _list_parents(probes):
            before = earlier.parents.get(name.sql) if earlier else None
            parents[name], marks[name.sql] = delta.read_delta(tx, scope.tables[name], layouts[name], before, None)
        known = earlier.tallies if earlier and own.before else {}
        tallies = {probe.position: known[_identify(probe)] for probe in probes if _identify(probe) in known}
        return Planner(Tallier(scope, self.samples), own, parents, tallies), Look(mark, marks, {})

    def _run_steps(
        self, tx: Tx, pool: ThreadPoolExecutor, scope: Scope, steps: Sequence[Step]
    ) -> tuple[dict[int, tuple[Tally, int]], Results]:
        """Return each probe's tally with the rows read for it, and the results of those that ran out of time."""
        statements = [(step.sql, SETTINGS | dict(step.settings)) for step in steps if step.sql]
        outcomes = iter(run_in_snapshot(tx, statements, self._read_repeatably, pool.submit, self.connections - 1))
        found: dict[int, tuple[Tally, int]] = {}
        errors: Results = {}
        for step in steps:
            try:
                read = _read_tallies(next(outcomes)) if step.sql else {}
            except QueryFailed as error:
                if error.cause == "timeout":
                    errors |= self.give_up(scope, list(step.probes), error)
                continue
            for position, carried in step.carried.items():
                found[position] = add_tallies(carried, read.get(position, Tally()), self.samples), step.rows_read
        return found, errors


def _read_tallies(outcome: Future[Rows]) -> dict[int, Tally]:
    try:
        rows = outcome.result()
    except psycopg.Error as error:
        raise as_failure(error) from error
    return {
        position: Tally({int(oid): n for oid, n in (failed or {}).items()}, tuple(map(tuple, shown or ())), value)
        for position, value, failed, shown in rows
    }


def _measure(
    tx: Tx, planner: Planner, probes: Sequence[Probe], found: Mapping[int, tuple[Tally, int]]
) -> dict[int, Measurement]:
    """Turn tallies into measurements. A probe that its tally does not settle is left out."""
    all_rows = sum(planner.delta.rows.values())
    measured = {}
    for probe in probes:
        if _is_row_count(probe):
            count = all_rows if isinstance(probe.check.rule, rules.RowCount) else int(not all_rows)
            measured[probe.position] = Measurement(str(count), None, all_rows)
        elif probe.position in found:
            tally, rows_read = found[probe.position]
            value, failed_rows = _read_value(tx, planner.delta, probe, tally)
            if value is not None:
                share = rows_read / all_rows if all_rows else 1.0
                shown = _fetch_samples(tx, planner, probe, tally)
                measured[probe.position] = Measurement(value, failed_rows, all_rows, shown, share)
    return measured


def _read_value(tx: Tx, table: Delta, probe: Probe, tally: Tally) -> tuple[str | None, int | None]:
    """A tally's value and failing rows. No value means that only a plain read can tell."""
    if isinstance(probe.check.rule, rules.Age):  # it is NULL if the newest time is in the future
        [[age]] = fetch_answer(tx, f"select ({probe.sql})::text from {table.source_at(tally.addresses)}").rows
        return age, None
    if probe.shape == "scalar":
        return tally.value, None
    if probe.shape == "query":  # its rows have no addresses to sample them by
        return "0" if tally.value == "0" else None, 0
    return tally.value or str(tally.failed_rows), tally.failed_rows


def _fetch_samples(tx: Tx, planner: Planner, probe: Probe, tally: Tally) -> tuple[Sample, ...]:
    """Read the sampled rows anew, so that they are masked as the columns are classified today."""
    tallier = planner.tallier
    if not (addresses := tally.addresses[: min(tally.failed_rows, tallier.max_samples)]):
        return ()
    rows = fetch_answer(tx, tallier.cells_sql(probe, planner.delta.source_at(addresses))).rows
    names = [column.name for column in tallier.sampled_columns(probe)]
    return tuple(dict(zip(names, cells, strict=True)) for (cells,) in rows)


def _narrow(batches: Iterable[Batch], keep: Callable[[Probe], bool]) -> list[Batch]:
    return [(scope, kept) for scope, batch in batches if (kept := list(filter(keep, batch)))]


def _is_row_count(probe: Probe) -> bool:
    return isinstance(probe.check.rule, rules.RowCount | rules.NoRows)


def _find_parent(probe: Probe) -> Relation | None:
    return probe.check.rule.parent if isinstance(probe.check.rule, rules.Orphans) else None


def _list_parents(probes: Iterable[Probe]) -> set[Relation]:
    return set(filter(None, map(_find_parent, probes)))


def _identify(probe: Probe) -> str:
    """A digest of what the probe asks. A row count's SQL varies with the table's size, and is not needed."""
    return "" if _is_row_count(probe) else _digest(probe.shape, probe.query or probe.sql)


def _digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:32]
