"""Tell when a check that already fails has got so much worse that it is news again."""

from collections.abc import Mapping, Sequence

from dqops.core.database import Tx, jsonb
from dqops.core.queries import queries
from dqops.findings import Finding
from dqops.quality.checks.model import Result
from dqops.quality.checks.samples import MASK

SQL = queries("quality/contracts/worsening")

MUCH_WORSE = 5  # times the mildest of the episode; less is ordinary growth

Sizes = Mapping[tuple[str, str], float]
"""The size of each failure, by its finding's resource and key."""


def is_masked(result: Result) -> bool:
    """Whether the failure's value is sensitive. It then has no size, since a stored size would tell the value."""
    return result.failed_rows is None and result.message is not None and result.message.params.get("value") == MASK


def failure_size(result: Result) -> float:
    """How bad a failure is: its failing rows, or else how many times its value is off the nearest bound."""
    if result.failed_rows is not None:
        return max(result.failed_rows, 1)
    if result.value is None:  # such as the age of an empty table
        return float("inf")
    value = abs(float(result.value)) + 1
    bounds = [abs(float(bound)) + 1 for bound in result.check.threshold.bounds]
    return min(max(value / bound, bound / value) for bound in bounds)


def end_outgrown_episodes(tx: Tx, check: str, sizes: Sizes, unevaluated: Sequence[Finding] = ()) -> None:
    """Resolve the findings that got much worse, and end their mutes, so that recording them opens new episodes.

    A finding of checks that could not be evaluated is worse when it has a check that it did not have.
    """
    params = {"check": check, "sizes": _as_json(sizes), "factor": MUCH_WORSE, "unevaluated": jsonb(unevaluated)}
    tx.execute(SQL["end_outgrown"], params)


def keep_least_sizes(tx: Tx, check: str, sizes: Sizes) -> None:
    tx.execute(SQL["keep_least"], {"check": check, "sizes": _as_json(sizes)})


def _as_json(sizes: Sizes) -> object:
    return jsonb([{"resource_id": resource, "key": key, "size": str(size)} for (resource, key), size in sizes.items()])
