"""The pages of incidents: the findings that share a cause, what they affect, and what changed just before."""

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from dqops.board.rendering import url
from dqops.board.request import Id, Paged, PageNumber, ViewerRequest
from dqops.findings.lineage.impact import describe_change, find_impact
from dqops.findings.lineage.incidents import Incidents

router = APIRouter(prefix="/incidents")

MAX_LISTED = 50  # of each list on an incident's page


@router.get("")
def incidents(request: ViewerRequest, page: PageNumber = 1) -> Response:
    found = Incidents(request.ctx.warehouse).list_spread()
    return request.render("incidents", found=Paged.of(found, page))


@router.get("/{finding_id}")
def incident(request: ViewerRequest, finding_id: Id) -> Response:
    """An alert links here, so once the finding is in no incident this leads to its own page."""
    known = Incidents(request.ctx.warehouse, around=[finding_id])
    if not (found := known.by_finding.get(finding_id)):
        return RedirectResponse(url(f"findings/{finding_id}"), 303)
    impact = find_impact(known, found.members)
    changes = [describe_change(each) for each in impact.changes[:MAX_LISTED]]
    return request.render("incident", incident=found, impact=impact, changes=changes, limit=MAX_LISTED)
