"""The ledger: runs, failures by tag, and what happened to one record."""

from fastapi import APIRouter, Response

from dqops.board.request import PAGE_SIZE, BoardRequest, EditorRequest, Paged, PageNumber, ViewerRequest
from dqops.ledger import reports

router = APIRouter(prefix="/ledger")

LISTED_RUNS = 20


@router.get("")
def ledger(request: ViewerRequest, job: str = "", run: str = "", tag: str = "", page: PageNumber = 1) -> Response:
    """Viewers get only the counts, because a record's key and a failure's detail come from the data."""
    jobs = [row.job for row in request.rows("ledger.jobs")]
    job = job or next(iter(jobs), "")
    attempts = Paged([], page, 0)
    if request.visitor.is_editor:
        attempts = request.paged("ledger.attempts", page, job=job, run=run, tag=tag)
    return request.render(
        "ledger",
        jobs=jobs,
        job=job,
        run=run,
        tag=tag,
        runs=reports.success_ratios(request.ctx, job, limit=LISTED_RUNS),
        failures=reports.failures_by_tag(request.ctx, job, run or None)[:PAGE_SIZE],
        attempts=attempts,
        reverted=_find_reverted(request, [row.id for row in attempts.rows]),
    )


@router.get("/record")
def record(request: EditorRequest, job: str, key: str, page: PageNumber = 1) -> Response:
    history = reports.record_history(request.ctx, job, key)
    reverted = _find_reverted(request, [attempt["id"] for attempt in history])
    return request.render("record", job=job, key=key, attempts=Paged.of(history[::-1], page), reverted=reverted)


def _find_reverted(request: BoardRequest, attempt_ids: list[int]) -> set[int]:
    return {row.id for row in request.rows("ledger.reverted", ids=attempt_ids)}
