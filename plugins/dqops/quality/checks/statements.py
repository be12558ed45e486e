"""Probes become one SQL statement, with a row for each: position, value, failing rows, all rows, samples.

A table's row checks share one scan, which keeps only the rows that fail something. Nothing that would make that scan
serial joins it: keys, joins and users' queries are parts of their own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from dqops.quality.checks import samples, values
from dqops.quality.checks.probes import Probe, keyed
from dqops.quality.checks.scope import Scope
from dqops.sql import types
from dqops.sql.catalog import Column

# As a range, the planner expects few such keys, and sizes the join's hash table to fit the processor's cache.
_REPEATED = f"count(*) between 2 and {2**63 - 1}"
_COPIES = "count(*) over _dq_key as _dq_copies, row_number() over _dq_key as _dq_copy"


@dataclass(frozen=True)
class Compiler:
    scope: Scope
    max_samples: int

    @cached_property
    def context(self) -> list[Column]:
        return samples.context_columns(self.scope)

    def sampled_columns(self, probe: Probe) -> list[Column]:
        return self.context + self._own_columns(probe)

    def pass_of(self, probe: Probe) -> str | None:
        """The pass over the table that a probe shares, if any. With no rows to keep, counting is one more total."""
        return {"row": "scan" if self.max_samples else "totals", "total": "totals"}.get(probe.shape)

    def statement(self, probes: Sequence[Probe], masked_outputs: Sequence[bool] = ()) -> str:
        """`masked_outputs` says, for each column that a query of failing rows returns, whether to hide it."""
        rows = [probe for probe in probes if self.pass_of(probe) == "scan"]
        totals = [probe for probe in probes if self.pass_of(probe) == "totals"]
        parts = [self._alone(probe, masked_outputs) for probe in probes if self.pass_of(probe) is None]
        if rows:
            parts.append(self._scan(rows))
        if totals:
            parts.append(self._totals(totals))
        return "\nunion all\n".join(f"({part})" for part in parts)

    def _scan(self, probes: Sequence[Probe]) -> str:
        failed = ", ".join(f"case when {probe.sql} then {probe.position} end" for probe in probes)
        any_failed = " or ".join(f"({probe.sql})" for probe in probes)
        return f"""
            with _dq_bad as materialized (
                select {self._carried}, array_remove(array[{failed}], null) as _dq_failed
                from {self.scope.rows(any_failed)}
            ), _dq_counts as (
                select unnest(_dq_failed) as _dq_check, count(*) as _dq_n from _dq_bad group by _dq_failed
            )
            select _dq_check, coalesce(sum(_dq_n), 0)::text, coalesce(sum(_dq_n), 0)::bigint, {self._all_rows(probes)},
                case when sum(_dq_n) > 0 then {self._samples(probes, "_dq_check = any(_dq_failed)")} end
            from unnest(array{[probe.position for probe in probes]}) as _dq_check left join _dq_counts using (_dq_check)
            group by _dq_check"""

    def _totals(self, probes: Sequence[Probe]) -> str:
        positions = [probe.position for probe in probes]
        of_rows = [probe.position for probe in probes if probe.shape == "row"]
        measures = [f"count(*) filter (where {probe.sql})" if probe.shape == "row" else probe.sql for probe in probes]
        texts = samples.as_array([f"({measure})::text" for measure in measures])
        return f"""
            select _dq_check, _dq_value, case when _dq_check = any(array{of_rows}::int[]) then _dq_value::bigint end,
                _dq_all, null::json
            from (select {texts} as _dq_values, count(*) as _dq_all from {self.scope.rows()}) as _dq_totals,
                unnest(array{positions}, _dq_values) as _dq_each (_dq_check, _dq_value)"""

    def _alone(self, probe: Probe, masked_outputs: Sequence[bool]) -> str:
        if probe.shape == "scalar":
            return f"select {probe.position}, ({probe.sql})::text, null::bigint, null::bigint, null::json"
        if probe.shape == "duplicates" and not self.max_samples and _is_own_hash(probe.columns):
            return self._repeated_keys(probe)
        value = "count(*) filter (where _dq_copy = 1)" if probe.shape == "duplicates" else "count(*)"
        if probe.shape == "query":
            bad, shown = self._query(probe, masked_outputs)
        else:
            joined = f"select {self._carried} from {self.scope.rows(probe.sql)}"
            bad = self._duplicates(probe) if probe.shape == "duplicates" else joined
            shown = self._samples([probe], "true")
        return f"""
            with _dq_bad as materialized ({bad})
            select {probe.position}, ({value})::text, count(*), {self._all_rows([probe])},
                case when count(*) > 0 then {shown} end
            from _dq_bad"""

    def _duplicates(self, probe: Probe) -> str:
        """Sorting 8-byte hashes is several times faster than sorting keys. Rows that share one are compared exactly."""
        hashed, present = _hashed(probe.columns), keyed(probe.columns)
        repeated = f"select {hashed} from {self.scope.rows(present)} group by 1 having {_REPEATED}"
        suspects = self.scope.rows(f"{present} and {hashed} in ({repeated})")
        counted = f"select {self._carried}, {_COPIES} from {suspects} window _dq_key as (partition by {probe.sql})"
        return f"select * from ({counted}) as _dq_counted where _dq_copies > 1"

    def _repeated_keys(self, probe: Probe) -> str:
        """Counts need no second look at the rows when the key itself is what is sorted."""
        present = self.scope.rows(keyed(probe.columns))
        return f"""
            select {probe.position}, count(*)::text, coalesce(sum(_dq_n), 0)::bigint,
                {self._all_rows([probe])}, null::json
            from (select count(*) as _dq_n from {present} group by {probe.sql} having {_REPEATED}) as _dq_keys"""

    def _query(self, probe: Probe, masked_outputs: Sequence[bool]) -> tuple[str, str]:
        names = [f"_dq_{index}" for index in range(len(masked_outputs))]  # a query may repeat a name
        cells = [samples.cell(name, masked=masked) for name, masked in zip(names, masked_outputs, strict=True)]
        renamed = f"({', '.join(names)})" if names else ""
        first = f"(select * from _dq_bad limit {self.max_samples:d}) as _dq_first"
        shown = f"(select json_agg({samples.as_array(cells)}) from {first})"
        return f"select * from ({probe.sql}) as _dq_rows {renamed}", shown

    @property
    def _carried(self) -> str:
        """What is kept of a failing row until the samples are chosen."""
        if not self.max_samples:
            return "true"
        return "ctid as _dq_row" if self.scope.table.addressable else "*"

    def _samples(self, probes: Sequence[Probe], failed: str) -> str:
        if not self.max_samples:
            return "null::json"
        cells = samples.cells(self.scope, self.context)
        own = {
            probe.position: samples.cells(self.scope, more) for probe in probes if (more := self._own_columns(probe))
        }
        if own:
            check = "_dq_check" if len(probes) > 1 else probes[0].position
            cells += f" || case {check} {' '.join(f'when {key} then {more}' for key, more in own.items())} end"
        first = f"from _dq_bad where {failed} limit {self.max_samples:d}"
        if self.scope.table.addressable:
            addresses = f"array(select _dq_row {first})"
            return f"(select json_agg({cells}) from {self.scope.table.sql} where ctid = any({addresses}))"
        return f"(select json_agg({cells}) from (select * {first}) as _dq_first)"

    def _own_columns(self, probe: Probe) -> list[Column]:
        beyond = [column for column in probe.columns if column not in self.context]
        return beyond[: samples.MAX_LEADING_COLUMNS]

    def _all_rows(self, probes: Sequence[Probe]) -> str:
        """Counted in the same statement as the failures, so that a share is of one snapshot."""
        needed = any(probe.check.percent for probe in probes)
        return f"(select count(*) from {self.scope.rows()})" if needed else "null::bigint"


def _is_own_hash(columns: Sequence[Column]) -> bool:
    return len(columns) == 1 and columns[0].base in types.INTEGER | types.MOMENT


def _hashed(columns: Sequence[Column]) -> str:
    [first, *others] = columns
    if _is_own_hash(columns):
        return first.sql
    if not others and first.base in types.TEXT:
        return f"hashtextextended({values.comparable(first)}, 0)"
    return f"hash_record_extended(row({', '.join(map(values.comparable, columns))}), 0)"
