"""The rows that were set aside from a source or a mart."""

from fastapi import APIRouter, Response

from dqops.board.request import PAGE_SIZE, EditorRequest, Paged, PageNumber
from dqops.stages import quarantine

router = APIRouter(prefix="/quarantine")


@router.get("")
def rows(
    request: EditorRequest, id: str, version: int | None = None, reason: str = "", page: PageNumber = 1
) -> Response:
    """Show one version's rows: by default the served one's. A resolved finding may lead here when none are left."""
    entries = quarantine.list_entries(request.ctx, id, everything=True)
    entry = min(entries, key=lambda each: (each.version != version, each.role != "served"), default=None)
    found = quarantine.Page([], 0)
    if entry:
        offset = (page - 1) * PAGE_SIZE
        found = quarantine.read_rows(request.ctx, entry, reason=reason or None, limit=PAGE_SIZE, offset=offset)
    columns = found.columns
    cells = [[each.row or "", ", ".join(each.reasons), *map(each.cells.get, columns)] for each in found.rows]
    shown = {"columns": columns, "rows": Paged(cells, page, found.total), "reason": reason}
    return request.render("quarantine", resource=id, entries=entries[:PAGE_SIZE], entry=entry, **shown)
