"""What is asked for, what comes back, and how a download fails."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from dqops.files.fetch.secrets import hide_secrets
from dqops.messages import Message, message
from dqops.messages.errors import DqopsError

Validators = Mapping[str, str]
"""What a source said of a file, by which it can later tell whether the file has changed. An ETag is one."""


@dataclass(frozen=True)
class Request:
    location: str
    connection: str | None = None
    """The connection that holds the login."""
    home: str | None = None
    """The address that the project declares, if `location` is another. Only its host is given the login."""
    private_addresses: Collection[str] | None = None
    """For a location that a catalogue chose: the only private addresses that it may reach. None allows everything."""
    token_prefix: str = "Bearer "
    """What stands before a token in the Authorization header."""


@dataclass(frozen=True)
class Body:
    """A file that is ready to be read."""

    chunks: Iterator[bytes]
    size: int = 0
    """0 if it is not known."""
    validators: Validators = field(default_factory=dict)
    charset: str | None = None


class FetchError(DqopsError):
    """The download failed. `lost` is true if it is worth trying again soon, and false if the source refused."""

    def __init__(self, reason: Message, *, lost: bool = False) -> None:
        super().__init__(reason)
        self.lost = lost


def connection_lost(location: str, reason: str) -> FetchError:
    return FetchError(message("intake.connection_lost", location=hide_secrets(location), reason=reason), lost=True)
