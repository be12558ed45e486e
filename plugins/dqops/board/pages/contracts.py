"""Contracts, their runs, and the reviews that wait for a person."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Path, Query, Response

from dqops.board import dag_runs
from dqops.board.access import Denied
from dqops.board.charts import chart
from dqops.board.downloads import rows_download
from dqops.board.project_files import cached
from dqops.board.rendering import url
from dqops.board.request import AnyVisit, EditorVisit, Id, Paged, PageNumber, Visit
from dqops.messages import message
from dqops.quality.contracts import reviews
from dqops.quality.contracts.dispatch import due_intervals
from dqops.quality.contracts.files import Files, contract_files, declared_contract, project_contracts
from dqops.quality.contracts.model import Contract

router = APIRouter()

DAG = "dqops_contracts"
CHARTED = 30
MAX_REVIEWS = 2000


@router.get("/contracts")
def contracts(visit: AnyVisit, page: PageNumber = 1) -> Response:
    """Those of the project, and those that a DAG of the user's own has run from elsewhere."""
    declared, invalid = _declared(visit)
    by_id = {contract.id: contract for contract in declared}
    listed = visit.paged("contracts.list", page, declared=list(by_id))
    return visit.page(
        "contracts",
        contracts=listed,
        declared=by_id,
        due=_next_due(visit, [by_id[row.contract_id] for row in listed.rows if row.contract_id in by_id]),
        sparks={row.contract_id: chart([("", score) for score in row.scores], top=100) for row in listed.rows},
        invalid={path.name: error.problems[0] for path, error in invalid.items()},
        is_paused=bool(dag_runs.paused([DAG])),
    )


@router.get("/contracts/view")
def contract(visit: AnyVisit, contract_id: Annotated[str, Query(alias="id")], page: PageNumber = 1) -> Response:
    declared = next((each for each in _declared(visit)[0] if each.id == contract_id), None)
    recent = reviews.list_runs(visit.ctx, contract_id, limit=CHARTED)
    if not declared and not recent:
        raise Denied(404, message("board.not_found"))
    scores = defaultdict(list)
    for run in reversed(recent):
        for dimension, score in {"overall": run.score, **dict(sorted(run.dimension_scores.items()))}.items():
            if score is not None:
                scores[dimension].append((f"{visit.wording.day(run.started_at)} {run.started_at:%H:%M}", score))
    running = dag_runs.under_way(DAG)
    return visit.page(
        "contract",
        contract_id=contract_id,
        contract=declared,
        due=_next_due(visit, [declared] if declared else []),
        charts={dimension: chart(points, top=100) for dimension, points in scores.items()},
        runs=visit.paged("contracts.runs", page, contract=contract_id),
        running=running,
        refresh=bool(running),
    )


@router.post("/contracts/run")
def run_now(visit: EditorVisit, contract: Annotated[str, Form()]) -> Response:
    declared = declared_contract(visit.ctx, contract)
    visit.start(DAG, declared.resource_id, {"contracts": [declared.id]})
    return visit.done("contract_run", url("contracts/view", id=declared.id))


@router.get("/contracts/runs/{run}")
def contract_run(
    visit: AnyVisit, run: Id, status: Literal["", "fail", "error", "skipped", "pass"] = "", page: PageNumber = 1
) -> Response:
    found = visit.one("contracts.run", run=run)
    return visit.page(
        "contract_run",
        run=found,
        status=status,
        results=visit.paged("contracts.results", page, run=run, status=status, with_rows=visit.visitor.is_editor),
        review=reviews.get_review(visit.ctx, found.review) if found.review else None,
        triage_states=reviews.TRIAGE_STATES,
    )


@router.get("/contracts/runs/{run}/rows/{position}")
def failing_rows(visit: EditorVisit, run: Id, position: Annotated[int, Path(ge=0, lt=2**31)]) -> Response:
    """The rows that the run kept, masked as it masked them."""
    kept = visit.one("contracts.samples", run=run, position=position)
    return rows_download(f"{kept.check_id}.csv", kept.rows)


@router.get("/reviews")
def review_list(visit: AnyVisit, show: Literal["waiting", "mine", "all"] = "waiting", page: PageNumber = 1) -> Response:
    assignee = visit.visitor.name if show == "mine" else None
    found = reviews.list_reviews(visit.ctx, assignee=assignee, everything=show == "all", limit=MAX_REVIEWS)
    return visit.page("reviews", reviews=Paged.of(found, page), show=show)


@router.get("/reviews/{review_id}")
def review(visit: AnyVisit, review_id: Id) -> Response:
    return contract_run(visit, reviews.get_review(visit.ctx, review_id).run)


@router.post("/reviews/{review_id}")
def triage(
    visit: EditorVisit, review_id: Id, state: Annotated[reviews.Triage, Form()], note: Annotated[str, Form()] = ""
) -> Response:
    decided = reviews.triage(visit.ctx, review_id, state, visit.visitor.name, note.strip() or None)
    return visit.done("triaged", url(f"contracts/runs/{decided.run}"))


def _declared(visit: Visit) -> Files:
    return project_contracts(visit.ctx, cached(visit.ctx, "contracts", contract_files))


def _next_due(visit: Visit, declared: Sequence[Contract]) -> dict[str, datetime | None]:
    """When each scheduled contract next comes due, or None if one of its objects is due already."""
    now = datetime.now(UTC)
    with visit.ctx.warehouse.read() as tx:
        return {
            contract.id: None if due_intervals(tx, contract, now) else min(each.next_end(now) for each in schedules)
            for contract in declared
            if (schedules := {each.schedule for each in contract.objects if each.schedule})
        }
