"""Read Excel and OpenDocument workbooks as the text that their cells hold."""

import math
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import islice
from pathlib import Path

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotLoaded,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from dqops.core.name_matching import match_key
from dqops.files.reader import xlsx
from dqops.files.reader.cells import Row, is_blank, look, typed_columns
from dqops.files.reader.header import MAX_HEADER_ROWS, find_header, row_with_names
from dqops.files.reader.options import Limits, Options
from dqops.files.reader.records import HEAD_ROWS, Block, in_blocks
from dqops.messages import message
from dqops.messages.errors import Refusal, refusal

_NOISY_DIGITS = 13  # nobody types so many


class Workbook:
    def __init__(self, path: Path, options: Options, limits: Limits) -> None:
        with _open_book(path, limits) as book:
            self._sheet = _pick_sheet(book, path, options)
            self.left_out = [] if options.sheet else _hidden_names(book)
            """The hidden sheets, which someone who opens the file would not miss."""
            xlsx.refuse_uncalculated(path, self._sheet.name)

    @property
    def found(self) -> Mapping[str, str | None]:
        return {"format": "workbook", "sheet": self._sheet.name}

    def head(self) -> list[Row]:
        return _read_head(self._sheet)

    def blocks(self, width: int) -> Iterator[Block]:
        return in_blocks(_read_rows(self._sheet), width)

    def fraction_rows(self) -> list[list[int]]:
        """For each column, the row numbers of the cells that hold a number with a fraction, as opposed to its text."""
        columns: list[list[int]] = [[] for _ in range(self._sheet.width)]
        for number, row in enumerate(self._sheet.iter_rows(), 1):
            for column, cell in zip(columns, row, strict=False):
                if isinstance(cell, float) and not cell.is_integer():
                    column.append(number)
        return columns

    def widen_to_merges(self, start: int, stop: int) -> tuple[int, int]:
        """The rows `start:stop`, with those above and below that share a merged cell with them."""
        spans = [span for span in _tall_merges(self._sheet) if span[0] < HEAD_ROWS]
        for top, bottom, _ in [*spans, *reversed(spans)]:
            if top < stop and bottom >= start and bottom - top < MAX_HEADER_ROWS:
                start, stop = min(start, top), max(stop, bottom + 1)
        return start, stop


def _tall_merges(sheet: CalamineSheet) -> list[tuple[int, int, int]]:
    """The first row, last row and column of each cell that is merged down. The library knows none in OpenDocument."""
    with suppress(MergedCellsNotLoaded, MergedCellsNotSupported):
        return sorted((top, bottom, left) for (top, left), (bottom, _) in sheet.merged_cell_ranges if bottom > top)
    return []


def _read_rows(sheet: CalamineSheet) -> Iterator[Row]:
    """The rows as text. A cell that is merged down is repeated in each row that has something else in it.

    An amount is not repeated, or a sum would count it twice. A number counts as a key if it is a year, or if only
    merged cells stand to its left.
    """
    starting = defaultdict(list)
    for top, bottom, column in _tall_merges(sheet):
        starting[top].append((bottom, column))
    open_merges: dict[int, tuple[int, str]] = {}
    if sheet.end is None:
        return
    typed_rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for index, values in enumerate(typed_rows):
        row = [cell if isinstance(cell, str) else as_text(cell) for cell in values]
        if open_merges and not is_blank(row):
            open_merges = {position: merge for position, merge in open_merges.items() if merge[0] >= index}
            for position, (_, text) in open_merges.items():
                row[position] = row[position] or text
        for bottom, column in starting.get(index, ()):
            position = column - sheet.end[1] - 1 + len(row)  # empty columns on the left are skipped
            if 0 <= position < len(row):
                is_key = all(not row[left] or left in open_merges for left in range(position))
                if is_key or look(row[position]) != "number":
                    open_merges[position] = bottom, row[position]
        yield row


def as_text(value: object) -> str:
    """A typed value as a person would type it: 12 rather than 12.0, and no more digits than a spreadsheet keeps."""
    match value:
        case float() if value.is_integer() and abs(value) <= 2**53:
            return str(int(value))
        case float():
            digits = f"{_without_noise(value):.15g}"
            return format(Decimal(digits), "f") if "e" in digits else digits
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case datetime():
            return value.isoformat(" ")
        case timedelta():
            length = timedelta(milliseconds=round(abs(value) / timedelta(milliseconds=1)))
            minutes, seconds = divmod(length // timedelta(seconds=1), 60)
            fraction = f".{length.microseconds:06}".rstrip(".0")
            return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}{fraction}"
        case CellError():
            return value.value
        case _:
            return str(value)


