"""The pages of held loads and builds, and the decision to publish one."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated

from fastapi import APIRouter, Query, Response

from dqops.board.dag_runs import require_runnable
from dqops.board.rendering import url
from dqops.board.request import BoardRequest, EditorRequest, Id, PageNumber, ViewerRequest
from dqops.core.resources import kind_of
from dqops.messages import Language
from dqops.messages.errors import DqopsError
from dqops.quality.candidates.holds import Hold
from dqops.quality.diff.options import Options
from dqops.quality.profile.measure import ColumnMeasures
from dqops.stages import hold_requests, holds
from dqops.stages.hold_diffs import diff_hold

router = APIRouter()

DAG = "dqops_holds"
MAX_RELATED = 12
DIFF_SECONDS = 20  # for each statement; `dqops hold diff` waits longer
ENDED_BY_RETIRING = ("inputs.departed", "inputs.gone")
SEPARATORS = {"en": str.maketrans("", ""), "es": str.maketrans(",.", ".,")}


@dataclass(frozen=True)
class ColumnPair:
    """One column in the candidate and in what is served. A side that lacks it is None."""

    name: str
    candidate: ColumnMeasures | None
    served: ColumnMeasures | None

    @property
    def change(self) -> float | None:
        """How far its total moved, in percent."""
        if self.candidate and self.served and self.candidate.sum is not None and self.served.sum:
            return float(100 * (self.candidate.sum - self.served.sum) / abs(self.served.sum))
        return None


@router.get("/holds")
def hold_list(request: ViewerRequest, page: PageNumber = 1) -> Response:
    return request.render("holds", holds=request.paged("holds.list", page))


@router.get("/holds/{hold_id}")
def hold_page(request: ViewerRequest, hold_id: Id) -> Response:
    return _render_hold(request, hold_id)


@router.get("/holds/{hold_id}/diff")
def diff_page(request: EditorRequest, hold_id: Id, key: Annotated[list[str] | None, Query()] = None) -> Response:
    """It reads both tables whole, so it is a page of its own."""
    request.one("holds.one", id=hold_id)
    hold, options = holds.get_hold(request.ctx, hold_id), Options(tuple(key) if key else None)
    diff = problem = None
    try:
        diff = diff_hold(request.ctx, hold_id, options, timeout_seconds=DIFF_SECONDS)
    except DqopsError as error:
        problem = error.message
    choices = [pair.name for pair in _pair_columns(hold) if pair.candidate and pair.served]
    return request.render("hold_diff", hold=hold, diff=diff, problem=problem, choices=sorted(choices))


@router.post("/holds/{hold_id}/publish")
def publish(request: EditorRequest, hold_id: Id) -> Response:
    require_runnable(request.visitor, DAG)
    try:
        asked = hold_requests.request_publication(request.ctx, request.user, hold_id)
    except DqopsError:  # the hold has ended, and its page says how
        return _render_hold(request, hold_id, refused=True)
    if asked:
        request.start_dag(DAG, holds.get_hold(request.ctx, hold_id).resource_id, {"request": asked})
    return request.redirect("publishing" if asked else "published_before", url(f"holds/{hold_id}"))


def _render_hold(request: BoardRequest, hold_id: int, *, refused: bool = False) -> Response:
    links = request.one("holds.one", id=hold_id)
    running = request.active_run(links.resource_id, DAG)
    hold, language = holds.get_hold(request.ctx, hold_id), request.wording.language
    asked = request.rows("holds.latest_request", resource=hold.resource_id, hold=hold_id)
    return request.render(
        "hold",
        409 if refused else 200,
        refused=refused,
        hold=hold,
        links=links,
        is_mart=kind_of(hold.resource_id) == "mart",
        columns=_pair_columns(hold),
        total=lambda value: _format_total(value, language),
        asked=next(iter(asked), None),
        retirable=_list_retirable(request, hold),
        marts=request.paged("findings.marts_affected", 1, MAX_RELATED, resource=hold.resource_id),
        running=running if asked else {},
    )


def _list_retirable(request: BoardRequest, hold: Hold) -> list[str]:
    """List the resources whose absence holds a mart, and that nobody has retired yet."""
    named = [reason.params["resource"] for reason in hold.reasons if reason.code in ENDED_BY_RETIRING]
    if hold.status != "held" or not named:
        return []
    return [row.resource_identity for row in request.rows("holds.still_live", resources=named)]


def _pair_columns(hold: Hold) -> list[ColumnPair]:
    """Pair the columns by name: first those on one side only, then those whose total moved most."""
    new, old = hold.candidate.columns, hold.served.columns if hold.served else {}
    pairs = [ColumnPair(name, new.get(name), old.get(name)) for name in new | old]
    return sorted(pairs, key=lambda pair: (bool(pair.candidate and pair.served), -abs(pair.change or 0), pair.name))


def _format_total(value: Decimal, language: Language) -> str:
    """Write every digit, since rounding could hide the difference between two totals."""
    return f"{value:,f}".translate(SEPARATORS[language])
