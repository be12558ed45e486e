"""The pages that review suggested rules, and give consent for an LLM to suggest more."""

from dataclasses import replace
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response

from dqops.board.downloads import as_attachment
from dqops.board.project_files import read_contracts
from dqops.board.rendering import url
from dqops.board.request import BoardRequest, EditorRequest, Id, PageNumber, ViewerRequest
from dqops.core.context import Context
from dqops.llm import consent
from dqops.messages.errors import DqopsError, failure
from dqops.quality.contracts.accepted import rules_to_add
from dqops.quality.contracts.files import find_project_contract
from dqops.quality.suggest import editing, export, framework, queue
from dqops.quality.suggest.model import SuggestionStatus
from dqops.quality.suggest.odcs_forms import describe_rule
from dqops.quality.suggest.run import declared_tables
from dqops.quality.suggest.target import open_table, valid_contracts
from dqops.quality.suggest.yaml_edits import dump_yaml

router = APIRouter(prefix="/suggestions")

DAG = "dqops_suggest"
LISTED_RUNS = 5
TRIAL_SECONDS = 30
SUBJECT = "suggestions"


@router.get("")
def suggestions(
    request: ViewerRequest, status: SuggestionStatus = "pending", q: str = "", page: PageNumber = 1
) -> Response:
    """List suggestions. Viewers see only what each is about, because a rule and its rationale quote the data."""
    started, runs = request.last_run(SUBJECT, DAG), framework.list_runs(request.ctx, LISTED_RUNS)
    return request.render(
        "suggestions",
        suggestions=request.paged("suggestions.list", page, status=status, q=q, is_editor=request.visitor.is_editor),
        counts=dict(request.rows("suggestions.counts")),
        status=status,
        q=q,
        statement=describe_rule,
        version=queue.rule_version,
        exportable=_count_exportable(request) if status in ("accepted", "exported") else {},
        runs=runs,
        consent=next(each for each in consent.list_consents(request.ctx) if each.purpose == "suggest"),
        started=started,
        refresh=bool(started and started.is_active),
    )


@router.post("")
def ask(request: EditorRequest, table: Annotated[str, Form()] = "") -> Response:
    named = [table.strip()] if table.strip() else []
    tables = declared_tables(request.ctx, named)  # a wrong name is reported here, and not in a task's log
    if not tables:
        raise failure("decisions.no_tables")
    if named:
        with open_table(request.ctx, valid_contracts(request.ctx), tables[0]):
            pass
    request.start_dag(DAG, SUBJECT, {"tables": named})
    return request.redirect("asked", url("suggestions"))


@router.post("/consent")
def set_consent(
    request: EditorRequest, granted: Annotated[bool, Form()], model: Annotated[str, Form()] = ""
) -> Response:
    """`model` is the one that the page named. The connection may name another by now."""
    if granted and (llm := request.ctx.clients.model()) and llm.name != model:
        raise failure("board.model_changed")
    (consent.grant if granted else consent.revoke)(request.ctx, request.user, "suggest")
    return request.redirect("consented" if granted else "revoked", url("suggestions"))


@router.post("/export")
def export_rules(request: EditorRequest, contract: Annotated[str, Form()]) -> Response:
    """Download a contract's file with its accepted rules. The API server's project is not the one in git."""
    exported = export.export(request.ctx, find_project_contract(request.ctx, contract), request.user, save=False)
    return Response(exported.text, media_type="application/yaml", headers=as_attachment(exported.path.name))


@router.get("/{suggestion_id}")
def suggestion(request: EditorRequest, suggestion_id: Id) -> Response:
    return _suggestion_page(request, suggestion_id)


@router.post("/{suggestion_id}/decision")
def decide(
    request: EditorRequest,
    suggestion_id: Id,
    decision: Annotated[Literal["accept", "reject", "undo"], Form()],
    version: Annotated[str | None, Form()] = None,
    status: Annotated[SuggestionStatus, Form()] = "pending",
    q: Annotated[str, Form()] = "",
    page: Annotated[int, Form()] = 1,
) -> Response:
    """Carry out a decision, and return to the page of the list that it was made on."""
    if decision == "accept":
        queue.accept(request.ctx, [suggestion_id], request.user, seen=version)
    else:
        (queue.reject if decision == "reject" else queue.undo)(request.ctx, [suggestion_id], request.user)
    return request.redirect(f"suggestion_{decision}", url("suggestions", status=status, q=q, page=page))


@router.post("/{suggestion_id}/rule")
def edit(
    request: EditorRequest,
    suggestion_id: Id,
    rule: Annotated[str, Form()] = "",
    accept: Annotated[bool, Form()] = False,
) -> Response:
    """Save the rule as it stands in the form, and perhaps accept it."""
    stored = queue.get_suggestion(request.ctx, suggestion_id)
    try:
        if not (accept and rule.splitlines() == dump_yaml(dict(stored.rule)).splitlines()):
            stored = editing.edit(_in_a_hurry(request.ctx), suggestion_id, editing.rule_from_yaml(rule), request.user)
        if accept:
            queue.accept(request.ctx, [suggestion_id], request.user, seen=queue.rule_version(stored.rule))
    except DqopsError as error:
        return _suggestion_page(
            request, suggestion_id, typed=rule, problem=error.message.text(request.wording.language)
        )
    return request.redirect("suggestion_accept" if accept else "suggestion_edit", url(f"suggestions/{suggestion_id}"))


def _in_a_hurry(ctx: Context) -> Context:
    """The context in which a rule is tried, with a timeout short enough for a page."""
    limits = ctx.settings.contracts.model_copy(update={"timeout_seconds": TRIAL_SECONDS})
    return replace(ctx, settings=ctx.settings.model_copy(update={"contracts": limits}))


def _count_exportable(request: BoardRequest) -> dict[str, int]:
    """For each contract, the accepted rules that its file lacks."""
    contracts, _ = read_contracts(request.ctx)
    with request.ctx.warehouse.read() as tx:
        counts = {each.id: len(rules_to_add(tx, each)) for each in contracts if not each.other_engine}
    return {contract_id: count for contract_id, count in counts.items() if count}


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
