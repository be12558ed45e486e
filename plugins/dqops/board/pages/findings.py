"""The pages that list findings, and check one again, acknowledge or mute it, or take that back."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Response
from pydantic import BaseModel

from dqops.board.pages.retirement import has_left_project
from dqops.board.rendering import url
from dqops.board.request import EditorRequest, Id, PageNumber, ViewerRequest
from dqops.core.resources import resource_id
from dqops.findings import triage
from dqops.stages.places import Places

router = APIRouter(prefix="/findings")

MAX_RELATED = 12
RECHECK_DAG = "dqops_recheck"


class Filters(BaseModel):
    """`attention` is what is open, above `info`, and neither muted nor acknowledged."""

    q: str = ""
    state: Literal["open", "attention", "acknowledged", "muted", "resolved", "all"] = "open"
    severity: Literal["", "critical", "warn", "info"] = ""
    mode: str = ""
    resource: str = ""
    page: PageNumber = 1


@router.get("")
def findings(request: ViewerRequest, filters: Annotated[Filters, Query()]) -> Response:
    listed = request.paged("findings.list", filters.page, **filters.model_dump())
    has_left = bool(filters.resource) and has_left_project(request, filters.resource)
    modes = request.rows("findings.modes")
    return request.render("findings", found=listed, filters=filters, modes=modes, has_left=has_left)


@router.get("/{finding_id}")
def finding(request: ViewerRequest, finding_id: Id) -> Response:
    recheck = request.last_run(resource_id("finding", finding_id), RECHECK_DAG)
    row = request.one("findings.one", id=finding_id)
    places = Places(request.ctx, [finding_id])
    return request.render(
        "finding",
        finding=row,
        place=places.find(finding_id),
        listing=places.find_sql(finding_id) if request.visitor.is_editor else None,  # SQL may quote values
        recheck=recheck,
        refresh=bool(recheck and recheck.is_active),
        gaps=[gap for gap in request.rows("gaps.of_resource", resource=row.resource_id) if gap.mode == row.mode],
        history=request.rows("findings.history", id=finding_id),
        upstream=request.rows("findings.upstream", id=finding_id, resource=row.resource_id, limit=MAX_RELATED),
        marts=request.paged("findings.marts_affected", 1, MAX_RELATED, resource=row.resource_id),
    )


@router.post("/{finding_id}/check")
def check_again(request: EditorRequest, finding_id: Id) -> Response:
    request.one("findings.one", id=finding_id)
    request.start_dag(RECHECK_DAG, resource_id("finding", finding_id), {"finding": finding_id})
    return request.redirect("recheck", url(f"findings/{finding_id}"))


@router.post("/{finding_id}/acknowledge")
def acknowledge(request: EditorRequest, finding_id: Id, severity: Annotated[str, Form()] = "") -> Response:
    triage.acknowledge(request.ctx, request.user, finding_id, seen=severity)
    return request.redirect("acknowledged", url(f"findings/{finding_id}"))


@router.post("/{finding_id}/unacknowledge")
def unacknowledge(request: EditorRequest, finding_id: Id) -> Response:
    triage.unacknowledge(request.ctx, request.user, finding_id)
    return request.redirect("unacknowledged", url(f"findings/{finding_id}"))


@router.post("/{finding_id}/mute")
def mute(
    request: EditorRequest,
    finding_id: Id,
    days: Annotated[int, Form(ge=1, le=3650)],
    reason: Annotated[str, Form()] = "",
    severity: Annotated[str, Form()] = "",
) -> Response:
    triage.mute(request.ctx, request.user, finding_id, reason, datetime.now(UTC) + timedelta(days=days), seen=severity)
    return request.redirect("muted", url(f"findings/{finding_id}"))


@router.post("/{finding_id}/unmute")
def unmute(request: EditorRequest, finding_id: Id) -> Response:
    triage.unmute(request.ctx, request.user, finding_id)
    return request.redirect("unmuted", url(f"findings/{finding_id}"))
