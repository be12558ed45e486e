"""Separate a table's data from the rest of its file: the preamble, blank rows, rows that do not fit, and the footer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from dqops.files.reader.batches import FIELDS, Aside, Batch, Lines
from dqops.files.reader.cells import Look, Row, cell_at, is_blank, only_labels
from dqops.files.reader.footer import footnotes_start
from dqops.files.reader.header import Header, heads_another_table
from dqops.files.reader.names import ROW
from dqops.files.reader.options import Limits, Options
from dqops.files.reader.records import HEAD_ROWS, Block, Regular, field_keys
from dqops.messages.errors import refusal

TAIL_ROWS = 100  # how far from the end footnotes are looked for
_CHECKED_GAPS = 20  # at each end of a batch; a file may have a blank line after every row
_AROUND_A_GAP = 8


@dataclass(frozen=True)
class RowClassifier:
    """Sorts a block's records into data and the rest. `first` is always the row number of the block's first record."""

    header: Header
    header_cells: Row
    """The header's last row as the file has it, to recognise a repeated header."""
    first_of_data: int
    span: int
    """How many fields of each record are read, those of unused columns included."""
    names: Mapping[str, str]
    """The name of each column that is used, by its key."""
    options: Options
    limits: Limits

    def as_lines(self, block: Block, first: int) -> Lines | None:
        """The block as unsplit lines, or None unless `as_batch` would keep every row as it is."""
        if first < self.first_of_data or not (isinstance(block, Regular) and block.tidy) or self._unused_keys:
            return None
        lines = block.lines
        names = "|".join(pl.escape_regex(name.replace('"', '""')) for name in self._header_names)
        name, mark = f"(?:{names})", pl.escape_regex(block.separator)
        blank_or_header = lines.str.contains(f'^(?:{name}{mark}|"{name}"|(?:""|{mark})*$)')
        if (blank_or_header | (lines.str.len_bytes() > self.limits.cell_chars)).any():
            return None
        return Lines(pl.DataFrame([_row_numbers(first, len(lines)), lines]), block.separator)

    def as_batch(self, block: Block, first: int) -> Batch:
        above = max(0, self.first_of_data - first)
        top = block.frame.head(above).rows() if isinstance(block, Regular) else block[:above]
        rest = block.frame.slice(len(top)) if isinstance(block, Regular) else block[above:]
        aside, blank = [], []
        for number, row in enumerate(top, first):
            if is_blank(row):
                blank.append(number)
            elif number <= self.header.start:
                aside.append(Aside(number, "preamble", row))
            elif number > self.header.stop:
                aside.append(Aside(number, "units", row))
        frame, overlong = _build_frame(rest, first + len(top), self.span)
        self._refuse_long_cells(frame)
        aside += overlong
        if (suspect := self._suspects(frame)).any():
            self._refuse_reordered_header(frame.filter(suspect))
            other = self._non_data_rows(frame.filter(suspect))
            blank += other.filter(reason="blank")[ROW].to_list()
            aside += [Aside(row[0], row[1], row[2:]) for row in other.filter(pl.col("reason") != "blank").iter_rows()]
            frame = frame.filter(~pl.col(ROW).is_in(other[ROW].implode()))
        tidy = isinstance(block, Regular) and block.tidy
        return Batch(frame[[ROW, FIELDS, *self.names]], sorted(aside, key=lambda row: row.row), blank, tidy)

    def refuse_second_table(self, batch: Batch, typed: dict[int, Look]) -> None:
        """Look for another table's header below the batch's first gaps, and among its first rows."""
        marks = sorted([*batch.blank, *(row.row for row in batch.aside if row.reason == "repeated_header")])
        marks = [self.first_of_data, *marks[:_CHECKED_GAPS], *marks[-_CHECKED_GAPS:]]
        near = {mark + step for mark in marks for step in range(-_AROUND_A_GAP, _AROUND_A_GAP)}
        near |= set(range(self.first_of_data, HEAD_ROWS))
        positions = [int(key[1:]) for key in self.names]
        cells: dict[int, Row] = {row[0]: row[2:] for row in batch.rows.filter(pl.col(ROW).is_in(near)).iter_rows()}
        for row in batch.aside:
            if row.row in near and row.row >= self.first_of_data:
                past_the_end = row.cells[positions[-1] + 1 :] if row.reason == "too_many_fields" else ()
                cells[row.row] = [*(cell_at(row.cells, position) for position in positions), *past_the_end]
        cells |= {number: () for number in batch.blank if number in near and number >= self.first_of_data}
        numbers = sorted(cells)
        rows = [cells[number] for number in numbers]
        header = [cell_at(self.header_cells, position) for position in positions]
        for index in range(1, len(rows)):
            if numbers[index - 1] + 1 == numbers[index] and heads_another_table(rows, index, header, typed):
                raise refusal("reader.several_tables", row=numbers[index])

    def without_footer(self, last: Batch) -> Batch:
        tail = _tail(last)
        numbers = sorted(tail)
        notes = numbers[footnotes_start([tail[number] for number in numbers], len(self.names)) :]
        reasons = {number: "footnote" for number in notes if tail[number] and self.options.footnotes}
        if not reasons:
            return last
        aside = [row for row in last.aside if row.row not in reasons]
        aside += [Aside(number, reason, tail[number]) for number, reason in sorted(reasons.items())]
        return replace(last, rows=last.rows.filter(pl.col(ROW) < min(reasons)), aside=aside)

    @property
    def _unused_keys(self) -> list[str]:
        return [key for key in field_keys(self.span) if key not in self.names]

    @property
    def _header_names(self) -> list[str]:
        return [cell_at(self.header_cells, position) for position in range(self.span)]

    def _refuse_reordered_header(self, suspects: pl.DataFrame) -> None:
        """Refuse the header's names in another order, since the values below them would land in the wrong columns."""
        names = self._header_names
        cells = suspects.select(ROW, pl.col(field_keys(self.span)).str.strip_chars().fill_null(""))
        for number, *row in cells.filter(pl.all_horizontal(pl.exclude(ROW).is_in(names))).iter_rows():
            if row != names and sorted(row) == sorted(names) and sum(map(bool, names)) > 1 and only_labels(names):
                raise refusal("reader.reordered_header", row=number)

    def _suspects(self, frame: pl.DataFrame) -> pl.Series:
        """Mark the rows that may not be data. Going by the first column spares a look at the others in most rows."""
        leading = next(iter(self.names))
        lead = frame[leading].str.strip_chars().fill_null("")
        suspect = (lead == "") | lead.is_in(self._header_names)
        for key in self._unused_keys:
            if frame[key].null_count() < frame.height:
                suspect |= frame[key].is_not_null()
        return suspect

    def _non_data_rows(self, suspects: pl.DataFrame) -> pl.DataFrame:
        """`_row`, `reason` and the cells of the suspects that are not data."""
        text = {key: pl.col(key).str.strip_chars().fill_null("") for key in field_keys(self.span)}
        repeats = [value == cell_at(self.header_cells, position) for position, value in enumerate(text.values())]
        reason = (
            pl.when(pl.all_horizontal(value == "" for value in text.values()))
            .then(pl.lit("blank"))
            .when(pl.any_horizontal(False, *(text[key] != "" for key in self._unused_keys)))
            .then(pl.lit("too_many_fields"))
            .when(pl.all_horizontal(len(self.names) > 1, *repeats))
            .then(pl.lit("repeated_header"))
        )
        return suspects.select(ROW, reason.alias("reason"), *text).drop_nulls("reason")

    def _refuse_long_cells(self, frame: pl.DataFrame) -> None:
        limit = self.limits.cell_chars
        most_bytes = frame.select(pl.col(list(self.names)).str.len_bytes().max()).row(0, named=True)
        for key, size in most_bytes.items():
            if (size or 0) > limit and (rows := frame.filter(pl.col(key).str.len_chars() > limit)[ROW].to_list()):
                raise refusal("reader.cell_too_long", row=rows[0], column=self.names[key], limit=limit)


