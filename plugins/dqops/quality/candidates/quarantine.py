"""Keep the rows that were set aside from a candidate, hold it if they are too many, and report those of served data.

The rows are one batch of `dqops.quarantine_store`. Their version or build stores a `Quarantine`, which names the batch.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self
from uuid import uuid4

from dqops import findings
from dqops.core.database import Tx, lock
from dqops.core.queries import queries
from dqops.findings import Evaluation, Finding
from dqops.messages import Message, message
from dqops.quality.candidates import holds
from dqops.sql.names import Relation

SQL = queries("quality/candidates/quarantine")

MODE = "quarantine"


@dataclass(frozen=True)
class Quarantine:
    """What was set aside from one version or build."""

    max_share: float
    good_rows: int
    rows: int = 0
    reasons: Mapping[str, int] = field(default_factory=dict)
    """The rows with each reason. A row may have several."""
    batch: str = field(default_factory=lambda: uuid4().hex)
    rules: str | None = None
    """A digest of a source's row checks, to notice when they are edited."""

    @classmethod
    def of(cls, stored: Mapping[str, Any] | None) -> Self | None:
        return cls(**stored) if stored else None

    @property
    def input_rows(self) -> int:
        return self.good_rows + self.rows

    def describe(self, code: str, **params: object) -> Message:
        counts = sorted(self.reasons.items(), key=lambda item: (-item[1], item[0]))
        reasons = [message("quarantine.reason", check=reason, rows=rows) for reason, rows in counts]
        return message(code, rows=self.rows, good=self.good_rows, input=self.input_rows, reasons=reasons, **params)


def count_rows(tx: Tx, aside: Relation, max_share: float, input_rows: int) -> Quarantine:
    """Count what `move_bad_rows` returned."""
    [counted] = tx.execute(SQL["count"].format(rows=aside.sql))
    return Quarantine(max_share, input_rows - counted.rows, counted.rows, counted.reasons)


def keep_rows(tx: Tx, resource: str, batch: str, aside: Relation) -> None:
    tx.execute(SQL["keep"].format(rows=aside.sql), {"resource": resource, "batch": batch})


def forget_unused_rows(tx: Tx, resource: str) -> None:
    """Delete the resource's rows whose version or build is no longer kept. The caller holds the resource's lock."""
    tx.execute(SQL["forget_unused"], {"resource": resource})


def check_share(quarantine: Quarantine | None, resource: str) -> list[Message]:
    """Return the reason to hold a candidate from which too many rows were set aside."""
    if quarantine is None or not quarantine.rows or quarantine.rows / quarantine.input_rows <= quarantine.max_share:
        return []
    return [quarantine.describe("quarantine.too_many", percent=quarantine.max_share * 100, resource=resource)]


def report(tx: Tx, resource: str | None = None) -> None:
    """Make the finding match the served data: of one resource, or of every source."""
    params = {"mode": MODE, "resource": resource}
    if not tx.execute(SQL["to_report"], params).rowcount:
        return
    lock(tx, f"findings:{holds.MODE}")  # many callers change a hold too, so one lock keeps them from a deadlock
    rows = tx.execute(SQL["to_report"], params).fetchall()
    found = [
        Finding(name, "rows_set_aside", "warn", Quarantine(**stored).describe("quarantine.set_aside", resource=name))
        for name, stored in rows
        if stored
    ]
    findings.record(tx, Evaluation(MODE, [row.resource_id for row in rows], found))
