"""Keep what a look found, for the next one: counts, and the addresses of some failing rows, never their values."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from psycopg.errors import InsufficientPrivilege, UndefinedTable
from pydantic import TypeAdapter

from dqops.core.database import Warehouse, jsonb, scalar
from dqops.core.queries import queries
from dqops.sql.delta import Address, Mark

SQL = queries("quality/checks")


@dataclass(frozen=True)
class Tally:
    """What one check found. `value` is the number of repeated keys, or a query's count."""

    failed: Mapping[int, int] = field(default_factory=dict)
    """The failing rows of each part that has some. Those of a key are all under 0."""
    addresses: tuple[Address, ...] = ()
    """Where some failing rows are. For freshness, where the newest row is."""
    value: str | None = None

    @property
    def failed_rows(self) -> int:
        return sum(self.failed.values())


@dataclass(frozen=True)
class Look:
    """One look at a table, all from one snapshot. `parents` are the tables that its relationships point to."""

    mark: Mark
    parents: Mapping[str, Mark]
    tallies: Mapping[str, Tally]


@dataclass(frozen=True)
class Memory:
    """The last looks at the tables of one server. With `whole`, nothing is recalled, and the new looks are kept."""

    warehouse: Warehouse
    server: str = ""
    whole: bool = False

    def recall(self, key: str) -> Look | None:
        if self.whole:
            return None
        stored = None
        with suppress(UndefinedTable, InsufficientPrivilege), self.warehouse.read() as tx:  # a dry run needs no schema
            stored = scalar(tx, SQL["recall"], {"server": self.server, "key": key})
        return TypeAdapter(Look).validate_python(stored) if stored else None

    def keep(self, key: str, look: Look) -> None:
        """Each look is true on its own, so of two at once either may win."""
        if self.warehouse.writable:
            with self.warehouse.write() as tx:
                tx.execute(SQL["keep"], {"server": self.server, "key": key, "look": jsonb(look)})
