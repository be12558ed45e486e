"""Find the tables that a macro matches now, and their columns."""

import hashlib
import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import translate
from functools import cached_property
from operator import attrgetter

from dqops.core.database import Tx
from dqops.core.name_matching import without_accents
from dqops.core.queries import queries
from dqops.core.resources import SEPARATOR, resource_id
from dqops.marts.definition import Mart
from dqops.marts.template import Macro
from dqops.sql.names import Relation

SQL = queries("marts/sources")
STORE = "dqops_store"
_ENDING = "__????????__v*"  # of a long name; a pattern may leave it out


@dataclass(frozen=True)
class SourceTable:
    resource_identity: str
    schema_name: str
    table_name: str
    version_id: int | None = None

    @property
    def relation(self) -> Relation:
        return Relation(self.schema_name, self.table_name)

    @cached_property
    def long_name(self) -> str:
        """`portal__name__hash__vN` for a table that dqops named, and an empty text for any other."""
        ending = re.search(r"_([0-9a-f]{8})_(v[0-9]+)$", self.table_name)
        return _simplify("__".join([*self.resource_identity.split(SEPARATOR), *ending.groups()])) if ending else ""


def _simplify(name: str) -> str:
    """Spell a long name, or a pattern of them, without capitals and accents, and with `_` for any punctuation."""
    parts = without_accents(name).lower().split("__")
    return "__".join(re.sub(r"(?:[^\w*?]|_)+", "_", part).strip("_") for part in parts)


SourceColumns = dict[SourceTable, dict[str, bool]]
"""The columns of each source, in order. A column maps to True if it is data, and False if dqops added it."""


class SourceIndex:
    """Sources, sorted so that a macro finds its matches by prefix."""

    def __init__(self, sources: Sequence[SourceTable]) -> None:
        self._sources = sources
        self._sorted: dict[str, list[SourceTable]] = {}

    def find_sources(self, macro: Macro) -> list[SourceTable]:
        match macro.name:
            case "ref":
                return [SourceTable(resource_id("mart", macro.argument), STORE, macro.argument)]
            case "live_table":
                first_match = self._find_by_prefix("resource_identity", macro.argument)[:1]
                return [source for source in first_match if source.resource_identity == macro.argument]
            case "live_tables_by_portal":
                return self._find_by_prefix("resource_identity", macro.argument + SEPARATOR)
            case "live_tables_by_pattern":
                return self._find_by_pattern("resource_identity", macro.argument)
            case _:
                # Never both: a table of the user's own may be a copy of what was ingested, and would double its rows.
                return self._find_by_pattern("table_name", macro.argument) or self._find_by_long_name(macro)

    def count_candidates(self, macro: Macro) -> int:
        """Count the macro's matches, and the ingested resources that gave way to them."""
        return len({*self.find_sources(macro), *self._find_by_long_name(macro)})

    def _find_by_long_name(self, macro: Macro) -> list[SourceTable]:
        if macro.name != "live_tables_by_table_pattern" or "__" not in macro.argument:
            return []
        pattern = _simplify(macro.argument)
        return self._find_by_pattern("long_name", pattern) or self._find_by_pattern("long_name", pattern + _ENDING)

    def _find_by_prefix(self, key: str, prefix: str) -> list[SourceTable]:
        if key not in self._sorted:
            self._sorted[key] = sorted(self._sources, key=attrgetter(key))
        sources = self._sorted[key]
        first, last = (bisect_left(sources, bound, key=attrgetter(key)) for bound in (prefix, prefix + "\U0010ffff"))
        return sources[first:last]

    def _find_by_pattern(self, key: str, pattern: str) -> list[SourceTable]:
        matches = re.compile(translate(pattern.replace("[", "[[]"))).match  # only * and ? are wildcards
        prefix = re.split(r"[*?]", pattern)[0]
        return [source for source in self._find_by_prefix(key, prefix) if matches(getattr(source, key))]


class LiveTables(SourceIndex):
    """The registry's live versions. There are tens of thousands, so they are read once."""

    def __init__(self, tx: Tx) -> None:
        super().__init__([SourceTable(*row) for row in tx.execute(SQL["live"])])

    def list_sources(self, mart: Mart) -> list[SourceTable]:
        return [source for macro in mart.template.macros for source in self.find_sources(macro)]

    def hash_inputs(self, mart: Mart) -> str:
        """Hash the mart's SQL, its unique index and the versions that its macros match, to notice when they change."""
        versions = [[source.version_id for source in self.find_sources(macro)] for macro in mart.template.macros]
        inputs = (mart.definition.sql, mart.definition.refresh.unique_index, versions)
        quarantine = repr(mart.definition.quarantine) if mart.definition.quarantine else ""
        return hashlib.sha256(f"{inputs!r}{quarantine}".encode()).hexdigest()


def read_columns(tx: Tx, sources: Sequence[SourceTable]) -> SourceColumns:
    """Read the columns of these sources. A source whose table does not exist is left out."""
    params = {key: [getattr(source, key) for source in sources] for key in ("schema_name", "table_name", "version_id")}
    return {
        sources[row.position - 1]: {name: not (row.owned and name.startswith("_")) for name in row.names}
        for row in tx.execute(SQL["columns"], params)
    }