def _without_noise(value: float) -> float:
    """Round away what binary arithmetic adds: 54000.01 - 54000 gives 0.010000000002037268.

    Such a result is only as fine as its operands were, which shows in its denominator.
    """
    if math.isfinite(value) and len(repr(value)) > _NOISY_DIGITS:
        noise = 2 / value.as_integer_ratio()[1]
        for decimals in (2, 4, 6):
            if abs(value - round(value, decimals)) <= noise < 10 ** -(decimals + 2):
                return round(value, decimals) + 0.0  # not -0
    return value


def _refuse_oversized(path: Path, limits: Limits) -> None:
    with zipfile.ZipFile(path) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > limits.workbook_bytes:
            raise refusal("reader.too_large", size=size, limit=limits.workbook_bytes)


def _is_open_document(path: Path) -> bool:
    with path.open("rb") as file:
        return b"opendocument" in file.read(128)


@contextmanager
def _open_book(path: Path, limits: Limits) -> Iterator[CalamineWorkbook]:
    try:
        if zipfile.is_zipfile(path):
            _refuse_oversized(path, limits)
        with path.open("rb") as file:  # by content: evidence and downloads have no extension
            yield CalamineWorkbook.from_filelike(file)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise refusal("reader.bad_workbook", detail=str(error)) from error


def list_sheets(path: Path, limits: Limits) -> tuple[list[str], list[str]]:
    """The names of the sheets that are not empty, hidden ones included, and of those among them that hold data."""
    with _open_book(path, limits) as book:
        used = _used_sheets(book, path)
        return list(used), [sheet.name for sheet in _tables_among(used, _hidden_names(book))]


def _load_sheet(book: CalamineWorkbook, path: Path, name: str) -> CalamineSheet:
    xlsx.refuse_far_cell(path, name)
    has_merges = not _is_open_document(path)  # the library cannot read those of OpenDocument
    return book.get_sheet_by_name(name, load_merged_cells=has_merges)


def _hidden_names(book: CalamineWorkbook) -> list[str]:
    return [sheet.name for sheet in book.sheets_metadata if sheet.visible != SheetVisibleEnum.Visible]


def _used_sheets(book: CalamineWorkbook, path: Path) -> dict[str, CalamineSheet | None]:
    """The sheets that are not empty. A hidden one that cannot be loaded is None, and does not stop the others."""
    sheets: dict[str, CalamineSheet | None] = {}
    for name in (sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet):
        sheets[name] = None
        with suppress(Refusal, CalamineError) if name in _hidden_names(book) else nullcontext():
            sheets[name] = _load_sheet(book, path, name)
    return {name: sheet for name, sheet in sheets.items() if sheet is None or sheet.height}


def _tables_among(used: Mapping[str, CalamineSheet | None], hidden: Sequence[str]) -> list[CalamineSheet]:
    """The visible sheets but for covers and notes, and the hidden ones that are like them, as a closed month is."""
    sheets = [sheet for sheet in used.values() if sheet is not None]
    visible = [sheet for sheet in sheets if sheet.name not in hidden]
    tables = {sheet.name: sheet for sheet in visible if sheet.height > 1 and sheet.width > 1}
    tables = tables or {sheet.name: sheet for sheet in visible}
    heads = [_read_head(sheet) for sheet in tables.values()] if hidden else []
    return [
        sheet
        for sheet in sheets
        if sheet.name in tables or (sheet.name in hidden and _has_columns_of_any(_read_head(sheet), heads))
    ]


def _has_columns_of_any(head: Sequence[Row], others: Sequence[Sequence[Row]]) -> bool:
    """Whether it has rows under most of another table's names, and all that head values. A list of choices has not."""
    own = find_header(head)
    names = set(map(match_key, own.labels)) if own and own.stop < len(head) else set()
    for other in others:
        if header := find_header(other):
            theirs = {position: match_key(label) for position, label in enumerate(header.labels) if label}
            needed = theirs.keys() & typed_columns(other[header.stop :]) or theirs.keys()
            shared = {position for position, name in theirs.items() if name in names}
            if shared >= needed and len(shared) * 2 > len(theirs):
                return True
    return False


def _read_head(sheet: CalamineSheet) -> list[Row]:
    return list(islice(_read_rows(sheet), HEAD_ROWS))


def _pick_sheet(book: CalamineWorkbook, path: Path, options: Options) -> CalamineSheet:
    if options.sheet is not None:
        if options.sheet not in book.sheet_names:
            raise refusal("reader.no_such_sheet", sheet=options.sheet, sheets=book.sheet_names)
        return _load_sheet(book, path, options.sheet)
    tables = _tables_among(_used_sheets(book, path), _hidden_names(book))
    if not tables:
        raise refusal("reader.empty")
    if len(tables) > 1 and options.expected:
        tables = [each for each in tables if row_with_names(_read_head(each), options.expected) is not None] or tables
    if len(tables) > 1:
        hidden = {name: message("reader.hidden_sheet", sheet=name) for name in _hidden_names(book)}
        raise refusal("reader.several_sheets", sheets=[hidden.get(sheet.name, sheet.name) for sheet in tables])
    return tables[0]
