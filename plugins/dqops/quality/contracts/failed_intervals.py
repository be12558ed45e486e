"""Remember the intervals in which a check failed, since a pass in another interval says nothing of their rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from dqops.core.database import Tx, jsonb
from dqops.core.queries import queries
from dqops.quality.contracts.schedules import Interval

SQL = queries("quality/contracts/failed_intervals")


@dataclass(frozen=True)
class Verdict:
    """How one check fared in one interval."""

    object_name: str
    check_id: str
    interval: Interval
    status: str
    keeps_open: bool = False
    """Whether it is a failure that no other interval can resolve."""

    @property
    def row(self) -> dict[str, object]:
        return vars(self) | {"interval": self.interval.written}


def recall(tx: Tx, contract_id: str) -> list[Verdict]:
    """List the failures that stand, those of the newest interval first."""
    found = []
    for name, check_id, (start, end), *state in tx.execute(SQL["recall"], {"contract": contract_id}):
        interval = Interval(datetime.fromisoformat(start), datetime.fromisoformat(end), is_past=True)
        found.append(Verdict(name, check_id, interval, *state))
    return found


def note(tx: Tx, contract_id: str, run: int, checks: Mapping[str, Sequence[str]], verdicts: Sequence[Verdict]) -> None:
    """Store a run's verdicts. `checks` lists those of each of its objects that still depend on an interval."""
    rows = jsonb([each.row for each in verdicts])
    for step in ("forget", "add"):
        tx.execute(SQL[step], {"contract": contract_id, "run": run, "checks": jsonb(checks), "verdicts": rows})


def approve(tx: Tx, contract_id: str, run: int) -> None:
    """Let any interval resolve the failures that a run showed: a person has taken their rows as they are."""
    tx.execute(SQL["approve"], {"contract": contract_id, "run": run})


def end_approved_episodes(tx: Tx, failing: Sequence[tuple[str, str, str]]) -> None:
    """Resolve approved findings that fail in an interval again, so that its other rows are news.

    Each of `failing` is a finding's resource, check and key.
    """
    tx.execute(SQL["end_approved"], {"failing": jsonb(failing)})
