"""Every mart and watched relation, clean ones too."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Form, Query, Response

from dqops.board import dag_runs, lineage_layout
from dqops.board.charts import Band, Chart, chart
from dqops.board.pages.findings import Filters
from dqops.board.rendering import url
from dqops.board.request import AnyVisit, EditorVisit, PageNumber, Visit
from dqops.core.resources import resource_id
from dqops.quality.monitors.baseline import usual_rows

router = APIRouter(prefix="/marts")

DAG = "dqops_mart_build"
CHARTED = 30
DRAWN_MARTS = 16
DRAWN_SOURCES = 5


@router.get("")
def marts(visit: AnyVisit, kind: Literal["mart", "watch"] = "mart", q: str = "", page: PageNumber = 1) -> Response:
    listed = visit.paged("marts.list", page, kind=kind, q=q)
    sparks = {row.resource_id: chart([("", rows) for rows in row.counts]) for row in listed.rows}
    return visit.page("marts", marts=listed, sparks=sparks, kind=kind, q=q, kinds=visit.one("marts.kinds"))


@router.get("/view")
def mart(visit: AnyVisit, resource: Annotated[str, Query(alias="id")]) -> Response:
    found = visit.one("marts.one", resource=resource)
    running = dag_runs.under_way(DAG) if found.mart_id else {}
    return visit.page(
        "mart",
        mart=found,
        findings=visit.paged("findings.list", 1, **Filters(resource=resource).model_dump()),
        rows_chart=_rows_chart(visit, visit.rows("marts.row_counts", resource=resource, mart=found.mart_id)),
        builds=visit.rows("marts.builds", mart=found.mart_id),
        **_lineage(visit, resource),
        running=running,
        refresh=bool(running),
    )


@router.post("/rebuild")
def rebuild(visit: EditorVisit, mart: Annotated[str, Form()]) -> Response:
    resource = visit.one("marts.one", resource=resource_id("mart", mart)).resource_id
    visit.start(DAG, resource, {"marts": [mart]})
    return visit.done("rebuild", url("marts/view", id=resource))


def _rows_chart(visit: Visit, history: Sequence[Any]) -> Chart:
    """Each count, against the band that the expectations stage held it to."""
    zone, limits = ZoneInfo(visit.ctx.settings.schedule.timezone), visit.ctx.settings.checks.volume
    counts = [(row.at.astimezone(zone), row.row_count) for row in history]
    bands: list[Band | None] = []
    for position in range(len(counts))[-CHARTED:]:
        usual = usual_rows(counts[:position], counts[position][0]) if limits.enabled else None
        bands.append((usual * limits.collapse_below, usual * limits.explosion_above) if usual else None)
    return chart([(f"{visit.wording.day(at)} {at:%H:%M}", rows) for at, rows in counts[-CHARTED:]], bands)


def _lineage(visit: Visit, resource: str) -> dict[str, Any]:
    feeding = [row.mart_id for row in visit.rows("marts.feeding", resource=resource, marts=DRAWN_MARTS)]
    edges = visit.rows("marts.lineage", resource=resource, feeding=feeding, marts=DRAWN_MARTS, sources=DRAWN_SOURCES)
    ids = list(dict.fromkeys([*(edge.source for edge in edges), *(edge.reader for edge in edges), resource]))
    return {
        "picture": lineage_layout.draw(ids, [(edge.source, edge.reader) for edge in edges]),
        "sources": {edge.source: edge for edge in edges},
        "health": {row.resource_id: row for row in visit.rows("marts.health", resources=ids)},
    }
