"""The API for submissions: create or correct one, list them, and fetch their reports."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from dqops.core.context import Context
from dqops.core.database import Tx
from dqops.core.decisions import deciding
from dqops.core.resources import resource_id
from dqops.files.storage import open_store
from dqops.messages.errors import failure
from dqops.quality.checks.model import RuleSeverity
from dqops.submissions import inbox, reports, runner, tracker
from dqops.submissions.definition import CROSS, SubmissionType
from dqops.submissions.jobs import Job, Jobs, Submission, mark_ready, plan_jobs, with_files

_CHUNK_BYTES = 2**20


def create(
    ctx: Context,
    kind: SubmissionType,
    locations: Mapping[str, str],
    user: str,
    *,
    job_id: int | None = None,
    request: str | None = None,
) -> Submission:
    """Register files as a submission, without validating them. `locations` are paths or S3 addresses, by object.

    With a `job_id`, or a `request` seen before, the files correct that submission: only they and the rules that read
    them run again, unless the contract has changed. This reads any location, so never pass it run conf.
    """
    if unknown := [name for name in locations if name not in kind.files]:
        raise failure("submissions.no_such_object", contract=kind.id, name=unknown[0], names=list(kind.files))
    if not locations and job_id is None:
        raise failure("submissions.nothing_sent", names=list(kind.files))
    files = {name: _resolve_location(location) for name, location in locations.items()}
    if job_id is None and not ctx.persist:
        now = datetime.now(UTC)
        return Submission(None, kind.id, user, now, now, mark_ready(kind, with_files(plan_jobs(kind), files)))

    with deciding(ctx, user) as decision:
        tx = decision.tx
        if job_id is None:
            submission_id = tracker.create(tx, kind, user, request and f"{kind.id}/{request}")
        else:
            submission_id = tracker.find_submission_id(tx, job_id)
        if ctx.persist:
            tracker.lock_submission(tx, submission_id)
        submission = tracker.load(tx, submission_id)
        jobs = with_files(_jobs_for_contract(tx, submission_id, submission, kind), files)
        submission = replace(submission, jobs=mark_ready(kind, jobs))
        decision.record("submit", resource_id("submission", submission_id), files=files)
        tracker.set_contract(tx, submission_id, kind)
        tracker.change(tx, submission_id, kind, lambda _: jobs)
        submission = tracker.load(tx, submission_id)
    return submission  # noqa: RET504 (a dry run leaves the block early)


def create_from_inbox(
    ctx: Context,
    contract: str | None,
    files: Mapping[str, str],
    user: str,
    *,
    job_id: int | None = None,
    request: str | None = None,
) -> Submission:
    """Like `create`, but safe for untrusted names: files must be in the inbox. A correction needs no `contract`."""
    kind = inbox.find_project_type(ctx, contract_name(ctx, contract, job_id))
    locations = {name: inbox.locate_in_inbox(ctx, file) for name, file in files.items()}
    return create(ctx, kind, locations, user, job_id=job_id, request=request)


def contract_name(ctx: Context, contract: str | None, job_id: int | None) -> str:
    if contract:
        return contract
    if job_id is None:
        raise failure("submissions.no_contract")
    return get_submission(ctx, job_id).contract_id


def validate(ctx: Context, kind: SubmissionType, submission: Submission) -> Submission:
    """Validate the submission that `create` returned, now. A dry run stores nothing."""
    if ctx.persist and submission.id:
        return runner.run(ctx, submission.id)
    return runner.dry_run(ctx, kind, submission)


def get_submission(ctx: Context, job_id: int) -> Submission:
    with ctx.warehouse.read() as tx:
        return tracker.load(tx, tracker.find_submission_id(tx, job_id))


def get_submission_and_type(ctx: Context, job_id: int) -> tuple[SubmissionType, Submission]:
    """Return a submission and its type, from the contract as it was when the files were sent."""
    with ctx.warehouse.read() as tx:
        submission_id = tracker.find_submission_id(tx, job_id)
        return runner.load_type(ctx, tx, submission_id), tracker.load(tx, submission_id)


def list_submissions(
    ctx: Context, *, contract: str | None = None, before: int | None = None, limit: int = 50
) -> list[Submission]:
    """List submissions, newest first, with their jobs and counts. `before` is the last id of the previous page."""
    with ctx.warehouse.read() as tx:
        return tracker.list_latest(tx, contract=contract, before=before, limit=limit)


def report_names(submission: Submission) -> dict[str, tuple[list[Job], RuleSeverity]]:
    """Map each report's name, such as `lines_errors.csv`, to the jobs that wrote it and its severity.

    A report whose findings were deleted by retention is left out, because it would look clean.
    """
    parts = {job.name: [job] for job in submission.jobs if not job.prerequisites}
    parts[CROSS] = [job for job in submission.jobs if job.prerequisites]
    return {
        f"{name}_{ending}": ([job for job in jobs if job.outcome.reports], severity)
        for name, jobs in parts.items()
        for severity, ending in reports.FILES.items()
        if all(job.outcome.reports or not job.outcome.findings(severity) for job in jobs)
    }


def read_report(ctx: Context, submission: Submission, name: str) -> Iterator[bytes]:
    """Stream a report as UTF-8 chunks. The report of a job that has not run has a header and no rows."""
    available = report_names(submission)
    if name not in available:
        raise failure("submissions.no_such_report", id=submission.id, name=name, names=list(available))
    return _stream_reports(ctx, *available[name])


def save_reports(ctx: Context, submission: Submission, destination: str) -> list[str]:
    """Copy every report to a folder or an S3 prefix, and return their addresses."""
    store = open_store(ctx, destination)
    with TemporaryDirectory(prefix="dqops-") as folder:
        for name in report_names(submission):
            with Path(folder, "report").open("wb") as file:
                file.writelines(read_report(ctx, submission, name))
            store.put(name, Path(folder, "report"))
    return [store.address(name) for name in report_names(submission)]


def _stream_reports(ctx: Context, jobs: list[Job], severity: RuleSeverity) -> Iterator[bytes]:
    yield reports.HEADER
    for job in jobs:
        with TemporaryDirectory(prefix="dqops-") as folder:
            open_store(ctx, job.outcome.reports or "").get(reports.FILES[severity], Path(folder, "part"))
            with Path(folder, "part").open("rb") as file:
                file.readline()
                yield from iter(partial(file.read, _CHUNK_BYTES), b"")


def _jobs_for_contract(tx: Tx, submission_id: int, submission: Submission, kind: SubmissionType) -> Jobs:
    if submission.contract_id != kind.id:
        raise failure("submissions.other_contract", id=submission_id, own=submission.contract_id, given=kind.id)
    if submission.jobs and tracker.load_contract(tx, submission_id) == kind.document:
        return submission.jobs
    return plan_jobs(kind, submission.jobs)


def _resolve_location(location: str) -> str:
    if location.startswith("s3://"):
        return location
    if not Path(location).is_file():
        raise failure("submissions.no_file", location=location)
    return str(Path(location).absolute())
