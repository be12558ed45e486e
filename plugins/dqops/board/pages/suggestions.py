"""The pages that review suggested rules, and give consent for an LLM to suggest more."""

from dataclasses import replace
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response

from dqops.board import dag_runs
from dqops.board.rendering import url
from dqops.board.request import BoardRequest, EditorRequest, Id, PageNumber, ViewerRequest
from dqops.llm import consent
from dqops.messages.errors import DqopsError
from dqops.quality.suggest import editing, framework, queue
from dqops.quality.suggest.model import SuggestionStatus
from dqops.quality.suggest.odcs_forms import describe_rule
from dqops.quality.suggest.run import declared_tables
from dqops.quality.suggest.yaml_edits import dump_yaml

router = APIRouter(prefix="/suggestions")

DAG = "dqops_suggest"
LISTED_RUNS = 5
TRIAL_SECONDS = 30
DECISIONS = {"accept": queue.accept, "reject": queue.reject, "undo": queue.undo}


@router.get("")
def suggestions(
    request: ViewerRequest, status: SuggestionStatus = "pending", q: str = "", page: PageNumber = 1
) -> Response:
    """List suggestions. Viewers see only what each is about, because a rule and its rationale quote the data."""
    return request.render(
        "suggestions",
        suggestions=request.paged("suggestions.list", page, status=status, q=q),
        counts=dict(request.rows("suggestions.counts")),
        status=status,
        q=q,
        statement=describe_rule,
        runs=framework.list_runs(request.ctx, LISTED_RUNS),
        consent=next(each for each in consent.list_consents(request.ctx) if each.purpose == "suggest"),
        running=dag_runs.active_runs(DAG),
    )


@router.post("")
def ask(request: EditorRequest, table: Annotated[str, Form()] = "") -> Response:
    named = [table.strip()] if table.strip() else []
    declared_tables(request.ctx, named)  # a wrong name is reported here, and not in a task's log
    request.start_dag(DAG, "suggestions", {"tables": named})
    return request.redirect("asked", url("suggestions"))


@router.post("/consent")
def set_consent(request: EditorRequest, granted: Annotated[bool, Form()]) -> Response:
    (consent.grant if granted else consent.revoke)(request.ctx, request.user, "suggest")
    return request.redirect("consented" if granted else "revoked", url("suggestions"))


@router.get("/{suggestion_id}")
def suggestion(request: EditorRequest, suggestion_id: Id) -> Response:
    return _suggestion_page(request, suggestion_id)


@router.post("/{suggestion_id}/decision")
def decide(
    request: EditorRequest,
    suggestion_id: Id,
    decision: Annotated[Literal["accept", "reject", "undo"], Form()],
    status: Annotated[SuggestionStatus, Form()] = "pending",
    q: Annotated[str, Form()] = "",
    page: Annotated[int, Form()] = 1,
) -> Response:
    """Carry out a decision, and return to the page of the list that it was made on."""
    DECISIONS[decision](request.ctx, [suggestion_id], request.user)
    return request.redirect(f"suggestion_{decision}", url("suggestions", status=status, q=q, page=page))


@router.post("/{suggestion_id}/rule")
def edit(request: EditorRequest, suggestion_id: Id, rule: Annotated[str, Form()] = "") -> Response:
    """Save a rule after trying it on the table, under a timeout short enough for a page."""
    settings = request.ctx.settings
    limits = settings.contracts.model_copy(update={"timeout_seconds": TRIAL_SECONDS})
    short_ctx = replace(request.ctx, settings=settings.model_copy(update={"contracts": limits}))
    try:
        editing.edit(short_ctx, suggestion_id, editing.rule_from_yaml(rule), request.user)
    except DqopsError as error:
        return _suggestion_page(
            request, suggestion_id, typed=rule, problem=error.message.text(request.wording.language)
        )
    return request.redirect("suggestion_edit", url(f"suggestions/{suggestion_id}"))


def _suggestion_page(
    request: BoardRequest, suggestion_id: int, typed: str | None = None, problem: str = ""
) -> Response:
    stored = queue.get_suggestion(request.ctx, suggestion_id)
    return request.render(
        "suggestion",
        400 if problem else 200,
        suggestion=stored,
        statement=describe_rule(stored.rule),
        rule=dump_yaml(dict(stored.rule)) if typed is None else typed,
        problem=problem,
    )
