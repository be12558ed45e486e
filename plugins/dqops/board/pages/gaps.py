"""The page that says what a run could not evaluate, and why."""

from fastapi import APIRouter, Response

from dqops.board.request import PageNumber, ViewerRequest

router = APIRouter()


@router.get("/gaps")
def gaps(request: ViewerRequest, run: str, page: PageNumber = 1) -> Response:
    return request.render("gaps", gaps=request.paged("gaps.of_run", page, run=run), run=run)
