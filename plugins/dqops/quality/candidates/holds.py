"""Hold a candidate that failed a check, and end the hold when good data comes or a person publishes it.

A resource has at most one hold, with one critical finding. Callers hold their own lock on the resource.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from pydantic import TypeAdapter

from dqops import findings
from dqops.core.database import Tx, jsonb, scalar
from dqops.core.decisions import Decision
from dqops.core.queries import queries
from dqops.core.resources import kind_of
from dqops.findings import Evaluation, Finding
from dqops.messages import Message, message
from dqops.messages.errors import failure
from dqops.quality.candidates.comparison import compare
from dqops.quality.profile.measure import Measures

SQL = queries("quality/candidates/holds")

MODE = "hold"
HoldStatus = Literal["held", "published", "replaced", "cleared"]


@dataclass(frozen=True)
class Hold:
    """A row of `dqops.holds`."""

    id: int
    resource_id: str
    candidate_id: int
    reasons: list[Message]
    served: Measures | None
    candidate: Measures
    status: HoldStatus
    held_at: datetime
    ended_at: datetime | None
    published_by: str | None


def hold_candidate(
    tx: Tx,
    resource: str,
    candidate_id: int,
    reasons: Sequence[Message],
    served: Measures | None,
    candidate: Measures,
    *,
    sensitive: Collection[str] = (),
    cause: str | None = None,
) -> int:
    """Hold a candidate in place of any earlier one, and return the hold's id. The finding stays the same episode."""
    if served and {name.lower() for name in served.columns.keys() - candidate.columns.keys()} & set(sensitive):
        sensitive = {*sensitive, *(candidate.columns.keys() - served.columns.keys())}  # it may have been renamed
    served, candidate = served and _without_sums(served, sensitive), _without_sums(candidate, sensitive)
    _end(tx, resource, "replaced")
    stored = {"reasons": jsonb(reasons), "served": served and jsonb(served), "candidate": jsonb(candidate)}
    hold_id: int = scalar(tx, SQL["add"], {"resource": resource, "candidate_id": candidate_id, **stored})
    text = describe_hold(get_hold(tx, hold_id))
    # It skips `findings.evaluation`, which drops checks that are switched off: a hold must never be silent.
    findings.record(tx, Evaluation(MODE, [resource], [Finding(resource, text.key, "critical", text, cause=cause)]))
    return hold_id


def describe_hold(hold: Hold) -> Message:
    """Say why it is held, and how the candidate compares with what is served."""
    code = "holds.mart_held" if kind_of(hold.resource_id) == "mart" else "holds.load_held"
    reasons, comparison = hold.reasons, compare(hold.served, hold.candidate)
    if code == "holds.load_held" and {"columns_lost", "columns_gained"} <= {part.key for part in comparison}:
        reasons = [*reasons, message("holds.may_be_renamed")]
    return message(code, id=hold.id, reasons=reasons, comparison=comparison)


def clear_hold(tx: Tx, resource: str, status: Literal["cleared", "replaced"] = "cleared") -> None:
    """End the resource's hold, if it has one: good data is served now, or newer data has a finding of its own."""
    if _end(tx, resource, status):
        findings.record(tx, Evaluation(MODE, [resource], []))


def record_publication(decision: Decision, hold_id: int) -> Hold | None:
    """Record that a person publishes this very candidate. The caller then serves it, in the same transaction.

    Returns None if it was published before, so that the decision is safe to repeat. A dry run ends here.
    """
    hold = get_hold(decision.tx, hold_id)
    if hold.status == "published":
        return None
    if hold.status != "held":
        raise failure(f"holds.{hold.status}", id=hold_id, resource=hold.resource_id)
    decision.record("publish", hold.resource_id, hold=hold_id, candidate=hold.candidate_id)
    _end(decision.tx, hold.resource_id, "published", decision.user)
    findings.record(decision.tx, Evaluation(MODE, [hold.resource_id], []))
    return hold


def get_hold(tx: Tx, hold_id: int) -> Hold:
    for hold in list_holds(tx, hold_id=hold_id, status=None):
        return hold
    raise failure("holds.unknown", id=hold_id)


def list_holds(
    tx: Tx, resource: str | None = None, *, hold_id: int | None = None, status: HoldStatus | None = "held"
) -> list[Hold]:
    rows = [row._asdict() for row in tx.execute(SQL["select"], {"id": hold_id, "resource": resource, "status": status})]
    return TypeAdapter(list[Hold]).validate_python(rows) if rows else []


def _end(tx: Tx, resource: str, status: HoldStatus, user: str | None = None) -> bool:
    return tx.execute(SQL["end"], {"resource": resource, "status": status, "user": user}).rowcount > 0


def _without_sums(measures: Measures, sensitive: Collection[str]) -> Measures:
    hidden = {name.lower() for name in sensitive}
    columns = {
        name: replace(column, low=None, high=None, sum=None) if name.lower() in hidden else column
        for name, column in measures.columns.items()
    }
    return replace(measures, columns=columns)
