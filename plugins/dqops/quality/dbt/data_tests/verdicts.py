"""Reach dbt's verdict on a test: from its `failures`, by its `severity`, `error_if` and `warn_if`."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Literal

from dqops.quality.checks.model import Comparator, Threshold
from dqops.quality.dbt.manifest import Node

Status = Literal["pass", "warn", "fail"]

_COMPARISON = re.compile(r"\s*(!=|<>|<=|>=|=|<|>)\s*(\d+(?:\.\d+)?)\s*", re.ASCII)
_OPPOSITES: dict[str, Comparator] = {"!=": "=", "<>": "=", "=": "!=", ">": "<=", ">=": "<", "<": ">=", "<=": ">"}
_SUMS_OF_ROWS = ("coalesce(sum(n_records),0)", "casewhencount(*)>0thensum(n_records)else0end")


@dataclass(frozen=True)
class SqlThreshold(Threshold):
    """A `warn_if` or `error_if` that only the database can apply."""

    condition: str = ""

    def __str__(self) -> str:
        return f"not {self.condition.strip()}"


@dataclass(frozen=True)
class Verdict:
    status: Status
    failures: int


@dataclass(frozen=True)
class Criteria:
    """A test's config, with dbt's defaults."""

    can_fail: bool
    fail_calc: str
    warn_if: str
    error_if: str
    limit: int | None

    @classmethod
    def of(cls, test: Node) -> "Criteria":
        config = test.config
        can_fail = str(config.get("severity", "error")).lower() == "error"
        conditions = config.get("warn_if", "!= 0"), config.get("error_if", "!= 0")
        return cls(can_fail, config.get("fail_calc", "count(*)"), *conditions, config.get("limit"))

    @cached_property
    def counts_results(self) -> bool:
        return "".join(self.fail_calc.lower().split()) == "count(*)"

    @property
    def sums_n_records(self) -> bool:
        return "".join(self.fail_calc.lower().split()) in _SUMS_OF_ROWS and self.limit is None

    @property
    def is_simple(self) -> bool:
        """Whether `judge` can do without the database."""
        return all(map(_COMPARISON.fullmatch, (self.warn_if, self.error_if))) and (self.limit or 0) >= 0

    def reveals(self, compiled: str | None, sensitive: frozenset[str]) -> bool:
        """Whether the failures are made from sensitive values, as `max(salary)` is. Without the SQL, they may be."""
        if not sensitive or self.counts_results:
            return False
        if compiled is None:
            return True
        from dqops.sql.column_flow import ANY, trace_columns  # the SQL parser is slow to import

        flow = trace_columns(f"select {self.fail_calc}\nas _dq_value from ({compiled}\n) as _dq_rows")
        return flow.reveals("_dq_value", {ANY: sensitive})

    def threshold(self, status: Status) -> Threshold:
        """What the failures must be to avoid this verdict, or to pass."""
        return _read_threshold(self.error_if if status == "fail" else self.warn_if)

    def judge(self, count: int) -> Verdict:
        failures = count if self.limit is None else min(count, self.limit)
        should_warn, should_error = (not self.threshold(each).holds(Decimal(failures)) for each in ("warn", "fail"))
        return self._decide(failures, should_warn, should_error)

    def rows_sql(self, compiled: str) -> str:
        return f"{compiled.strip()}\n" + ("" if self.limit is None else f"limit {self.limit:d}")

    def verdict_sql(self, compiled: str) -> str:
        """dbt's own query, with its three answers packed into one number. NULL unless the failures are whole."""
        calculated = f"{self.fail_calc}\n"
        return f"""
            select case when failures = trunc(failures::numeric) then
                4 * failures::numeric + 2 * coalesce(should_warn::int <> 0, false)::int
                + coalesce(should_error::int <> 0, false)::int end
            from (
                select {calculated} as failures, {calculated} {self.warn_if}
                    as should_warn, {calculated} {self.error_if}
                    as should_error
                from ({self.rows_sql(compiled)}) dbt_internal_test
            ) as verdict"""

    def unpack(self, packed: Decimal) -> Verdict:
        failures, flags = divmod(int(packed), 4)
        return self._decide(failures, should_warn=bool(flags & 2), should_error=bool(flags & 1))

    def _decide(self, failures: int, should_warn: bool, should_error: bool) -> Verdict:
        if self.can_fail and should_error:
            return Verdict("fail", failures)
        return Verdict("warn", failures) if should_warn else Verdict("pass", 0)  # as dbt reports every pass


def _read_threshold(condition: str) -> Threshold:
    if found := _COMPARISON.fullmatch(condition):
        return Threshold(_OPPOSITES[found[1]], (Decimal(found[2]),))
    return SqlThreshold(condition=condition)
