"""Send files, see how they fared, and fetch the reports."""

from itertools import chain, islice
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Query, Request, Response
from starlette.datastructures import UploadFile

from dqops.board import dag_runs
from dqops.board.access import Denied
from dqops.board.downloads import download
from dqops.board.project_files import cached
from dqops.board.rendering import url
from dqops.board.request import PAGE_SIZE, AnyVisit, EditorVisit, Id
from dqops.messages import message
from dqops.submissions import desk, inbox

router = APIRouter(prefix="/submissions")

DAG = "dqops_submission"
FILE_FIELD = "file:"


async def chosen_files(request: Request) -> dict[str, UploadFile]:
    """By object. A file input that was left alone arrives as a file without a name."""
    return {
        field.removeprefix(FILE_FIELD): file
        for field, file in (await request.form()).items()
        if field.startswith(FILE_FIELD) and isinstance(file, UploadFile) and file.filename
    }


@router.get("")
def submissions(visit: AnyVisit, before: Annotated[int | None, Query(ge=1, lt=2**63)] = None) -> Response:
    kinds, invalid = cached(visit.ctx, inbox.FOLDER, inbox.submission_types)
    found = desk.list_submissions(visit.ctx, before=before, limit=PAGE_SIZE + 1)
    return visit.page(
        "submissions",
        submissions=found[:PAGE_SIZE],
        before=before,
        older=found[PAGE_SIZE - 1].id if len(found) > PAGE_SIZE else None,
        kinds=list(kinds.values()),
        invalid={path.name: error.problems[0] for path, error in invalid.items()},
    )


@router.get("/{submission_id}")
def submission(visit: AnyVisit, submission_id: Id) -> Response:
    found = desk.get_submission(visit.ctx, submission_id)
    reports = {
        name: sum(count.findings for job in jobs for count in job.outcome.counts if count.severity == severity)
        for name, (jobs, severity) in desk.report_names(found).items()
        if jobs
    }
    is_pending = found.status == "pending"
    is_idle = is_pending and not dag_runs.under_way(DAG)
    return visit.page("submission", submission=found, reports=reports, is_idle=is_idle, refresh=is_pending)


@router.post("")
def submit(
    visit: EditorVisit,
    contract: Annotated[str, Form()],
    files: Annotated[dict[str, UploadFile], Depends(chosen_files)],
    corrects: Annotated[int | None, Form(ge=1, lt=2**63)] = None,
) -> Response:
    if not files:
        raise Denied(400, message("board.no_file_chosen"))
    inbox.declared_type(visit.ctx, contract)  # before anything is stored
    stored = {name: inbox.upload(visit.ctx, file.filename or name, file.file) for name, file in files.items()}
    sent = desk.create_from_inbox(visit.ctx, contract, stored, visit.visitor.name, job_id=corrects)
    return validate(visit, sent.id or 0)


@router.post("/{submission_id}/run")
def validate(visit: EditorVisit, submission_id: Id) -> Response:
    found = desk.get_submission(visit.ctx, submission_id)
    visit.start(DAG, f"submission::{found.id}", {"job_id": found.id})
    return visit.done("submitted", url(f"submissions/{found.id}"))


@router.get("/{submission_id}/report")
def report(visit: EditorVisit, submission_id: Id, name: str) -> Response:
    pieces = desk.read_report(visit.ctx, desk.get_submission(visit.ctx, submission_id), name)
    first = list(islice(pieces, 2))  # the header and the first rows: a store that fails gets a page, not half a file
    return download(name, chain(first, pieces))
