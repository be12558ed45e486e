"""CSV that is safe to open in a spreadsheet: no text in it becomes a formula."""

import io
from collections.abc import Iterable, Sequence
from typing import IO

import polars as pl

BOM = b"\xef\xbb\xbf"
"""Without it, Excel reads UTF-8 in the system's own encoding."""

_SIGNS = r"=+\-@\uff1d\uff0b\uff0d\uff20"
# Where lists are parted by semicolons, a spreadsheet disregards the quotes and starts a cell after each of these.
_FORMULA = rf'(^|[;\t\r\n])([\s"\x00--\t\r\n]*[{_SIGNS}])'
_NUMBER = r"^-?[0-9]+(?:\.[0-9]+)?$"


def write_csv(file: IO[bytes], rows: pl.DataFrame) -> None:
    """Append the rows. An apostrophe goes before whatever could start a formula; a negative number stays a number."""
    risky = [column for column in rows if column.dtype == pl.String and column.str.contains(_FORMULA).any()]
    rows.with_columns(map(_inert, risky)).write_csv(file, include_header=False)


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    """A small table, its header being the first row."""
    cells = [[None if value in (None, "") else str(value) for value in row] for row in rows]
    file = io.BytesIO()
    if cells:
        write_csv(file, pl.DataFrame(cells, {f"c{place}": pl.String for place in range(len(cells[0]))}, orient="row"))
    return file.getvalue()


def _inert(column: pl.Series) -> pl.Series:
    return column.zip_with(column.str.contains(_NUMBER), column.str.replace_all(_FORMULA, "${1}'${2}"))
