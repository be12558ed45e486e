"""The graph of `dqops.lineage`, and how far a fault in one column reaches along it."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from dqops.core.database import Warehouse
from dqops.core.queries import queries
from dqops.core.resources import name_of
from dqops.sql.catalog import read_view_query
from dqops.sql.names import Relation

if TYPE_CHECKING:
    from dqops.sql.column_reach import ColumnUse

SQL = queries("findings/lineage")
LIMITS = {"statement_timeout": "30s"}  # an alert waits for this
# About a second of parsing each. A query past either counts as one that cannot be read.
MAX_PARSED_QUERIES = 500
MAX_PARSED_CHARACTERS = 1_000_000


@dataclass
class Reach:
    """Where a column goes. Each of these is by resource."""

    columns: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The columns that are made from it."""
    named: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The names by which a query asks for it."""
    whole: set[str] = field(default_factory=set)
    """The resources whose rows it chooses, or whose query could not be read."""


class Lineage:
    """The whole graph, read once. A resource's query is read only when a column is followed into it."""

    def __init__(self, warehouse: Warehouse) -> None:
        self.warehouse = warehouse
        self.readers: dict[str, dict[str, tuple[str, str]]] = defaultdict(dict)
        """By source, its readers, each with the schema and table that it reads."""
        self.sources: dict[str, set[str]] = defaultdict(set)
        self._queries: dict[str, str | None] = {}
        self._uses: dict[tuple[str, str, frozenset[str]], ColumnUse | None] = {}
        self._parsed = 0
        with warehouse.read(**LIMITS) as tx:
            for source, reader, schema, table in tx.execute(SQL["edges"]):
                self.readers[source][reader] = schema, table
                self.sources[reader].add(source)

    def list_downstream(self, *resources: str) -> list[str]:
        """List the resources and all that is built from them, nearest first."""
        return _walk(self.readers, resources)

    def list_upstream(self, *resources: str) -> list[str]:
        """List the resources and all that they are built from, nearest first."""
        return _walk(self.sources, resources)

    def follow_column(self, resource: str, column: str, within: Collection[str] | None = None) -> Reach:
        """Follow a column downstream, through all resources or only these."""
        reach = Reach()
        reach.columns[resource].add(column)
        pending = deque([resource])
        while pending:
            source = pending.popleft()
            for reader in self.readers.get(source, ()):
                if within is not None and reader not in within:
                    continue
                if (step := (reader, source, frozenset(reach.columns[source]))) not in self._uses:
                    self._uses[step] = self._follow_into(*step)
                use = self._uses[step]
                if use is None or use.chooses_rows:
                    reach.whole.add(reader)
                if use and use.named:
                    reach.named[reader] |= use.named
                if use and use.outputs - reach.columns.get(reader, set()):
                    reach.columns[reader] |= use.outputs
                    pending.append(reader)
        return reach

    def _follow_into(self, reader: str, source: str, columns: Collection[str]) -> "ColumnUse | None":
        from dqops.sql.column_reach import follow_columns  # the SQL parser is slow to import

        is_spent = len(self._uses) >= MAX_PARSED_QUERIES or self._parsed > MAX_PARSED_CHARACTERS
        if is_spent or not (query := self._read_query(reader)):
            return None
        self._parsed += len(query)
        use = follow_columns(query, Relation(*self.readers[source][reader]), columns)
        # A mart's sources include those of the views that it reads. A function reads any other that it does not name.
        is_behind_view = not self.sources[reader].isdisjoint(self.readers[source])
        return use if use and (use.reads_table or is_behind_view) else None

    def _read_query(self, resource: str) -> str | None:
        if resource not in self._queries:
            schema, _, table = name_of(resource).partition(".")
            with self.warehouse.read() as tx:
                [(query, view)] = tx.execute(SQL["query"], {"resource": resource, "schema": schema, "table": table})
                self._queries[resource] = query or (view and read_view_query(tx, view))
        return self._queries[resource]


def _walk(neighbours: Mapping[str, Iterable[str]], start: Iterable[str]) -> list[str]:
    found = list(dict.fromkeys(start))
    seen = set(found)
    for resource in found:  # it grows as it is read
        new = sorted(each for each in neighbours.get(resource, ()) if each not in seen)
        seen.update(new)
        found += new
    return found
