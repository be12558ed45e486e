"""The first page: everything that waits for a person, as the view `dqops.inbox` lists it."""

from typing import Literal, get_args

from fastapi import APIRouter, Response

from dqops.board.request import PAGE_SIZE, Badge, Paged, PageNumber, ViewerRequest
from dqops.stages import CHAIN

router = APIRouter()

Kind = Literal["", "hold", "repair", "review", "change", "anomaly", "problem", "suggestions"]


@router.get("/")
def inbox(request: ViewerRequest, kind: Kind = "", page: PageNumber = 1) -> Response:
    counts = dict(request.rows("inbox.kinds"))
    counts[""] = sum(counts.values())
    rows = request.rows("inbox.list", kind=kind, limit=PAGE_SIZE, offset=(page - 1) * PAGE_SIZE)
    return request.render(
        "inbox",
        items=Paged(rows, page, counts.get(kind, 0)),
        kind=kind,
        counts={each: counts.get(each, 0) for each in get_args(Kind) if each in counts or each == kind},
        finished_at=request.one("inbox.last_run", stages=list(CHAIN)).finished_at,
    )


@router.get("/badge")
def badge(request: ViewerRequest) -> Badge:
    """The page's script asks for it, to keep the navigation's count current."""
    return request.badge()
