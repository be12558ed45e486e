"""Write the statements that tally checks on a part of a table's rows.

Each returns a row per probe: its position, its value, its failing rows by part, and the addresses of some of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from dqops.quality.checks import rules, samples
from dqops.quality.checks.probes import Probe, has_key
from dqops.quality.checks.statements import Compiler, hash_sql, is_fast_to_sort

_ADDRESS = "tableoid::bigint as _dq_part, ctid as _dq_row"


@dataclass(frozen=True)
class Tallier(Compiler):
    """A compiler that keeps the addresses of failing rows in place of their values."""

    def rows_sql(self, probes: Sequence[Probe], source: str) -> str:
        failed = ", ".join(f"case when {probe.sql} then {probe.position} end" for probe in probes)
        any_failed = " or ".join(f"({probe.sql})" for probe in probes)
        # A relationship runs alone, and its lookup is a join only in WHERE.
        checks = f"array_remove(array[{failed}], null)" if len(probes) > 1 else f"array[{probes[0].position}]"
        return f"""
            with _dq_bad as materialized (
                select {_ADDRESS}, {checks} as _dq_failed from {self.scope.rows(any_failed, source)}
            ), _dq_groups as (
                select _dq_part, unnest(_dq_failed) as _dq_check, count(*) as _dq_n
                from _dq_bad group by _dq_part, _dq_failed
            ), _dq_counts as (
                select _dq_part, _dq_check, sum(_dq_n) as _dq_n from _dq_groups group by _dq_part, _dq_check
            )
            select _dq_check, null::text, json_object_agg(_dq_part, _dq_n),
                {self._samples_sql(probes, "_dq_check = any(_dq_failed)")}
            from _dq_counts group by _dq_check"""

    def all_keys_sql(self, probe: Probe) -> str:
        return f"""
            select _dq_check, _dq_value, json_build_object(0, _dq_n), _dq_shown
            from ({self.build_statement([probe])}) as _dq_keys (_dq_check, _dq_value, _dq_n, _dq_all, _dq_shown)"""

    def new_keys_sql(self, probe: Probe, new_rows: str, is_new: str) -> str:
        """Look up the new rows' keys in the whole table, and count the repeats that the old rows alone did not have."""
        hashed, present = hash_sql(probe.columns), has_key(probe.columns)
        suspects = f"{present} and {hashed} in (select _dq_hash from _dq_new)"
        if is_fast_to_sort(probe.columns):  # a key that grows spares most lookups, and partitions or an index's pages
            lowest, highest = (f"(select {end}(_dq_hash) from _dq_new)" for end in ("min", "max"))
            suspects += f" and {hashed} between {lowest} and {highest}"
        return f"""
            with _dq_new as not materialized (
                select {hashed} as _dq_hash from {self.scope.rows(present, new_rows)}
            ), _dq_bad as materialized (
                select * from (
                    select {_ADDRESS}, count(*) over _dq_key as _dq_copies, row_number() over _dq_key as _dq_copy,
                        count(*) filter (where not {is_new}) over _dq_key as _dq_old
                    from {self.scope.rows(suspects)} window _dq_key as (partition by {probe.sql})
                ) as _dq_counted where _dq_copies > 1
            )
            select {probe.position}, (count(*) filter (where _dq_old < 2))::text,
                json_build_object(0, coalesce(sum(_dq_copies - case when _dq_old > 1 then _dq_old else 0 end), 0)),
                {self._samples_sql([probe], "true")}
            from _dq_bad where _dq_copy = 1"""

    def newest_sql(self, probe: Probe, sources: Sequence[str]) -> str:
        """Find the address of the row with the newest time."""
        assert isinstance(probe.check.rule, rules.Age)
        moment = self.scope.table.column(probe.check.rule.column).sql
        rows = (self.scope.rows(f"{moment} is not null", source) for source in sources)
        times = " union all ".join(f"select {_ADDRESS}, {moment} as _dq_at from {each}" for each in rows)
        return f"""
            select {probe.position}, null::text, null::json, json_build_array(json_build_array(_dq_part, _dq_row))
            from ({times} order by _dq_at desc limit 1) as _dq_newest"""

    def query_sql(self, probe: Probe) -> str:
        """A query's number, or 1 if it returns any failing row."""
        value = probe.sql if probe.shape == "scalar" else f"exists ({probe.sql})::int"
        return f"select {probe.position}, ({value})::text, null::json, null::json"

    def cells_sql(self, probe: Probe, source: str) -> str:
        return f"select {samples.cells_sql(self.scope, self.sampled_columns(probe))} from {source}"

    @property
    def _kept_columns(self) -> str:
        return _ADDRESS

    def _samples_sql(self, probes: Sequence[Probe], failed: str) -> str:
        first = f"select * from _dq_bad where {failed} limit {self.max_samples:d}"
        return f"(select json_agg(json_build_array(_dq_part, _dq_row)) from ({first}) as _dq_first)"

    def _count_all_sql(self, probes: Sequence[Probe]) -> str:
        return "null::bigint"  # the delta has counted them
