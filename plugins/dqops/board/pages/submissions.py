"""The pages that upload submissions, show their results, and download their reports."""

from itertools import chain, islice
from pathlib import PurePosixPath
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Query, Request, Response
from starlette.datastructures import UploadFile

from dqops.board import dag_runs
from dqops.board.access import Denied
from dqops.board.downloads import download
from dqops.board.project_files import read_cached
from dqops.board.rendering import url
from dqops.board.request import PAGE_SIZE, EditorRequest, Id, ViewerRequest
from dqops.core.resources import resource_id
from dqops.messages import message
from dqops.submissions import desk, inbox

router = APIRouter(prefix="/submissions")

DAG = "dqops_submission"
FILE_FIELD = "file:"


async def chosen_files(request: Request) -> dict[str, UploadFile]:
    """The uploaded files, by object. A file input that was left empty arrives as a file without a name."""
    return {
        field.removeprefix(FILE_FIELD): file
        for field, file in (await request.form()).items()
        if field.startswith(FILE_FIELD) and isinstance(file, UploadFile) and file.filename
    }


@router.get("")
def submissions(request: ViewerRequest, before: Annotated[int | None, Query(ge=1, lt=2**63)] = None) -> Response:
    kinds, invalid = read_cached(request.ctx, inbox.FOLDER, inbox.submission_types)
    listed = desk.list_submissions(request.ctx, before=before, limit=PAGE_SIZE + 1)
    return request.render(
        "submissions",
        submissions=listed[:PAGE_SIZE],
        before=before,
        older=listed[PAGE_SIZE - 1].id if len(listed) > PAGE_SIZE else None,
        kinds=list(kinds.values()),
        invalid={path.name: error.problems[0] for path, error in invalid.items()},
    )


@router.get("/{submission_id}")
def submission(request: ViewerRequest, submission_id: Id) -> Response:
    has_run = dag_runs.active_runs(DAG)  # read first, or a run that ends meanwhile would leave the page stale
    stored = desk.get_submission(request.ctx, submission_id)
    reports = {
        name: sum(count.findings for job in jobs for count in job.outcome.counts if count.severity == severity)
        for name, (jobs, severity) in desk.report_names(stored).items()
        if jobs
    }
    is_pending = stored.status == "pending"
    return request.render(
        "submission",
        submission=stored,
        reports=reports,
        sendings=request.rows("submissions.sendings", id=stored.id),
        file_name=lambda location: PurePosixPath(location).name,
        is_idle=is_pending and not has_run,
        refresh=is_pending,
    )


@router.post("")
def submit(
    request: EditorRequest,
    contract: Annotated[str, Form()],
    files: Annotated[dict[str, UploadFile], Depends(chosen_files)],
    corrects: Annotated[int | None, Form(ge=1, lt=2**63)] = None,
) -> Response:
    if not files:
        raise Denied(400, message("board.no_file_chosen"))
    inbox.find_project_type(request.ctx, contract)  # before anything is stored
    dag_runs.require_runnable(request.visitor, DAG)
    stored = {name: inbox.upload(request.ctx, file.filename or name, file.file) for name, file in files.items()}
    sent = desk.create_from_inbox(request.ctx, contract, stored, request.user, job_id=corrects)
    return validate(request, sent.id or 0)


@router.post("/{submission_id}/run")
def validate(request: EditorRequest, submission_id: Id) -> Response:
    stored = desk.get_submission(request.ctx, submission_id)
    request.start_dag(DAG, resource_id("submission", stored.id), {"job_id": stored.id})
    return request.redirect("submitted", url(f"submissions/{stored.id}"))


@router.get("/{submission_id}/report")
def report(request: EditorRequest, submission_id: Id, name: str) -> Response:
    pieces = desk.read_report(request.ctx, desk.get_submission(request.ctx, submission_id), name)
    first = list(islice(pieces, 2))  # the header and the first rows: a store that fails gets a page, not half a file
    return download(name, chain(first, pieces))