def _tail(batch: Batch) -> dict[int, Row]:
    """The last records by their row numbers, with the blank and overlong ones among them."""
    data: dict[int, Row] = {number: cells[:fields] for number, fields, *cells in batch.rows.tail(TAIL_ROWS).iter_rows()}
    earliest = min(data, default=0)
    overlong = {row.row: row.cells for row in batch.aside if row.reason == "too_many_fields" and row.row > earliest}
    return data | overlong | {number: () for number in batch.blank if number > earliest}


def _row_numbers(first: int, count: int) -> pl.Series:
    return pl.int_range(first, first + count, eager=True).alias(ROW)


def _build_frame(block: pl.DataFrame | Sequence[Row], first: int, width: int) -> tuple[pl.DataFrame, list[Aside]]:
    """The block as a numbered frame, and apart from it the rows with values past the last column."""
    if isinstance(block, pl.DataFrame):
        counts = pl.repeat(width, len(block), dtype=pl.Int64, eager=True).alias(FIELDS)
        return block.hstack([_row_numbers(first, len(block)), counts]), []
    rows, overlong = [], []
    for number, row in enumerate(block, first):
        if len(row) == width:
            rows.append((number, width, *row))
        elif is_blank(row[width:]):
            rows.append((number, min(len(row), width), *row[:width], *[None] * (width - len(row))))
        else:
            overlong.append(Aside(number, "too_many_fields", row))
    keys = field_keys(width)
    frame = pl.DataFrame(rows, {ROW: pl.Int64, FIELDS: pl.Int64, **dict.fromkeys(keys, pl.String)}, orient="row")
    return frame.with_columns(pl.when(pl.col(keys) != "").then(pl.col(keys))), overlong
