"""Find the sheets of a workbook that only sum up, or repeat, its other sheets."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dqops.core.name_matching import match_key
from dqops.files.reader.cells import Row, typed_columns
from dqops.files.reader.footer import TOTAL_WORD
from dqops.files.reader.options import Limits, Options
from dqops.files.reader.table import open_table
from dqops.files.reader.totals import TotalFinder, adds_up
from dqops.messages.errors import Refusal

_SUMMARY_NAME = re.compile(rf"\b(?:{TOTAL_WORD}|summary|resumen|all|todos)\b", re.IGNORECASE)
_TELLING_DIGITS = 4  # 1,000 + 2,000 = 3,000 may be chance


@dataclass(frozen=True)
class _Sheet:
    name: str
    names: Sequence[str]
    sample: Sequence[Row]
    sums: Mapping[str, int]
    """By column name. Years are left out, and so is a column of one value, whose sum only counts the rows."""
    digest: int
    """The sum of its rows' hashes, which tells a sheet that repeats others even if they hold no numbers."""


def find_summaries(path: Path, names: Sequence[str], limits: Limits) -> list[str]:
    """Name the sheets whose sums are those of the other sheets together."""
    if len(names) < (2 if any(map(_SUMMARY_NAME.search, names)) else 3):
        return []
    sheets = []
    for name in names:
        with suppress(Refusal):  # it is raised when the sheet is loaded
            sheets.append(_read_sheet(path, name, limits))
    summaries = [each.name for each in sheets if _is_summary(each, [other for other in sheets if other is not each])]
    return summaries if len(summaries) < len(sheets) else []


def _is_summary(sheet: _Sheet, others: Sequence[_Sheet]) -> bool:
    digests = [each.digest for each in others if each.digest and each.names == sheet.names]
    if len(digests) > 1 and sum(digests) == sheet.digest:
        return True
    others = [each for each in others if each.sums.keys() & sheet.sums.keys()]
    own = {name: total for name, total in sheet.sums.items() if total and any(name in each.sums for each in others)}
    agreeing = [total for name, total in own.items() if _is_sum(total, [each.sums.get(name, 0) for each in others])]
    if _SUMMARY_NAME.search(sheet.name):
        return bool(agreeing) or [each.sums for each in others] == [sheet.sums]
    if not agreeing or len(agreeing) * 2 < len(own):  # the rest may be averages
        return False
    # With no name to go by, the figures must be past chance, or it must name or repeat the others.
    cells = {cell for row in sheet.sample for cell in row}
    is_telling = any(len(str(abs(total)).rstrip("0")) >= _TELLING_DIGITS for total in agreeing)
    return is_telling or all(each.name in cells or each.sample[0] in sheet.sample for each in others)


def _is_sum(total: int, sums: Sequence[int]) -> bool:
    parts = [each for each in sums if each and not adds_up(total, each, len(sums))]  # there may be a second summary
    return len(parts) > 1 and adds_up(total, sum(parts), len(parts))


def _read_sheet(path: Path, name: str, limits: Limits) -> _Sheet:
    table = open_table(path, Options(sheet=name), limits)
    rows = table.sample
    batches = list(table.batches())
    sums = TotalFinder(table.keys, rows).sums(batches)
    digest = sum(sum(batch.rows.select(table.keys).hash_rows()) for batch in batches)
    by_name = {}
    for position, kind in typed_columns(rows).items():
        key, is_constant = table.keys[position], len({row[position] for row in rows}) == 1 < len(rows)
        if kind == "number" and not is_constant:
            by_name[match_key(table.names[position])] = sums.get((key, "."), sums.get((key, ","), 0))
    return _Sheet(name, table.names, rows, by_name, digest)
