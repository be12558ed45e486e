"""The tables that a macro stands for now."""

import hashlib
import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import translate
from operator import attrgetter

from dqops.core.database import Tx
from dqops.core.queries import queries
from dqops.marts.definition import Mart
from dqops.marts.template import Macro

SQL = queries("marts/sources")
STORE = "dqops_store"


@dataclass(frozen=True)
class SourceTable:
    resource_identity: str
    schema_name: str
    table_name: str
    version_id: int | None = None


class LiveTables:
    """The registry's live versions, read once and searched by prefix: there are tens of thousands."""

    def __init__(self, tx: Tx) -> None:
        sources = [SourceTable(*row) for row in tx.execute(SQL["live"])]
        self._sorted = {key: sorted(sources, key=attrgetter(key)) for key in ("resource_identity", "table_name")}

    def matching(self, macro: Macro) -> list[SourceTable]:
        match macro.name:
            case "ref":
                return [SourceTable(f"mart::{macro.argument}", STORE, macro.argument)]
            case "live_table":
                found = self._starting("resource_identity", macro.argument)[:1]
                return [source for source in found if source.resource_identity == macro.argument]
            case "live_tables_by_portal":
                return self._starting("resource_identity", f"{macro.argument}::")
            case "live_tables_by_pattern":
                return self._like("resource_identity", macro.argument)
            case _:
                return self._like("table_name", macro.argument)

    def inputs_hash(self, mart: Mart) -> str:
        """Changes when the mart's SQL or index does, or when a macro comes to stand for other versions."""
        versions = [[source.version_id for source in self.matching(macro)] for macro in mart.template.macros]
        inputs = (mart.definition.sql, mart.definition.refresh.unique_index, versions)
        return hashlib.sha256(repr(inputs).encode()).hexdigest()

    def _starting(self, key: str, prefix: str) -> list[SourceTable]:
        sources = self._sorted[key]
        first, last = (bisect_left(sources, bound, key=attrgetter(key)) for bound in (prefix, prefix + "\U0010ffff"))
        return sources[first:last]

    def _like(self, key: str, pattern: str) -> list[SourceTable]:
        matches = re.compile(translate(pattern.replace("[", "[[]"))).match  # only * and ? are wildcards
        return [
            source for source in self._starting(key, re.split(r"[*?]", pattern)[0]) if matches(getattr(source, key))
        ]


def columns_of(tx: Tx, sources: Sequence[SourceTable]) -> dict[SourceTable, dict[str, bool]]:
    """The columns of each source that exists, in order, and whether each is data rather than dqops's bookkeeping."""
    params = {key: [getattr(source, key) for source in sources] for key in ("schema_name", "table_name", "version_id")}
    return {
        sources[row.position - 1]: {name: not (row.owned and name.startswith("_")) for name in row.names}
        for row in tx.execute(SQL["columns"], params)
    }
