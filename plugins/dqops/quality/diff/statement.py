"""Write the one statement that finds the differing rows, counts them and samples them.

Rows whose key occurs at most once on each side meet in a full join. Any others, and all rows if there is no key, are
counted as multisets: a row that A has three times and B once is only in A twice.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from dqops.quality.diff.columns import Pair, Pairing, cast_sql, numeric_sql
from dqops.quality.diff.model import Comparison
from dqops.sql import types
from dqops.sql.cells import array_sql, cell_sql
from dqops.sql.names import any_of, identifier

ONLY_IN_A, ONLY_IN_B, CHANGED = 1, 2, 3


@dataclass(frozen=True)
class Statement:
    comparison: Comparison
    pairing: Pairing
    null_keys: Collection[str]
    has_repeated_keys: bool

    @property
    def sql(self) -> str:
        """One row: the three counts, the changes in each column, and the three lists of samples."""
        counts = (f"coalesce(sum(times) filter (where kind = {kind}), 0)" for kind in (ONLY_IN_A, ONLY_IN_B, CHANGED))
        by_column = (f"count(*) filter (where kind = {CHANGED} and {test})" for test in self._test_values("a_", "b_"))
        return f"""
            {self._with_differing()}
            select
                array[{", ".join(counts)}]::bigint[], array[{", ".join(by_column)}]::bigint[],
                {self._sample(ONLY_IN_A, "a_")}, {self._sample(ONLY_IN_B, "b_")}, {self._sample(CHANGED, "a_")}
            from differing"""

    @property
    def listing(self) -> str:
        """A query of all the differing rows, for a person to run."""
        lacks = {"a": ONLY_IN_B, "b": ONLY_IN_A}
        columns = ", ".join(
            f"case when kind <> {lacks[side]} then {side}_{pair.alias} end as {identifier(f'{side}.{pair.name}')}"
            for pair in self.pairing.pairs
            for side in "ab"
        )
        kind = f"case kind when {ONLY_IN_A} then 'only in a' when {ONLY_IN_B} then 'only in b' else 'changed' end"
        return f"{self._with_differing()}\nselect {kind} as difference, times, {columns} from differing"

    def _with_differing(self) -> str:
        a, b = self._select_side(is_a=True), self._select_side(is_a=False)
        steps = [f"a as not materialized ({a})", f"b as not materialized ({b})"]
        if not self.pairing.key:
            differing = self._count_multisets("a", "b")
        elif not self.has_repeated_keys:
            differing = self._join("a", "b")
        else:
            key = _list_aliases(self.pairing.key)
            repeated = (f"select {key} from {side} group by {key} having count(*) > 1" for side in "ab")
            steps.append(f"repeated as materialized ({' union '.join(repeated)})")
            single, several = ([self._filter_by_key(side, test) for side in "ab"] for test in ("not exists", "exists"))
            differing = f"{self._join(*single)} union all {self._count_multisets(*several)}"
        return f"with {', '.join(steps)}, differing as materialized ({differing})"

    def _select_side(self, *, is_a: bool) -> str:
        side = self.comparison.a if is_a else self.comparison.b
        columns = (f"{cast_sql(pair.a if is_a else pair.b, pair.type)} as {pair.alias}" for pair in self.pairing.pairs)
        return f"select true as present, {', '.join(columns)} from {side.rows}"

    def _filter_by_key(self, side: str, test: str) -> str:
        return f"(select * from {side} where {test} (select from repeated where {self._same_key(side, 'repeated')}))"

    def _same_key(self, left: str, right: str) -> str:
        """NULL matches NULL. Arrays compare that way and can be hashed, which `is not distinct from` cannot."""
        return " and ".join(
            f"array[{left}.{alias}] = array[{right}.{alias}]"
            if alias in self.null_keys
            else f"{left}.{alias} = {right}.{alias}"
            for alias in (pair.alias for pair in self.pairing.key)
        )

    def _join(self, a: str, b: str) -> str:
        columns = (f"{side}.{pair.alias} as {side}_{pair.alias}" for side in "ab" for pair in self.pairing.pairs)
        return f"""
            select
                case when b.present is null then {ONLY_IN_A} when a.present is null then {ONLY_IN_B}
                    else {CHANGED} end as kind,
                1::bigint as times, {", ".join(columns)}
            from {a} as a full join {b} as b on {self._same_key("a", "b")}
            where a.present is null or b.present is null or {any_of(self._test_values("a.", "b."))}"""

    def _count_multisets(self, a: str, b: str) -> str:
        names = _list_aliases(self.pairing.pairs)
        columns = (f"{pair.alias} as {side}_{pair.alias}" for side in "ab" for pair in self.pairing.pairs)
        return f"""
            select
                case when sum(sign) > 0 then {ONLY_IN_A} else {ONLY_IN_B} end as kind,
                abs(sum(sign)) as times, {", ".join(columns)}
            from (select 1 as sign, {names} from {a} as a union all select -1, {names} from {b} as b) as sides
            group by {names} having sum(sign) <> 0"""

    def _test_values(self, prefix_a: str, prefix_b: str) -> list[str]:
        """For each column outside the key, the condition that it changed."""
        tests = []
        for pair in self.pairing.values:
            a, b = prefix_a + pair.alias, prefix_b + pair.alias
            test = f"{a} is distinct from {b}"
            if (tolerance := self.comparison.options.tolerance) and pair.type in types.NUMBER:
                test += f" and {tolerance.allows_sql(numeric_sql(a, pair.type), numeric_sql(b, pair.type))} is not true"
            tests.append(f"({test})")
        return tests

    def _sample(self, kind: int, prefix: str) -> str:
        """A JSON list of the first rows of a kind, each `[times, cells]`, or `[A's cells, B's cells, changes]`."""

        def cells(side: str) -> str:
            return array_sql([cell_sql(side + pair.alias, masked=pair.is_sensitive) for pair in self.pairing.pairs])

        changes = f"array[{', '.join(self._test_values('a_', 'b_'))}]::boolean[]"
        parts = f"{cells('a_')}, {cells('b_')}, {changes}" if kind == CHANGED else f"times, {cells(prefix)}"
        order = _list_aliases(self.pairing.key if kind == CHANGED and self.pairing.key else self.pairing.pairs, prefix)
        first = f"select * from differing where kind = {kind} order by {order} limit {self.comparison.samples}"
        return f"array(select json_build_array({parts}) from ({first}) as first_rows)"


def _list_aliases(pairs: Iterable[Pair], prefix: str = "") -> str:
    return ", ".join(prefix + pair.alias for pair in pairs)
