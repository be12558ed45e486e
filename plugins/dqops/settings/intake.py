"""Settings of intake: where evidence goes, how files are fetched, the limits on a file, and the canary."""

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from dqops.settings.switch import Switch
from dqops.settings.yaml_file import Strict


class Intake(Strict):
    evidence: str = ".dqops/evidence"
    """Where the bytes of each version are kept: a folder, or `s3://bucket/prefix`."""
    workers: int = Field(4, ge=1, le=64)
    """How many sources one task loads at once."""
    download_minutes: PositiveFloat = 30
    """The time limit of one download."""
    download_anyway_days: NonNegativeFloat = 30
    """After so long, a file is downloaded even if its source says that it is unchanged. Some always say so."""
    requests_per_host: PositiveInt = 2
    """How many downloads one task has under way from one host."""
    requests_per_second: PositiveFloat | None = None
    """The most requests to one host. Unset, there is no limit."""
    retries: int = Field(3, ge=0, le=8)
    """How often a request that may succeed later is repeated."""
    max_retry_after_seconds: NonNegativeFloat = 120
    """The longest wait that a server may ask for. Past it, the source is left for a later run."""
    canary_seconds: PositiveFloat = 60
    """The time limit of the canary's probes."""
    max_file_mb: PositiveInt = 10_240
    """The largest file, also once it is unpacked."""
    max_workbook_mb: PositiveInt = 512
    """The largest workbook, once it is unzipped."""
    max_members: PositiveInt = 1000
    """The most members of an archive."""
    max_columns: int = Field(1500, ge=1, le=1599)
    """The most columns of a file."""
    max_cell_chars: PositiveInt = 1_000_000
    """The longest cell."""


class Repeated(Switch):
    after: PositiveInt = 2
    """How many times in a row it must be seen."""
