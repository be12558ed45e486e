"""Find the header among rows, whether they come from a file or from a stored table."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from dqops.core.name_matching import match_key, tidy
from dqops.files.reader.cells import (
    Look,
    Row,
    cell_at,
    filled_positions,
    is_blank,
    look,
    names_columns,
    only_labels,
    typed_columns,
)
from dqops.files.reader.footer import NOTE
from dqops.files.reader.names import column_names

SEARCHED_ROWS = 200
MAX_HEADER_ROWS = 5
_BODY_SAMPLE = 30  # rows enough to tell what each column holds
_MAX_DETAIL_ROWS = 12  # a longer block above a blank row is a table, not details of the export
_MAX_TITLE_ROWS = 3
_TITLE_WORDS = 3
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
    header may still be a bad one, which `health.find_header_fault` tells.
    """
    rows = rows[:SEARCHED_ROWS]
    if (known := row_with_names(rows, expected)) is not None:
        return header_at(rows, known, known + 1)
    anchor = _first_wide_row(rows)
    if anchor is None:
        return None
    start, stop = anchor, anchor + 1
    while stop - start < MAX_HEADER_ROWS and stop < len(rows):
        below = stop + is_blank(rows[stop])  # a header may have an empty row inside it
        if not _continues_below(rows, start, below):
            break
        stop = below + 1
    if _is_complete(rows[stop - 1 : stop], _body(rows, stop)):
        start = stop - 1  # group names above add nothing that tells the columns apart
    else:
        while start and stop - start < MAX_HEADER_ROWS and _is_group_row(rows[start - 1], rows[start:stop]):
            start -= 1
    return header_at(rows, start, stop)


def header_at(rows: Sequence[Row], start: int, stop: int) -> Header:
    """The header made of exactly these rows."""
    return Header(start, stop, _labels(rows[start:stop]))


def no_header(rows: Sequence[Row], start: int) -> Header:
    """The header of a file that has none: an empty label for each field of the data, which begins at `start`."""
    widths = Counter(len(row) for row in rows[start:] if not is_blank(row))
    return Header(start, start, ("",) * max(widths, key=lambda width: (widths[width], width), default=0))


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


def heads_another_table(rows: Sequence[Row], index: int, header: Row, typed: dict[int, Look]) -> bool:
    """Whether `rows[index]`, below the first table's `header` and its `typed` columns, is the header of another."""
    row, above = rows[index], [line for line in rows[max(index - 3, 0) : index] if not is_blank(line)]
    names = {position: cell_at(row, position) for position in filled_positions(row)}
    shared = [position for position, name in names.items() if name == cell_at(header, position)]
    is_apart = len(filled_positions(rows[index - 1])) <= 1
    if len(names) < 2 or not (is_apart or shared):
        return False
    has_title = bool(above) and len(filled_positions(above[-1])) == 1 and only_labels(above[-1])
    if shared == list(names) == filled_positions(header):  # the header again, as on each page of a report
        return has_title
    body = list(takewhile(lambda line: not is_blank(line), rows[index + 1 : index + _BODY_SAMPLE]))
    if not body or not names_columns(row, typed):
        return False
    if is_apart and len(set(names.values()) & set(header)) > 1:  # wherever they stand, and however often
        return True
    if len(set(names.values())) < len(names):
        return False
    if only_labels(row) and typed.keys() & shared:
        return True
    over_values = [position for position in typed_columns(body) if look(names.get(position)) == "label"]
    if is_apart and over_values and (typed or (only_labels(row) and len(body) > 1)):
        named = [position for position in typed if look(names.get(position)) == "label"]
        return len(named) >= min(2, len(typed))
    # A table of text shows only by a title of its own, after a gap, over another number of columns.
    return has_title and len(above) < 3 and only_labels(row) and max(names) > max(filled_positions(header), default=0)


def row_with_names(rows: Sequence[Row], expected: Collection[str]) -> int | None:
    """The index of the first row that is mostly expected names."""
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
    if (name := _name_below_title(rows)) is not None:
        return name
    for index, count in widths:
        wide = count * 2 > data_width or (count > 1 and _heads_the_next_rows(rows, index))
        if (wide or _names_all_but_the_index(rows, index, data_width)) and not _is_preamble(rows, index, data_width):
            return index
    return widths[0][0]


