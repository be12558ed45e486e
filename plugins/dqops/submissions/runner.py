"""Work through a submission's ready jobs, so that it has one result however often the work is started or killed.

A worker claims a job by a lock that ends with its connection, so several can share a submission, and a running job
that nobody holds was cut short. A job's staged rows, result and ledger entry commit together. A correction may come at
any moment: it voids the result of the job that it overtakes.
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
from dqops.submissions.jobs import Job, JobResult, Jobs, Submission, revived, settled, unfinished, with_files, with_job
from dqops.submissions.reports import FILES
from dqops.submissions.validate import Validator

log = logging.getLogger(__name__)

_WAIT_FOR_ANOTHER_WORKER = {"lock_timeout": "2h", "statement_timeout": "0", "idle_in_transaction_session_timeout": "0"}


def run(ctx: Context, job_id: int) -> Submission:
    """Do what is left to do of the submission that has this job. With nothing left, it only returns the result."""
    with ctx.warehouse.read() as tx:
        submission_id = tracker.submission_of(tx, job_id)
        if not ctx.persist:
            return rehearse(ctx, type_of(ctx, tx, submission_id), tracker.load(tx, submission_id))
    worker = _Worker(ctx, submission_id)
    worker.revive()
    while worker.do_next():
        pass
    staging.drop_replaced(ctx, submission_id)
    with ctx.warehouse.read() as tx:
        return tracker.load(tx, submission_id)


def rehearse(ctx: Context, kind: SubmissionType, submission: Submission) -> Submission:
    """The same work in a transaction that is rolled back, and without keeping the reports."""
    jobs = settled(kind, revived(submission.jobs))
    with ctx.warehouse.scratch(**staging.SETTINGS) as tx, TemporaryDirectory(prefix="dqops-") as folder:
        validator = Validator(ctx, tx, kind, None, Path(folder))
        while job := next(iter(unfinished(jobs)), None):
            if lost := _lost_files(tx, job, jobs):
                jobs = settled(kind, with_files(jobs, lost))
            else:
                jobs = settled(kind, with_job(jobs, _attempt(tx, job, partial(validator.perform, job, jobs))))
    return replace(submission, jobs=jobs)


class _Worker:
    def __init__(self, ctx: Context, submission_id: int) -> None:
        self._ctx = ctx
        self._id = submission_id
        self._known: SubmissionType | None = None

    def revive(self) -> None:
        with self._ctx.warehouse.write() as tx:
            tracker.change(tx, self._id, self._hold(tx), revived)

    def do_next(self) -> bool:
        """Take a job that nobody holds, or else wait for one that someone does. False once there are none."""
        with self._ctx.warehouse.read(**_WAIT_FOR_ANOTHER_WORKER) as claim:
            locks = {job.id: f"submission_job:{job.id}" for job in unfinished(tracker.load(claim, self._id).jobs)}
            if not locks:
                return False
            claimed = next((job_id for job_id, name in locks.items() if try_lock(claim, name)), None)
            if claimed is None:
                lock(claim, locks[claimed := next(iter(locks))])
            self._do(claimed)
        return True

    def _do(self, job_id: int | None) -> None:
        with self._ctx.warehouse.write() as tx:
            kind, submission = self._hold(tx), tracker.load(tx, self._id)
            job = next((each for each in unfinished(submission.jobs) if each.id == job_id), None)
            if job is None:
                return
            if lost := _lost_files(tx, job, submission.jobs):
                tracker.change(tx, self._id, kind, partial(with_files, locations=lost))
                return
            job = replace(job, state="running")
            tracker.change(tx, self._id, kind, partial(with_job, changed=job))
        log.info("Submission %s: validating %s", self._id, job.name)
        with self._ctx.warehouse.write(**staging.SETTINGS) as tx:
            done = _attempt(tx, job, partial(self._perform, tx, kind, submission, job))
            tracker.hold(tx, self._id)
            if job not in tracker.load(tx, self._id).jobs:  # overtaken
                raise psycopg.Rollback
            tracker.change(tx, self._id, kind, partial(with_job, changed=done))
            record_attempts(tx, f"submission:{kind.id}", self._ctx.run_id, [_entry(self._id, done)])

    def _perform(self, tx: Tx, kind: SubmissionType, submission: Submission, job: Job) -> Job:
        place = f"{submission.folder}/{job.id}.{job.revision}"  # a second try at one revision writes over the first
        store = open_store(self._ctx, self._ctx.settings.submissions.reports)
        with TemporaryDirectory(prefix="dqops-") as folder:
            done = Validator(self._ctx, tx, kind, self._id, Path(folder)).perform(job, submission.jobs)
            for name in FILES.values():
                store.put(f"{place}/{name}", Path(folder, name))
        return replace(done, outcome=replace(done.outcome, reports=store.address(place)))

    def _hold(self, tx: Tx) -> SubmissionType:
        """Hold the submission, and return its contract, which a correction may have replaced."""
        tracker.hold(tx, self._id)
        if self._known is None or self._known.document != tracker.contract_of(tx, self._id):
            self._known = type_of(self._ctx, tx, self._id)
        return self._known


def type_of(ctx: Context, tx: Tx, submission_id: int) -> SubmissionType:
    return submission_type(tracker.contract_of(tx, submission_id), ctx.settings.contracts.environment)


def _lost_files(tx: Tx, job: Job, jobs: Jobs) -> dict[str, str | None]:
    """The files that a cross-file job reads and that have to be staged again."""
    read = [each for each in jobs if each.name in job.prerequisites]
    return {each.name: each.location for each in read if not staging.is_intact(tx, each.outcome)}


def _attempt(tx: Tx, job: Job, work: Callable[[], Job]) -> Job:
    """A fault of ours fails this job, and leaves the others to run."""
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
    return replace(job, state="failed", outcome=JobResult(reason=reason))


def _entry(submission_id: int, job: Job) -> Attempt:
    outcome = job.outcome
    failures = [
        Failure(count.label, "Finding", f"{count.findings} × {count.field} {count.message.text()}")
        for count in outcome.counts
        if count.severity == "error"
    ]
    if job.state == "failed" and outcome.reason:
        failures.append(Failure.of("failed", DqopsError(outcome.reason.text())))
    status: AttemptStatus = "failed" if failures else "succeeded"
    return Attempt(f"{submission_id}/{job.name}", status, failures, target_table=outcome.table)
