"""Search all tables, and show one: a mart, a source, or a table that another tool makes."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from dqops.board.access import Denied
from dqops.board.pages import marts
from dqops.board.pages.retirement import has_left_project
from dqops.board.project_files import read_mart_files
from dqops.board.request import PageNumber, ViewerRequest
from dqops.board.table_sections import read_table
from dqops.board.table_states import read_table_states
from dqops.core.resources import kind_of
from dqops.messages import message

router = APIRouter(prefix="/tables")


@router.get("")
def tables(
    request: ViewerRequest, kind: Literal["", "mart", "source", "watch"] = "", q: str = "", page: PageNumber = 1
) -> Response:
    listed = request.paged("tables.list", page, kind=kind, q=q, invalid=list(read_mart_files(request.ctx).problems))
    states = read_table_states(request, [row.resource_id for row in listed.rows])
    return request.render("tables", tables=listed, states=states, kind=kind, q=q)


@router.get("/view")
def table(request: ViewerRequest, resource: Annotated[str, Query(alias="id")]) -> Response:
    """Marts and watched relations have more to show, so they have a template of their own."""
    facts = request.one("tables.one", resource=resource)
    if kind_of(resource) == "mart" or facts.is_watched:
        return marts.mart(request, resource)
    sections = read_table(request, resource)
    if not (facts.is_known or sections.versions or sections.checks.rows or sections.picture.curves):
        raise Denied(404, message("board.not_found"))
    return request.render("table", facts=facts, table=sections, has_left=has_left_project(request, resource))
