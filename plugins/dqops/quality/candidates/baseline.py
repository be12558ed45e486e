"""The earlier version that added rows are found and judged by."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from dqops.sql.names import Relation

MAX_LATER = 7  # versions that are read to tell which of them added a row

Delivered = tuple[Relation, int]  # a version's table, and its rows


@dataclass(frozen=True)
class Baseline:
    """An earlier table, whose rows the candidate may have added to."""

    relation: Relation
    rows: int
    later: Sequence[Delivered] = ()
    """The deliveries since, oldest first. What each added is checked apart, or good rows would hide the bad ones."""
    wrong_columns: Collection[str] = ()
    earlier: Sequence[Delivered] = ()
    """The versions that were served before it, the latest first."""
    step: int = 0
    """The rows that a delivery usually adds, if that is known."""
    steps_back: int = 0

    @property
    def can_step_back(self) -> bool:
        return bool(self.earlier) and self.steps_back < MAX_LATER

    @property
    def previous(self) -> Delivered | None:
        """The last smaller version before it, which shows what its newest rows are."""
        return next((each for each in self.earlier if each[1] < self.rows), None)

    def step_back(self) -> "Baseline":
        """Return the version before it as a baseline."""
        (relation, rows), *earlier = self.earlier
        later = [(self.relation, self.rows), *self.later]
        return Baseline(relation, rows, later, (), earlier, self.step, self.steps_back + 1)
