"""A submission, its jobs, and how their states follow from one another. Pure: the tracker stores the result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from dqops.messages import Message, message
from dqops.quality.checks.model import RuleSeverity
from dqops.submissions.definition import SubmissionType

State = Literal["waiting", "ready", "running", "finished", "invalid", "failed"]
"""`invalid` means that the file could not be read, and `failed` that the fault is ours or the contract's."""
JobStatus = Literal["pending", "passed", "failed", "incomplete", "error"]


@dataclass(frozen=True)
class Count:
    """How many findings one rule has made."""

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
    """What was set aside as not being data, and whether the reports have been cleared."""
    reason: Message | None = None
    """Why the job is waiting, invalid or failed."""
    reports: str | None = None
    """The folder or S3 prefix that holds its two reports, until retention clears them."""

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
    """The validation of one file or, with `prerequisites`, the cross-file rules that read exactly those files."""

    name: str
    prerequisites: tuple[str, ...] = ()
    state: State = "waiting"
    revision: int = 0
    location: str | None = None
    outcome: JobResult = JobResult()
    id: int | None = None

    def anew(self) -> "Job":
        return replace(self, state="waiting", revision=self.revision + 1, outcome=JobResult())


Jobs = tuple[Job, ...]


@dataclass(frozen=True)
class Submission:
    """In a dry run, a new submission has no id."""

    id: int | None
    contract_id: str
    submitted_by: str
    created_at: datetime
    updated_at: datetime
    jobs: Jobs = ()

    @property
    def folder(self) -> str:
        """Where its reports are in their store. The time tells apart warehouses that share one."""
        return f"{self.created_at.timestamp():.0f}-{self.id}"

    @property
    def errors(self) -> int:
        return sum(job.outcome.errors for job in self.jobs)

    @property
    def warnings(self) -> int:
        return sum(job.outcome.warnings for job in self.jobs)

    @property
    def status(self) -> JobStatus:
        """Only a submission that was checked to its end can have passed."""
        states = {job.state for job in self.jobs}
        if states & {"ready", "running"}:
            return "pending"
        if "failed" in states:
            return "error"
        if self.errors:
            return "failed"
        return "passed" if states == {"finished"} else "incomplete"


def laid_out(kind: SubmissionType, earlier: Jobs = ()) -> Jobs:
    """The jobs that a contract calls for, all yet to be done. Files that came earlier are kept."""
    groups = dict.fromkeys(rule.reads for rule in kind.rules if len(rule.reads) > 1)
    wanted = [*(Job(name) for name in kind.files), *(Job("+".join(files), files) for files in groups)]
    known = {job.name: job for job in earlier}
    return tuple(known[job.name].anew() if job.name in known else job for job in wanted)


def with_files(jobs: Jobs, locations: Mapping[str, str | None]) -> Jobs:
    """These files are to be validated anew, and so is whatever reads them."""
    return tuple(
        replace(job.anew(), location=locations.get(job.name))
        if locations.keys() & {job.name, *job.prerequisites}
        else job
        for job in jobs
    )


def with_job(jobs: Jobs, changed: Job) -> Jobs:
    return tuple(changed if job.name == changed.name else job for job in jobs)


def revived(jobs: Jobs) -> Jobs:
    """A fault of ours deserves another try."""
    return with_files(jobs, {job.name: job.location for job in jobs if job.state == "failed"})


def settled(kind: SubmissionType, jobs: Jobs) -> Jobs:
    """Each job that has not begun is ready, or waits and says what for."""
    return tuple(_settled(kind, job, jobs) if job.state in ("waiting", "ready") else job for job in jobs)


def unfinished(jobs: Jobs) -> list[Job]:
    return [job for job in jobs if job.state in ("ready", "running")]


def _settled(kind: SubmissionType, job: Job, jobs: Jobs) -> Job:
    if job.prerequisites:
        reason = _obstacle([each for each in jobs if each.name in job.prerequisites], gated=kind.gated)
    else:
        reason = None if job.location else message("submissions.not_sent", file=job.name)
    if reason is None:
        return replace(job, state="ready", outcome=JobResult())
    not_run = tuple(NotRun(rule.check.id, reason) for rule in kind.rules_reading(job.prerequisites))
    return replace(job, state="waiting", outcome=JobResult(reason=reason, not_run=not_run))


def _obstacle(files: Sequence[Job], *, gated: bool) -> Message | None:
    if faulty := [job.name for job in files if job.outcome.errors and (gated or job.state == "invalid")]:
        return message("submissions.gated", files=faulty)
    if unfinished := [job.name for job in files if not job.outcome.table]:  # a broken rule of theirs is no obstacle
        return message("submissions.unfinished", files=unfinished)
    return None
