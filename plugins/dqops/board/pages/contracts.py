"""Contracts, their runs, and the reviews that wait for a person."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path as FilePath
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Path, Query, Response

from dqops.board import dag_runs
from dqops.board.access import Denied
from dqops.board.charts import chart
from dqops.board.downloads import rows_download
from dqops.board.project_files import read_contracts
from dqops.board.rendering import url
from dqops.board.request import BoardRequest, EditorRequest, Id, Paged, PageNumber, ViewerRequest
from dqops.core.resources import resource_id
from dqops.marts.blocks import read_text
from dqops.messages import message
from dqops.quality.checks.results import explain_share
from dqops.quality.contracts import reviews
from dqops.quality.contracts.dispatch import list_due
from dqops.quality.contracts.files import file_names, find_project_contract
from dqops.quality.contracts.model import Contract
from dqops.settings.yaml_file import FileError

router = APIRouter()

DAG = "dqops_contracts"
CHART_POINTS = 30
MAX_REVIEWS = 2000


@router.get("/contracts")
def contracts(request: ViewerRequest, page: PageNumber = 1) -> Response:
    """List the project's contracts, and those that a user's own DAG has run from a file elsewhere."""
    declared, invalid = read_contracts(request.ctx)
    by_id = {contract.id: contract for contract in declared}
    listed = request.paged("contracts.list", page, declared=list(by_id))
    return request.render(
        "contracts",
        contracts=listed,
        declared=by_id,
        due=_next_due(request, [by_id[row.contract_id] for row in listed.rows if row.contract_id in by_id]),
        sparks={row.contract_id: chart([("", score) for score in row.scores], top=100) for row in listed.rows},
        invalid={path.name: error.problems[0] for path, error in invalid.items()},
        broken={
            row.contract_id
            for row in listed.rows
            if row.contract_id not in by_id and _find_broken(invalid, row.contract_id)
        },
        is_paused=bool(dag_runs.paused_dags([DAG])),
    )


@router.get("/contracts/view")
def contract(request: ViewerRequest, contract_id: Annotated[str, Query(alias="id")], page: PageNumber = 1) -> Response:
    started = request.last_run(resource_id("contract", contract_id), DAG)
    valid, invalid = read_contracts(request.ctx)
    declared = next((each for each in valid if each.id == contract_id), None)
    broken = {} if declared else _find_broken(invalid, contract_id)
    recent = reviews.list_runs(request.ctx, contract_id, limit=CHART_POINTS)
    if not (declared or recent or broken):
        raise Denied(404, message("board.not_found"))
    scores = defaultdict(list)
    for run in reversed(recent):
        for dimension, score in {"overall": run.score, **dict(sorted(run.dimension_scores.items()))}.items():
            if score is not None:
                scores[dimension].append((f"{request.wording.day(run.started_at)} {run.started_at:%H:%M}", score))
    return request.render(
        "contract",
        contract_id=contract_id,
        contract=declared,
        due=_next_due(request, [declared] if declared else []),
        charts={dimension: chart(points, top=100) for dimension, points in scores.items()},
        runs=request.paged("contracts.runs", page, contract=contract_id),
        invalid=broken,
        started=started,
        last_ran_at=recent[0].started_at if recent else None,
        refresh=bool(started and started.is_active),
    )


@router.post("/contracts/run")
def run_now(request: EditorRequest, contract: Annotated[str, Form()]) -> Response:
    declared = find_project_contract(request.ctx, contract)
    request.start_dag(DAG, declared.resource_id, {"contracts": [declared.id]})
    return request.redirect("contract_run", url("contracts/view", id=declared.id))


@router.get("/contracts/runs/{run}")
def contract_run(
    request: ViewerRequest, run: Id, status: Literal["", "fail", "error", "skipped", "pass"] = "", page: PageNumber = 1
) -> Response:
    row = request.one("contracts.run", run=run)
    return request.render(
        "contract_run",
        run=row,
        status=status,
        results=request.paged("contracts.results", page, run=run, status=status, with_rows=request.visitor.is_editor),
        review=reviews.get_review(request.ctx, row.review) if row.review else None,
        triages=reviews.list_triages(request.ctx, row.review) if row.review else [],
        triage_states=reviews.TRIAGE_STATES,
        explain_share=explain_share,
    )


@router.get("/contracts/runs/{run}/rows/{position}")
def failing_rows(request: EditorRequest, run: Id, position: Annotated[int, Path(ge=0, lt=2**31)]) -> Response:
    """Download the failing rows that the run kept, with sensitive values still masked."""
    kept = request.one("contracts.samples", run=run, position=position)
    return rows_download(f"{kept.check_id}.csv", kept.rows)


@router.get("/reviews")
def review_list(
    request: ViewerRequest, show: Literal["waiting", "mine", "all"] = "waiting", page: PageNumber = 1
) -> Response:
    assignee = request.user if show == "mine" else None
    listed = reviews.list_reviews(request.ctx, assignee=assignee, everything=show == "all", limit=MAX_REVIEWS)
    return request.render("reviews", reviews=Paged.of(listed, page), show=show)


@router.get("/reviews/{review_id}")
def review(request: ViewerRequest, review_id: Id) -> Response:
    return contract_run(request, reviews.get_review(request.ctx, review_id).run)


@router.post("/reviews/{review_id}")
def triage(
    request: EditorRequest, review_id: Id, state: Annotated[reviews.Triage, Form()], note: Annotated[str, Form()] = ""
) -> Response:
    review = reviews.triage(request.ctx, review_id, state, request.user, note.strip() or None)
    return request.redirect("triaged", url(f"contracts/runs/{review.run}"))


def _find_broken(invalid: Mapping[FilePath, FileError], contract_id: str) -> dict[str, str]:
    """The problems of each invalid file that seems to be this contract's, by its name or its `id` line."""
    id_line = re.compile(rf"""^[ \t]*["']?id["']?[ \t]*:[ \t]*["']?{re.escape(contract_id)}["', \t]*$""", re.MULTILINE)
    return {
        path.name: " ".join(error.problems)
        for path, error in invalid.items()
        if contract_id in file_names(path) or id_line.search(read_text(path))
    }


def _next_due(request: BoardRequest, declared: Sequence[Contract]) -> dict[str, datetime | None]:
    """When each scheduled contract next comes due, or None if one of its objects is due already."""
    now = datetime.now(UTC)
    with request.ctx.warehouse.read() as tx:
        is_due = list_due(tx, declared, now)
    return {
        contract.id: None if is_due[contract.id] else min(schedule.next_end(now) for schedule in schedules)
        for contract in declared
        if (schedules := {each.schedule for each in contract.objects if each.schedule})
    }
