"""Settings of contracts and of the expectations stage."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from dqops.settings.switch import Switch
from dqops.settings.yaml_file import Strict

MAX_SAMPLES = 1000

Share = Annotated[float, Field(gt=0, lt=1)]


class Contracts(Strict):
    samples: Annotated[int, Field(ge=0, le=MAX_SAMPLES)] = 20
    """How many failing rows are kept for each check."""
    keep_samples_days: PositiveInt = 14
    """How long those rows are kept."""
    keep_results_days: PositiveInt = 400
    """How long each check's result is kept."""
    mask_sensitive: bool = True
    """Whether the values of sensitive columns are masked."""
    connections: Annotated[int, Field(ge=1, le=32)] = 4
    """How many statements run at once."""
    timeout_seconds: PositiveInt = 600
    """The time limit of each statement."""
    review_severity: Literal["error", "warning"] = "error"
    """The mildest severity of a failing check that opens a review."""
    review_below_score: Annotated[float, Field(ge=0, le=100)] = 0
    """A lower score opens a review, even from warnings alone."""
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
    """The multiple of the usual row count below which a relation has collapsed."""
    explosion_above: Annotated[float, Field(gt=1)] = 3
    """The multiple above which it has exploded."""


class NullShare(Switch):
    jump_above: Share = 0.3
    """How far a column's share of NULLs may rise above its usual one."""


class DuplicateRows(Switch):
    share_above: Share = 0.5
    """The share of a mart's rows that may be identical to another."""