def _name_below_title(rows: Sequence[Row]) -> int | None:
    """The index of a single column's name, if a title of several words and a blank row stand above it."""
    filled = [index for index, row in enumerate(rows) if not is_blank(row)]
    below_gap = [index for above, index in pairwise(filled) if index > above + 1]
    if not below_gap or filled.index(name := below_gap[0]) > _MAX_TITLE_ROWS or name + 1 not in filled:
        return None
    is_one_column = len({position for row in rows[name:] for position in filled_positions(row)}) == 1
    is_title = len(" ".join(filter(None, rows[filled[0]])).split()) >= _TITLE_WORDS
    is_name = only_labels(rows[name]) and not NOTE.match(cell_at(rows[name], 0))
    has_data_above = any(len(filled_positions(row)) > 1 for row in rows[:name] if not cell_at(row, 0).endswith(":"))
    return name if is_one_column and is_title and is_name and not has_data_above else None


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
    is_detail = cell_at(row, 0).endswith(":") and not cell_at(row, 1).endswith(":")
    if cell_at(row, 0).startswith("```") or (is_detail and (count == 2 or NOTE.match(cell_at(row, 0)))):
        return True
    if _is_split_title(rows, index):
        return True
    if cell_at(row, 0).startswith("# ") and (count < data_width or ":" in cell_at(row, 0)):
        return True
    gap = next(
        (below for below in range(index + 1, min(index + _MAX_DETAIL_ROWS, len(rows))) if is_blank(rows[below])), None
    )
    if gap is None or len(after := _body(rows, gap)) < 2:
        return False
    if is_detail and all(cell_at(line, 0).endswith(":") for line in rows[index:gap]):
        return True
    # The rows down to the gap are a preamble if they are no small table themselves, and a row of names follows.
    details, typed = rows[index + 1 : gap], typed_columns(after[1:])
    widest, below = max(len(filled_positions(line)) for line in rows[index:gap]), len(filled_positions(after[0]))
    if typed_columns(details) and (len(details) > 1 or widest >= below):
        return False
    if widest < below:
        return names_columns(after[0], typed) and (bool(typed) or below > len(row))
    is_as_narrow = widest == below == data_width and data_width <= 2
    return is_as_narrow and bool(typed) and only_labels(after[0])


def _is_split_title(rows: Sequence[Row], index: int) -> bool:
    """Whether the row is a sentence that was cut at its commas, and the names of the columns come next."""
    row, body = rows[index], _body(rows, index + 1)
    if len(body) < 2 or len(filled_positions(body[0])) < 2:
        return False
    is_prose = _has_spaced_cell(row) and not _has_spaced_cell(body[0])
    if not (is_prose or len(row) > max(map(len, body))) or not only_labels(body[0]):
        return False
    typed = typed_columns(body[1:])
    return (
        bool(typed) and _is_complete(body[:1], body[1:]) and all(look(cell_at(body[0], at)) == "label" for at in typed)
    )


def _has_spaced_cell(row: Row) -> bool:
    """Whether a cell has a space before it and none after, as the words after a comma do."""
    return any(re.fullmatch(r" \S(?:.*\S)?", cell or "") for cell in row[1:])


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
    if not typed and _fills_the_gaps(rows[stop], _labels(rows[start:stop]), body):
        return True
    # Over columns of text, group names show as a row with several gaps above a row with none.
    gaps = len(filled_positions(rows[stop])) - len(filled_positions(rows[stop - 1]))
    return not typed and gaps > 1 and _is_complete([rows[stop]], body)


def _fills_the_gaps(row: Row, labels: Sequence[str], body: Sequence[Row]) -> bool:
    """Whether the row has cells just where the header's groups are: under each gap, and the name before it."""
    gaps = {position for position in filled_positions(body[0]) if position and not cell_at(labels, position)}
    grouped = gaps | {position - 1 for position in gaps}
    return set(filled_positions(row)) == grouped and all(set(filled_positions(line)) > grouped for line in body)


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
