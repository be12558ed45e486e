"""Note in a version's layout which columns hold numbers that the file stores as such, and not as text.

Their point is surely decimal. Once they are loaded as text, nothing else tells `to_numeric` so.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from dqops.core.database import scalar
from dqops.files.reader.names import ROW
from dqops.files.reader.options import Limits
from dqops.files.reader.table import FileTable
from dqops.loading.intake.load import Loaded, Target, load
from dqops.loading.intake.parsers import Parser
from dqops.loading.intake.sources import ParseSettings, Source
from dqops.sql.names import identifier, literal

STORED_NUMBERS = "stored_numbers"
"""The layout's key. It maps a column to `only`, or to `mixed` if text with a point or a comma stands beside them."""


@dataclass(frozen=True)
class _KeepingParser(Parser):
    """Keeps the table that it opens, so that the file is not parsed twice."""

    opened: list[FileTable] = field(default_factory=list)

    def open(self, path: Path, settings: ParseSettings, limits: Limits) -> FileTable:
        self.opened.append(super().open(path, settings, limits))
        return self.opened[-1]


def load_noting_numbers(path: Path, source: Source, parser: Parser, limits: Limits, target: Target) -> Loaded:
    keeping = _KeepingParser(**vars(parser))
    loaded = load(path, source, keeping, limits, target)
    if loaded.rejection or not loaded.layout or loaded.layout.get("format") not in ("json", "json lines", "workbook"):
        return loaded
    stored = {name: "mixed" if is_mixed else "only" for name, is_mixed in _find_numbers(keeping.opened[-1], target)}
    return replace(loaded, layout={**loaded.layout, STORED_NUMBERS: stored})


def _find_numbers(table: FileTable, target: Target) -> Iterator[tuple[str, bool]]:
    """Yield each column that has stored numbers, and whether it also has text with a mark."""
    for position, (key, name) in enumerate(zip(table.keys, table.names, strict=True)):
        if table.structure and position in table.structure.numbers:
            yield name, position in table.structure.mixed
        elif rows := table.stored_fractions.get(key):
            marked = f"select {ROW} from {target.table.sql} where {identifier(name)}::text ~ '[0-9][.,][0-9]'"
            stored = f"select unnest({literal('{' + ','.join(map(str, rows)) + '}')}::bigint[])"
            yield name, scalar(target.tx, f"select exists ({marked} except {stored})")
