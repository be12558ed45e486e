"""Run checks on any adapter. One scan counts all of a table's row checks, and one more samples those that failed.

Each key, relationship and query of a user's has statements of its own. Only counts and samples leave the engine.
"""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

from sqlglot import exp

from dqops.quality.checks import portable_values, probes, rules, samples
from dqops.quality.checks.executor import Executor, Measurement
from dqops.quality.checks.model import Result, Sample
from dqops.quality.checks.portable_writer import PortableWriter
from dqops.quality.checks.probes import Probe
from dqops.quality.checks.scope import Scope
from dqops.sql import types
from dqops.sql.catalog import Column
from dqops.sql.engines import QueryFailed
from dqops.sql.engines.adapter import Adapter, QuotedColumn
from dqops.sql.engines.pieces import spell
from dqops.sql.names import any_of

log = logging.getLogger(__name__)

# A check with many failing rows keeps them at random, at a rate that is all but certain to give enough.
OVERSAMPLING = 2
SPARE_SAMPLES = 60
SPLIT = 5  # odd, or a slice's keys would crowd into a part of the engine's own hash table
MAX_SLICES = SPLIT**4


@dataclass(frozen=True)
class PortableExecutor(Executor):
    adapter: Adapter
    samples: int = 20
    connections: int = 4
    timeout_seconds: int = 600

    @property
    def engine(self) -> Adapter:
        return self.adapter

    @cached_property
    def writer(self) -> PortableWriter:
        return PortableWriter(self.adapter)

    def shared_pass(self, scope: Scope, probe: Probe) -> str | None:
        return "scan" if probe.shape in ("row", "total") else None

    def measure(self, scope: Scope, batch: list[Probe]) -> Mapping[int, Measurement]:
        probe = batch[0]
        if self.shared_pass(scope, probe):
            return self._scan(scope, batch)
        if probe.shape == "scalar":
            return {probe.position: Measurement(self._read_scalar(probe))}
        if probe.shape == "duplicates":
            keys, rows = self._count_duplicates(scope, probe)
        else:
            source = f"({probe.sql}) as _dq_rows" if probe.shape == "query" else scope.rows(probe.sql)
            keys = rows = self._count(source)
        all_rows = self._count(scope.rows()) if probe.check.percent else None
        return {probe.position: Measurement(str(keys), rows, all_rows)}

    def run_batch(self, scope: Scope, batch: list[Probe]) -> dict[int, Result]:
        """Count first, and then sample what failed. A verdict stands even if its samples cannot be read."""
        results = self.try_batch(scope, batch)
        failed = {probe: rows for probe in batch if (rows := _count_failed(results[probe.position]))}
        try:
            shown = self._sample(scope, failed) if failed and self.samples else {}
        except QueryFailed as error:
            log.warning("No failing rows are shown of %s: %s", scope.table.relation, error.without_data)
            shown = {}
        return {
            position: replace(
                result,
                samples=shown.get(position, ()),
                query=result.query and self.adapter.make_standalone(result.query),
            )
            for position, result in results.items()
        }

    def _scan(self, scope: Scope, batch: list[Probe]) -> dict[int, Measurement]:
        measures = [exp.CountIf(this=_sql(probe.sql)) if probe.shape == "row" else probe.sql for probe in batch]
        [(all_rows, *found)] = self._fetch(_select(["count(*)", *measures], scope.rows()))
        measured = {}
        for probe, value in zip(batch, found, strict=True):
            if probe.shape == "row":
                measured[probe.position] = Measurement(str(value or 0), value or 0, all_rows)
            elif isinstance(rule := probe.check.rule, rules.Age) and value is not None:
                age = portable_values.seconds_since(value, rule.zone) / rule.unit_seconds
                measured[probe.position] = Measurement(str(age))
            else:
                measured[probe.position] = Measurement(_as_text(value))
        return measured

    def _read_scalar(self, probe: Probe) -> str | None:
        match self._fetch(_select([], f"({probe.sql}) as _dq_rows").limit(2)):
            case []:
                return None
            case [[value]]:
                return _as_text(value)
        return "several values"  # which is not a number

    def _count_duplicates(self, scope: Scope, probe: Probe) -> tuple[int, int]:
        def write(source: str) -> exp.Select:
            return _select(["count(*)", "sum(_dq_0)"], _find_repeated(probe, ["count(*)"], source).subquery("_dq_keys"))

        counts = list(self._fetch_by_key(scope, probe, write))
        return sum(keys for keys, _ in counts), sum(int(rows or 0) for _, rows in counts)

    def _fetch_by_key(
        self, scope: Scope, probe: Probe, write: Callable[[str], exp.Select], own: int = 0, slices: int = 1
    ) -> Iterator[Sequence[Any]]:
        """Run a query that groups rows by the key. If memory runs out, run it on one slice of the keys at a time."""
        condition = probes.has_key(probe.columns, self.writer)
        if slices > 1:
            condition += f" and {spell(self.adapter, 'hash', x=probe.sql)} % {slices} = {own}"
        try:
            yield from self._fetch(write(scope.rows(condition)))
        except QueryFailed as error:
            if error.cause != "memory" or slices >= MAX_SLICES:
                raise
            for part in range(own, SPLIT * slices, slices):
                yield from self._fetch_by_key(scope, probe, write, part, SPLIT * slices)

    def _sample(self, scope: Scope, failed: Mapping[Probe, int]) -> dict[int, tuple[Sample, ...]]:
        [probe, *_] = failed
        if probe.shape == "row":
            return self._sample_scan(scope, failed)
        if probe.shape == "query":
            return {probe.position: self._sample_query(scope, probe)}
        columns = _list_shown(scope, probe)

        def write(condition: str) -> exp.Select:
            return _select(self._cells(scope, columns), scope.rows(condition)).limit(self.samples)

        if probe.shape == "duplicates":
            rows = self._fetch_by_key(scope, probe, lambda source: write(self._has_repeated_key(probe, source)))
        else:
            rows = iter(self._fetch(write(probe.sql)))
        names = [column.name for column in columns]
        return {probe.position: tuple(dict(zip(names, row, strict=True)) for row in islice(rows, self.samples))}

    def _has_repeated_key(self, probe: Probe, source: str) -> str:
        """SQL that is true on the rows of the first few keys that are repeated in `source`."""
        keys = {self.writer.comparable(column): f"_dq_keys._dq_{n}" for n, column in enumerate(probe.columns)}
        first = _find_repeated(probe, [*map(self.writer.comparable, probe.columns)], source).limit(self.samples)
        null_safe = len(keys) > 1 or probe.columns[0].base in types.FLOAT
        return self.writer.is_in(keys, self.adapter.render(first.subquery("_dq_keys")), null_safe=null_safe)

    def _sample_scan(self, scope: Scope, failed: Mapping[Probe, int]) -> dict[int, tuple[Sample, ...]]:
        """Read the samples of every row check in one scan."""
        wanted, chance = OVERSAMPLING * self.samples + SPARE_SAMPLES, spell(self.adapter, "random")
        kept = [
            f"({probe.sql})" if rows <= wanted else f"(({probe.sql}) and {chance} < {wanted / rows:e})"
            for probe, rows in failed.items()
        ]
        shown = {probe: _list_shown(scope, probe) for probe in failed}
        columns = list(dict.fromkeys(column for own in shown.values() for column in own))
        outputs = [*(f"({probe.sql})" for probe in failed), *self._cells(scope, columns)]
        rows = self._fetch(_select(outputs, scope.rows(any_of(kept))).limit(OVERSAMPLING * wanted * len(failed)))
        cells = [dict(zip(columns, row[len(failed) :], strict=True)) for row in rows]
        return {
            probe.position: tuple(
                {column.name: values[column] for column in shown[probe]}
                for row, values in zip(rows, cells, strict=True)
                if row[number]
            )[: self.samples]
            for number, probe in enumerate(failed)
        }

    def _sample_query(self, scope: Scope, probe: Probe) -> tuple[Sample, ...]:
        source = f"({probe.sql}) as _dq_rows"
        outputs = self.adapter.query(_select([], source).limit(0), self.timeout_seconds).columns
        masked = samples.find_masked_outputs(scope, probe.sql, outputs)
        # A query may repeat a name.
        columns = [QuotedColumn(name, base, base, True, sql=f"_dq_out_{n}") for n, (name, base) in enumerate(outputs)]
        cells = [self._cell(column, masked=is_masked) for column, is_masked in zip(columns, masked, strict=True)]
        renamed = f"{source} ({', '.join(column.sql for column in columns)})"
        rows = self._fetch(_select(cells, renamed).limit(self.samples))
        return tuple(dict(zip((column.name for column in columns), row, strict=True)) for row in rows)

    def _cells(self, scope: Scope, columns: Sequence[Column]) -> list[str]:
        return [self._cell(column, masked=samples.is_sensitive(scope, column.name)) for column in columns]

    def _cell(self, column: Column, *, masked: bool) -> str:
        if masked:
            return f"case when not ({self.writer.is_null(column)}) then {self.writer.literal(samples.MASK)} end"
        return spell(self.adapter, "first_characters", x=self.writer.text(column), n=str(samples.MAX_CHARACTERS))

    def _count(self, source: str) -> int:
        return int(self._fetch(_select(["count(*)"], source))[0][0])

    def _fetch(self, query: exp.Expr) -> Sequence[Sequence[Any]]:
        return self.adapter.query(query, self.timeout_seconds).rows


def _sql(part: str | exp.Expr) -> exp.Expr:
    """Put text that is already in the engine's dialect into a tree. A user's SQL must run exactly as it was written."""
    return exp.Var(this=part) if isinstance(part, str) else part


def _select(outputs: Sequence[str | exp.Expr], source: str | exp.Expr) -> exp.Select:
    """Select the outputs as `_dq_0`, `_dq_1` and so on, or with none, every column."""
    named = [exp.Alias(this=_sql(output), alias=_sql(f"_dq_{number}")) for number, output in enumerate(outputs)]
    return exp.Select(expressions=named or [exp.Star()], from_=exp.From(this=_sql(source)))


def _find_repeated(probe: Probe, outputs: Sequence[str], source: str) -> exp.Select:
    return _select(outputs, source).group_by(_sql(probe.sql)).having(_sql("count(*) > 1"))


def _list_shown(scope: Scope, probe: Probe) -> list[Column]:
    context = samples.context_columns(scope)
    return context + samples.extra_columns(context, probe.columns)


def _count_failed(result: Result) -> int | None:
    return result.failed_rows if result.status == "fail" else None


def _as_text(value: object) -> str | None:
    return None if value is None else str(value).lower()
