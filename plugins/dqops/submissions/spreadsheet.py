"""Write CSV that is safe to open in a spreadsheet: no text in it becomes a formula."""

import io
from collections.abc import Iterable, Sequence
from typing import IO

import polars as pl

BOM = b"\xef\xbb\xbf"
"""Without it, Excel reads UTF-8 in the system's own encoding."""

_SIGNS = r"=+\-@\uff1d\uff0b\uff0d\uff20"
# In locales that separate with semicolons, a spreadsheet ignores quotes and starts a cell after `;`, tab or newline.
_FORMULA = rf'(^|[;\t\r\n])([\s"\x00--\t\r\n]*[{_SIGNS}])'
_NUMBER = r"^-?[0-9]+(?:\.[0-9]+)?$"


def write_csv(file: IO[bytes], rows: pl.DataFrame) -> None:
    """Append the rows, with an apostrophe before anything that could start a formula. Negative numbers are kept."""
    risky = [column for column in rows if column.dtype == pl.String and column.str.contains(_FORMULA).any()]
    rows.with_columns(map(_escape_formulas, risky)).write_csv(file, include_header=False)


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    """Return a small table as CSV. Its first row is the header."""
    cells = [[None if value in (None, "") else str(value) for value in row] for row in rows]
    file = io.BytesIO()
    if cells:
        write_csv(file, pl.DataFrame(cells, {f"c{index}": pl.String for index in range(len(cells[0]))}, orient="row"))
    return file.getvalue()


def _escape_formulas(column: pl.Series) -> pl.Series:
    return column.zip_with(column.str.contains(_NUMBER), column.str.replace_all(_FORMULA, "${1}'${2}"))
