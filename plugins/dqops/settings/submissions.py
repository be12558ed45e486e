"""Settings of submissions."""

from typing import Literal

from pydantic import Field, PositiveInt

from dqops.settings.yaml_file import Strict


class Submissions(Strict):
    inbox: str = ".dqops/inbox"
    """A folder, or `s3://bucket/prefix`. A run's conf and the board can name no file outside it."""
    reports: str = ".dqops/reports"
    """Where reports are written: a folder, or `s3://bucket/prefix`."""
    queue: str | None = None
    """The URL of an SQS queue whose messages each hold a job id."""
    queue_wait_seconds: int = Field(20, ge=0, le=20)
    """How long one poll of the queue waits."""
    length: Literal["warning", "error"] = "warning"
    """The severity of a field that has the wrong length."""
    timeout_seconds: PositiveInt = 600
    """The time limit of each rule's query."""
    keep_staging_days: PositiveInt = 7
    """How long a submission's rows stay in the warehouse."""
    keep_reports_days: PositiveInt | None = 90
    """How long reports are kept. With `null`, for ever."""
    keep_uploads_days: PositiveInt | None = None
    """How long uploads are kept. Unset, for ever, because an upload may be the only copy of what was sent."""
