"""What the page of every table shows: its findings, checks, series, versions and lineage."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dqops.board import lineage_layout
from dqops.board.pages.findings import Filters
from dqops.board.pages.monitors import Drawn, draw_overview
from dqops.board.request import BoardRequest, Paged
from dqops.board.table_states import TableState, read_table_states
from dqops.core.resources import kind_of

SHOWN_CHECKS = 12
SHOWN_SERIES = 3
SHOWN_VERSIONS = 8
DRAWN_MARTS = 16
DRAWN_SOURCES = 5


@dataclass(frozen=True)
class Table:
    resource_id: str
    findings: Paged
    gaps: Sequence[Any]
    checks: Paged
    expectations: Sequence[Any]
    series: Sequence[Drawn]
    versions: Sequence[Any]
    picture: lineage_layout.Picture
    sources: Mapping[str, Any]
    """For each node of the picture that is read by another, its edge."""
    states: Mapping[str, TableState]


def read_table(request: BoardRequest, resource: str) -> Table:
    edges = _read_edges(request, resource)
    ids = list(dict.fromkeys([*(edge.source for edge in edges), *(edge.reader for edge in edges), resource]))
    states = read_table_states(request, ids)  # before the rest, as it reads the runs that may change it
    return Table(
        resource,
        findings=request.paged("findings.list", 1, **Filters(resource=resource).model_dump()),
        gaps=request.rows("gaps.of_resource", resource=resource),
        checks=request.paged("tables.checks", 1, SHOWN_CHECKS, resource=resource),
        expectations=request.rows("tables.expectations", resource=resource),
        series=draw_overview(request, resource)[:SHOWN_SERIES],
        versions=request.rows("tables.versions", resource=resource, limit=SHOWN_VERSIONS),
        picture=lineage_layout.draw(ids, list(dict.fromkeys((edge.source, edge.reader) for edge in edges))),
        sources={edge.source: edge for edge in edges},
        states=states,
    )


def _read_edges(request: BoardRequest, resource: str) -> list[Any]:
    """A mart has the marts on each side of it. Any other table has its neighbours, and the marts after those."""
    if kind_of(resource) != "mart":
        return request.rows("tables.lineage", resource=resource, limit=DRAWN_MARTS)
    feeding = [row.mart_id for row in request.rows("marts.feeding", resource=resource, marts=DRAWN_MARTS)]
    return request.rows("marts.lineage", resource=resource, feeding=feeding, marts=DRAWN_MARTS, sources=DRAWN_SOURCES)
