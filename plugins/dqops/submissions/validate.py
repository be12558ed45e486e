"""Do one job, inside one transaction: the steps in order, and the state that they leave it in."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from dqops.core.context import Context
from dqops.core.database import Tx
from dqops.files.fetch import Fetcher, FetchError
from dqops.files.reader.table import open_table
from dqops.loading.intake.parsers import limits_of
from dqops.messages import Message, message
from dqops.messages.errors import Refusal
from dqops.quality.checks.samples import MASK
from dqops.submissions import staging
from dqops.submissions.definition import FileType, SubmissionType
from dqops.submissions.failing_rows import Judge
from dqops.submissions.fields import Sieve
from dqops.submissions.header import match_header
from dqops.submissions.jobs import Count, Job, JobResult, Jobs
from dqops.submissions.reports import Reports

_LABELS = {
    "ambiguous_number": "type",
    "ambiguous_date": "type",
    "uncalculated": "type",
    **dict.fromkeys(("open_quote", "bad_byte", "cell_too_long", "line_too_long", "several_tables"), "row_format"),
}


@dataclass(frozen=True)
class Validator:
    """Without a `submission_id`, the staging tables end with the transaction. `folder` is for working files."""

    ctx: Context
    tx: Tx
    kind: SubmissionType
    submission_id: int | None
    folder: Path

    def perform(self, job: Job, jobs: Jobs) -> Job:
        """Leaves the two reports in the folder."""
        reports = Reports(self.folder, self.ctx.settings.language, mask=self.ctx.settings.contracts.mask_sensitive)
        if job.prerequisites:
            tables = {each.name: each.outcome.table or "" for each in jobs}
            job = self._judged(job, {name: tables[name] for name in job.prerequisites}, reports)
        else:
            try:
                job = self._file(job, self.kind.files[job.name], reports)
            except Refusal as refused:
                job = _unreadable(job, self.kind.files[job.name], refused.message, reports)
        return replace(job, outcome=replace(job.outcome, counts=reports.counts))

    def _file(self, job: Job, file: FileType, reports: Reports) -> Job:
        path = self._local(job.location or "")
        before = path.stat()
        table = open_table(path, file.options, limits_of(self.ctx.settings))
        columns = match_header(table, file, reports)
        if columns is None:
            return replace(job, state="invalid", outcome=JobResult(reason=message("submissions.bad_header")))
        sieve = Sieve(table, file, columns, reports)
        staged = staging.stage(self.tx, self.submission_id, file, sieve)
        if path.stat().st_mtime_ns != before.st_mtime_ns:
            raise FetchError(message("submissions.being_written", location=job.location))
        if not sieve.rows:
            reports.add_one(Count("row_format", "warning", "", message("submissions.no_rows")))
        outcome = JobResult(sieve.rows, sieve.staged_rows, staged, notes=tuple(sieve.notes()))
        return self._judged(replace(job, outcome=outcome), {file.name: staged}, reports)

    def _judged(self, job: Job, tables: Mapping[str, str], reports: Reports) -> Job:
        left = Judge(self.tx, self.kind, self.ctx.settings.submissions, reports).apply(tables)
        outcome = replace(job.outcome, not_run=left.broken + left.skipped)
        if left.broken:
            reason = message("submissions.broken_rules", labels=[rule.label for rule in left.broken])
            return replace(job, state="failed", outcome=replace(outcome, reason=reason))
        return replace(job, state="finished", outcome=outcome)

    def _local(self, location: str) -> Path:
        if not location.startswith("s3://"):
            if not Path(location).is_file():
                raise FetchError(message("submissions.no_file", location=location))
            return Path(location)
        limit, seconds = limits_of(self.ctx.settings).file_bytes, self.ctx.settings.intake.download_minutes * 60
        try:
            fetcher = Fetcher(self.ctx.root, self.ctx.clients.aws("s3"))
            fetcher.download(location, self.folder / "file", max_bytes=limit, seconds=seconds)
        except FetchError as error:
            if error.message.code == "intake.too_large":
                raise Refusal(error.message) from error
            raise
        return self.folder / "file"


def _unreadable(job: Job, file: FileType, reason: Message, reports: Reports) -> Job:
    """The findings of part of a file must not pass for those of all of it."""
    reports.clear()
    if "value" in reason.params and reports.cells.mask and any(field.sensitive for field in file.fields):
        reason = replace(reason, params={**reason.params, "value": MASK})
    label = _LABELS.get(reason.code.partition(".")[2], "header")
    count = Count(label, "error", reason.params.get("column", ""), reason)
    reports.add_one(count, row=reason.params.get("row"))
    return replace(job, state="invalid", outcome=JobResult(reason=reason))
