"""Repairs with their evidence, and how far each class may go without a person."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Response

from dqops.board import dag_runs
from dqops.board.pages.drift import gate_outcomes
from dqops.board.rendering import url
from dqops.board.request import AnyVisit, EditorVisit, Id, PageNumber
from dqops.loading.drift.changes import RepairClass
from dqops.loading.repair import autonomy, decisions
from dqops.loading.repair.records import WAITING

router = APIRouter(prefix="/repairs")

# A rejected version is repaired by the rescue stage, which the repair stage starts.
DAG, RESCUE_DAG = "dqops_repair", "dqops_rescue"
# An approval copies the table. Up to this size that takes a second or two, and the person sees the result at once.
MAX_CELLS_IN_REQUEST = 500_000


@router.get("")
def repairs(visit: AnyVisit, show: Literal["all", "waiting", "applied"] = "all", page: PageNumber = 1) -> Response:
    return visit.page(
        "repairs",
        repairs=visit.paged("repairs.list", page, show=show),
        show=show,
        classes=autonomy.list_autonomy(visit.ctx),
        levels=autonomy.LEVELS,
        required_bound=autonomy.REQUIRED_BOUND,
    )


@router.post("/autonomy")
def set_autonomy(
    visit: EditorVisit, repair_class: Annotated[RepairClass, Form()], level: Annotated[autonomy.Level, Form()]
) -> Response:
    autonomy.set_level(visit.ctx, visit.visitor.name, repair_class, level)
    return visit.done("autonomy", url("repairs"))


@router.get("/{repair_id}")
def repair(visit: EditorVisit, repair_id: Id) -> Response:
    found = visit.one("repairs.one", id=repair_id)
    running = dag_runs.under_way(DAG, RESCUE_DAG)
    return visit.page(
        "repair",
        repair=found,
        waits=found.status in WAITING,
        is_small=_is_small(found),
        gates=gate_outcomes(found) if found.verdict else None,
        history=visit.rows("repairs.history", id=repair_id),
        autonomy=next(each for each in autonomy.list_autonomy(visit.ctx) if each.repair_class == found.repair_class),
        running=running,
        refresh=bool(running) or (found.status in WAITING and found.approved_by is not None),
    )


@router.post("/{repair_id}/approve")
def approve(visit: EditorVisit, repair_id: Id) -> Response:
    found, address = visit.one("repairs.one", id=repair_id), url(f"repairs/{repair_id}")
    if _is_small(found):
        decisions.approve(visit.ctx, visit.visitor.name, repair_id)
        return visit.done("approved", address)
    decisions.approve_later(visit.ctx, visit.visitor.name, repair_id)
    visit.start(DAG, f"repair::{repair_id}", {})
    return visit.done("approving", address)


@router.post("/{repair_id}/reject")
def reject(visit: EditorVisit, repair_id: Id, reason: Annotated[str, Form()] = "") -> Response:
    decisions.reject(visit.ctx, visit.visitor.name, repair_id, reason.strip() or None)
    return visit.done("rejected", url(f"repairs/{repair_id}"))


@router.post("/{repair_id}/revert")
def revert(visit: EditorVisit, repair_id: Id, reason: Annotated[str, Form()] = "") -> Response:
    decisions.revert(visit.ctx, visit.visitor.name, repair_id, reason.strip() or None)
    return visit.done("reverted", url(f"repairs/{repair_id}"))


def _is_small(repair: Any) -> bool:
    return bool(repair.verification and repair.verification["rows"] * len(repair.new_columns) <= MAX_CELLS_IN_REQUEST)
