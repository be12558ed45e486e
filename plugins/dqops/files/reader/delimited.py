"""Read delimited text. The `csv` module defines what a record is; the faster polars reads the regular blocks."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain, count, islice
from pathlib import Path
from typing import TextIO

import polars as pl

from dqops.files.reader.cells import Row
from dqops.files.reader.dialect import detect_dialect
from dqops.files.reader.encoding import choose_encoding, find_stray_symbol
from dqops.files.reader.health import is_html
from dqops.files.reader.options import Options
from dqops.files.reader.records import HEAD_ROWS, REGULAR_FIELDS, TIDY_LETTERS, Block, Regular
from dqops.messages.errors import refusal

BLOCK_CHARS = 2 * 2**20
SMALL_BLOCK_CHARS = 32 * 2**10
_BOM = "\ufeff"
_SAMPLE_CHARS = 2**18
_MAX_LINE_CHARS = 16 * 2**20
_JSON = r'\s*(?:\{\s*"|\[\s*[\[{\]])'
_OTHER_FORMATS = {"JSON": _JSON, "XML": r"\s*<\?xml"}
_REMARKS = r"(?:\s*(?:(?://|#|```).*\n|/\*(?s:.*?)\*/))++"  # comments, or Markdown's fence

# The limit is global to the process. Cells have a limit of their own, which names the row.
csv.field_size_limit(max(csv.field_size_limit(), _MAX_LINE_CHARS))


class DelimitedText:
    def __init__(self, path: Path, options: Options) -> None:
        self._path = path
        self._encoding = choose_encoding(path, options)
        with self._open() as text:
            sample = text.read(_SAMPLE_CHARS)
        _refuse_other_formats(sample)
        self._first_letters = sorted(sample.partition("\n")[0])
        self._dialect = detect_dialect(sample, options)
        self._separator = self._dialect.separator
        self._trusts_quotes = options.quotes is not None
        self._trusts_encoding = options.encoding is not None or self._encoding.lower().startswith("utf")

    @property
    def found(self) -> Mapping[str, str | None]:
        return {"format": "text", "encoding": codecs.lookup(self._encoding).name, "separator": self._separator}

    def find_stray_symbol(self) -> str | None:
        return None if self._trusts_encoding else find_stray_symbol(self._path, self._encoding)

    def head(self) -> list[Row]:
        with self._open() as text:
            return list(islice(self._rows(self._lines(text), 0), HEAD_ROWS))

    def blocks(self, width: int) -> Iterator[Block]:
        before = 0
        with self._open() as text:
            while chunk := text.read(BLOCK_CHARS):
                chunk += next(self._lines(text), "")
                chunk = self._without_later_boms(chunk)
                block = self._read_regular(chunk, width)
                if block is None:
                    block = self._read_irregular(chunk, text, before)
                before += len(block)
                yield block

    def _read_regular(self, chunk: str, width: int) -> Block | None:
        """The chunk as a block for polars, or None if it is small or not regular."""
        separator = self._separator
        if len(chunk) < SMALL_BLOCK_CHARS or not 2 <= width <= REGULAR_FIELDS:
            return None
        if self._dialect.padded or self._dialect.quotes != "double" or not separator or not separator.isascii():
            return None
        chunk = chunk if chunk.endswith("\n") else chunk + "\n"
        text = pl.Series([chunk])
        for tidy in (True, False):
            if text.str.contains(_regular_pattern(separator, width, tidy=tidy)).item():
                block = Regular(chunk, separator, width, tidy)
                return block if tidy or self._trusts_quotes or not _may_hide_rows(block) else None
        return None

    def _read_irregular(self, chunk: str, text: TextIO, before: int) -> Block:
        """The chunk's records one by one. The last may run on into the text that follows."""
        lines = io.StringIO(chunk)
        rows = []
        for row in self._rows(chain(lines, self._lines(text)), before):
            rows.append(row)
            if lines.tell() == len(chunk):
                break
        return rows

    def _rows(self, lines: Iterator[str], before: int) -> Iterator[Row]:
        """Parse records. A stray quote is kept within a line (`"Big" Joe`), but refused if it swallows lines below."""
        record_lines: list[str] = []

        def remember_lines() -> Iterator[str]:
            for line in lines:
                record_lines.append(line)
                yield line
            record_lines.append("")  # only a record that is still open asks for a line past the end

        records = self._dialect.parse(remember_lines())
        for number in count(before + 1):
            try:
                row = next(records, None)
            except csv.Error as error:
                if len(record_lines) > 1 or (row := self._dialect.split_loosely(record_lines[0])) is None:
                    raise refusal("reader.open_quote", row=number) from error
            if row is None:
                return
            if len(record_lines) > 1 and not self._trusts_quotes and self._dialect.swallows_rows(record_lines, row):
                raise refusal("reader.swallowed_rows", row=number, lines=len(record_lines))
            record_lines.clear()
            yield ["", *row] if number == 1 and self._dialect.row_names else row

    def _lines(self, text: TextIO) -> Iterator[str]:
        while line := text.readline(_MAX_LINE_CHARS):
            if len(line) == _MAX_LINE_CHARS:
                raise refusal("reader.line_too_long", limit=_MAX_LINE_CHARS)
            yield self._without_later_boms(line)

    def _without_later_boms(self, lines: str) -> str:
        """Remove the mark that began each of several joined files: before the first line again, in any order."""
        if _BOM not in lines:
            return lines
        return re.sub(f"(?m)^{_BOM}(.*)", lambda at: at[1] if sorted(at[1]) == self._first_letters else at[0], lines)

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        with self._path.open(encoding=self._encoding) as text:
            try:
                if text.read(1) != _BOM:
                    text.seek(0)
                yield text
            except UnicodeError as error:
                raise refusal("reader.bad_byte", encoding=self._encoding, line=self._undecodable_line()) from error

    def _undecodable_line(self) -> int:
        with suppress(UnicodeError), self._path.open(encoding=self._encoding, errors="replace") as text:
            return next((number for number, line in enumerate(text, 1) if "\ufffd" in line), 1)
        return 1


def _regular_pattern(separator: str, width: int, *, tidy: bool) -> str:
    mark = f"\\x{ord(separator):02x}"
    field = f'[^"{mark}\\n]*|"(?:[^"]|"")*"'
    if tidy:
        bare, quoted = f'[{TIDY_LETTERS}--["{mark}]]', f'(?:[{TIDY_LETTERS}--"]|"")'
        spaces = "" if separator == " " else " *"
        field = f'(?:{bare}(?:{spaces}{bare})*)?|"(?:{quoted}(?: *{quoted})*)?"'
    return rf"\A(?:(?:{field})(?:{mark}(?:{field})){{{width - 1}}}\n|\n)*\z"


def _may_hide_rows(block: Regular) -> bool:
    """Whether a cell has a line break and a row's worth of separators, which needs a look record by record."""
    cells = pl.all().str
    hides = cells.contains("\n", literal=True) & (cells.count_matches(block.separator, literal=True) >= block.width - 1)
    return bool(block.frame.select(pl.any_horizontal(hides).any()).item())


def _refuse_other_formats(sample: str) -> None:
    if sample.startswith("version https://git-lfs."):
        raise refusal("reader.pointer")
    if is_html(sample):
        raise refusal("reader.html")
    for name, pattern in _OTHER_FORMATS.items():
        if re.match(pattern, sample):
            raise refusal("reader.other_format", format=name)
    if re.match(_REMARKS + _JSON, sample):
        raise refusal("reader.json_under_remarks")
