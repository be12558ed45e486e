"""What a person does with submissions: send files, correct them, see how they fared, and fetch the reports."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from dqops.core.context import Context
from dqops.core.database import Tx
from dqops.core.decisions import record_decision
from dqops.files.storage import open_store
from dqops.messages.errors import failure
from dqops.quality.checks.model import RuleSeverity
from dqops.submissions import inbox, reports, runner, tracker
from dqops.submissions.definition import CROSS, SubmissionType
from dqops.submissions.jobs import Job, Jobs, Submission, laid_out, settled, with_files

_PIECE_BYTES = 2**20


def create(
    ctx: Context,
    kind: SubmissionType,
    locations: Mapping[str, str],
    user: str,
    *,
    job_id: int | None = None,
    request: str | None = None,
) -> Submission:
    """Enter files in the tracker, without validating them. `locations` are paths or S3 addresses, by object.

    With a `job_id` they correct that submission: only they and what reads them are done anew, unless the contract
    has changed. So it is when a `request` comes a second time. Never give this locations from a run's conf.
    """
    if unknown := [name for name in locations if name not in kind.files]:
        raise failure("submissions.no_such_object", contract=kind.id, name=unknown[0], names=list(kind.files))
    if not locations and job_id is None:
        raise failure("submissions.nothing_sent", names=list(kind.files))
    files = {name: _located(location) for name, location in locations.items()}
    if job_id is None and not ctx.persist:
        now = datetime.now(UTC)
        return Submission(None, kind.id, user, now, now, settled(kind, with_files(laid_out(kind), files)))

    with ctx.warehouse.change() as tx:
        if job_id is None:
            submission_id = tracker.create(tx, kind, user, request and f"{kind.id}/{request}")
        else:
            submission_id = tracker.submission_of(tx, job_id)
        if ctx.persist:
            tracker.hold(tx, submission_id)
        submission = tracker.load(tx, submission_id)
        jobs = with_files(_under_contract(tx, submission_id, submission, kind), files)
        if not ctx.persist:
            return replace(submission, jobs=settled(kind, jobs))
        tracker.set_contract(tx, submission_id, kind)
        tracker.change(tx, submission_id, kind, lambda _: jobs)
        record_decision(tx, user, "submit", f"submission::{submission_id}", files=files)
        return tracker.load(tx, submission_id)


def create_from_inbox(
    ctx: Context,
    contract: str | None,
    files: Mapping[str, str],
    user: str,
    *,
    job_id: int | None = None,
    request: str | None = None,
) -> Submission:
    """As `create`, for names that come from outside. A correction needs no `contract`."""
    kind = inbox.declared_type(ctx, contract_name(ctx, contract, job_id))
    locations = {name: inbox.in_inbox(ctx, file) for name, file in files.items()}
    return create(ctx, kind, locations, user, job_id=job_id, request=request)


def contract_name(ctx: Context, contract: str | None, job_id: int | None) -> str:
    if contract:
        return contract
    if job_id is None:
        raise failure("submissions.no_contract")
    return get_submission(ctx, job_id).contract_id


def validate(ctx: Context, kind: SubmissionType, submission: Submission) -> Submission:
    """Do now what `create` has entered or, in a dry run, would have."""
    if ctx.persist and submission.id:
        return runner.run(ctx, submission.id)
    return runner.rehearse(ctx, kind, submission)


def get_submission(ctx: Context, job_id: int) -> Submission:
    with ctx.warehouse.read() as tx:
        return tracker.load(tx, tracker.submission_of(tx, job_id))


def with_its_type(ctx: Context, job_id: int) -> tuple[SubmissionType, Submission]:
    """A submission, and the contract as it was when its files came."""
    with ctx.warehouse.read() as tx:
        submission_id = tracker.submission_of(tx, job_id)
        return runner.type_of(ctx, tx, submission_id), tracker.load(tx, submission_id)


def list_submissions(
    ctx: Context, *, contract: str | None = None, before: int | None = None, limit: int = 50
) -> list[Submission]:
    """The newest first, each with its jobs and their counts by rule. `before` is the last id of the page before."""
    with ctx.warehouse.read() as tx:
        return tracker.latest(tx, contract=contract, before=before, limit=limit)


def report_names(submission: Submission) -> dict[str, tuple[list[Job], RuleSeverity]]:
    """The reports that there are, such as `lines_errors.csv`, each with the jobs that wrote it and its severity.

    One whose findings retention has cleared is left out, or it would pass for a clean one.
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
    """A report in pieces, as UTF-8. For a job that has not run it has a header and no rows."""
    known = report_names(submission)
    if name not in known:
        raise failure("submissions.no_such_report", id=submission.id, name=name, names=list(known))
    return _joined(ctx, *known[name])


def save_reports(ctx: Context, submission: Submission, destination: str) -> list[str]:
    """Copy every report to a folder or an S3 prefix, and return their addresses."""
    store = open_store(ctx, destination)
    with TemporaryDirectory(prefix="dqops-") as folder:
        for name in report_names(submission):
            with Path(folder, "report").open("wb") as file:
                file.writelines(read_report(ctx, submission, name))
            store.put(name, Path(folder, "report"))
    return [store.address(name) for name in report_names(submission)]


def _joined(ctx: Context, jobs: list[Job], severity: RuleSeverity) -> Iterator[bytes]:
    yield reports.header()
    for job in jobs:
        with TemporaryDirectory(prefix="dqops-") as folder:
            open_store(ctx, job.outcome.reports or "").get(reports.FILES[severity], Path(folder, "part"))
            with Path(folder, "part").open("rb") as file:
                file.readline()
                yield from iter(partial(file.read, _PIECE_BYTES), b"")


def _under_contract(tx: Tx, submission_id: int, submission: Submission, kind: SubmissionType) -> Jobs:
    if submission.contract_id != kind.id:
        raise failure("submissions.other_contract", id=submission_id, own=submission.contract_id, given=kind.id)
    if submission.jobs and tracker.contract_of(tx, submission_id) == kind.document:
        return submission.jobs
    return laid_out(kind, submission.jobs)


def _located(location: str) -> str:
    if location.startswith("s3://"):
        return location
    if not Path(location).is_file():
        raise failure("submissions.no_file", location=location)
    return str(Path(location).absolute())
