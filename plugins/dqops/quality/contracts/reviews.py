"""Review items, their triage, and the stored runs that they point at. Triage never edits a rule."""

from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal, TypeVar, get_args

from psycopg.rows import class_row

from dqops.core.context import Context
from dqops.core.decisions import record_decision
from dqops.core.queries import queries
from dqops.messages import Language, Message
from dqops.messages.errors import failure

SQL = queries("quality/contracts/reviews")

Row = TypeVar("Row")
Triage = Literal["acknowledged", "approved", "needs_review", "denied"]
TRIAGE_STATES: tuple[Triage, ...] = get_args(Triage)


@dataclass(frozen=True)
class Review:
    """It is `superseded` once a later run of the same objects has a review of its own."""

    id: int
    run: int
    contract_id: str
    assignee: str | None
    state: Triage | Literal["pending"]
    note: str | None
    decided_by: str | None
    decided_at: datetime | None
    opened_at: datetime
    score: float | None
    failed: int
    errors: int
    superseded: bool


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
    """`samples` is empty once they have expired; `query` still finds the rows that fail today."""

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
    message: dict[str, Any] | None
    query: str | None
    samples: list[dict[str, str | None]]

    def reason(self, language: Language) -> str:
        return Message(**self.message).text(language) if self.message else ""


def list_reviews(
    ctx: Context, *, assignee: str | None = None, everything: bool = False, limit: int = 200
) -> list[Review]:
    """The newest first. By default, only those that wait for a person and are not superseded."""
    return _fetch(ctx, Review, "reviews", id=None, assignee=assignee, everything=everything, limit=limit)


def get_review(ctx: Context, review_id: int) -> Review:
    for review in _fetch(ctx, Review, "reviews", id=review_id, assignee=None, everything=True, limit=1):
        return review
    raise failure("contracts.no_review", id=review_id)


def triage(ctx: Context, review_id: int, state: Triage, user: str, note: str | None = None) -> Review:
    if state not in TRIAGE_STATES:
        raise failure("contracts.unknown_state", states=TRIAGE_STATES)
    review = get_review(ctx, review_id)
    if not ctx.persist:
        return replace(review, state=state, note=note, decided_by=user)
    with ctx.warehouse.write() as tx:
        tx.execute(SQL["triage"], {"id": review_id, "state": state, "user": user, "note": note})
        record_decision(tx, user, "triage", f"review::{review_id}", state=state, note=note)
    return get_review(ctx, review_id)


def list_runs(ctx: Context, contract_id: str | None = None, *, limit: int = 50) -> list[StoredRun]:
    """The newest first: one contract's history, or the latest run of each contract."""
    return _fetch(ctx, StoredRun, "runs", contract=contract_id, limit=limit)


def run_results(ctx: Context, run: int, *, passing: bool = False) -> list[StoredResult]:
    """A run's results, the worst first."""
    return _fetch(ctx, StoredResult, "results", run=run, passing=passing)


def _fetch(ctx: Context, shape: type[Row], name: str, **params: object) -> list[Row]:
    with ctx.warehouse.read() as tx:
        return tx.cursor(row_factory=class_row(shape)).execute(SQL[name], params).fetchall()
