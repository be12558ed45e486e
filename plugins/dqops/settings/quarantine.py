"""The `quarantine` key of a source or a mart."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from dqops.settings.yaml_file import Strict


class QuarantineSettings(Strict):
    max_share: float = Field(0.01, ge=0, lt=1)
    """Of the rows that may be set aside. Past it, the candidate is held."""


def _expand_switch(value: object) -> object:
    return ({} if value else None) if isinstance(value, bool) else value


QuarantineKey = Annotated[QuarantineSettings | None, BeforeValidator(_expand_switch, QuarantineSettings | bool | None)]
"""`true`, `false`, or the settings."""
