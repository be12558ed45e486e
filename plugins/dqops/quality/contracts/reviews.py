"""Read stored runs and their reviews, and triage a review. Triage never edits a rule."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal, TypeVar, get_args

from dqops.core.context import Context
from dqops.core.database import Tx, fetch, jsonb, scalar
from dqops.core.decisions import deciding
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.findings import Finding
from dqops.messages import Language, Message
from dqops.messages.errors import failure
from dqops.quality.contracts import failed_intervals

SQL = queries("quality/contracts/reviews")

Row = TypeVar("Row")
Triage = Literal["acknowledged", "approved", "needs_review", "denied"]
TRIAGE_STATES: tuple[Triage, ...] = get_args(Triage)


@dataclass(frozen=True)
class Review:
    """The review of a failing run. It is `superseded` by a later run's review, or `closed` by a run that passes."""

    id: int
    run: int
    contract_id: str
    assignee: str | None
    state: Triage | Literal["pending", "closed"]
    note: str | None
    decided_by: str | None
    decided_at: datetime | None
    opened_at: datetime
    score: float | None
    failed: int
    errors: int
    superseded: bool


@dataclass(frozen=True)
class PastTriage:
    decided_at: datetime
    decided_by: str
    state: Triage
    note: str | None
    run: int


@dataclass(frozen=True)
class StoredRun:
    id: int
    contract_id: str
    contract_version: str
    trigger: str
    objects: list[str]
    started_at: datetime
    passed: int
    failed: int
    errors: int
    skipped: int
    score: float | None
    dimension_scores: dict[str, float]
    review: int | None


@dataclass(frozen=True)
class StoredResult:
    """A check's stored result. `samples` is empty once they expire, but `query` still finds today's failing rows."""

    check_id: str
    schema_name: str | None
    table_name: str | None
    column_name: str | None
    kind: str
    dimension: str
    severity: str
    origin: str
    description: str | None
    status: str
    value: Decimal | None
    threshold: str
    failed_rows: int | None
    share_read: float | None
    message: dict[str, Any] | None
    query: str | None
    samples: list[dict[str, str | None]]

    def reason(self, language: Language) -> str:
        return Message(**self.message).text(language) if self.message else ""


def list_reviews(
    ctx: Context, *, assignee: str | None = None, everything: bool = False, limit: int | None = None
) -> list[Review]:
    """List reviews, newest first. By default, only those that wait for a person and are of an object's latest run."""
    return _fetch(ctx, Review, "reviews", id=None, assignee=assignee, everything=everything, limit=limit)


def get_review(ctx: Context, review_id: int) -> Review:
    for review in _fetch(ctx, Review, "reviews", id=review_id, assignee=None, everything=True, limit=1):
        return review
    raise failure("contracts.no_review", id=review_id)


def triage(ctx: Context, review_id: int, state: Triage, user: str, note: str | None = None) -> Review:
    """Decide on a review, and on the later ones that have no other failure. Without a note, the earlier one stays."""
    if state not in TRIAGE_STATES:
        raise failure("contracts.unknown_state", states=TRIAGE_STATES)
    before = get_review(ctx, review_id)
    preview = replace(before, state=state, note=note or before.note, decided_by=user)
    with deciding(ctx, user) as decision:
        decision.lock(resource_id("contract", before.contract_id))  # a run being stored takes over the triage
        decision.require_seen(_list_related(decision.tx, review_id))
        decision.record("triage", resource_id("review", review_id), state=state, note=note)
        decision.tx.execute(SQL["triage"], {"id": review_id, "state": state, "user": user, "note": note or None})
        if state == "approved":
            failed_intervals.approve(decision.tx, before.contract_id, before.run)
    return get_review(ctx, review_id) if ctx.persist else preview


def list_triages(ctx: Context, review_id: int, *, limit: int = 50) -> list[PastTriage]:
    """List the decisions on a review and on those that share a failure with it, newest first."""
    with ctx.warehouse.read() as tx:
        return fetch(tx, PastTriage, SQL["triages"], {"subjects": _list_related(tx, review_id), "limit": limit})


def _list_related(tx: Tx, review_id: int) -> list[str]:
    return [resource_id("review", row.id) for row in tx.execute(SQL["related"], {"id": review_id})]


def take_over_triage(tx: Tx, review_id: int, found: Sequence[Finding]) -> str | None:
    """Give a new review the notes on its findings and, if all were triaged, that triage. Return it, if it decides."""
    tx.execute(SQL["link_findings"], {"id": review_id, "found": jsonb(found)})
    earlier = tx.execute(SQL["earlier"], {"id": review_id}).fetchall()
    notes = dict.fromkeys(line for row in earlier if row.note for line in row.note.splitlines())
    source = None
    if earlier and all(row.state in TRIAGE_STATES for row in earlier):
        source = max(earlier, key=lambda row: (row.state == "needs_review", row.id)).id
    state: str = scalar(tx, SQL["take_over"], {"id": review_id, "source": source, "note": "\n".join(notes) or None})
    return None if state in ("pending", "needs_review") else state


def close_passed(tx: Tx, contract_id: str) -> None:
    """Close the contract's waiting reviews whose objects all pass now, or are gone."""
    tx.execute(SQL["close_passed"], {"contract": contract_id})


def list_runs(ctx: Context, contract_id: str | None = None, *, limit: int = 50) -> list[StoredRun]:
    """List one contract's runs, or the runs that are the latest of some object, newest first."""
    return _fetch(ctx, StoredRun, "runs", contract=contract_id, limit=limit)


def run_results(ctx: Context, run: int, *, passing: bool = False) -> list[StoredResult]:
    """A run's results, the worst first."""
    return _fetch(ctx, StoredResult, "results", run=run, passing=passing)


def _fetch(ctx: Context, row_class: type[Row], name: str, **params: object) -> list[Row]:
    with ctx.warehouse.read() as tx:
        return fetch(tx, row_class, SQL[name], params)
