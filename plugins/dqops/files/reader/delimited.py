"""Read delimited text. The `csv` module defines what a record is; the faster polars reads the regular blocks."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import charset_normalizer
import polars as pl

from dqops.files.reader.cells import Row, is_blank, look, only_labels
from dqops.files.reader.health import is_garbled, is_html
from dqops.files.reader.options import Options
from dqops.files.reader.records import HEAD_ROWS, REGULAR_FIELDS, Block, Regular
from dqops.messages.errors import refusal

BLOCK_CHARS = 2 * 2**20
SMALL_BLOCK_CHARS = 32 * 2**10
_SAMPLE_BYTES = 2**18
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # given a free choice, the library misreads real files
_SEPARATORS = "\t;|,"  # on a tie the comma loses, because it also occurs in numbers and prose
_NO_SEPARATOR = "\x1f"
_PLAIN_LETTERS = r"!-~\xa1-\u02ff"  # visible, and below the combining accents
_MAX_LINE_CHARS = 16 * 2**20
_OTHER_FORMATS = {"JSON": r'\s*(?:\{\s*"|\[\s*[\[{\]])', "XML": r"\s*<\?xml"}

# The limit is global to the process. Cells have a limit of their own, which names the row.
csv.field_size_limit(max(csv.field_size_limit(), _MAX_LINE_CHARS))


class DelimitedText:
    def __init__(self, path: Path, options: Options) -> None:
        self._path = path
        self._encoding = _check_encoding(options.encoding) if options.encoding else _detect_encoding(path)
        with self._open() as text:
            sample = text.read(_SAMPLE_BYTES)
        _refuse_other_formats(sample)
        self._separator = options.separator or _detect_separator(sample)
        # Whether quoted fields always have a space before them, as in `a, "b"`.
        self._padded = f'{self._separator} "' in sample and f'{self._separator or ""}"' not in sample

    @property
    def found(self) -> Mapping[str, str | None]:
        return {"format": "text", "encoding": codecs.lookup(self._encoding).name, "separator": self._separator}

    def head(self) -> list[Row]:
        with self._open() as text:
            return list(islice(self._rows(self._lines(text), 0), HEAD_ROWS))

    def blocks(self, width: int) -> Iterator[Block]:
        before = 0
        with self._open() as text:
            while chunk := text.read(BLOCK_CHARS):
                chunk += next(self._lines(text), "")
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
        if self._padded or not separator or not separator.isascii():
            return None
        chunk = chunk if chunk.endswith("\n") else chunk + "\n"
        text = pl.Series([chunk])
        for tidy in (True, False):
            if text.str.contains(_regular_pattern(separator, width, tidy=tidy)).item():
                return Regular(chunk, separator, width, tidy)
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
        """Parse records. A stray quote is allowed within a line (`"Big" Joe`), but not if it swallows lines below."""
        record_lines: list[str] = []

        def remember_lines() -> Iterator[str]:
            for line in lines:
                record_lines.append(line)
                yield line
            record_lines.append("")  # only a record that is still open asks for a line past the end

        reader = partial(csv.reader, delimiter=self._separator or _NO_SEPARATOR, skipinitialspace=self._padded)
        number = before + 1
        try:
            for row in reader(remember_lines()):
                if len(record_lines) > 1:
                    list(reader(record_lines, strict=True))
                record_lines.clear()
                yield row
                number += 1
        except csv.Error as error:
            raise refusal("reader.open_quote", row=number) from error

    def _lines(self, text: TextIO) -> Iterator[str]:
        while line := text.readline(_MAX_LINE_CHARS):
            if len(line) == _MAX_LINE_CHARS:
                raise refusal("reader.line_too_long", limit=_MAX_LINE_CHARS)
            yield line

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        with self._path.open(encoding=self._encoding) as text:
            try:
                if text.read(1) != "\ufeff":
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
        bare, quoted = f'[{_PLAIN_LETTERS}--["{mark}]]', f'(?:[{_PLAIN_LETTERS}--"]|"")'
        spaces = "" if separator == " " else " *"
        field = f'(?:{bare}(?:{spaces}{bare})*)?|"(?:{quoted}(?: *{quoted})*)?"'
    return rf"\A(?:(?:{field})(?:{mark}(?:{field})){{{width - 1}}}\n|\n)*\z"


def _check_encoding(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise refusal("reader.unknown_encoding", encoding=encoding) from None
    return encoding


def _detect_encoding(path: Path) -> str:
    # The threshold is out of reach because the library takes a table's many symbols for a sign of a wrong encoding.
    matches = charset_normalizer.from_bytes(
        _encoding_sample(path), cp_isolation=_ENCODINGS, threshold=1000, preemptive_behaviour=False
    )
    best = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if best is None or ((best.encoding == "cp1252" or "\0" in str(best)) and is_garbled(str(best))):
        raise refusal("reader.undecodable")  # nearly any bytes are valid Windows-1252
    return best.encoding


def _encoding_sample(path: Path) -> bytes:
    """The first stretch that is not plain ASCII, since a large file may hold one accent near its end."""
    with path.open("rb") as file:
        stretches = iter(partial(file.read, _SAMPLE_BYTES), b"")
        stretch = next((data for data in stretches if not data.isascii() or b"\0" in data), b"")
        return stretch if b"\0" in stretch else stretch + file.readline(_SAMPLE_BYTES)  # not ending inside a character


def _refuse_other_formats(sample: str) -> None:
    if is_html(sample):
        raise refusal("reader.html")
    for name, pattern in _OTHER_FORMATS.items():
        if re.match(pattern, sample):
            raise refusal("reader.other_format", format=name)


def _detect_separator(sample: str) -> str | None:
    """The separator that splits most lines, and most evenly. None for a single column."""
    if declared := re.match(r'"?sep=(.)"?\n', sample):
        return declared[1]
    lines = [line + "\n" for line in sample.split("\n", HEAD_ROWS)[:HEAD_ROWS]]
    scores = {mark: _score_separator(lines, mark) for mark in _SEPARATORS if mark in sample}
    best = max(scores, key=scores.__getitem__, default=None)
    if best == "," and (rival := next((mark for mark in "\t;|" if _has_decimal_commas(lines, mark)), None)):
        return rival
    return best if best and scores[best][0] else None


def _has_decimal_commas(lines: list[str], separator: str) -> bool:
    """Whether this separator splits the lines into names and rows in which every comma is inside a number.

    The comma would otherwise win by a title that happens to hold one.
    """
    names, *rows = [line for line in lines if separator in line] or [""]
    if len(rows) * 2 < sum(not line.isspace() for line in lines) or not only_labels(names.split(separator)):
        return False
    cells = (cell for row in rows for cell in row.split(separator) if "," in cell)
    return all(look(cell) == "number" for cell in cells)


def _score_separator(lines: list[str], separator: str) -> tuple[int, int]:
    """Score a separator by how many lines it splits and how evenly, and then by the usual number of fields."""
    rows = [row for row in csv.reader(lines, delimiter=separator, skipinitialspace=True) if row]
    rows = [row for row in rows if len(row) > 1 or not is_blank(row)]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0, 0
    [(width, even)] = widths.most_common(1)
    if len(rows[0]) == 1:  # a title, or the name of a single column whose values hold the mark
        one_word = rows[0][0].strip().isidentifier() and bool(lines[1].strip()) and width == 2 and separator == ","
        if one_word or (widths.total() * 2 < len(rows) and (width == 2 or even == 1)):
            return 0, 0
    return widths.total() + even, width
