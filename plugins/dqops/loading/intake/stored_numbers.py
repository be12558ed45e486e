"""Note in a version's layout which columns hold numbers that the file stores as such, and not as text.

Their point is surely decimal. Once they are loaded as text, nothing else tells `to_numeric` so.
"""

from collections.abc import Mapping
from typing import Any

from dqops.core.database import Tx, scalar
from dqops.files.reader.names import ROW
from dqops.files.reader.table import FileTable
from dqops.sql.names import Relation, identifier, literal

STORED_NUMBERS = "stored_numbers"
"""The layout's key. It maps a column to `only`, or to `mixed` if text with a point or a comma stands beside them."""


def note_stored_numbers(tx: Tx, table: FileTable, loaded: Relation) -> dict[str, Any]:
    """Return the layout of a file that has just been loaded, with its stored numbers if its format has any."""
    if table.layout["format"] not in ("json", "json lines", "workbook"):
        return table.layout
    names, is_mixed = dict(zip(table.keys, table.names, strict=True)), table.stored_numbers
    for key, name in names.items():
        if rows := table.stored_fractions.get(key):
            marked = f"select {ROW} from {loaded.sql} where {identifier(name)}::text ~ '[0-9][.,][0-9]'"
            stored = f"select unnest({literal('{' + ','.join(map(str, rows)) + '}')}::bigint[])"
            is_mixed[key] = scalar(tx, f"select exists ({marked} except {stored})")
    return table.layout | {STORED_NUMBERS: {names[key]: "mixed" if is_mixed[key] else "only" for key in is_mixed}}


def rename_stored_numbers(layout: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    """Return what a layout says of stored numbers, for a table in which its columns have these names."""
    said = {key: layout[key] for key in ("format", STORED_NUMBERS, "parts") if key in layout}
    if STORED_NUMBERS in said:
        said[STORED_NUMBERS] = {names[own]: kind for own, kind in said[STORED_NUMBERS].items() if own in names}
    if "parts" in said:
        said["parts"] = {part: rename_stored_numbers(own, names) for part, own in said["parts"].items()}
    return said
