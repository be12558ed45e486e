"""What a source may declare about its file, and the limits that hold for every file."""

from dataclasses import dataclass
from typing import Literal

TypeName = Literal["text", "integer", "number", "boolean", "date", "time", "timestamp"]
Quotes = Literal["double", "backslash", "none"]
"""How a quote inside a quoted value is written. With `none`, quotes are characters like any other."""


@dataclass(frozen=True)
class Options:
    """Anything left as None is worked out from the file."""

    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    """Counted from 1, as a spreadsheet does."""
    header_rows: int = 1
    """How many rows the header spans from `header_row` on. With 0 there is none, and the data begins there."""
    expected: tuple[str, ...] = ()
    """Names that help to recognise the header row."""
    footnotes: bool = True
    """Whether notes below the table are set aside."""
    totals: Literal["keep", "drop"] | None = None
    """By default the totals that add up are set aside. `drop` also sets aside the doubtful ones."""
    quotes: Quotes | None = None
    encoding_hint: str | None = None
    """The charset that HTTP gave. It counts unless `encoding` is declared, or the bytes show themselves as Unicode."""
    members: str | None = None
    """A pattern of the members of a zip that are wanted."""
    records: str | None = None
    """The keys that lead to a JSON file's records, joined by dots."""


@dataclass(frozen=True)
class Limits:
    file_bytes: int = 10 * 2**30
    workbook_bytes: int = 512 * 2**20
    """Once unzipped. A sheet is held in memory, unlike text."""
    columns: int = 1500
    cell_chars: int = 1_000_000
    members: int = 1000
