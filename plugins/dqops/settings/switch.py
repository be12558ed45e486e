"""The base class of every entry under `checks:`."""

from typing import Any

from pydantic import model_validator

from dqops.settings.yaml_file import Strict


class Switch(Strict):
    """A check that can be turned off. Subclasses add its thresholds."""

    enabled: bool = True
    """`false` turns it off."""

    @model_validator(mode="before")
    @classmethod
    def _expand_shorthand(cls, value: Any) -> Any:
        return {"enabled": value} if isinstance(value, bool | str) else value


ON = Switch.model_construct()
