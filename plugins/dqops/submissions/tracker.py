"""The job tracker: submissions and their jobs, as they are stored."""

from collections.abc import Callable, Mapping
from typing import Any

from dqops.core.database import Tx, jsonb, scalar
from dqops.core.queries import queries
from dqops.messages import Message
from dqops.messages.errors import refusal
from dqops.quality.contracts.odcs import Element
from dqops.submissions.definition import SubmissionType
from dqops.submissions.jobs import Count, Job, JobResult, Jobs, NotRun, Submission, settled

SQL = queries("submissions/tracker")


def create(tx: Tx, kind: SubmissionType, user: str, request: str | None) -> int:
    values = {"contract_id": kind.id, "contract": jsonb(kind.document), "request": request, "user": user}
    return int(scalar(tx, SQL["create"], values))


def submission_of(tx: Tx, job_id: int) -> int:
    """A job id is a submission's own, or that of one of its jobs."""
    found = scalar(tx, SQL["submission_of"], {"id": job_id})
    if found is None:
        raise refusal("submissions.no_such_job", id=job_id)
    return int(found)


def load(tx: Tx, submission_id: int) -> Submission:
    [submission] = latest(tx, submission_id=submission_id)
    return submission


def latest(
    tx: Tx, *, submission_id: int | None = None, contract: str | None = None, before: int | None = None, limit: int = 1
) -> list[Submission]:
    rows = tx.execute(SQL["submissions"], {"id": submission_id, "contract": contract, "before": before, "limit": limit})
    return [Submission(**row._asdict() | {"jobs": _jobs(row.jobs)}) for row in rows]


def contract_of(tx: Tx, submission_id: int) -> Element:
    document: Element = scalar(tx, SQL["contract"], {"id": submission_id})
    return document


def set_contract(tx: Tx, submission_id: int, kind: SubmissionType) -> None:
    tx.execute(SQL["set_contract"], {"id": submission_id, "contract": jsonb(kind.document)})


def hold(tx: Tx, submission_id: int) -> None:
    """Until the transaction ends, nobody else changes the submission's contract or jobs."""
    tx.execute(SQL["hold"], {"id": submission_id})


def change(tx: Tx, submission_id: int, kind: SubmissionType, step: Callable[[Jobs], Jobs]) -> None:
    """Apply a step to the jobs of a submission that is held, and store what follows from it."""
    before = load(tx, submission_id).jobs
    after = settled(kind, step(before))
    if after == before:
        return
    tx.execute(SQL["drop_other_jobs"], {"id": submission_id, "names": [job.name for job in after]})
    for job in after:
        if job not in before:
            tx.execute(SQL["set_job" if job.id else "add_job"], _row(job) | {"submission": submission_id})
    tx.execute(SQL["touch"], {"id": submission_id})


def _row(job: Job) -> dict[str, Any]:
    totals = {"errors": job.outcome.errors, "warnings": job.outcome.warnings}
    return vars(job) | totals | {"prerequisites": list(job.prerequisites), "outcome": jsonb(job.outcome)}


def _jobs(rows: list[dict[str, Any]]) -> Jobs:
    jobs = (
        Job(
            name=row["name"],
            prerequisites=tuple(row["prerequisites"]),
            state=row["state"],
            revision=row["revision"],
            location=row["location"],
            outcome=_outcome(row["outcome"]),
            id=row["id"],
        )
        for row in rows
    )
    return tuple(sorted(jobs, key=lambda job: bool(job.prerequisites)))


def _outcome(stored: Mapping[str, Any]) -> JobResult:
    return JobResult(
        rows=stored["rows"],
        staged_rows=stored["staged_rows"],
        table=stored["table"],
        counts=tuple(Count(**each | {"message": Message(**each["message"])}) for each in stored["counts"]),
        not_run=tuple(NotRun(each["label"], Message(**each["reason"])) for each in stored["not_run"]),
        notes=tuple(Message(**each) for each in stored["notes"]),
        reason=stored["reason"] and Message(**stored["reason"]),
        reports=stored["reports"],
    )
