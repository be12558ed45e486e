"""Recognise what stands below a table: notes, sources, a total, or a second table."""

import re
from collections.abc import Sequence

from dqops.files.reader.cells import Row, cell_at, filled_positions, is_blank, look, names_columns, typed_columns

_NOTE = re.compile(
    r"(?:sources?|notes?|fuentes?|notas?|quellen?)\s*\d*\s*:|[*†]+\s+\w|[(\[]\w[)\]]\s+\w|# |©|```"
    r"|[-=*_]{5,}$|\(\d+ (?:rows?|filas?)( affected)?\)$|\x1a$",
    re.IGNORECASE,
)
_NOTE_IF_APART = re.compile(r"(?:sources?|(?:foot)?notes?|fuentes?|notas?)$|[*†]+\w", re.IGNORECASE)
_PROSE = re.compile(r"\w{4}\.$|: |\b(?:19|20)\d\d\b")
_TOTAL = re.compile(r"(?:grand |sub)?(?:totals?|totales|totaal|suma?)(?: general)?\s*(?::|$)|total ", re.IGNORECASE)


def footnotes_start(tail: Sequence[Row], width: int) -> int:
    """Where the notes begin among a table's last rows; `len(tail)` if it has none.

    A sparse last row is more often data than a note, so a row counts as a note only if it begins like one, or is a
    sentence that is set apart from the table.
    """
    start = len(tail)
    for index in range(len(tail) - 1, 0, -1):
        row, positions = tail[index], filled_positions(tail[index])
        if len(positions) > (2 if width > 3 else 1):
            break
        first = cell_at(row, positions[0] if positions else 0)
        apart = is_blank(tail[index - 1])
        marked = _NOTE.match(first) or (apart and _NOTE_IF_APART.match(first))
        alone = width > 1 and len(positions) <= 1
        is_lone_sentence = alone and (apart or len(row) == 1) and _is_sentence(first)
        if is_lone_sentence or (marked and (apart or alone)):
            start = index
    return start


def _is_sentence(text: str) -> bool:
    """Whether the text is longer than a name, or has punctuation or a year, which names do not."""
    words = len(text.split())
    return look(text) == "label" and (words >= 7 or (words >= 3 and bool(_PROSE.search(text))))


def is_total(row: Row) -> bool:
    cells = [cell_at(row, position) for position in filled_positions(row)]
    return len(cells) > 1 and bool(_TOTAL.match(cells[0])) and all(look(cell) != "label" for cell in cells[1:])


def second_table(body: Sequence[Row], labels: Sequence[str]) -> int | None:
    """The index of a row that heads another table: it follows a blank row, and has names where values belong."""
    gaps = [index for index in range(1, len(body) - 1) if is_blank(body[index - 1]) and not is_blank(body[index])]
    if not gaps or not (typed := typed_columns(body[: gaps[0]])):
        return None
    for index in range(gaps[0], len(body) - 1):
        row = body[index]
        after_break = len(filled_positions(body[index - 1])) <= 1
        if not after_break or [cell_at(row, position) for position in range(len(labels))] == list(labels):
            continue
        named = {cell_at(row, position) for position in typed if look(cell_at(row, position)) == "label"}
        below = {look(cell) for cell in body[index + 1]}
        if len(named) >= min(2, len(typed)) and names_columns(row, typed) and below & {"number", "date"}:
            return index
    return None
