"""The latest verdict on each resource, gate by gate, and which signatures recur."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Query, Response

from dqops.board.rendering import url
from dqops.board.request import AnyVisit, EditorVisit, PageNumber
from dqops.loading.drift import drift_findings
from dqops.loading.drift.verdict import GATES

router = APIRouter(prefix="/drift")

Shown = Literal["changed", "unexplained", "unattributable", "exonerated", "no_change"]
LISTED_SIGNATURES = 8


@router.get("")
def drift(visit: AnyVisit, verdict: Shown = "changed", q: str = "", page: PageNumber = 1) -> Response:
    return visit.page(
        "drift",
        verdicts=visit.paged("drift.list", page, verdict=verdict, q=q),
        verdict=verdict,
        q=q,
        signatures=visit.rows("drift.signatures", limit=LISTED_SIGNATURES),
    )


@router.get("/view")
def verdict(visit: AnyVisit, resource: Annotated[str, Query(alias="id")]) -> Response:
    found = visit.one("drift.one", resource=resource)
    return visit.page("verdict", verdict=found, gates=gate_outcomes(found))


@router.post("/accept")
def accept(visit: EditorVisit, resource: Annotated[str, Form()]) -> Response:
    drift_findings.accept(visit.ctx, visit.visitor.name, resource)
    return visit.done("drift_accepted", url("drift/view", id=resource))


def gate_outcomes(verdict: Any) -> dict[str, str]:
    """The gates run in order until one exonerates, and none runs when nothing has changed."""
    outcomes = {}
    is_reached = verdict.verdict != "no_change"
    for gate in GATES:
        if not is_reached:
            outcomes[gate] = "skipped"
        elif gate == verdict.gate:
            outcomes[gate], is_reached = "exonerated", False
        else:
            outcomes[gate] = "abstained" if gate in verdict.abstained else "no"
    return outcomes
