"""What needs attention now, and how the chain last went."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Form, Response

from dqops.board import dag_runs
from dqops.board.access import FIRST_DAG
from dqops.board.charts import chart
from dqops.board.pages.findings import Filters
from dqops.board.rendering import url
from dqops.board.request import AnyVisit, EditorVisit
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


@dataclass(frozen=True)
class Step:
    """A stage in the chain's latest pass. `run` is its last real run, and `dry_run` a dry one that came after."""

    stage: str
    run: Any
    dry_run: Any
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
    """The counts that the board has words for. A summary's lists are left out: they can quote cells."""
    return {
        key: summary[key]
        for key in (name.removeprefix("count_") for name in catalog("board") if name.startswith("count_"))
        if isinstance(summary.get(key), int) and summary[key]
    }


@router.get("/")
def overview(visit: AnyVisit) -> Response:
    runs = {run.stage: run for run in visit.rows("overview.stage_runs", stages=list(CHAIN))}
    steps = _steps(runs)
    latest = [counts(step.run.summary) for step in steps if step.run and not step.is_stale]
    trend = visit.rows("overview.trend", days=TREND_DAYS)
    scores = visit.rows("overview.scores", days=TREND_DAYS)
    day = visit.wording.day
    return visit.page(
        "overview",
        attention=visit.paged("findings.list", 1, SHOWN_FINDINGS, **Filters(state="attention").model_dump()),
        marts=visit.one("overview.marts"),
        steps=steps,
        counts=counts,
        fixed={fix: total for fix in FIXES if (total := sum(each.get(fix, 0) for each in latest))},
        finished_at=max((run.finished_at for run in runs.values()), default=None),
        open_chart=chart([(day(row.day), row.open) for row in trend]),
        score_chart=chart([(day(row.day), row.score) for row in scores], top=100),
        refresh=any(step.running or step.has_just_ended for step in steps),
    )


@router.post("/chain")
def run_chain(visit: EditorVisit, persist: Annotated[bool, Form()]) -> Response:
    visit.start(FIRST_DAG, "stage::chain", {"persist": persist})
    return visit.done("chain" if persist else "dry_run", url())


def _steps(runs: dict[str, Any]) -> list[Step]:
    running, paused, dry = dag_runs.under_way(*DAG_IDS), dag_runs.paused(DAG_IDS), dag_runs.dry_runs()
    began: datetime | None = runs[CHAIN[0]].started_at if CHAIN[0] in runs else None
    steps = []
    for stage, dag_id in zip(CHAIN, DAG_IDS, strict=True):
        run, dry_run = runs.get(stage), dry.get(dag_id)
        if run and dry_run and dry_run.timestamp < run.finished_at:
            dry_run = None
        is_stale = bool(run and began and run.started_at < began)
        steps.append(Step(stage, run, dry_run, running.get(dag_id), dag_id in paused, is_stale))
    return steps
