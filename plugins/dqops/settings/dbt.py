"""The `dbt:` section: where a dbt project leaves its artifacts."""

from pydantic import Field, PositiveFloat

from dqops.settings.yaml_file import Strict


class Dbt(Strict):
    target: str = Field(min_length=1)
    """The folder that holds `manifest.json`, which may be relative to the project, or `s3://bucket/prefix`."""
    max_age_hours: PositiveFloat | None = 48
    """For how long dbt may build nothing before that is a finding. With `null`, for ever."""
