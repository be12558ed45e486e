"""The ledger: runs, failures by tag, and what happened to one record."""

from fastapi import APIRouter, Response

from dqops.board.request import PAGE_SIZE, AnyVisit, EditorVisit, Paged, PageNumber
from dqops.ledger import reports

router = APIRouter(prefix="/ledger")

LISTED_RUNS = 20


@router.get("")
def ledger(visit: AnyVisit, job: str = "", run: str = "", tag: str = "", page: PageNumber = 1) -> Response:
    """A record's key and a failure's detail come from the data, so viewers get the counts alone."""
    jobs = [row.job for row in visit.rows("ledger.jobs")]
    job = job or next(iter(jobs), "")
    attempts = Paged([], page, 0)
    if visit.visitor.is_editor:
        attempts = visit.paged("ledger.attempts", page, job=job, run=run, tag=tag)
    return visit.page(
        "ledger",
        jobs=jobs,
        job=job,
        run=run,
        tag=tag,
        runs=reports.success_ratios(visit.ctx, job, limit=LISTED_RUNS),
        failures=reports.failures_by_tag(visit.ctx, job, run or None)[:PAGE_SIZE],
        attempts=attempts,
    )


@router.get("/record")
def record(visit: EditorVisit, job: str, key: str, page: PageNumber = 1) -> Response:
    history = reports.record_history(visit.ctx, job, key)
    return visit.page("record", job=job, key=key, attempts=Paged.of(history[::-1], page))
