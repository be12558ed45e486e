"""The `Context` that every job is given, so that jobs depend on neither Airflow nor the command line."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol
from uuid import uuid4

from dqops.core import schema
from dqops.core.database import Warehouse
from dqops.core.language_model import LanguageModel
from dqops.settings import Settings, load_settings
from dqops.settings.alerts import Destination


class Channel(Protocol):
    """A destination for alerts, such as a Telegram chat."""

    def send(self, text: str) -> None:
        """Deliver plain text once, or raise a `DqopsError` that names the cause and holds no secret."""


@dataclass(frozen=True, repr=False)
class Login:
    """What a connection holds for a web server. `host` is the only one that may get it, if it is given."""

    host: str = ""
    user: str = ""
    password: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, repr=False)
class Address:
    """What a connection holds for an engine. `kind` is its type in Airflow."""

    kind: str
    host: str
    port: int | None = None
    user: str = ""
    password: str = ""
    extra: Mapping[str, Any] = field(default_factory=dict)


class Clients(Protocol):
    """Clients for outside services. Each is looked up only when a job asks for it."""

    def database(self, conn_id: str) -> Warehouse:
        """Another PostgreSQL database, for reading. The caller closes it."""

    def address(self, conn_id: str) -> Address:
        """Where an engine is, or a `DqopsError` if there is no such connection."""

    def channel(self, destination: Destination) -> Channel | None:
        """The channel, or None if its connection is not set up here."""

    def aws(self, service: str) -> Any:
        """A boto3 client."""

    def login(self, conn_id: str) -> Login:
        """The login for a web server, or a `DqopsError` if there is no such connection."""

    def model(self) -> LanguageModel | None:
        """The LLM, or None if no connection to one is set up."""

    def link(self, page: str) -> str | None:
        """The address of a page of the board, if Airflow's address is known."""


@dataclass(frozen=True)
class Context:
    warehouse: Warehouse
    root: Path
    settings: Settings
    clients: Clients
    run_id: str = field(default_factory=lambda: f"cli__{uuid4().hex}")
    seen_decision: int | None = None
    """The latest decision on record when the person's page was made. See `Decision.require_seen`."""

    def __post_init__(self) -> None:
        self.warehouse.timezone = self.settings.schedule.timezone  # a day is the project's, never the server's

    @property
    def persist(self) -> bool:
        return self.warehouse.writable


@contextmanager
def open_context(
    warehouse: Warehouse, root: Path, clients: Clients, *, needs_schema: bool = True, **fields: Any
) -> Iterator[Context]:
    try:
        settings = load_settings(root)
        if needs_schema:
            schema.require_current(warehouse)
        yield Context(warehouse, root, settings, clients, **fields)
    finally:
        warehouse.close()
