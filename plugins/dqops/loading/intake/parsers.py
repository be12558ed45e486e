"""A parser turns a file into a table: the Reader, or a function of the project's."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from dqops.core.context import Context
from dqops.core.database import to_json
from dqops.core.paths import PACKAGE
from dqops.files.reader.cells import Row
from dqops.files.reader.health import is_html
from dqops.files.reader.options import Limits, Options
from dqops.files.reader.records import HEAD_ROWS, Block, Records, in_blocks
from dqops.files.reader.table import FileTable, open_records
from dqops.files.reader.workbook import as_text
from dqops.loading.intake.evidence import retrieved
from dqops.loading.intake.sources import ParseSettings
from dqops.loading.intake.user_code import load_function
from dqops.loading.intake.whole_lines import whole_lines
from dqops.loading.registry.fingerprint import fingerprint
from dqops.messages.errors import Refusal, describe, refusal
from dqops.settings import Settings

ParseFunction = Callable[[Path], Iterable[Any]]
"""Yields rows: first the names and then the values, or a mapping of names to values for each row."""

_NORMALIZATION = (
    "files/reader/names.py",
    "files/reader/spellings.py",
    "files/reader/values.py",
    "loading/intake/normalize.py",
)


@dataclass(frozen=True)
class Parser:
    fingerprint: str
    function: ParseFunction | None = None
    """None is the Reader."""
    reference: str | None = None

    def open(self, path: Path, settings: ParseSettings, limits: Limits) -> FileTable:
        records: Records
        options = Options(
            settings.encoding, settings.separator, settings.sheet, settings.header_row, settings.header_rows
        )
        options = replace(options, footnotes=settings.footnotes == "drop", drop_total=settings.totals == "drop")
        if self.function:  # its rows are taken as they come
            options = replace(options, header_row=settings.header_row or 1, footnotes=False)
            records = _ParsedRecords(self.function, path)
        else:
            records = open_records(path, options, limits)
        table = FileTable(records, options, limits)
        whole = whole_lines(table, records, path, options, limits)
        return FileTable(whole, options, limits) if whole else table


def load_parser(root: Path, reference: str | None) -> Parser:
    if reference is None:
        return Parser(_reader_fingerprint())
    function = load_function(root, reference)
    return Parser(function.fingerprint, function.call, reference)


@contextmanager
def replay(ctx: Context, parser: Parser, version: Any) -> Iterator[FileTable]:
    """The table that any parser makes of a version's evidence. `version` is a row of `raw_table_versions`."""
    declared = {key: value for key, value in (version.parse_settings or {}).items() if key != "parser"}
    with retrieved(ctx, version.source_file_hash, version.evidence_address, version.source_location) as path:
        yield parser.open(path, ParseSettings(**declared), limits_of(ctx.settings))


def limits_of(settings: Settings) -> Limits:
    intake = settings.intake
    return Limits(intake.max_file_mb * 2**20, intake.max_workbook_mb * 2**20, intake.max_columns, intake.max_cell_chars)


@cache
def normalization_fingerprint() -> str:
    return fingerprint(PACKAGE / name for name in _NORMALIZATION)


@cache
def _reader_fingerprint() -> str:
    modules = sorted((PACKAGE / "files" / "reader").glob("*.py"))
    return fingerprint(path for path in modules if f"files/reader/{path.name}" not in _NORMALIZATION)


class _ParsedRecords:
    """A parser's rows. The first are padded to one width, so that a title above wider rows leaves a table to rescue."""

    def __init__(self, function: ParseFunction, path: Path) -> None:
        self._function = function
        self._path = path
        with path.open("rb") as file:
            self._html = is_html(file.read(1024).decode(errors="ignore"))

    @property
    def found(self) -> Mapping[str, str | None]:
        return {"format": "parsed html" if self._html else "parsed"}

    def head(self) -> list[Row]:
        rows = list(islice(self._rows(), HEAD_ROWS))
        if self._html and all(len(row) < 2 or is_html(row[0] or "") for row in rows[:1]):
            raise refusal("reader.html")
        widths = Counter(len(row) for row in rows if len(row) > 1)
        width = max(widths, key=lambda each: (widths[each], each), default=0)
        return [[*row, *[None] * (width - len(row))] for row in rows]

    def blocks(self, width: int) -> Iterator[Block]:
        return in_blocks(self._rows(), width)

    def _rows(self) -> Iterator[Row]:
        try:
            for row in _as_sequences(self._function(self._path)):
                yield [cell if isinstance(cell, str) else _exact_text(cell) for cell in row]
        except Refusal:
            raise
        except Exception as error:
            if self._html:
                raise refusal("reader.html") from error
            raise refusal("intake.parser_failed", exception=type(error).__name__, reason=describe(error)) from error


def _as_sequences(rows: Iterable[Any]) -> Iterator[Iterable[object]]:
    names: dict[Any, None] | None = None
    for row in rows:
        if isinstance(row, str | bytes):
            raise TypeError("a parser must yield rows of cells, not lines")
        if not isinstance(row, Mapping):
            yield row
            continue
        if names is None:
            yield (names := dict.fromkeys(row))
        yield [*(row.get(name) for name in names), *(row[name] for name in row if name not in names)]


def _exact_text(value: object) -> str:
    """Unlike a spreadsheet's, a parser's numbers keep all their digits."""
    if isinstance(value, dict | list):
        return to_json(value)
    if isinstance(value, float) and not value.is_integer():
        return "" if math.isnan(value) else str(value)
    return as_text(value)
