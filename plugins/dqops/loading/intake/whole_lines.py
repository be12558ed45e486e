"""Store a file that changed its separator with each line whole, in one column, so that it can be repaired.

The parser would cut a line only where a value holds the old separator. The pieces would be trimmed, or refused as too
many fields, and no repair could join them exactly.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from dqops.files.reader.cells import Row, is_blank
from dqops.files.reader.formats import open_records
from dqops.files.reader.health import JUDGED_ROWS, collapsed_separator, find_header_fault
from dqops.files.reader.names import is_placeholder
from dqops.files.reader.options import Limits, Options
from dqops.files.reader.records import HEAD_ROWS, Block, Records, Regular, in_blocks
from dqops.files.reader.table import FileTable
from dqops.messages.errors import Refusal

_LOST_IN_PARSING = '" ,;|\t'
_EMPTY_AT_AN_END = re.compile(r"^ *(?=\t)|(?<=\t) *$")


@dataclass(frozen=True)
class WholeLines:
    """The parser's rows, each as the line that it was made of. A row that the parser changed stays as it gave it."""

    parsed: Records
    path: Path
    encoding: str
    separator: str
    """The one that the file really uses."""

    @property
    def found(self) -> Mapping[str, str | None]:
        return {**self.parsed.found, "separator": None}

    def head(self) -> list[Row]:
        return list(islice(self._rows(), HEAD_ROWS))

    def blocks(self, width: int) -> Iterator[Block]:
        return in_blocks(self._rows(), width)

    def _rows(self) -> Iterator[Row]:
        squeeze = str.maketrans("", "", _LOST_IN_PARSING.replace(self.separator, ""))
        with self.path.open(encoding=self.encoding, errors="replace") as file:
            lines = (line.strip("\ufeff\n") for line in file)
            for row in _rows_of(self.parsed):
                text = "".join(filter(None, row)).lstrip("\ufeff")
                if len(row) < 2 and not text.replace(self.separator, "").strip():
                    yield ()  # a blank row, as the right separator would have shown
                    continue
                wanted = text.translate(squeeze)
                line = next((line for line in lines if line.translate(squeeze) == wanted), None)
                if line is None or _is_one_quoted_field(line, row):
                    yield row
                else:  # trimming would take the tab beside an empty field for padding
                    yield [_EMPTY_AT_AN_END.sub('""', line) if self.separator == "\t" else line]


def whole_lines(table: FileTable, parsed: Records, path: Path, options: Options, limits: Limits) -> WholeLines | None:
    """Return the file as whole lines. None unless the table is collapsed, and its file is text."""
    # The Reader may have taken the one-cell header for a title, and a cut line for the names.
    skipped_a_title = table.header.start > 0 and find_header_fault(table.names, table.sample) is not None
    if not (skipped_a_title or all(map(is_placeholder, table.names[1:]))):
        return None
    separator = _real_separator(parsed.head())
    if separator is None:
        return None
    try:
        found = open_records(path, replace(options, separator=None), limits).found
    except Refusal:  # only the project's own parser can read it
        return None
    encoding = found.get("encoding")
    if encoding is None or (skipped_a_title and found["separator"] != separator):
        return None
    return WholeLines(parsed, path, encoding, separator)


def _real_separator(head: Sequence[Row]) -> str | None:
    first, *body = [row for row in head if not is_blank(row)] or [()]
    cells = [cell for cell in first if cell is not None]
    # Empty cells beside the header show that the lines were cut before they were saved.
    return collapsed_separator(cells, body[:JUDGED_ROWS]) if len(cells) == 1 else None


def _rows_of(records: Records) -> Iterator[Row]:
    for block in records.blocks(1):
        yield from block.frame.rows() if isinstance(block, Regular) else block


def _is_one_quoted_field(line: str, row: Row) -> bool:
    return len(row) == 1 and line == '"{}"'.format((row[0] or "").replace('"', '""'))
