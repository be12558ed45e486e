"""Check the rows of a resource's first version against those of its siblings, which stand in for its history."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from dqops.messages import Message, message
from dqops.quality.candidates.history_checks import Delivery, drop_exceptions, fewest_rows, has_collapsed
from dqops.quality.monitors.baseline import MIN_HISTORY, RECENT
from dqops.quality.monitors.derived import MIN_ROWS
from dqops.settings import Checks

ALIKE_WITHIN = 1.5  # times the median, either way
ALIKE_SHARE = 0.75  # of the siblings; one odd month does not make them vary
GROWN_FROM = 0.9  # of its rows; a file that began with more was only corrected


@dataclass(frozen=True)
class SiblingFile:
    live: Delivery
    first_rows: int
    """The rows of the first version that it served."""
    is_new: bool
    """It was first served by this very run."""

    @property
    def has_grown(self) -> bool:
        return self.first_rows < self.live.rows * GROWN_FROM and self.live.rows - self.first_rows >= MIN_ROWS


def find_size_norm(siblings: Sequence[SiblingFile]) -> list[Delivery]:
    """Return the deliveries that show how large a new file should be, or none if the siblings do not show it.

    They do not if they are few, vary in size, or start small and grow. What comes in one run has no earlier norm.
    """
    earlier = [each for each in siblings if not each.is_new][-RECENT:]
    if not earlier or earlier[-1].has_grown or sum(each.has_grown for each in earlier) > 1:
        return []
    middle = median(each.live.rows for each in earlier)
    alike = sum(middle / ALIKE_WITHIN <= each.live.rows <= middle * ALIKE_WITHIN for each in earlier)
    return [each.live for each in earlier] if alike >= max(MIN_HISTORY, ALIKE_SHARE * len(earlier)) else []


def check_size(candidate: Delivery, norm: Sequence[Delivery], checks: Checks) -> list[Message]:
    """Return a reason if the candidate has so few rows that it would be held as a later version of these."""
    usual = drop_exceptions(norm, candidate, checks.volume.collapse_below)
    if checks.volume.enabled and has_collapsed(candidate.rows, usual, checks.volume.collapse_below):
        return [message("holds.sibling_collapsed", rows=candidate.rows, fewest=fewest_rows(usual))]
    return []
