"""Find the header among rows, whether they come from a file or from a stored table."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from dqops.core.name_matching import match_key, tidy
from dqops.files.reader.cells import (
    Row,
    cell_at,
    filled_positions,
    is_blank,
    look,
    names_columns,
    only_labels,
    typed_columns,
)
from dqops.files.reader.names import column_names

SEARCHED_ROWS = 200
_MAX_HEADER_ROWS = 5
_BODY_SAMPLE = 30  # rows enough to tell what each column holds
_MAX_DETAIL_ROWS = 12  # a longer block above a blank row is a table, not details of the export
_UNIT = re.compile(r"[(\[].*[)\]]|\S{1,4}|\S*[/%°$€£²³]\S*|units?|count|thousands|millions|miles|pesos", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    """`rows[start:stop]` is the header; what stands above it is a preamble."""

    start: int
    stop: int
    labels: tuple[str, ...]
    """One tidied label for each field of the header, empty and repeated ones included."""

    @property
    def names(self) -> tuple[str, ...]:
        return column_names(self.labels)


def find_header(rows: Sequence[Row], expected: Collection[str] = ()) -> Header | None:
    """The rows that best serve as the header, or None if all rows are blank.

    `expected` are names that the caller hopes to see; a row that has most of them wins over any guess. The best
    header may still be a bad one, which `health.judge` tells.
    """
    rows = rows[:SEARCHED_ROWS]
    if (known := _row_with_names(rows, expected)) is not None:
        return header_at(rows, known, known + 1)
    anchor = _first_wide_row(rows)
    if anchor is None:
        return None
    start, stop = anchor, anchor + 1
    while stop - start < _MAX_HEADER_ROWS and _continues_below(rows, start, stop):
        stop += 1
    if _is_complete(rows[stop - 1 : stop], _body(rows, stop)):
        start = stop - 1  # group names above add nothing that tells the columns apart
    else:
        while start and stop - start < _MAX_HEADER_ROWS and _is_group_row(rows[start - 1], rows[start:stop]):
            start -= 1
    return header_at(rows, start, stop)


def header_at(rows: Sequence[Row], start: int, stop: int) -> Header:
    """The header made of exactly these rows."""
    return Header(start, stop, _labels(rows[start:stop]))


def is_units_row(row: Row, body: Sequence[Row]) -> bool:
    """Whether the row under a header holds only units, such as `kg` and `(EUR)` above columns of numbers."""
    if len(row) < 2 or is_blank(row) or not only_labels(row) or not (typed := typed_columns(body[:_BODY_SAMPLE])):
        return False
    cells = {position: cell_at(row, position) for position in filled_positions(row)}
    only_over_values = cells.keys() <= typed.keys() and len(cells) < len(row)
    bracketed = all(cell[0] in "([" for cell in cells.values())
    return (only_over_values or bracketed) and all(map(_UNIT.fullmatch, cells.values()))


def may_be_header_too(header: Header, body: Sequence[Row]) -> bool:
    """Whether the first row of data could as well be a second row of names, which nothing in the file can settle."""
    if len(body) < 3 or not only_labels(body[0]) or not _is_complete(body[:1], body[1:_BODY_SAMPLE]):
        return False
    rest = body[1:_BODY_SAMPLE]
    if typed := typed_columns(rest):
        return all(look(cell_at(row, position)) != "label" for row in rest for position in typed)
    return any(not label and cell_at(body[0], position) for position, label in enumerate(header.labels) if position)


def _row_with_names(rows: Sequence[Row], expected: Collection[str]) -> int | None:
    keys = {match_key(name) for name in expected}
    if not keys:
        return None
    for index, row in enumerate(rows):
        matches = len(keys & {match_key(cell) for cell in row})
        if matches >= min(2, len(keys)) and matches * 2 > len(filled_positions(row)):
            return index
    return None


def _first_wide_row(rows: Sequence[Row]) -> int | None:
    """The index of the first row that is about as wide as the data. Titles and export details fill a cell or two."""
    widths = [(index, len(filled_positions(row))) for index, row in enumerate(rows) if not is_blank(row)]
    if not widths:
        return None
    counts = sorted(count for _, count in widths if count > 1)
    data_width = counts[len(counts) * 3 // 4] if counts else 1
    for index, count in widths:
        wide = count * 2 > data_width or (count > 1 and _heads_the_next_rows(rows, index))
        if (wide or _names_all_but_the_index(rows, index, data_width)) and not _is_preamble(rows, index, data_width):
            return index
    return widths[0][0]


def _heads_the_next_rows(rows: Sequence[Row], index: int) -> bool:
    """Whether data starts right below this row of labels. It is then the header, even if it names few columns."""
    body = _body(rows, index + 1)
    adjacent = index + 1 < len(rows) and len(filled_positions(rows[index + 1])) > len(filled_positions(rows[index]))
    return adjacent and only_labels(rows[index]) and not names_columns(body[0], typed_columns(body[1:]))


def _names_all_but_the_index(rows: Sequence[Row], index: int, data_width: int) -> bool:
    """Whether the row heads two columns and leaves the first unnamed, as `,total` does."""
    return data_width == 2 and filled_positions(rows[index]) == [1] and _heads_the_next_rows(rows, index)


def _is_preamble(rows: Sequence[Row], index: int, data_width: int) -> bool:
    """Whether a row that is wide enough is still no header, as with `Exported:,today` above a narrow table."""
    row, count = rows[index], len(filled_positions(rows[index]))
    if cell_at(row, 0).startswith("```") or (
        count == 2 and cell_at(row, 0).endswith(":") and not cell_at(row, 1).endswith(":")
    ):
        return True
    if cell_at(row, 0).startswith("# ") and (count < data_width or ":" in cell_at(row, 0)):
        return True
    gap = next(
        (below for below in range(index + 1, min(index + _MAX_DETAIL_ROWS, len(rows))) if is_blank(rows[below])), None
    )
    if gap is None or len(after := _body(rows, gap)) < 2:
        return False
    # The rows down to the gap are a preamble if they are no small table themselves, and a row of names follows.
    details, typed = rows[index + 1 : gap], typed_columns(after[1:])
    widest, below = max(len(filled_positions(line)) for line in rows[index:gap]), len(filled_positions(after[0]))
    if typed_columns(details) and (len(details) > 1 or widest >= below):
        return False
    if widest < below:
        return names_columns(after[0], typed) and (bool(typed) or below > len(row))
    is_as_narrow = widest == below == data_width and data_width <= 2
    return is_as_narrow and bool(typed) and only_labels(after[0])


def _continues_below(rows: Sequence[Row], start: int, stop: int) -> bool:
    """Whether the row below the header `rows[start:stop]` belongs to it too."""
    if stop >= len(rows) or not filled_positions(rows[stop]):
        return False
    body = _body(rows, stop + 1)
    wider = len(filled_positions(rows[stop])) > max(map(len, rows[start:stop]))
    if not body or (_is_complete(rows[start:stop], body) and not wider):
        return False
    typed = typed_columns(body)
    looks = [look(cell_at(rows[stop], position)) for position in typed]
    if only_labels(rows[stop]) and "label" in looks:
        before, after = _labels(rows[start:stop]), _labels(rows[start : stop + 1])
        return "" in before or len(set(after)) > len(set(before))
    years = [cell_at(rows[stop], position) for position in typed if typed[position] != "year"]
    if len(years) > 1 and all(look(cell) == "year" for cell in years) and names_columns(rows[stop], typed):
        return True
    # Over columns of text, group names show as a row with several gaps above a row with none.
    gaps = len(filled_positions(rows[stop])) - len(filled_positions(rows[stop - 1]))
    return not typed and gaps > 1 and _is_complete([rows[stop]], body)


def _is_group_row(row: Row, header: Sequence[Row]) -> bool:
    """Whether the row above the header names groups of columns. A title alone in the first cell does not."""
    if filled_positions(row) in ([], [0]) or cell_at(row, 0).endswith(":"):
        return False
    return len(set(_labels([row, *header])) - {""}) > len(set(_labels(header)) - {""}) or len(header) > 1


def _is_complete(header: Sequence[Row], body: Sequence[Row]) -> bool:
    """Whether every column that holds data has a label of its own."""
    labels = _labels(header)
    used = {position for row in body for position in filled_positions(row) if position < len(labels)}
    return len({labels[position] for position in used} - {""}) == len(used)


def _body(rows: Sequence[Row], start: int) -> list[Row]:
    return [row for row in rows[start : start + _BODY_SAMPLE] if not is_blank(row)]


def _labels(header: Sequence[Row]) -> tuple[str, ...]:
    """Join the header's rows into one label a column. A merged cell also covers the empty cells to its right."""
    if len(header) == 1:
        return tuple(tidy(cell) for cell in header[0])
    labels = []
    parts = [""] * len(header)
    for position in range(max(map(len, header))):
        cells = [tidy(cell_at(row, position)) if look(cell_at(row, position)) != "empty" else "" for row in header]
        level = next((level for level, cell in enumerate(cells) if cell), 0)
        parts[level:] = cells[level:]
        labels.append(" ".join(dict.fromkeys(part for part in parts if part)))
    return tuple(labels)
