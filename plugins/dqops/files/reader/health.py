"""Judge whether column names are healthy. Ingest, rescue and repair all ask this one question."""

import re
from collections.abc import Sequence
from enum import StrEnum

from dqops.files.reader.cells import Row, cell_at, is_blank, look, names_columns, only_labels, typed_columns
from dqops.files.reader.names import is_placeholder

JUDGED_ROWS = 30
_MIN_SPLIT_SHARE = 0.8  # of the lines, which must hold a separator as often as the names do
_TITLE_CHARS = 40  # a longer title may have been cut to make room for its number
_HTML = re.compile(
    r"[\s\ufeff]*(?:<\?xml[^>]*>\s*)?(?:<!--|<(?:!doctype\s+html|html|head|body|meta|title|script|div|table|h1|br|p)\b)",
    re.IGNORECASE,
)
# UTF-8, a byte-order mark or another alphabet that was read as Windows-1252, or a character that was lost.
_MOJIBAKE = re.compile(
    "[ÃÂ][\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]|â€|ï»¿|\ufffd|[À-ÿ]{4}|[‘’“”–—˜‹›ŒŽ][\xa1-\xff‘“˜‹ŒŽ]{2}"
)
_SEPARATORS = ",;\t|^~:"
_RARE_IN_NAMES = "@+=\\"


class Fault(StrEnum):
    """What can be wrong with a header. Most share their name with the repair class that mends them."""

    HTML = "html"
    DELIMITER_COLLAPSED = "delimiter_collapsed"
    TITLE_AS_COLUMNS = "title_as_columns"
    PLACEHOLDER_COLUMNS = "placeholder_columns"
    HEADER_AS_DATA = "header_as_data"
    MOJIBAKE_HEADER = "mojibake_header"


def find_header_fault(names: Sequence[str], rows: Sequence[Row] = ()) -> Fault | None:
    """The gravest fault of these names over the table's first rows; None if they are healthy."""
    body = [row for row in rows[:JUDGED_ROWS] if not is_blank(row)]
    if names and is_html(names[0]):
        return Fault.HTML
    if collapsed_separator(names, body):
        return Fault.DELIMITER_COLLAPSED
    if _is_title(names):
        return Fault.TITLE_AS_COLUMNS
    if not names or sum(map(is_placeholder, names)) * 2 > len(names):
        return Fault.PLACEHOLDER_COLUMNS
    if _is_data(names, body):
        return Fault.HEADER_AS_DATA
    if any(_MOJIBAKE.search(name) for name in names):
        return Fault.MOJIBAKE_HEADER
    return None


def is_html(text: str) -> bool:
    return bool(_HTML.match(text))


def collapsed_separator(names: Sequence[str], rows: Sequence[Row]) -> str | None:
    """The separator that the file really uses, if whole lines ended up in the first column."""
    if not names or not all(map(is_placeholder, names[1:])):
        return None
    lines = ["".join(cell or "" for cell in row) for row in rows]
    for separator in _SEPARATORS:
        # A name has lost its tabs to tidying, so there the rows alone decide.
        expected = names[0].count(separator) or int(separator == "\t" and " " in names[0] and bool(lines))
        if expected < (2 if separator == ":" else 1):  # one colon is usual in a name
            continue
        if sum(line.count(separator) >= expected for line in lines) >= _MIN_SPLIT_SHARE * len(lines):
            return separator
    words = [line.split() for line in lines if look(line) != "date"]
    spaced = set(map(len, words)) == {len(names[0].split())} and len(words[0]) > 2
    return " " if spaced and len(typed_columns(words)) > 1 else None


def _is_title(names: Sequence[str]) -> bool:
    """Whether there is one name and then nothing, or one name over and over, as in `Title, Title_2, Title_3`."""
    if len(names) < 2 or is_placeholder(names[0]) or look(names[0]) == "number":
        return False
    suffix = r".*[_.]\d+" if len(names[0]) > _TITLE_CHARS else r"(?:[_.]\d+)?"
    repeated = re.compile(re.escape(names[0][:_TITLE_CHARS]) + suffix)
    return all(is_placeholder(name) or (len(names) > 2 and repeated.fullmatch(name)) for name in names[1:])


def _is_data(names: Sequence[str], body: Sequence[Row]) -> bool:
    if not only_labels(names) and not names_columns(names, typed_columns(body)):
        return True
    # In columns of text, a name is data if it recurs as a value, or shares with its column a sign rare in names.
    rows = [row for row in body if [cell_at(row, position) for position in range(len(names))] != list(names)]
    recurring = 0
    for position, name in enumerate(names):
        column = [cell for row in rows if (cell := cell_at(row, position))]
        signs = [sign for sign in _RARE_IN_NAMES if sign in name]
        shared = any(sum(sign in cell for cell in column) * 2 > len(column) for sign in signs)
        recurring += name in column or shared
    return recurring >= 2 and recurring * 2 >= len(names)
