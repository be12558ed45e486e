"""Every finding, and what a person decides about one."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Response
from pydantic import BaseModel

from dqops.board.rendering import url
from dqops.board.request import AnyVisit, EditorVisit, Id, PageNumber
from dqops.findings import triage

router = APIRouter(prefix="/findings")

RELATED = 12


class Filters(BaseModel):
    """`attention` is what is open, above `info`, and neither muted nor acknowledged."""

    q: str = ""
    state: Literal["open", "attention", "acknowledged", "muted", "resolved", "all"] = "open"
    severity: Literal["", "critical", "warn", "info"] = ""
    mode: str = ""
    resource: str = ""
    page: PageNumber = 1


@router.get("")
def findings(visit: AnyVisit, filters: Annotated[Filters, Query()]) -> Response:
    found = visit.paged("findings.list", filters.page, **filters.model_dump())
    return visit.page("findings", found=found, filters=filters, modes=visit.rows("findings.modes"))


@router.get("/{finding_id}")
def finding(visit: AnyVisit, finding_id: Id) -> Response:
    found = visit.one("findings.one", id=finding_id)
    return visit.page(
        "finding",
        finding=found,
        history=visit.rows("findings.history", id=finding_id),
        upstream=visit.rows("findings.upstream", id=finding_id, resource=found.resource_id, limit=RELATED),
        marts=visit.paged("findings.marts_affected", 1, RELATED, resource=found.resource_id),
    )


@router.post("/{finding_id}/acknowledge")
def acknowledge(visit: EditorVisit, finding_id: Id) -> Response:
    triage.acknowledge(visit.ctx, visit.visitor.name, finding_id)
    return visit.done("acknowledged", url(f"findings/{finding_id}"))


@router.post("/{finding_id}/mute")
def mute(
    visit: EditorVisit, finding_id: Id, days: Annotated[int, Form(ge=1, le=3650)], reason: Annotated[str, Form()] = ""
) -> Response:
    triage.mute(visit.ctx, visit.visitor.name, finding_id, reason, datetime.now(UTC) + timedelta(days=days))
    return visit.done("muted", url(f"findings/{finding_id}"))


@router.post("/{finding_id}/unmute")
def unmute(visit: EditorVisit, finding_id: Id) -> Response:
    triage.unmute(visit.ctx, visit.visitor.name, finding_id)
    return visit.done("unmuted", url(f"findings/{finding_id}"))
