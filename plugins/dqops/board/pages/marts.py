"""The pages of marts and watched relations, including those without findings."""

from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Form, Query, Response

from dqops.board.charts import Band, Chart, chart
from dqops.board.dag_runs import require_runnable
from dqops.board.pages import holds
from dqops.board.project_files import read_mart_files
from dqops.board.rendering import url
from dqops.board.request import BoardRequest, EditorRequest, PageNumber, ViewerRequest
from dqops.board.table_sections import read_table
from dqops.board.table_states import BUILD_DAG, read_table_states
from dqops.core.resources import name_of, resource_id
from dqops.messages.errors import failure
from dqops.quality.monitors.baseline import usual_rows
from dqops.stages import hold_requests

router = APIRouter(prefix="/marts")

CHART_POINTS = 30
LISTED_HOLDS = 5


@router.get("")
def marts(
    request: ViewerRequest, kind: Literal["mart", "watch"] = "mart", q: str = "", page: PageNumber = 1
) -> Response:
    invalid = list(read_mart_files(request.ctx).problems)
    listed = request.paged("marts.list", page, kind=kind, q=q, invalid=invalid)
    states = read_table_states(request, [row.resource_id for row in listed.rows])
    kinds = request.one("marts.kinds", invalid=invalid)
    sparks = {row.resource_id: chart([("", rows) for rows in row.counts]) for row in listed.rows}
    return request.render("marts", marts=listed, states=states, sparks=sparks, kind=kind, q=q, kinds=kinds)


@router.get("/view")
def mart(request: ViewerRequest, resource: Annotated[str, Query(alias="id")]) -> Response:
    restoring, table = request.active_run(resource, holds.DAG), read_table(request, resource)
    state = table.states[resource]
    row = request.one("marts.one", resource=resource, invalid=[name_of(resource)] if state.file_problems else [])
    about = {"resource": resource, "mart": row.mart_id}
    return request.render(
        "mart",
        mart=row,
        table=table,
        rows_chart=_rows_chart(request, resource, row.mart_id),
        builds=request.rows("marts.builds", mart=row.mart_id),
        state=state,
        holds=request.rows("holds.around_mart", **about, limit=LISTED_HOLDS),
        previous=next(iter(request.rows("holds.previous_build", **about)), None),
        asked=next(iter(request.rows("holds.latest_restore", **about)), None),
        running=restoring,
        refresh=bool(state.rebuild and state.rebuild.is_active),
    )


@router.post("/rebuild")
def rebuild(request: EditorRequest, mart: Annotated[str, Form()]) -> Response:
    resource, files = resource_id("mart", mart), read_mart_files(request.ctx)
    if mart in files.problems:
        raise failure("marts.file_invalid", problems=files.problems[mart])
    if mart not in files.marts:
        raise failure("marts.no_file", marts=[mart], folder="marts/")
    request.start_dag(BUILD_DAG, resource, {"marts": [mart]})
    return request.redirect("rebuild", url("marts/view", id=resource))


@router.post("/restore")
def restore(request: EditorRequest, mart: Annotated[str, Form()], build: Annotated[int, Form(lt=2**63)]) -> Response:
    resource = request.one("marts.one", resource=resource_id("mart", mart), invalid=[]).resource_id
    require_runnable(request.visitor, holds.DAG)
    if asked := hold_requests.request_restore(request.ctx, request.user, mart, build):
        request.start_dag(holds.DAG, resource, {"request": asked})
    return request.redirect("restoring" if asked else "restored_before", url("marts/view", id=resource))


def _rows_chart(request: BoardRequest, resource: str, mart_id: str | None) -> Chart:
    """Chart the row counts, each with the band that the expectations stage compared it to."""
    zone, limits = ZoneInfo(request.ctx.settings.schedule.timezone), request.ctx.settings.checks.volume
    history = request.rows("marts.row_counts", resource=resource, mart=mart_id)
    counts = [(row.at.astimezone(zone), row.row_count) for row in history]
    bands: list[Band | None] = []
    for position in range(max(0, len(counts) - CHART_POINTS), len(counts)):
        usual = usual_rows(counts[:position], counts[position][0]) if limits.enabled else None
        bands.append((usual * limits.collapse_below, usual * limits.explosion_above) if usual else None)
    return chart([(f"{request.wording.day(at)} {at:%H:%M}", rows) for at, rows in counts[-CHART_POINTS:]], bands)
