"""What the chain's latest dry run would change, stage by stage, and the alert that would follow."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from fastapi import APIRouter, Response

from dqops.board import dag_runs
from dqops.board.pages.night import DAG_IDS, counts, has_just_ended, state_of
from dqops.board.request import BoardRequest, ViewerRequest
from dqops.core.summary import WOULD, Summary
from dqops.findings.alerts.digest import digest
from dqops.findings.triage import OpenFinding

router = APIRouter()

MAX_PENDING = 200
SETBACKS = ("held", "rejected", "failed", "build_failed", "refresh_failed")


@dataclass(frozen=True)
class AlertPreview:
    text: str
    count: int
    is_partial: bool
    """Whether there are findings that it does not know by name."""
    has_setbacks: bool


@router.get("/dry-run")
def dry_run(request: ViewerRequest) -> Response:
    running = dag_runs.active_dry_runs(DAG_IDS)  # read first, or a run that ends meanwhile would leave the page stale
    first_running = next((place for place, dag_id in enumerate(DAG_IDS) if dag_id in running), len(DAG_IDS))
    ended = {dag_id: run for dag_id, run in dag_runs.dry_runs(DAG_IDS).items() if dag_id in DAG_IDS[:first_running]}
    ended_at = max((run.ended_at for run in ended.values()), default=None)
    before_alert = ended.get(DAG_IDS[-2])
    return request.render(
        "dry_run",
        dag_ids=DAG_IDS,
        ended=ended,
        ended_at=ended_at,
        running=running,
        counts=counts,
        state_of=state_of,
        alert=_preview_alert(request, list(ended.values())) if before_alert else None,
        alert_run_id=before_alert and before_alert.next_run_id,
        refresh=has_just_ended(ended_at),
    )


def _preview_alert(request: BoardRequest, runs: Sequence[dag_runs.DryRun]) -> AlertPreview:
    """Write the alert of what waits to be told now, less what would be resolved, and with what would open."""
    settings, changes = request.ctx.settings, [run.summary.get(WOULD, {}) for run in runs]
    resolved = [each["id"] for would in changes for each in would.get("resolve", ())]
    rows = request.rows("night.pending_alerts", resolved=resolved, limit=MAX_PENDING)
    pending = [OpenFinding.from_row(row, settings.language, with_values=request.visitor.is_editor) for row in rows]
    new = [_as_open_finding(each) for would in changes for each in would.get("open", ()) if each["is_alerted"]]
    pending += {(each.resource_id, each.check, each.message): each for each in new}.values()  # retry repeats ingest's
    blocks = digest(pending, settings.alerts.max_per_run, settings.language, request.ctx.clients.link("findings"))
    named = sum(len(would.get("open", ())) for would in changes)
    to_open = sum(run.summary.get("to_open", 0) + run.failed for run in runs)  # a real crash opens a finding
    return AlertPreview(
        "\n\n".join(block.text for block in blocks),
        len(pending),
        is_partial=to_open > named or len(rows) == MAX_PENDING,
        has_setbacks=any(would.get(outcome) for would in changes for outcome in SETBACKS),
    )


def _as_open_finding(named: Summary) -> OpenFinding:
    known = {key: value for key, value in named.items() if key != "is_alerted"}
    undecided: Summary = {"acknowledged_by": None, "muted_until": None, "mute_reason": None}
    return OpenFinding(id=0, key="", episode=1, hits_30d=0, first_seen_at=datetime.now(UTC), **known, **undecided)
