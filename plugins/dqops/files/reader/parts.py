"""Split a bundle into its parts: the data files of an archive, and the sheets of each workbook."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dqops.files.reader.archives import Unpacker, matches_pattern
from dqops.files.reader.footer import TOTAL_WORD
from dqops.files.reader.options import Limits, Options
from dqops.files.reader.signatures import format_of
from dqops.files.reader.table import FileTable, open_table
from dqops.files.reader.totals import TotalFinder, adds_up
from dqops.files.reader.workbook import list_sheets
from dqops.messages.errors import Refusal, refusal

_TOTAL_SHEET = re.compile(rf"\b(?:{TOTAL_WORD}|summary|resumen)\b", re.IGNORECASE)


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
            wanted = [name for name in wanted if not _sums_the_others(member.path, name, tables, unpacker.limits)]
        unpacker.left_out += [prefix + name for name in filled if name not in wanted]
        parts += [Part(prefix + name, member.path, name) for name in wanted]
    return parts


def _sums_the_others(path: Path, sheet: str, sheets: Sequence[str], limits: Limits) -> bool:
    """Whether a sheet with a name like Total has one row, whose numbers are the sums of the other sheets."""
    others = [name for name in sheets if not _TOTAL_SHEET.search(name)]
    if not others or sheet in others:
        return False
    with suppress(Refusal):  # it is raised when the sheet is loaded
        table = open_table(path, Options(sheet=sheet, totals="keep"), limits)
        if len(table.sample) != 1:
            return False
        sums: Counter[str] = Counter()
        for name in others:
            sums.update(_column_sums(open_table(path, Options(sheet=name), limits)))
        own = _column_sums(table)
        return any(own.values()) and all(adds_up(total, sums[name], len(others)) for name, total in own.items())
    return False


def _column_sums(table: FileTable) -> dict[str, int]:
    names = dict(zip(table.keys, table.names, strict=True))
    sums = TotalFinder(table.keys, table.sample).sums(table.batches())
    return {names[key]: total for (key, mark), total in sums.items() if mark == "." or (key, ".") not in sums}
