"""Tell whether a file is whole, from how it ends and from what the earlier versions were like."""

import hashlib
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Literal

from dqops.core.context import Context
from dqops.core.name_matching import match_key
from dqops.files.reader.cells import Row
from dqops.files.reader.footer import is_total
from dqops.loading.intake.evidence import retrieve_version
from dqops.loading.intake.load import Loaded, PartOutline
from dqops.loading.registry.fingerprint import DIGITS
from dqops.loading.registry.history import Published
from dqops.loading.registry.versions import Version
from dqops.messages import Message, message
from dqops.messages.errors import DqopsError
from dqops.quality.candidates.history_checks import check_line_end
from dqops.quality.monitors.baseline import RECENT
from dqops.quality.monitors.derived import MIN_ROWS

log = logging.getLogger(__name__)

HEAD_BYTES = 1024
PROVING_ROWS = 20  # values that must share a form, for one that lacks it to be cut
_CHUNK_BYTES = 2**20
_LINE_ENDS = (b"\n", b"\r", b"\x1a")
# What servers, languages and databases print when an export dies.
_ERROR = re.compile(
    r"(?:Fatal|Parse) error(?:</b>)?:|Traceback \(most recent call last\)|Stack trace:|Exception in thread"
    r"|\b(?:[a-zA-Z]+\.)+\w+(?:Exception|Error)\b|^\s*at [\w.$<>]+ ?\(|ORA-\d{5}|SQLSTATE\[|Msg \d+, Level \d+"
    r"|(?:ERROR|FATAL)(?: \d+ \(\w+\))?: |^(?:\w+Error|Error|error|panic|Warning): .*(?i:fail|time|line \d|lost|denied)"
    r"|^\w+Error: |(?i:<!doctype html|</?html\b|</body>|<br ?/?>$|<h1>)|\{\s*\"(?:error|message)\"\s*:"
    r"|(?i:internal server error|bad gateway|gateway time-?out|service unavailable)"
)

Ending = Literal["newline", "whole", "open", "cut"]
"""Without a final newline, the last value shows itself to be `whole` or `cut`, or leaves that `open`."""


@dataclass(frozen=True)
class Outline:
    """What is remembered of a file, to judge the next one by. `head` and `first_row` are digests."""

    size: int
    head: str
    first_row: str | None
    ending: Ending | None
    """None unless the Reader read it as text."""
    parts: Mapping[str, PartOutline]
    likeness: str | None
    """A digest that the same table has in any format. So may others, so it only tells which are worth comparing."""


def outline_file(path: Path, loaded: Loaded) -> Outline:
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
        file.seek(max(size - 4, 0))
        in_newline = file.read().rstrip(b"\0").endswith(_LINE_ENDS)  # UTF-16 pads it with a zero
    ending: Ending | None = None
    file_format = (loaded.layout or {}).get("format")
    if file_format in ("text", "json lines") or (
        file_format == "parsed" and path.suffix.lower() in (".csv", ".tsv", ".txt")
    ):
        ending = "newline" if in_newline else "whole" if file_format == "json lines" else _judge_last_row(loaded.tail)
    first_row = _digest(repr(loaded.first_rows[0]).encode()) if loaded.first_rows else None
    return Outline(size, _digest(head), first_row, ending, loaded.parts, _digest_loosely(loaded))


def find_faults(loaded: Loaded, outline: Outline, published: Sequence[Published]) -> list[Message]:
    """Return what the end of a file shows: an error message, or a last line that stops short."""
    if row := _find_error(loaded.tail, len(loaded.names)):
        return [message("holds.ends_in_error", row=row)]
    endings = [each.outline["ending"] for each in published[-RECENT:] if each.outline]
    is_habit = bool(endings) and set(endings[-2:]) == {"cut"}
    if outline.ending == "cut" and not is_habit:
        return [message("holds.cut_value", row=loaded.tail[-1][0])]
    return check_line_end(outline.ending, [delivery for each in published if (delivery := each.delivery)])


