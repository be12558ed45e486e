"""The engine's input and output: a check, the suite that it runs in, and its result."""

import operator
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal

from dqops.messages import Message
from dqops.quality.checks.rules import Reconcile, Rule
from dqops.sql.engines import Engine
from dqops.sql.names import Relation

Comparator = Literal["=", "!=", ">", ">=", "<", "<=", "between", "not between"]
RuleSeverity = Literal["error", "warning"]
CheckStatus = Literal["pass", "fail", "error", "skipped"]
Families = Mapping[str, Sequence[str]]
"""The type families that each column may have."""
OpenServer = Callable[[Reconcile, Families], AbstractContextManager[tuple[Engine, Relation]]]
Sample = Mapping[str, str | None]

_COMPARISONS: dict[Comparator, Callable[..., bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "between": lambda value, low, high: low < value < high,
    "not between": lambda value, low, high: not low < value < high,
}


@dataclass(frozen=True)
class Threshold:
    """What a measured value must be. `between` excludes its two bounds. `also` is a second one to meet."""

    comparator: Comparator = "="
    bounds: tuple[Decimal, ...] = (Decimal(0),)
    also: "Threshold | None" = None

    def holds(self, value: Decimal) -> bool:
        return _COMPARISONS[self.comparator](value, *self.bounds) and (self.also is None or self.also.holds(value))

    def __str__(self) -> str:
        bounds = ", ".join(f"{bound:f}" for bound in self.bounds)
        signs = {"between": f"∈ ({bounds})", "not between": f"∉ ({bounds})"}
        own = signs.get(self.comparator, f"{self.comparator} {bounds}")
        return f"{own}, {self.also}" if self.also else own


@dataclass(frozen=True)
class Check:
    """A rule and its threshold. By default no row may fail. With `percent`, the value is the % of rows that fail."""

    id: str
    kind: str
    rule: Rule
    threshold: Threshold = Threshold()
    percent: bool = False
    severity: RuleSeverity = "error"
    dimension: str = "conformity"
    origin: str = "authored"
    description: str | None = None


@dataclass(frozen=True)
class Suite:
    """The checks of one relation.

    `key` columns lead each sample, and `sensitive` ones are masked before they leave the database. `row_filter` is a
    user's SQL condition on the rows to check. `objects` are the other relations that users' SQL may name as `{name}`.
    With `is_window`, the filter differs from run to run, so no look is worth keeping.
    """

    relation: Relation
    checks: tuple[Check, ...]
    key: tuple[str, ...] = ()
    sensitive: frozenset[str] = frozenset()
    row_filter: str | None = None
    objects: Mapping[str, Relation] = field(default_factory=dict)
    open_server: OpenServer | None = field(default=None, compare=False, repr=False)
    """Opens the server that a reconciliation names, and finds its other table there."""
    is_window: bool = False


@dataclass(frozen=True)
class Result:
    """The result of one check. `message` says why it did not pass. `query` returns all failing rows, unmasked.

    `share_read` is the share of the rows that were evaluated. The others were proved unchanged since the last look.
    """

    check: Check
    status: CheckStatus
    value: Decimal | None = None
    failed_rows: int | None = None
    message: Message | None = None
    samples: tuple[Sample, ...] = ()
    query: str | None = None
    share_read: float | None = None
