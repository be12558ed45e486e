"""Settings of intake: where evidence goes, how files are fetched, the limits on a file, and the canary."""

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from dqops.settings.switch import Switch
from dqops.settings.yaml_file import Strict


class Intake(Strict):
    evidence: str = ".dqops/evidence"
    """A folder, or `s3://bucket/prefix`."""
    workers: int = Field(4, ge=1, le=64)
    download_minutes: PositiveFloat = 30
    download_anyway_days: NonNegativeFloat = 30
    """After so long, a file is downloaded even if its source says that it is unchanged. Some always say so."""
    requests_per_host: PositiveInt = 2
    """How many downloads one task has under way from one host."""
    requests_per_second: PositiveFloat | None = None
    retries: int = Field(3, ge=0, le=8)
    max_retry_after_seconds: NonNegativeFloat = 120
    canary_seconds: PositiveFloat = 60
    max_file_mb: PositiveInt = 10_240
    max_workbook_mb: PositiveInt = 512
    max_members: PositiveInt = 1000
    max_columns: int = Field(1500, ge=1, le=1599)
    max_cell_chars: PositiveInt = 1_000_000


class Repeated(Switch):
    after: PositiveInt = 2
    """How many times in a row it must be seen."""
