"""Run a submission's ready jobs. The result is the same however often the work is started or killed.

A worker claims a job with a lock that ends with its connection. So several workers can share a submission, and a
running job that nobody has locked was interrupted. A job's staged rows, result and ledger entry commit together.
If a correction arrives while a job runs, that job's result is discarded.
"""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

from dqops.core.context import Context
from dqops.core.database import Tx, is_lost_connection, lock, try_lock
from dqops.files.fetch import FetchError
from dqops.files.storage import open_store
from dqops.ledger.attempts import Attempt, AttemptStatus, Failure, record_attempts
from dqops.messages import message
from dqops.messages.errors import DqopsError, describe
from dqops.submissions import staging, tracker
from dqops.submissions.contract import submission_type
from dqops.submissions.definition import SubmissionType
from dqops.submissions.jobs import (
    Job,
    Jobs,
    Submission,
    list_unfinished,
    mark_ready,
    retry_failed,
    with_files,
    with_job,
)
from dqops.submissions.reports import FILES
from dqops.submissions.validate import Validator

log = logging.getLogger(__name__)

_WAIT_FOR_ANOTHER_WORKER = {"lock_timeout": "2h", "statement_timeout": "0", "idle_in_transaction_session_timeout": "0"}


def run(ctx: Context, job_id: int) -> Submission:
    """Run the remaining jobs of the submission that `job_id` belongs to, and return it. Safe to call again."""
    with ctx.warehouse.read() as tx:
        submission_id = tracker.find_submission_id(tx, job_id)
        if not ctx.persist:
            return dry_run(ctx, load_type(ctx, tx, submission_id), tracker.load(tx, submission_id))
    worker = _Worker(ctx, submission_id)
    worker.retry_failed_jobs()
    while worker.run_next_job():
        pass
    staging.drop_replaced(ctx, submission_id)
    with ctx.warehouse.read() as tx:
        return tracker.load(tx, submission_id)


def dry_run(ctx: Context, kind: SubmissionType, submission: Submission) -> Submission:
    """Run the remaining jobs in a transaction that is rolled back, and keep no reports."""
    jobs = mark_ready(kind, retry_failed(submission.jobs))
    with ctx.warehouse.scratch(**staging.SETTINGS) as tx, TemporaryDirectory(prefix="dqops-") as folder:
        validator = Validator(ctx, tx, kind, None, Path(folder))
        while job := next(iter(list_unfinished(jobs)), None):
            if lost := _find_lost_files(tx, job, jobs):
                jobs = mark_ready(kind, with_files(jobs, lost))
            else:
                jobs = mark_ready(kind, with_job(jobs, _try_job(tx, job, partial(validator.perform, job, jobs))))
    return replace(submission, jobs=jobs)


class _Worker:
    def __init__(self, ctx: Context, submission_id: int) -> None:
        self._ctx = ctx
        self._id = submission_id
        self._cached_type: SubmissionType | None = None

    def retry_failed_jobs(self) -> None:
        with self._ctx.warehouse.write() as tx:
            tracker.change(tx, self._id, self._lock_and_load_type(tx), retry_failed)

    def run_next_job(self) -> bool:
        """Run a job that no worker has claimed, or else wait for a claimed one. Returns False when none is left."""
        with self._ctx.warehouse.write(**_WAIT_FOR_ANOTHER_WORKER) as claim:
            locks = {job.id: f"submission_job:{job.id}" for job in list_unfinished(tracker.load(claim, self._id).jobs)}
            if not locks:
                return False
            claimed = next((job_id for job_id, name in locks.items() if try_lock(claim, name)), None)
            if claimed is None:
                claimed = next(iter(locks))
                lock(claim, locks[claimed])
            self._run_job(claimed)
        return True

    def _run_job(self, job_id: int | None) -> None:
        with self._ctx.warehouse.write() as tx:
            kind, submission = self._lock_and_load_type(tx), tracker.load(tx, self._id)
            job = next((job for job in list_unfinished(submission.jobs) if job.id == job_id), None)
            if job is None:
                return
            if lost := _find_lost_files(tx, job, submission.jobs):
                tracker.change(tx, self._id, kind, partial(with_files, locations=lost))
                return
            job = replace(job, state="running")
            tracker.change(tx, self._id, kind, partial(with_job, changed=job))
        log.info("Submission %s: validating %s", self._id, job.name)
        with self._ctx.warehouse.write(**staging.SETTINGS) as tx:
            done = _try_job(tx, job, partial(self._validate_and_save, tx, kind, submission, job))
            tracker.lock_submission(tx, self._id)
            if job not in tracker.load(tx, self._id).jobs:  # a correction has reset the job
                raise psycopg.Rollback
            tracker.change(tx, self._id, kind, partial(with_job, changed=done))
            record_attempts(tx, f"submission:{kind.id}", self._ctx.run_id, [_build_ledger_entry(self._id, done)])

    def _validate_and_save(self, tx: Tx, kind: SubmissionType, submission: Submission, job: Job) -> Job:
        place = f"{submission.folder}/{job.id}.{job.revision}"  # a retry overwrites the same revision
        store = open_store(self._ctx, self._ctx.settings.submissions.reports)
        with TemporaryDirectory(prefix="dqops-") as folder:
            done = Validator(self._ctx, tx, kind, self._id, Path(folder)).perform(job, submission.jobs)
            for name in FILES.values():
                store.put(f"{place}/{name}", Path(folder, name))
        return replace(done, outcome=replace(done.outcome, reports=store.address(place)))

    def _lock_and_load_type(self, tx: Tx) -> SubmissionType:
        """Lock the submission and return its type, which a correction may have replaced."""
        tracker.lock_submission(tx, self._id)
        if self._cached_type is None or self._cached_type.document != tracker.load_contract(tx, self._id):
            self._cached_type = load_type(self._ctx, tx, self._id)
        return self._cached_type


def load_type(ctx: Context, tx: Tx, submission_id: int) -> SubmissionType:
    return submission_type(tracker.load_contract(tx, submission_id), ctx.settings.contracts.environment)


def _find_lost_files(tx: Tx, job: Job, jobs: Jobs) -> dict[str, str | None]:
    """The locations of the files that a cross-file job reads and whose staged rows are gone."""
    inputs = [file for file in jobs if file.name in job.prerequisites]
    return {file.name: file.location for file in inputs if not staging.is_intact(tx, file.outcome)}


def _try_job(tx: Tx, job: Job, work: Callable[[], Job]) -> Job:
    """Run `work`. An unexpected error fails only this job, so the others still run."""
    try:
        with tx.transaction():
            return work()
    except FetchError as error:
        reason = error.message
    except Exception as error:
        if is_lost_connection(error):
            raise
        if not isinstance(error, DqopsError | psycopg.Error | OSError):
            log.exception("The validation of %s failed", job.name)
        reason = message("submissions.our_fault", reason=describe(error))
    return job.stop("failed", reason)


def _build_ledger_entry(submission_id: int, job: Job) -> Attempt:
    outcome = job.outcome
    failures = [
        Failure(count.label, "Finding", f"{count.findings} × {count.field} {count.message.text()}")
        for count in outcome.counts
        if count.severity == "error"
    ]
    if job.state == "failed" and outcome.reason:
        failures.append(Failure.of("failed", DqopsError(outcome.reason)))
    status: AttemptStatus = "failed" if failures else "succeeded"
    return Attempt(f"{submission_id}/{job.name}", status, failures, target_table=outcome.table)
