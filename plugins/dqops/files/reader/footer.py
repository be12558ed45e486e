"""Recognise what stands below a table: notes, sources or a total."""

import re
from collections.abc import Sequence

from dqops.files.reader.cells import Row, cell_at, filled_positions, is_blank, look

NOTE = re.compile(
    r"(?:sources?|notes?|fuentes?|notas?|quellen?)\s*\d*\s*:|[*†]+\s+\w|[(\[]\w[)\]]\s+\w|# |©|```"
    r"|[-=*_]{5,}$|\(\d+ (?:rows?|filas?)( affected)?\)$|\x1a$",
    re.IGNORECASE,
)
_NOTE_IF_APART = re.compile(r"(?:sources?|(?:foot)?notes?|fuentes?|notas?)$|[*†]+\w", re.IGNORECASE)
_COUNTED = r"(?:records|rows?|registros|filas?)"
_COUNT = re.compile(
    rf"(?:(?:(?:total )?(?:number|no\.?|count) of |total (?:de )?|n[uú]mero de )?{_COUNTED}|(?:record|row) count)"
    rf"\s*[:=]\s*(\d[\d,. ]{{0,18}})|\((\d{{1,18}}) {_COUNTED}(?: affected)?\)",
    re.IGNORECASE,
)
_PROSE = re.compile(r"\w{4}\.$|: |\b(?:19|20)\d\d\b")
TOTAL_WORD = (
    "(?:grand |gran |sub[- ]?|sous-|overall )?(?:total(?:s|es|e|t)?|totaal|totaux|suma?)(?: g[eé]n[eé]ral| geral)?"
    "|(?:gesamt|zwischen)?summe|(?:ins)?gesamt|razem|celkem|toplam|итого|всего|[合小総总]計|[合小总]计"
)
_TOTAL = re.compile(rf"(?:{TOTAL_WORD})\s*(?::|$)|total ", re.IGNORECASE)


def footnotes_start(tail: Sequence[Row], width: int) -> int:
    """Where the notes begin among a table's last rows; `len(tail)` if it has none.

    A sparse last row is more often data than a note, so a row counts as a note only if it begins like one, or is a
    sentence that is set apart from the table.
    """
    start = len(tail)
    for index in range(len(tail) - 1, 0, -1):
        row = tail[index]
        if NOTE.match(cell_at(row, 0)) and _is_cut_at_commas(row) and not _is_cut_at_commas(tail[0]):
            row = [",".join(filter(None, row))]
        positions = filled_positions(row)
        if len(positions) > (2 if width > 3 else 1):
            break
        first = cell_at(row, positions[0] if positions else 0)
        apart = is_blank(tail[index - 1])
        marked = NOTE.match(first) or _COUNT.fullmatch(first) or (apart and _NOTE_IF_APART.match(first))
        alone = width > 1 and len(positions) <= 1
        is_lone_sentence = alone and (apart or len(row) == 1) and _is_sentence(first)
        if is_lone_sentence or (marked and (apart or alone)):
            start = index
    return start


def stated_count(note: Row) -> int | None:
    """How many rows a note such as `Number of records: 120` or `(120 rows)` says that the table has."""
    match = _COUNT.fullmatch(",".join(filter(None, note)).strip())
    return int(re.sub(r"\D", "", match[1] or match[2])) if match else None


def _is_cut_at_commas(row: Row) -> bool:
    """Whether each cell after the first begins with a space, as the words after a comma do."""
    later = [cell for cell in row[1:] if cell]
    return bool(later) and all(cell.startswith(" ") for cell in later)


def _is_sentence(text: str) -> bool:
    """Whether the text is longer than a name, or has punctuation or a year, which names do not."""
    words = len(text.split())
    return look(text) == "label" and (words >= 7 or (words >= 3 and bool(_PROSE.search(text))))


def is_total(row: Row) -> bool:
    cells = [cell_at(row, position) for position in filled_positions(row)]
    return len(cells) > 1 and bool(_TOTAL.match(cells[0])) and all(look(cell) != "label" for cell in cells[1:])
