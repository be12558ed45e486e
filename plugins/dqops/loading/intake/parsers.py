"""A parser turns a file into a table: the Reader, or a function of the project's."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from dqops.core.database import to_json
from dqops.files.reader.cells import Row
from dqops.files.reader.formats import open_records
from dqops.files.reader.health import is_html
from dqops.files.reader.options import Limits, Options
from dqops.files.reader.records import HEAD_ROWS, Block, Records, in_blocks
from dqops.files.reader.table import FileTable
from dqops.files.reader.workbook import as_text
from dqops.loading.intake.sources import ParseSettings, Source
from dqops.loading.intake.user_code import load_function
from dqops.loading.intake.whole_lines import whole_lines
from dqops.loading.registry.fingerprint import Code, describe_own_code
from dqops.loading.registry.provenance import Provenance
from dqops.messages.errors import Refusal, describe, refusal
from dqops.settings import Settings

ParseFunction = Callable[[Path], Iterable[Any]]
"""Yields rows: first the names and then the values, or a mapping of names to values for each row."""

_READER_OPTIONS = {
    "encoding",
    "separator",
    "quotes",
    "sheet",
    "members",
    "records",
    "header_row",
    "header_rows",
    "totals",
}
# What the loading code imports that cannot change the table that a file gives.
_NOT_READING = (
    "dqops.core.context",
    "dqops.core.paths",
    "dqops.core.queries",
    "dqops.ledger",
    "dqops.loading.intake.completeness",
    "dqops.loading.intake.user_code",
    "dqops.loading.registry.fingerprint",
    "dqops.loading.registry.provenance",
    "dqops.loading.registry.register",
    "dqops.messages",
    "dqops.settings",
    "dqops.sql.catalog",
)


@dataclass(frozen=True)
class Parser:
    fingerprint: str
    libraries: Mapping[str, str]
    function: ParseFunction | None = None
    """None is the Reader."""
    reference: str | None = None

    @property
    def own_libraries(self) -> list[str]:
        """The libraries that the user's parser imports, and dqops's reading code does not."""
        return [name for name in self.libraries if name not in _reading_code().libraries]

    def provenance(self, source: Source, file_hash: str | None = None) -> Provenance:
        settings = source.declared | ({"parser": source.parser} if source.parser else {})
        return Provenance(self.fingerprint, _reading_code().fingerprint, settings, file_hash, self.libraries)

    def open(self, path: Path, settings: ParseSettings, limits: Limits) -> FileTable:
        records: Records
        options = Options(
            **settings.model_dump(include=_READER_OPTIONS),
            footnotes=settings.footnotes == "drop",
            encoding_hint=settings.http_charset,
        )
        if self.function:  # its rows are taken as they come
            options = replace(options, header_row=settings.header_row or 1, footnotes=False)
            records = _ParsedRecords(self.function, path)
        else:
            records = open_records(path, options, limits)
        table = FileTable(records, options, limits)
        whole = whole_lines(table, records, path, options, limits)
        return FileTable(whole, options, limits) if whole else table


def load_parser(root: Path, reference: str | None) -> Parser:
    ours = _reading_code()
    if reference is None:
        return Parser(ours.fingerprint, ours.libraries)
    function = load_function(root, reference)
    return Parser(function.code.fingerprint, {**ours.libraries, **function.code.libraries}, function.call, reference)


def limits_of(settings: Settings) -> Limits:
    intake = settings.intake
    sizes = intake.max_file_mb * 2**20, intake.max_workbook_mb * 2**20
    return Limits(*sizes, intake.max_columns, intake.max_cell_chars, intake.max_members)


@cache
def _reading_code() -> Code:
    """Describe all of dqops that a file's rows pass through on their way into a table, whichever parser reads it."""
    return describe_own_code("dqops.loading.intake.combined", skip=_NOT_READING)


class _ParsedRecords:
    """The rows that a user's parser yields.

    The first ones are padded to one width, so that a title above wider rows still leaves a table to rescue.
    """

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
    """Write a parser's value as text. Unlike a spreadsheet's numbers, these keep all their digits."""
    if isinstance(value, dict | list):
        return to_json(value)
    if isinstance(value, float) and not value.is_integer():
        return "" if math.isnan(value) else str(value)
    return as_text(value)
