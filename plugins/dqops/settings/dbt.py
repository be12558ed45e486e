"""The `dbt:` section: where a dbt project leaves its artifacts."""

import os
import re

from pydantic import Field, PositiveFloat, field_validator

from dqops.settings.yaml_file import Strict


class Dbt(Strict):
    target: str = Field(min_length=1)
    """The folder that holds `manifest.json`, which may be relative to the project, or `s3://bucket/prefix`."""
    max_age_hours: PositiveFloat | None = 48
    """For how long dbt may build nothing before that is a finding. With `null`, for ever."""

    @field_validator("target")
    @classmethod
    def _require_folder(cls, target: str) -> str:
        if target.endswith(".json") or ("://" in target and not re.match(r"s3://[^/]", target)):
            raise ValueError("must be the folder that holds manifest.json, or s3://bucket/prefix")
        return os.path.expanduser(target)  # noqa: PTH111 (a Path would make `s3:/` of `s3://`)
