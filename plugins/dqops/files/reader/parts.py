"""Split a bundle into its parts: the data files of an archive, and the sheets of each workbook."""

from dataclasses import dataclass
from pathlib import Path

from dqops.files.reader.archives import Unpacker, matches_pattern
from dqops.files.reader.signatures import format_of
from dqops.files.reader.summary_sheets import find_summaries
from dqops.files.reader.workbook import list_sheets
from dqops.messages.errors import refusal


@dataclass(frozen=True)
class Part:
    name: str
    """Such as `2024.csv`, `Payments` or `2024.xlsx/Payments`. Empty for a plain file, which is its own only part."""
    path: Path
    sheet: str | None = None


def split_parts(path: Path, unpacker: Unpacker, sheets: str | None) -> list[Part]:
    """Unpack the file and list its parts. `sheets` is a pattern; without one, the sheets that hold a table count."""
    parts = []
    for member in unpacker.unpack(path):
        if format_of(member.path) != "workbook":
            parts.append(Part(member.name, member.path))
            continue
        prefix = f"{member.name}/" if member.name else ""
        filled, tables = list_sheets(member.path, unpacker.limits)
        wanted = [name for name in filled if matches_pattern(name, sheets)] if sheets else tables
        if not wanted:
            raise refusal("reader.no_such_sheet", sheet=sheets, sheets=filled) if sheets else refusal("reader.empty")
        if not sheets:
            summaries = find_summaries(member.path, tables, unpacker.limits)
            wanted = [name for name in wanted if name not in summaries]
        unpacker.left_out += [prefix + name for name in filled if name not in wanted]
        parts += [Part(prefix + name, member.path, name) for name in wanted]
    return parts
