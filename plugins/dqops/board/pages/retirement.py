"""Retire a resource that has left the project. Its findings, its table and the holds that it causes offer that."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from dqops.board.rendering import url
from dqops.board.request import BoardRequest, EditorRequest
from dqops.loading import retirement

router = APIRouter()


@router.post("/resources/retire")
def retire(request: EditorRequest, resource: Annotated[str, Form()], mart: Annotated[str, Form()] = "") -> Response:
    """Retire a resource. `mart` is the resource id of the mart that it holds back, if the person came from there."""
    retirement.retire(request.ctx, request.user, resource)
    address = url("marts/view", id=mart) if mart else url("findings", resource=resource, state="all")
    return request.redirect("retired", address)


def has_left_project(request: BoardRequest, resource: str) -> bool:
    with request.ctx.warehouse.read() as tx:
        return bool(retirement.find_departed(request.ctx, tx, [resource]))
