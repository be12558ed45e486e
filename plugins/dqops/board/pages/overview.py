"""The overview page: what needs attention now, and the result of the chain's latest run."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Form, Response

from dqops.board import dag_runs
from dqops.board.access import FIRST_DAG
from dqops.board.charts import chart
from dqops.board.pages.findings import Filters
from dqops.board.rendering import url
from dqops.board.request import EditorRequest, ViewerRequest
from dqops.core.resources import resource_id
from dqops.core.summary import Summary
from dqops.messages import catalog
from dqops.stages import CHAIN

router = APIRouter()

DAG_IDS = [f"dqops_{stage}" for stage in CHAIN]
SHOWN_FINDINGS = 5
TREND_DAYS = 30
# For a moment after one stage ends, the next has no run yet.
HANDOVER = timedelta(seconds=20)
# The counts of a summary that mean something was put right.
FIXES = ("applied", "recovered", "resolved")


class StageRun(NamedTuple):
    stage: str
    run_id: str
    started_at: datetime
    finished_at: datetime
    summary: Summary
    error: str | None


@dataclass(frozen=True)
class Step:
    """A stage in the chain's latest pass. `run` is its last real run, and `dry_run` a dry one that came after."""

    stage: str
    run: StageRun | None
    dry_run: Any  # its asset event
    running: str | None
    is_paused: bool
    is_stale: bool

    @property
    def has_just_ended(self) -> bool:
        ended = self.dry_run.timestamp if self.dry_run else self.run and self.run.finished_at
        return bool(ended and datetime.now(UTC) - ended < HANDOVER)

    @property
    def state(self) -> str:
        if self.running:
            return "running"
        if self.run is None or self.is_stale:
            return "waiting"
        if self.run.error:
            return "failed"
        return "partial" if self.run.summary.get("not_evaluated") else "finished"


def counts(summary: Summary) -> dict[str, int]:
    """Pick the non-zero counts that the board has a label for. Lists are left out, because they can quote cells."""
    labelled = [name.removeprefix("count_") for name in catalog("board") if name.startswith("count_")]
    return {key: summary[key] for key in labelled if isinstance(summary.get(key), int) and summary[key]}


@router.get("/")
def overview(request: ViewerRequest) -> Response:
    runs = {row.stage: StageRun(**row._asdict()) for row in request.rows("overview.stage_runs", stages=list(CHAIN))}
    steps = _steps(runs)
    latest = [counts(step.run.summary) for step in steps if step.run and not step.is_stale]
    trend = request.rows("overview.trend", days=TREND_DAYS)
    scores = request.rows("overview.scores", days=TREND_DAYS)
    day = request.wording.day
    return request.render(
        "overview",
        attention=request.paged("findings.list", 1, SHOWN_FINDINGS, **Filters(state="attention").model_dump()),
        marts=request.one("overview.marts"),
        held=request.one("holds.waiting").total,
        steps=steps,
        counts=counts,
        fixed={fix: total for fix in FIXES if (total := sum(each.get(fix, 0) for each in latest))},
        finished_at=max((run.finished_at for run in runs.values()), default=None),
        open_chart=chart([(day(row.day), row.open) for row in trend]),
        score_chart=chart([(day(row.day), row.score) for row in scores], top=100),
        refresh=any(step.running or step.has_just_ended for step in steps),
    )


@router.post("/chain")
def run_chain(request: EditorRequest, persist: Annotated[bool, Form()]) -> Response:
    request.start_dag(FIRST_DAG, resource_id("stage", "chain"), {"persist": persist})
    return request.redirect("chain" if persist else "dry_run", url())


def _steps(runs: dict[str, StageRun]) -> list[Step]:
    running, paused, dry = dag_runs.active_runs(*DAG_IDS), dag_runs.paused_dags(DAG_IDS), dag_runs.dry_runs()
    began: datetime | None = runs[CHAIN[0]].started_at if CHAIN[0] in runs else None
    steps = []
    for stage, dag_id in zip(CHAIN, DAG_IDS, strict=True):
        run, dry_run = runs.get(stage), dry.get(dag_id)
        if run and dry_run and dry_run.timestamp < run.finished_at:
            dry_run = None
        is_stale = bool(run and began and run.started_at < began)
        steps.append(Step(stage, run, dry_run, running.get(dag_id), dag_id in paused, is_stale))
    return steps