def find_cut_copy(
    ctx: Context, path: Path, loaded: Loaded, outline: Outline, last: Version, published: Sequence[Published]
) -> list[Message]:
    """Return a reason if the file is only the beginning of the last one, as when a copy or an export is under way."""
    if last.outline:
        same_head = outline.size < HEAD_BYTES or outline.head == last.outline["head"]
        if outline.size >= last.outline["size"] or not same_head:
            return []
    elif loaded.rows > (last.row_count or 0):
        return []
    try:
        with retrieve_version(ctx, last) as earlier:
            rest = _read_after_prefix(path, earlier)
    except DqopsError as error:
        log.warning("The earlier file of %s could not be compared: %s", last.resource_identity, error)
        return []
    if not rest.strip():
        return []
    is_mid_line = outline.ending != "newline" and not rest.startswith(_LINE_ENDS)
    # Whole rows may really have been deleted from the end: a few, or as many as this source has lost before.
    sizes = [each.row_count or 0 for each in published if not each.overruled]
    usual_loss = max((before - after for before, after in pairwise(sizes)), default=0)
    if is_mid_line or (last.row_count or 0) - loaded.rows >= max(MIN_ROWS, 2 * usual_loss):
        return [message("holds.cut_copy", version=last.version)]
    return []


def _read_after_prefix(path: Path, longer: Path) -> bytes:
    """Return the next bytes of `longer` after those of `path`, or none if it does not begin with them."""
    with path.open("rb") as new, longer.open("rb") as old:
        is_prefix = all(old.read(len(chunk)) == chunk for chunk in iter(partial(new.read, _CHUNK_BYTES), b""))
        return old.read(HEAD_BYTES) if is_prefix else b""


def _judge_last_row(tail: Sequence[tuple[int, Row]]) -> Ending:
    """Compare the last row with those above it: its number of fields, and the form of its last value."""
    *above, last = [row for _, row in tail] or [()]
    widths = {len(row) for row in above}
    if not last or len(widths) != 1 or is_total(last):
        return "open"
    if len(last) < min(widths):
        return "cut" if len(above) > 1 and not _is_note(last, above) else "open"
    for describe in (_count_decimals, _count_characters):
        forms = {describe(row[-1] or "") for row in above}
        if len(forms) == 1 and (form := forms.pop()):
            if describe(last[-1] or "") >= form:
                return "whole"
            return "cut" if len(above) >= PROVING_ROWS else "open"
    return "open"


def _is_note(last: Row, above: Sequence[Row]) -> bool:
    """Whether a short last row is words under a column that holds no such words, as `Source: our survey` is."""
    return " " in (last[0] or "") and not any(" " in (row[0] or "") for row in above)


def _count_decimals(text: str) -> int:
    match = re.fullmatch(r"-?\d+[.,](\d+)", text)
    return len(match[1]) if match else 0


def _count_characters(text: str) -> int:
    """Return the length of a date or a code. Plain numbers and words are of one length only by chance."""
    return len(text) if re.search(r"\d", text) and re.search(r"\d[-/:]\d|[A-Za-z]", text) else 0


def _find_error(tail: Sequence[tuple[int, Row]], width: int) -> int | None:
    """Return the number of the row where an error message takes over from the data."""
    for index, (number, row) in enumerate(tail):
        for position, match in _search_cells(row):
            below = [cells for _, cells in tail[index + 1 :]]
            data_goes_on = width > 1 and sum(len(cells) >= width for cells in below) * 2 > len(below)
            column = [cells[position] or "" for _, cells in tail[:index] if position < len(cells)]
            if not data_goes_on and not _may_be_data(row, match, column, width, below):
                return number
    return None


def _search_cells(row: Row) -> Iterator[tuple[int, re.Match[str]]]:
    return ((position, match) for position, cell in enumerate(row) if cell and (match := _ERROR.search(cell)))


def _may_be_data(row: Row, match: re.Match[str], column: Sequence[str], width: int, below: Sequence[Row]) -> bool:
    """Whether an error's words may be a value, as in a table of log lines: in a full row, and a column of prose."""
    if len(row) < width or any(len(cells) < width for cells in below):
        return False
    is_glued = match.string[: match.start()][-1:].isalnum() and match[0][0].isalpha()
    is_prose = not column or any(re.search(r"[^\W\d]\S* \S|<\w", cell) or _ERROR.search(cell) for cell in column)
    return is_prose and not is_glued


def _digest_loosely(loaded: Loaded) -> str | None:
    """Digest the size, the names and the first rows, without the marks and zeros in which formats differ."""
    rows = [sorted(re.sub(r"[\W0]", "", cell or "").lower() for cell in row) for row in loaded.first_rows]
    return _digest(repr((loaded.rows, sorted(map(match_key, loaded.names)), rows)).encode()) if rows else None


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:DIGITS]
