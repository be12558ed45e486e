"""Read Excel and OpenDocument workbooks as the text that their cells hold."""

import posixpath
import re
import zipfile
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from dqops.files.reader.cells import Row
from dqops.files.reader.options import Limits, Options
from dqops.files.reader.records import HEAD_ROWS, Block, in_blocks
from dqops.messages.errors import refusal

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MAX_SPAN_CELLS = 100_000_000
_LINK_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_LAST_CELL = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_UNCALCULATED = re.compile(rb'<c r="(\w+)"(?: s="\d+")?(?: t="n")?><f[^<>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


class Workbook:
    def __init__(self, path: Path, options: Options, limits: Limits) -> None:
        try:
            if zipfile.is_zipfile(path):
                _refuse_oversized(path, limits)
            with path.open("rb") as file:  # by content: evidence and downloads have no extension
                self._sheet = _pick_sheet(CalamineWorkbook.from_filelike(file), options.sheet)
            if zipfile.is_zipfile(path):
                _refuse_uncalculated(path, self._sheet.name)
        except (CalamineError, zipfile.BadZipFile) as error:
            raise refusal("reader.bad_workbook", detail=str(error)) from error

    @property
    def found(self) -> Mapping[str, str | None]:
        return {"format": "workbook", "sheet": self._sheet.name}

    def head(self) -> list[Row]:
        return list(islice(self._rows(), HEAD_ROWS))

    def blocks(self, width: int) -> Iterator[Block]:
        return in_blocks(self._rows(), width)

    def fraction_rows(self) -> list[list[int]]:
        """For each column, the row numbers of the cells that hold a number with a fraction, as opposed to its text."""
        columns: list[list[int]] = [[] for _ in range(self._sheet.width)]
        for number, row in enumerate(self._sheet.iter_rows(), 1):
            for column, cell in zip(columns, row, strict=False):
                if isinstance(cell, float) and not cell.is_integer():
                    column.append(number)
        return columns

    def _rows(self) -> Iterator[Row]:
        if self._sheet.height:
            for row in self._sheet.iter_rows(preserve_errors=True):
                yield [cell if isinstance(cell, str) else as_text(cell) for cell in row]


def as_text(value: object) -> str:
    """A typed value as a person would type it: 12 rather than 12.0, and no more digits than a spreadsheet keeps."""
    match value:
        case float() if value.is_integer() and abs(value) <= 2**53:
            return str(int(value))
        case float():
            digits = f"{value:.15g}"
            return format(Decimal(digits), "f") if "e" in digits else digits
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case datetime():
            return value.isoformat(" ")
        case timedelta():
            minutes, seconds = divmod(round(abs(value).total_seconds()), 60)
            return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case CellError():
            return value.value
        case _:
            return str(value)


def _refuse_oversized(path: Path, limits: Limits) -> None:
    """Refuse a workbook that would exhaust memory. The library allocates the whole rectangle that a sheet spans."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        if size > limits.workbook_bytes:
            raise refusal("reader.too_large", size=size, limit=limits.workbook_bytes)
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and (last := _LAST_CELL.search(archive.open(name).read(4096))):
                columns = 0
                for letter in last[1]:
                    columns = columns * 26 + letter - ord("A") + 1
                if columns * int(last[2]) > _MAX_SPAN_CELLS:
                    raise refusal("reader.sheet_too_wide", cell=(last[1] + last[2]).decode())


def _refuse_uncalculated(path: Path, sheet: str) -> None:
    """Refuse a formula that was saved without its result, which the library would give as an empty cell."""
    with zipfile.ZipFile(path) as archive:
        cells = _sheet_xml(archive, sheet)
    if b"</f>" in cells and (formula := _UNCALCULATED.search(cells)):
        raise refusal("reader.uncalculated", cell=formula[1].decode())


def _sheet_xml(archive: zipfile.ZipFile, name: str) -> bytes:
    """The sheet's XML, or nothing if the workbook is not xlsx."""
    try:
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        link = {sheet.get("name"): sheet.get(_LINK_ID) for sheet in sheets}[name]
        target = {entry.get("Id"): entry.attrib["Target"] for entry in links}[link]
        return archive.read(posixpath.join("/xl", target).removeprefix("/"))
    except (KeyError, ElementTree.ParseError):
        return b""


def _pick_sheet(book: CalamineWorkbook, wanted: str | None) -> CalamineSheet:
    if wanted is not None:
        if wanted not in book.sheet_names:
            raise refusal("reader.no_such_sheet", sheet=wanted, sheets=book.sheet_names)
        return book.get_sheet_by_name(wanted, load_merged_cells=False)
    sheets = [
        book.get_sheet_by_name(sheet.name, load_merged_cells=False)
        for sheet in book.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    used = [sheet for sheet in sheets if sheet.height]
    tables = [sheet for sheet in used if sheet.height > 1 and sheet.width > 1] or used  # not covers and notes
    if not tables:
        raise refusal("reader.empty")
    if len(tables) > 1:
        raise refusal("reader.several_sheets", sheets=[sheet.name for sheet in tables])
    return tables[0]
