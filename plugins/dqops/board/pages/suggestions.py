"""The queue of suggested rules, and the consent that lets a model add to it."""

from dataclasses import replace
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response

from dqops.board import dag_runs
from dqops.board.rendering import url
from dqops.board.request import AnyVisit, EditorVisit, Id, PageNumber, Visit
from dqops.llm import consent
from dqops.messages.errors import DqopsError
from dqops.quality.suggest import editing, framework, queue
from dqops.quality.suggest.model import SuggestionStatus
from dqops.quality.suggest.odcs_forms import statement
from dqops.quality.suggest.run import declared_tables
from dqops.quality.suggest.yaml_edits import dumped

router = APIRouter(prefix="/suggestions")

DAG = "dqops_suggest"
LISTED_RUNS = 5
TRIAL_SECONDS = 30
DECISIONS = {"accept": queue.accept, "reject": queue.reject, "undo": queue.undo}


@router.get("")
def suggestions(visit: AnyVisit, status: SuggestionStatus = "pending", q: str = "", page: PageNumber = 1) -> Response:
    """A rule and its rationale are made of the table's values, so viewers see only what each is about."""
    running = dag_runs.under_way(DAG)
    return visit.page(
        "suggestions",
        suggestions=visit.paged("suggestions.list", page, status=status, q=q),
        counts=dict(visit.rows("suggestions.counts")),
        status=status,
        q=q,
        statement=statement,
        runs=framework.list_runs(visit.ctx, LISTED_RUNS),
        consent=next(each for each in consent.list_consents(visit.ctx) if each.purpose == "suggest"),
        running=running,
        refresh=bool(running),
    )


@router.post("")
def ask(visit: EditorVisit, table: Annotated[str, Form()] = "") -> Response:
    named = [table.strip()] if table.strip() else []
    declared_tables(visit.ctx, named)  # a wrong name is told here, and not in a task's log
    visit.start(DAG, "suggestions", {"tables": named})
    return visit.done("asked", url("suggestions"))


@router.post("/consent")
def set_consent(visit: EditorVisit, granted: Annotated[bool, Form()]) -> Response:
    (consent.grant if granted else consent.revoke)(visit.ctx, visit.visitor.name, "suggest")
    return visit.done("consented" if granted else "revoked", url("suggestions"))


@router.get("/{suggestion_id}")
def suggestion(visit: EditorVisit, suggestion_id: Id) -> Response:
    return _suggestion_page(visit, suggestion_id)


@router.post("/{suggestion_id}/decision")
def decide(
    visit: EditorVisit,
    suggestion_id: Id,
    decision: Annotated[Literal["accept", "reject", "undo"], Form()],
    status: Annotated[SuggestionStatus, Form()] = "pending",
    q: Annotated[str, Form()] = "",
    page: Annotated[int, Form()] = 1,
) -> Response:
    """It returns to the page of the list that the decision was made on."""
    DECISIONS[decision](visit.ctx, [suggestion_id], visit.visitor.name)
    return visit.done(f"suggestion_{decision}", url("suggestions", status=status, q=q, page=page))


@router.post("/{suggestion_id}/rule")
def edit(visit: EditorVisit, suggestion_id: Id, rule: Annotated[str, Form()] = "") -> Response:
    """The new rule is tried on the table, for no longer than a page can wait."""
    settings = visit.ctx.settings
    limits = settings.contracts.model_copy(update={"timeout_seconds": TRIAL_SECONDS})
    hurried = replace(visit.ctx, settings=settings.model_copy(update={"contracts": limits}))
    try:
        editing.edit(hurried, suggestion_id, editing.rule_from_yaml(rule), visit.visitor.name)
    except DqopsError as error:
        return _suggestion_page(visit, suggestion_id, typed=rule, problem=error.message.text(visit.wording.language))
    return visit.done("suggestion_edit", url(f"suggestions/{suggestion_id}"))


def _suggestion_page(visit: Visit, suggestion_id: int, typed: str | None = None, problem: str = "") -> Response:
    found = queue.get_suggestion(visit.ctx, suggestion_id)
    return visit.page(
        "suggestion",
        400 if problem else 200,
        suggestion=found,
        statement=statement(found.rule),
        rule=dumped(dict(found.rule)) if typed is None else typed,
        problem=problem,
    )
