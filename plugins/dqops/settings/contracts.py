"""Settings of contracts and of the expectations stage."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from dqops.settings.switch import Switch
from dqops.settings.yaml_file import Strict

MAX_SAMPLES = 1000

Share = Annotated[float, Field(gt=0, lt=1)]


class Contracts(Strict):
    samples: Annotated[int, Field(ge=0, le=MAX_SAMPLES)] = 20
    keep_samples_days: PositiveInt = 14
    keep_results_days: PositiveInt = 400
    mask_sensitive: bool = True
    connections: Annotated[int, Field(ge=1, le=32)] = 4
    timeout_seconds: PositiveInt = 600
    review_severity: Literal["error", "warning"] = "error"
    """The mildest severity of a failing check that opens a review."""
    review_below_score: Annotated[float, Field(ge=0, le=100)] = 0
    environment: str | None = None
    """Which of a contract's servers to use, by its name or its environment."""
    variables: tuple[str, ...] = ("*SCHEMA", "*SCHEMA_NAME", "*TABLE", "*TABLE_NAME", "*DB_NAME", "*DATABASE_NAME")
    """The environment variables that a contract may read, as names or patterns. Their values are not kept secret."""
    servers: dict[str, str] = Field(default_factory=dict)
    """The Airflow connection of each server that is not the warehouse, by the server's name."""
    files: tuple[str, ...] = ()
    """The folders outside the project, and the `s3://bucket/prefix` places, whose files contracts may name."""
    duckdb_megabytes: Annotated[int, Field(ge=128)] = 1024
    """The memory that DuckDB may use before it spills to the temporary folder."""


class Volume(Switch):
    collapse_below: Share = 0.5
    explosion_above: Annotated[float, Field(gt=1)] = 3
    """Both limits are multiples of the usual row count."""


class NullShare(Switch):
    jump_above: Share = 0.3


class DuplicateRows(Switch):
    share_above: Share = 0.5
