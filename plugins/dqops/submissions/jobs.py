"""A submission, its jobs, and their state changes. These are pure functions: `tracker` stores the result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from dqops.messages import Message, message
from dqops.quality.checks.model import RuleSeverity
from dqops.submissions.definition import SubmissionType

State = Literal["waiting", "ready", "running", "finished", "invalid", "failed"]
"""`invalid` means that the file could not be read, and `failed` that dqops or the contract is at fault."""
JobStatus = Literal["pending", "passed", "failed", "incomplete", "error"]


@dataclass(frozen=True)
class Count:
    """One rule's entry in a job's result: what it reports, and how many findings it has made."""

    label: str
    severity: RuleSeverity
    field: str
    message: Message
    findings: int = 0


@dataclass(frozen=True)
class NotRun:
    label: str
    reason: Message


@dataclass(frozen=True)
class JobResult:
    rows: int = 0
    staged_rows: int = 0
    table: str | None = None
    """The staging table, with its schema."""
    counts: tuple[Count, ...] = ()
    not_run: tuple[NotRun, ...] = ()
    notes: tuple[Message, ...] = ()
    """Which rows were skipped as not being data, and whether the reports have been deleted."""
    reason: Message | None = None
    """Why the job is waiting, invalid or failed."""
    reports: str | None = None
    """The folder or S3 prefix that holds its two reports, until retention clears them."""
    rows_marked: bool = False
    """Whether its invalid rows are on record. An earlier release did not record them."""

    def findings(self, severity: RuleSeverity) -> int:
        return sum(count.findings for count in self.counts if count.severity == severity)

    @property
    def errors(self) -> int:
        return self.findings("error")

    @property
    def warnings(self) -> int:
        return self.findings("warning")


@dataclass(frozen=True)
class Job:
    """The validation of one file. With `prerequisites`, it runs the cross-file rules that read exactly those files."""

    name: str
    prerequisites: tuple[str, ...] = ()
    state: State = "waiting"
    revision: int = 0
    location: str | None = None
    outcome: JobResult = JobResult()
    id: int | None = None

    def reset(self) -> "Job":
        return replace(self, state="waiting", revision=self.revision + 1, outcome=JobResult())

    def stop(self, state: State, reason: Message) -> "Job":
        return replace(self, state=state, outcome=JobResult(reason=reason))


Jobs = tuple[Job, ...]


@dataclass(frozen=True)
class Submission:
    """A set of files sent for one contract, with its jobs. In a dry run, a new submission has no id."""

    id: int | None
    contract_id: str
    submitted_by: str
    created_at: datetime
    updated_at: datetime
    jobs: Jobs = ()
    last_sent_by: str | None = None
    """Who sent its latest files, which may be a correction."""

    @property
    def folder(self) -> str:
        """The folder of its reports. It includes the time, because several warehouses may share one store."""
        return f"{self.created_at.timestamp():.0f}-{self.id}"

    @property
    def errors(self) -> int:
        return sum(job.outcome.errors for job in self.jobs)

    @property
    def warnings(self) -> int:
        return sum(job.outcome.warnings for job in self.jobs)

    @property
    def status(self) -> JobStatus:
        """The overall status. It is `passed` only if every job finished without errors."""
        states = {job.state for job in self.jobs}
        if states & {"ready", "running"}:
            return "pending"
        if "failed" in states:
            return "error"
        if self.errors:
            return "failed"
        return "passed" if states == {"finished"} else "incomplete"


def plan_jobs(kind: SubmissionType, earlier: Jobs = ()) -> Jobs:
    """List the jobs that a contract needs, all waiting to run. `earlier` jobs keep their files."""
    groups = dict.fromkeys(rule.reads for rule in kind.rules if len(rule.reads) > 1)
    wanted = [*(Job(name) for name in kind.files), *(Job("+".join(files), files) for files in groups)]
    known = {job.name: job for job in earlier}
    return tuple(known[job.name].reset() if job.name in known else job for job in wanted)


def with_files(jobs: Jobs, locations: Mapping[str, str | None]) -> Jobs:
    """Set the location of these files, and reset their jobs and the cross-file jobs that read them."""
    return tuple(
        replace(job.reset(), location=locations.get(job.name))
        if locations.keys() & {job.name, *job.prerequisites}
        else job
        for job in jobs
    )


def with_job(jobs: Jobs, changed: Job) -> Jobs:
    return tuple(changed if job.name == changed.name else job for job in jobs)


def retry_failed(jobs: Jobs) -> Jobs:
    """Reset the jobs that failed through no fault of the file, so that they are tried again."""
    return with_files(jobs, {job.name: job.location for job in jobs if job.state == "failed"})


def mark_ready(kind: SubmissionType, jobs: Jobs) -> Jobs:
    """Mark each job that has not started as ready, or as waiting with the reason."""
    return tuple(_update_job(kind, job, jobs) if job.state in ("waiting", "ready") else job for job in jobs)


def list_unfinished(jobs: Jobs) -> list[Job]:
    return [job for job in jobs if job.state in ("ready", "running")]


def _update_job(kind: SubmissionType, job: Job, jobs: Jobs) -> Job:
    if job.prerequisites:
        files = [file for file in jobs if file.name in job.prerequisites]
        reason = _find_reason_to_wait(files, needs_clean_files=kind.needs_clean_files)
    else:
        reason = None if job.location else message("submissions.not_sent", file=job.name)
    if reason is None:
        return replace(job, state="ready", outcome=JobResult())
    not_run = tuple(NotRun(rule.check.id, reason) for rule in kind.rules_reading(job.prerequisites))
    return replace(job, state="waiting", outcome=JobResult(reason=reason, not_run=not_run))


def _find_reason_to_wait(files: Sequence[Job], *, needs_clean_files: bool) -> Message | None:
    if faulty := [job.name for job in files if job.outcome.errors and (needs_clean_files or job.state == "invalid")]:
        return message("submissions.gated", files=faulty)
    if unstaged := [job.name for job in files if not job.outcome.table]:  # a file with a broken rule is still staged
        return message("submissions.unfinished", files=unstaged)
    return None
