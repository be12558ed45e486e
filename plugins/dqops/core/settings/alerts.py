"""Settings of alerts."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, PositiveInt, field_validator

from dqops.core.yaml_file import Strict

TELEGRAM = "telegram"
LOG = "log"


class Destination(Strict):
    """A channel, and the findings that go to it. Without a `notifier` it is the connection `dqops_telegram`."""

    notifier: str | None = Field(None, pattern=r"^[\w.]+\.\w+$")
    arguments: Mapping[str, Any] = {}
    text_argument: str | None = None
    min_severity: Literal["warn", "critical"] = "warn"
    owners: tuple[str, ...] = ()

    def takes(self, severity: str, owner: str | None) -> bool:
        return self.min_severity in ("warn", severity) and (not self.owners or owner in self.owners)


class Alerts(Strict):
    max_per_run: PositiveInt = 5
    channels: Mapping[str, Destination] = {}

    @field_validator("channels")
    @classmethod
    def _named_well(cls, channels: Mapping[str, Destination]) -> Mapping[str, Destination]:
        for name, destination in channels.items():
            if name == LOG:
                raise ValueError(f"the name {LOG} is taken: the log gets what no channel does")
            if name != TELEGRAM and not destination.notifier:
                raise ValueError(f"{name} needs a notifier, the import path of its class")
        return channels

    @property
    def destinations(self) -> dict[str, Destination]:
        return {TELEGRAM: Destination(), **self.channels}


class Keys(Strict):
    alerts: Alerts = Alerts.model_construct()
