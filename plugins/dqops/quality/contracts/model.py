"""A contract after translation: its objects, each with its checks."""

from dataclasses import dataclass, field
from pathlib import Path

from dqops.core.resources import resource_id
from dqops.messages import Message
from dqops.quality.checks.model import Check
from dqops.quality.contracts.odcs import Element
from dqops.quality.contracts.schedules import ContractSchedule, Interval
from dqops.settings.contracts import Contracts
from dqops.sql.names import Relation


@dataclass(frozen=True)
class ContractObject:
    """One table of a contract. `schedule` is its own, or else the contract's. `element` is its part of the file.

    `computed` names the measures and dimensions that the table need not store as columns.
    """

    name: str
    relation: Relation
    checks: tuple[Check, ...]
    key: tuple[str, ...] = ()
    sensitive: frozenset[str] = frozenset()
    row_filter: str | None = None
    schedule: ContractSchedule | None = None
    element: Element = field(default_factory=dict, repr=False)
    computed: frozenset[str] = frozenset()
    owner: str | None = None
    """Who is told of its findings, if not the contract's owner."""


@dataclass(frozen=True)
class Contract:
    """A contract. `server` names the server in use. `unplaced` checks name no object, and cannot run.

    `problem` says why no check can run here: no server is ours, or a variable has no value.
    """

    id: str
    path: Path
    version: str
    owner: str | None
    server: str | None
    objects: tuple[ContractObject, ...]
    unplaced: tuple[Check, ...] = ()
    document: Element = field(default_factory=dict, repr=False)
    database: str | None = None
    """The database that the server in use names."""
    problem: Message | None = None
    other_servers: tuple[str, ...] = ()
    """The servers that would have done as well as the one in use."""
    original: "Contract | None" = field(default=None, repr=False)
    """The contract as written, if this one is pointed at other schemas. Then its runs are never stored."""
    moved_schemas: frozenset[str] = frozenset()
    other_engine: Element | None = None
    """The server in use, if it is not PostgreSQL."""

    all_servers: tuple[Element, ...] = field(default=(), repr=False)
    """As written. `document` has only the one in use."""

    def is_in_warehouse(self, settings: Contracts) -> bool:
        return self.other_engine is None and self.server not in settings.servers

    @property
    def name(self) -> str:
        return str(self.document.get("name") or self.id)

    @property
    def resource_id(self) -> str:
        return resource_id("contract", self.id)

    def same_interval_for_all(self, interval: Interval | None) -> dict[str, Interval]:
        """Map the name of every object to the same interval."""
        return {table.name: interval for table in self.objects} if interval else {}
