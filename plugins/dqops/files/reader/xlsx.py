"""Refuse an xlsx sheet that the workbook library would misread, or run out of memory on, by a look at its XML."""

import posixpath
import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

from dqops.messages.errors import refusal

_LINK_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_FREE_SPAN_CELLS = 2_000_000  # a larger rectangle must be filled to one cell in `_MAX_SPARSENESS`
_MAX_SPARSENESS = 50
_COLUMN_OF_VALUE = re.compile(rb'<c r="([A-Z]+)[^>]*(?<!/)>(?!</c>)')
_FORMULA = re.compile(rb'<c r="([A-Z]+)(\d+)"([^>]*)><f(?:[^>]*/>|[^>]*>[^<]*</f>)(<v ?/>|<v>[^<]*)?')
_TO_BE_CALCULATED = re.compile(rb'fullCalcOnLoad="(?:1|true)"')


def refuse_far_cell(path: Path, sheet: str) -> None:
    """Refuse a sheet with a stray cell far from the rest. The library allocates the whole rectangle that they span."""
    cells = _read_parts(path, sheet)[1]
    end = max(cells.rfind(b"</v>"), cells.rfind(b"</is>"))
    if end < 0 or not (last := re.match(rb'<c r="([A-Z]+)(\d+)', cells[cells.rfind(b"<c ", 0, end) : end])):
        return
    letters = max(set(_COLUMN_OF_VALUE.findall(cells)), key=lambda column: (len(column), column), default=b"A")
    columns = 0
    for letter in letters:
        columns = columns * 26 + letter - ord("A") + 1
    if columns * int(last[2]) > max(_FREE_SPAN_CELLS, _MAX_SPARSENESS * cells.count(b"</c>")):
        raise refusal("reader.sheet_too_wide", cell=(letters + last[2]).decode())


def refuse_uncalculated(path: Path, sheet: str) -> None:
    """Refuse a formula that a program wrote without its result: with none, or with 0 all down its column."""
    book, cells = _read_parts(path, sheet)
    first_of_column: dict[bytes, bytes] = {}
    has_results = set()
    for formula in _FORMULA.finditer(cells) if b"<f>" in cells or b"<f " in cells else ():
        column, row, attributes, result = formula.groups()
        value = result[3:] if result and result.startswith(b"<v>") else b""
        if not value and not (result and b't="str"' in attributes):
            raise refusal("reader.uncalculated", cell=(column + row).decode())
        first_of_column.setdefault(column, column + row)
        if value != b"0":
            has_results.add(column)
    if _TO_BE_CALCULATED.search(book):
        for column, cell in first_of_column.items():
            if column not in has_results:
                raise refusal("reader.uncalculated", cell=cell.decode())


def _read_parts(path: Path, name: str) -> tuple[bytes, bytes]:
    """The XML of the workbook and of the sheet, or nothing if the workbook is not xlsx."""
    try:
        with zipfile.ZipFile(path) as archive:
            book = archive.read("xl/workbook.xml")
            links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            sheets = ElementTree.fromstring(book).iterfind(".//{*}sheet")
            link = {sheet.get("name"): sheet.get(_LINK_ID) for sheet in sheets}[name]
            target = {entry.get("Id"): entry.attrib["Target"] for entry in links}[link]
            return book, archive.read(posixpath.join("/xl", target).removeprefix("/"))
    except (KeyError, ElementTree.ParseError, zipfile.BadZipFile):
        return b"", b""
