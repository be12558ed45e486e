"""Settings of alerts."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any, Literal

from pydantic import Field, PositiveInt, field_validator

from dqops.settings.yaml_file import Strict

TELEGRAM = "telegram"
LOG = "log"
MAX_LENGTH = 4096  # of a message to Telegram
MAX_DISCORD_LENGTH = 2000


class Destination(Strict):
    """A channel, and the findings that go to it. Without a `notifier` it is the connection `dqops_telegram`."""

    notifier: str | None = Field(None, pattern=r"^[\w.]+\.\w+$")
    """The import path of an Airflow notifier's class. Only the channel `telegram` needs none."""
    arguments: Mapping[str, Any] = {}
    """The notifier's arguments."""
    text_argument: str | None = None
    """The notifier's argument that takes the message, if it has an unusual name."""
    max_length: int | None = Field(None, ge=100)
    """The longest message. Unset, 2,000 characters for Discord and 4,096 for others."""
    min_severity: Literal["warn", "critical"] = "warn"
    """The mildest severity that it takes."""
    owners: tuple[str, ...] = ()
    """Only the findings of these owners."""
    resources: tuple[str, ...] = ()
    """Only the findings on resources that match these patterns. With `owners` too, either will do."""

    @property
    def is_general(self) -> bool:
        return not self.owners and not self.resources

    @property
    def is_discord(self) -> bool:
        return "discord" in (self.notifier or "").lower()

    @property
    def length_limit(self) -> int:
        return self.max_length or (MAX_DISCORD_LENGTH if self.is_discord else MAX_LENGTH)

    def takes(self, severity: str, owner: str | None, resource: str) -> bool:
        is_selected = owner in self.owners or any(fnmatchcase(resource, pattern) for pattern in self.resources)
        return self.min_severity in ("warn", severity) and (self.is_general or is_selected)


class Alerts(Strict):
    max_per_run: PositiveInt = 5
    """How many items one run spells out."""
    channels: Mapping[str, Destination] = {}
    """The channels, each under a name."""

    @field_validator("channels")
    @classmethod
    def _validate_channels(cls, channels: Mapping[str, Destination]) -> Mapping[str, Destination]:
        for name, destination in channels.items():
            if name == LOG:
                raise ValueError(f"the name {LOG} is taken: the log gets what no channel does")
            if name != TELEGRAM and not destination.notifier:
                raise ValueError(f"{name} needs a notifier, the import path of its class")
        return channels

    @property
    def destinations(self) -> dict[str, Destination]:
        return {TELEGRAM: Destination(), **self.channels}
