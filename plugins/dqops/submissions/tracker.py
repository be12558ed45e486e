"""Store and load submissions and their jobs."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any

from dqops.core.database import Tx, jsonb, scalar
from dqops.core.queries import queries
from dqops.messages import Message
from dqops.messages.errors import refusal
from dqops.quality.contracts.odcs import Element
from dqops.submissions.definition import SubmissionType
from dqops.submissions.jobs import Count, Job, JobResult, Jobs, NotRun, Submission, mark_ready

SQL = queries("submissions/tracker")


def create(tx: Tx, kind: SubmissionType, user: str, request: str | None) -> int:
    values = {"contract_id": kind.id, "contract": jsonb(kind.document), "request": request, "user": user}
    return int(scalar(tx, SQL["create"], values))


def find_submission_id(tx: Tx, job_id: int) -> int:
    """Return the submission's id, given that id itself or the id of one of its jobs."""
    submission_id = scalar(tx, SQL["submission_of"], {"id": job_id})
    if submission_id is None:
        raise refusal("submissions.no_such_job", id=job_id)
    return int(submission_id)


def load(tx: Tx, submission_id: int) -> Submission:
    [submission] = list_latest(tx, submission_id=submission_id)
    return submission


def list_latest(
    tx: Tx, *, submission_id: int | None = None, contract: str | None = None, before: int | None = None, limit: int = 1
) -> list[Submission]:
    rows = tx.execute(SQL["submissions"], {"id": submission_id, "contract": contract, "before": before, "limit": limit})
    return [Submission(**row._asdict() | {"jobs": _jobs_from_json(row.jobs)}) for row in rows]


def load_contract(tx: Tx, submission_id: int) -> Element:
    document: Element = scalar(tx, SQL["contract"], {"id": submission_id})
    return document


def set_contract(tx: Tx, submission_id: int, kind: SubmissionType) -> None:
    tx.execute(SQL["set_contract"], {"id": submission_id, "contract": jsonb(kind.document)})


def lock_submission(tx: Tx, submission_id: int) -> None:
    """Keep others from changing the submission's contract or jobs until the transaction ends."""
    tx.execute(SQL["hold"], {"id": submission_id})


def change(tx: Tx, submission_id: int, kind: SubmissionType, step: Callable[[Jobs], Jobs]) -> None:
    """Apply `step` to the jobs of a locked submission, update which are ready, and store those that changed."""
    before = load(tx, submission_id).jobs
    after = mark_ready(kind, step(before))
    if after == before:
        return
    tx.execute(SQL["drop_other_jobs"], {"id": submission_id, "names": [job.name for job in after]})
    for job in after:
        if job not in before:
            tx.execute(SQL["set_job" if job.id else "add_job"], _job_to_row(job) | {"submission": submission_id})
    tx.execute(SQL["touch"], {"id": submission_id})


def _job_to_row(job: Job) -> dict[str, Any]:
    totals = {"errors": job.outcome.errors, "warnings": job.outcome.warnings}
    return vars(job) | totals | {"prerequisites": list(job.prerequisites), "outcome": jsonb(job.outcome)}


def _jobs_from_json(rows: list[dict[str, Any]]) -> Jobs:
    jobs = []
    for row in rows:
        row |= {"prerequisites": tuple(row["prerequisites"]), "outcome": _outcome_from_json(row["outcome"])}
        jobs.append(Job(**{field.name: row[field.name] for field in fields(Job)}))
    return tuple(sorted(jobs, key=lambda job: bool(job.prerequisites)))


def _outcome_from_json(stored: Mapping[str, Any]) -> JobResult:
    return JobResult(
        rows=stored["rows"],
        staged_rows=stored["staged_rows"],
        table=stored["table"],
        counts=tuple(Count(**item | {"message": Message(**item["message"])}) for item in stored["counts"]),
        not_run=tuple(NotRun(item["label"], Message(**item["reason"])) for item in stored["not_run"]),
        notes=tuple(Message(**item) for item in stored["notes"]),
        reason=stored["reason"] and Message(**stored["reason"]),
        reports=stored["reports"],
        rows_marked=stored.get("rows_marked", False),
    )
