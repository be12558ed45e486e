"""The pages of repairs, with their evidence, and the autonomy level of each repair class."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Response

from dqops.board.dag_runs import require_runnable
from dqops.board.pages.drift import gate_outcomes
from dqops.board.rendering import url
from dqops.board.request import EditorRequest, Id, PageNumber, ViewerRequest
from dqops.core.resources import resource_id
from dqops.loading.drift.changes import RepairClass
from dqops.loading.repair import autonomy, decisions
from dqops.loading.repair.records import WAITING

router = APIRouter(prefix="/repairs")

# A rejected version is repaired by the rescue stage, which the repair stage starts.
DAG = "dqops_repair"
# An approval copies the table. Up to this size that takes a second or two, and the person sees the result at once.
MAX_CELLS_IN_REQUEST = 500_000


@router.get("")
def repairs(
    request: ViewerRequest, show: Literal["all", "waiting", "applied"] = "all", page: PageNumber = 1
) -> Response:
    return request.render(
        "repairs",
        repairs=request.paged("repairs.list", page, show=show),
        show=show,
        classes=autonomy.list_autonomy(request.ctx),
        levels=autonomy.LEVELS,
        required_bound=autonomy.REQUIRED_BOUND,
    )


@router.post("/autonomy")
def set_autonomy(
    request: EditorRequest, repair_class: Annotated[RepairClass, Form()], level: Annotated[autonomy.Level, Form()]
) -> Response:
    autonomy.set_level(request.ctx, request.user, repair_class, level)
    return request.redirect("autonomy", url("repairs"))


@router.get("/{repair_id}")
def repair(request: EditorRequest, repair_id: Id) -> Response:
    started = request.last_run(resource_id("repair", repair_id), DAG)
    row = request.one("repairs.one", id=repair_id)
    is_queued = row.status in WAITING and row.approved_by is not None
    return request.render(
        "repair",
        repair=row,
        waits=row.status in WAITING,
        actions=decisions.list_actions(request.ctx, repair_id),
        gates=gate_outcomes(row.verdict, row.gate, row.abstained) if row.verdict else None,
        history=request.rows("repairs.history", id=repair_id),
        autonomy=next(each for each in autonomy.list_autonomy(request.ctx) if each.repair_class == row.repair_class),
        started=started if is_queued else None,
        refresh=is_queued,
    )


@router.post("/{repair_id}/approve")
def approve(request: EditorRequest, repair_id: Id, seen: Annotated[str | None, Form()] = None) -> Response:
    row, address = request.one("repairs.one", id=repair_id), url(f"repairs/{repair_id}")
    if _is_small(row.verification, row.new_columns):
        hold = decisions.approve(request.ctx, request.user, repair_id, seen=seen)
        return request.redirect("approved_but_held" if hold else "approved", address)
    require_runnable(request.visitor, DAG)
    decisions.approve_later(request.ctx, request.user, repair_id, seen=seen)
    request.start_dag(DAG, resource_id("repair", repair_id), {})
    return request.redirect("approving", address)


@router.post("/{repair_id}/reject")
def reject(request: EditorRequest, repair_id: Id, reason: Annotated[str, Form()] = "") -> Response:
    decisions.reject(request.ctx, request.user, repair_id, reason.strip() or None)
    return request.redirect("rejected", url(f"repairs/{repair_id}"))


@router.post("/{repair_id}/revert")
def revert(request: EditorRequest, repair_id: Id, reason: Annotated[str, Form()] = "") -> Response:
    decisions.revert(request.ctx, request.user, repair_id, reason.strip() or None)
    return request.redirect("reverted", url(f"repairs/{repair_id}"))


def _is_small(verification: dict[str, Any] | None, columns: list[str]) -> bool:
    return bool(verification and verification["rows"] * len(columns) <= MAX_CELLS_IN_REQUEST)
