"""The latest verdict on each resource, gate by gate, and which signatures recur."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Response

from dqops.board.rendering import url
from dqops.board.request import EditorRequest, PageNumber, ViewerRequest
from dqops.loading.drift.acceptance import can_withdraw
from dqops.loading.drift.snapshot import version_name
from dqops.loading.drift.verdict import GATES
from dqops.loading.repair.decisions import accept_change, undo_acceptance

router = APIRouter(prefix="/drift")

Shown = Literal["changed", "unexplained", "unattributable", "exonerated", "no_change"]
LISTED_SIGNATURES = 8


@router.get("")
def drift(request: ViewerRequest, verdict: Shown = "changed", q: str = "", page: PageNumber = 1) -> Response:
    return request.render(
        "drift",
        verdicts=request.paged("drift.list", page, verdict=verdict, q=q),
        verdict=verdict,
        q=q,
        signatures=request.rows("drift.signatures", limit=LISTED_SIGNATURES),
    )


@router.get("/view")
def verdict(request: ViewerRequest, resource: Annotated[str, Query(alias="id")]) -> Response:
    row = request.one("drift.one", resource=resource)
    gates = gate_outcomes(row.verdict, row.gate, row.abstained)
    with request.ctx.warehouse.read() as tx:
        may_undo = can_withdraw(tx, resource, row.version, row.revision)
    version = version_name(row.version, row.revision)
    return request.render("verdict", verdict=row, gates=gates, version=version, may_undo=may_undo)


@router.post("/accept")
def accept(request: EditorRequest, resource: Annotated[str, Form()], version: Annotated[str, Form()]) -> Response:
    accept_change(request.ctx, request.user, resource, version)
    return request.redirect("drift_accepted", url("drift/view", id=resource))


@router.post("/unaccept")
def unaccept(request: EditorRequest, resource: Annotated[str, Form()], version: Annotated[str, Form()]) -> Response:
    undo_acceptance(request.ctx, request.user, resource, version)
    return request.redirect("drift_unaccepted", url("drift/view", id=resource))


def gate_outcomes(verdict: str, exonerated_by: str | None, abstained: list[str]) -> dict[str, str]:
    """Return each gate's answer. The gates run in order until one exonerates, and none runs if nothing changed."""
    outcomes = {}
    is_reached = verdict != "no_change"
    for gate in GATES:
        if not is_reached:
            outcomes[gate] = "skipped"
        elif gate == exonerated_by:
            outcomes[gate], is_reached = "exonerated", False
        else:
            outcomes[gate] = "abstained" if gate in abstained else "no"
    return outcomes
