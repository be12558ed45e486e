"""Run one job inside one transaction: match the header, stage the rows, and run the rules."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from dqops.core.context import Context
from dqops.core.database import Tx
from dqops.files.fetch import Fetcher, FetchError, Request
from dqops.files.reader.table import open_table
from dqops.loading.intake.parsers import limits_of
from dqops.messages import Message, message
from dqops.messages.errors import Refusal
from dqops.quality.checks.samples import MASK
from dqops.submissions import staging
from dqops.submissions.definition import FileType, SubmissionType
from dqops.submissions.failing_rows import RuleRunner
from dqops.submissions.fields import RowParser
from dqops.submissions.header import match_header
from dqops.submissions.jobs import Count, Job, JobResult, Jobs
from dqops.submissions.reports import Reports

_LABELS_BY_REASON = {
    **dict.fromkeys(("ambiguous_number", "ambiguous_date", "mixed_currencies", "mixed_percentages"), "type"),
    "uncalculated": "type",
    "swallowed_rows": "row_format",
    **dict.fromkeys(
        ("open_quote", "bad_byte", "cell_too_long", "line_too_long", "several_tables", "reordered_header"), "row_format"
    ),
}


@dataclass(frozen=True)
class Validator:
    """Runs jobs. Without a `submission_id`, staging tables end with the transaction. `folder` is for working files."""

    ctx: Context
    tx: Tx
    kind: SubmissionType
    submission_id: int | None
    folder: Path

    def perform(self, job: Job, jobs: Jobs) -> Job:
        """Run the job and return it in its new state. Its two reports are left in `folder`."""
        reports = Reports(self.folder, self.ctx.settings.language, mask=self.ctx.settings.contracts.mask_sensitive)
        if job.prerequisites:
            tables = {other.name: other.outcome.table or "" for other in jobs}
            job = self._run_rules(job, {name: tables[name] for name in job.prerequisites}, reports)
        else:
            try:
                job = self._validate_file(job, self.kind.files[job.name], reports)
            except Refusal as refused:
                job = _mark_unreadable(job, self.kind.files[job.name], refused.message, reports)
        return replace(job, outcome=replace(job.outcome, counts=reports.counts))

    def _validate_file(self, job: Job, file: FileType, reports: Reports) -> Job:
        path = self._fetch_file(job.location or "")
        before = path.stat()
        table = open_table(path, file.options, limits_of(self.ctx.settings))
        columns = match_header(table, file, reports)
        if columns is None:
            return job.stop("invalid", message("submissions.bad_header"))
        parser = RowParser(table, file, columns, reports)
        staged = staging.stage(self.tx, self.submission_id, file, parser)
        if path.stat().st_mtime_ns != before.st_mtime_ns:
            raise FetchError(message("submissions.being_written", location=job.location))
        if not parser.rows:
            reports.add_one(Count("row_format", "warning", "", message("submissions.no_rows")))
        outcome = JobResult(parser.rows, parser.staged_rows, staged, notes=tuple(parser.notes()))
        return self._run_rules(replace(job, outcome=outcome), {file.name: staged}, reports)

    def _run_rules(self, job: Job, tables: Mapping[str, str], reports: Reports) -> Job:
        broken, skipped = RuleRunner(self.tx, self.kind, self.ctx.settings.submissions, reports).apply(tables)
        if self.submission_id:
            reports.invalid_rows.store(self.tx, job, tables)
        outcome = replace(job.outcome, not_run=broken + skipped, rows_marked=True)
        if broken:
            reason = message("submissions.broken_rules", labels=[rule.label for rule in broken])
            return replace(job, state="failed", outcome=replace(outcome, reason=reason))
        return replace(job, state="finished", outcome=outcome)

    def _fetch_file(self, location: str) -> Path:
        if not location.startswith("s3://"):
            if not Path(location).is_file():
                raise FetchError(message("submissions.no_file", location=location))
            return Path(location)
        try:
            request = Request(location)
            Fetcher(self.ctx, [request]).download(request, self.folder / "file")
        except FetchError as error:
            if error.message.code == "intake.too_large":
                raise Refusal(error.message) from error
            raise
        return self.folder / "file"


def _mark_unreadable(job: Job, file: FileType, reason: Message, reports: Reports) -> Job:
    """Mark a job invalid. Its earlier findings are dropped, since those of a part would pass for the whole file's."""
    reports.clear()
    if "value" in reason.params and reports.mask and any(field.sensitive for field in file.fields):
        reason = replace(reason, params={**reason.params, "value": MASK})
    label = _LABELS_BY_REASON.get(reason.key, "header")
    count = Count(label, "error", reason.params.get("column", ""), reason)
    reports.add_one(count, row=reason.params.get("row"))
    return job.stop("invalid", reason)
