"""What happened in a day: the chain's last pass, what it found, wrote and told, and what people decided."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Query, Response

from dqops.board import dag_runs
from dqops.board.access import FIRST_DAG
from dqops.board.charts import chart
from dqops.board.formatting import WORDS
from dqops.board.rendering import url
from dqops.board.request import BoardRequest, EditorRequest, PageNumber, ViewerRequest, redirect_with_notice
from dqops.core.resources import resource_id
from dqops.core.summary import Summary
from dqops.stages import CHAIN

router = APIRouter()

DAG_IDS = [f"dqops_{stage}" for stage in CHAIN]
SHOWN = 6  # of each list, until one is opened
TREND_DAYS = 30
# For a moment after one stage ends, the next has no run yet.
HANDOVER = timedelta(seconds=20)
# The counts of a summary that mean something was put right.
FIXES = ("applied", "recovered", "resolved")

Shown = Literal["", "opened", "resolved", "writes", "alerts", "decisions"]
LISTS = {"opened": "findings", "resolved": "findings", "writes": "writes", "alerts": "alerts", "decisions": "decisions"}


@dataclass(frozen=True)
class Step:
    """A stage in a pass of the chain."""

    stage: str
    run: Any  # its last real run
    running: str | None
    is_paused: bool
    is_stale: bool

    @property
    def state(self) -> str:
        if self.running:
            return "running"
        if self.run is None or self.is_stale:
            return "waiting"
        return "failed" if self.run.error else state_of(self.run.summary)


def state_of(summary: Summary) -> str:
    """Say how a stage that did not crash ended."""
    if "delivery_error" in summary:
        return "undelivered"
    return "partial" if summary.get("not_evaluated") else "finished"


def counts(summary: Summary) -> dict[str, int]:
    """Pick the non-zero counts that the board has a label for. Lists are left out, because they can quote cells."""
    labelled = [name.removeprefix("count_") for name in WORDS if name.startswith("count_")]
    return {key: summary[key] for key in labelled if isinstance(summary.get(key), int) and summary[key]}


def has_just_ended(moment: datetime | None) -> bool:
    return moment is not None and datetime.now(UTC) - moment < HANDOVER


@router.get("/night")
def night(
    request: ViewerRequest, back: Annotated[int, Query(ge=0, le=3650)] = 0, show: Shown = "", page: PageNumber = 1
) -> Response:
    """Show the 24 hours that ended `back` days ago: the start of each list, or all of the one in `show`."""
    until = datetime.now(UTC) - timedelta(days=back)
    period = {"since": until - timedelta(days=1), "until": until}
    dry = dag_runs.active_dry_runs(DAG_IDS)
    running = {dag: run for dag, run in dag_runs.active_runs(*DAG_IDS).items() if dag not in dry and not back}
    steps = _steps(request, until, running, set() if back else dag_runs.paused_dags(DAG_IDS))
    latest = [counts(step.run.summary) for step in steps if step.run and not step.is_stale]
    finished_at = max((step.run.finished_at for step in steps if step.run), default=None)
    trend = request.rows("night.trend", days=TREND_DAYS)
    scores = request.rows("night.scores", days=TREND_DAYS)
    day = request.wording.day
    return request.render(
        "night",
        **period,
        back=back,
        show=show,
        lists={
            name: request.paged(
                f"night.{query}", *((page,) if show == name else (1, SHOWN)), **period, resolved=name == "resolved"
            )
            for name, query in LISTS.items()
        },
        steps=steps,
        has_dry_run=bool(dry or dag_runs.dry_runs(DAG_IDS)),
        counts=counts,
        fixed={fix: total for fix in FIXES if (total := sum(each.get(fix, 0) for each in latest))},
        finished_at=finished_at,
        open_chart=chart([(day(row.day), row.open) for row in trend]),
        score_chart=chart([(day(row.day), row.score) for row in scores], top=100),
        refresh=any(step.running for step in steps) or has_just_ended(finished_at),
    )


@router.post("/chain")
def run_chain(request: EditorRequest, persist: Annotated[bool, Form()]) -> Response:
    if persist:
        request.start_dag(FIRST_DAG, resource_id("stage", "chain"), {"persist": True})
        return request.redirect("chain", url("night"))
    # A dry run leaves no row, so only its run's id can tell that the form was sent before.
    digest = request.form.digest
    dag_runs.start_run(request.visitor, FIRST_DAG, {"persist": False}, digest and f"dry_run__{digest[:16]}")
    return redirect_with_notice("dry_run", url("dry-run"))


def _steps(request: BoardRequest, until: datetime, running: Mapping[str, str], paused: set[str]) -> list[Step]:
    runs = {row.stage: row for row in request.rows("night.stage_runs", stages=list(CHAIN), until=until)}
    began: datetime | None = runs[CHAIN[0]].started_at if CHAIN[0] in runs else None
    steps = []
    for stage, dag_id in zip(CHAIN, DAG_IDS, strict=True):
        run = runs.get(stage)
        is_stale = bool(run and began and run.started_at < began)
        steps.append(Step(stage, run, running.get(dag_id), dag_id in paused, is_stale))
    return steps
