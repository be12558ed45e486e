"""Check a candidate against the data published before it: have its rows collapsed, or has a column emptied?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from dqops.messages import Message, message
from dqops.quality.monitors.baseline import RECENT
from dqops.quality.monitors.derived import MIN_ROWS
from dqops.settings import Checks

EMPTY_ABOVE = 0.99  # of NULLs: a few stray values do not make a column filled
FILLED_BELOW = 0.5


@dataclass(frozen=True)
class Delivery:
    """One version of a source, one build of a mart, or one look at a table. Unmeasured columns have no share."""

    at: datetime
    rows: int
    null_shares: Mapping[str, float] = field(default_factory=dict)
    overruled: bool = False
    """It was held, and a person published it."""


def check_against_history(candidate: Delivery, published: Sequence[Delivery], checks: Checks) -> list[Message]:
    """Return the reasons to hold the candidate. `published` is in time order, and has nothing that stayed held."""
    if not published:
        return []
    # What a person let through is the norm only while it is the latest: one accepted cut file excuses no later one.
    usual = [*(each for each in published[-RECENT:-1] if not each.overruled), published[-1]]
    reasons = []
    fewest = min(each.rows for each in usual)
    is_small_change = candidate.rows > 0 and fewest - candidate.rows < MIN_ROWS
    if checks.volume.enabled and candidate.rows < fewest * checks.volume.collapse_below and not is_small_change:
        reasons.append(message("holds.collapsed", rows=candidate.rows, fewest=fewest))
    if checks.null_share.enabled and (emptied := _find_emptied_columns(candidate, usual)):
        reasons.append(message("holds.emptied", columns=emptied))
    return reasons


def _find_emptied_columns(candidate: Delivery, usual: Sequence[Delivery]) -> list[str]:
    emptied = []
    for column, share in candidate.null_shares.items():
        earlier = [each.null_shares[column] for each in usual if column in each.null_shares]
        if share >= EMPTY_ABOVE and earlier and max(earlier) < FILLED_BELOW:
            emptied.append(column)
    return emptied
