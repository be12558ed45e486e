"""Compile probes into one SQL statement. It returns a row per probe: position, value, failing rows, all rows, samples.

A table's row checks share one parallel scan, which keeps only the rows that fail. Keys, joins and users' queries would
make that scan serial, so each is a separate part of the statement.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from dqops.quality.checks import samples, values
from dqops.quality.checks.probes import Probe, has_key
from dqops.quality.checks.scope import Scope
from dqops.sql import types
from dqops.sql.catalog import Column

# Written as a range so that the planner expects few keys, and makes the join's hash table fit the processor's cache.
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
        return self.context + self._extra_columns(probe)

    def shared_pass(self, probe: Probe) -> str | None:
        """Which pass over the table the probe shares, if any. Without samples, a row check is just another total."""
        return {"row": "scan" if self.max_samples else "totals", "total": "totals"}.get(probe.shape)

    def build_statement(self, probes: Sequence[Probe], masked_outputs: Sequence[bool] = ()) -> str:
        """Write the SQL for the probes. `masked_outputs` says which columns of a user's query to mask."""
        rows = [probe for probe in probes if self.shared_pass(probe) == "scan"]
        totals = [probe for probe in probes if self.shared_pass(probe) == "totals"]
        parts = [self._separate_sql(probe, masked_outputs) for probe in probes if self.shared_pass(probe) is None]
        if rows:
            parts.append(self._scan_sql(rows))
        if totals:
            parts.append(self._totals_sql(totals))
        return "\nunion all\n".join(f"({part})" for part in parts)

    def _scan_sql(self, probes: Sequence[Probe]) -> str:
        failed = ", ".join(f"case when {probe.sql} then {probe.position} end" for probe in probes)
        any_failed = " or ".join(f"({probe.sql})" for probe in probes)
        all_rows = self._count_all_sql(probes)
        return f"""
            with _dq_bad as materialized (
                select {self._kept_columns}, array_remove(array[{failed}], null) as _dq_failed
                from {self.scope.rows(any_failed)}
            ), _dq_counts as (
                select unnest(_dq_failed) as _dq_check, count(*) as _dq_n from _dq_bad group by _dq_failed
            )
            select _dq_check, coalesce(sum(_dq_n), 0)::text, coalesce(sum(_dq_n), 0)::bigint, {all_rows},
                case when sum(_dq_n) > 0 then {self._samples_sql(probes, "_dq_check = any(_dq_failed)")} end
            from unnest(array{[probe.position for probe in probes]}) as _dq_check left join _dq_counts using (_dq_check)
            group by _dq_check"""

    def _totals_sql(self, probes: Sequence[Probe]) -> str:
        positions = [probe.position for probe in probes]
        row_checks = [probe.position for probe in probes if probe.shape == "row"]
        measures = [f"count(*) filter (where {probe.sql})" if probe.shape == "row" else probe.sql for probe in probes]
        texts = samples.array_sql([f"({measure})::text" for measure in measures])
        return f"""
            select _dq_check, _dq_value, case when _dq_check = any(array{row_checks}::int[]) then _dq_value::bigint end,
                _dq_all, null::json
            from (select {texts} as _dq_values, count(*) as _dq_all from {self.scope.rows()}) as _dq_totals,
                unnest(array{positions}, _dq_values) as _dq_each (_dq_check, _dq_value)"""

    def _separate_sql(self, probe: Probe, masked_outputs: Sequence[bool]) -> str:
        if probe.shape == "scalar":
            return f"select {probe.position}, ({probe.sql})::text, null::bigint, null::bigint, null::json"
        if probe.shape == "duplicates" and not self.max_samples and is_fast_to_sort(probe.columns):
            return self._duplicate_counts_sql(probe)
        value = "count(*) filter (where _dq_copy = 1)" if probe.shape == "duplicates" else "count(*)"
        if probe.shape == "query":
            bad, shown = self._user_query_sql(probe, masked_outputs)
        else:
            joined = f"select {self._kept_columns} from {self.scope.rows(probe.sql)}"
            bad = self._duplicate_rows_sql(probe) if probe.shape == "duplicates" else joined
            shown = self._samples_sql([probe], "true")
        return f"""
            with _dq_bad as materialized ({bad})
            select {probe.position}, ({value})::text, count(*), {self._count_all_sql([probe])},
                case when count(*) > 0 then {shown} end
            from _dq_bad"""

    def _duplicate_rows_sql(self, probe: Probe) -> str:
        """Select rows with a repeated key. Hashes sort several times faster, so only equal hashes compare keys."""
        hashed, present = hash_sql(probe.columns), has_key(probe.columns)
        repeated = f"select {hashed} from {self.scope.rows(present)} group by 1 having {_REPEATED}"
        suspects = self.scope.rows(f"{present} and {hashed} in ({repeated})")
        counted = f"select {self._kept_columns}, {_COPIES} from {suspects} window _dq_key as (partition by {probe.sql})"
        return f"select * from ({counted}) as _dq_counted where _dq_copies > 1"

    def _duplicate_counts_sql(self, probe: Probe) -> str:
        """Count repeated keys in one pass. This suits a key that is sorted as it is, when no samples are wanted."""
        present = self.scope.rows(has_key(probe.columns))
        return f"""
            select {probe.position}, count(*)::text, coalesce(sum(_dq_n), 0)::bigint,
                {self._count_all_sql([probe])}, null::json
            from (select count(*) as _dq_n from {present} group by {probe.sql} having {_REPEATED}) as _dq_keys"""

    def _user_query_sql(self, probe: Probe, masked_outputs: Sequence[bool]) -> tuple[str, str]:
        names = [f"_dq_{index}" for index in range(len(masked_outputs))]  # a query may repeat a name
        cells = [samples.cell_sql(name, masked=masked) for name, masked in zip(names, masked_outputs, strict=True)]
        renamed = f"({', '.join(names)})" if names else ""
        first = f"(select * from _dq_bad limit {self.max_samples:d}) as _dq_first"
        shown = f"(select json_agg({samples.array_sql(cells)}) from {first})"
        return f"select * from ({probe.sql}) as _dq_rows {renamed}", shown

    @property
    def _kept_columns(self) -> str:
        """The select list that is kept for each failing row until the samples are chosen."""
        if not self.max_samples:
            return "true"
        return "ctid as _dq_row" if self.scope.table.addressable else "*"

    def _samples_sql(self, probes: Sequence[Probe], failed: str) -> str:
        if not self.max_samples:
            return "null::json"
        cells = samples.cells_sql(self.scope, self.context)
        extras = {probe.position: self._extra_columns(probe) for probe in probes}
        own = {position: samples.cells_sql(self.scope, columns) for position, columns in extras.items() if columns}
        if own:
            check = "_dq_check" if len(probes) > 1 else probes[0].position
            cells += f" || case {check} {' '.join(f'when {key} then {more}' for key, more in own.items())} end"
        first = f"from _dq_bad where {failed} limit {self.max_samples:d}"
        if self.scope.table.addressable:
            addresses = f"array(select _dq_row {first})"
            return f"(select json_agg({cells}) from {self.scope.table.sql} where ctid = any({addresses}))"
        return f"(select json_agg({cells}) from (select * {first}) as _dq_first)"

    def _extra_columns(self, probe: Probe) -> list[Column]:
        return samples.extra_columns(self.context, probe.columns)

    def _count_all_sql(self, probes: Sequence[Probe]) -> str:
        """Count all rows if a percentage needs it. It is in the failures' statement, so both see one snapshot."""
        needed = any(probe.check.percent for probe in probes)
        return f"(select count(*) from {self.scope.rows()})" if needed else "null::bigint"


def is_fast_to_sort(columns: Sequence[Column]) -> bool:
    return len(columns) == 1 and columns[0].base in types.INTEGER | types.MOMENT


def hash_sql(columns: Sequence[Column]) -> str:
    [first, *others] = columns
    if is_fast_to_sort(columns):
        return first.sql
    if not others and first.base in types.TEXT:
        return f"hashtextextended({values.comparable_sql(first)}, 0)"
    if not others and first.base == "uuid":
        return f"uuid_hash_extended({first.sql}, 0)"
    return f"hash_record_extended(row({', '.join(map(values.comparable_sql, columns))}), 0)"
