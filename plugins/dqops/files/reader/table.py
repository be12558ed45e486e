"""Open a file as a table: its header, and its unchanged records in batches."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain, pairwise, takewhile
from pathlib import Path
from typing import Any

import polars as pl

from dqops.files.reader import workbook
from dqops.files.reader.batches import FIELDS, Batch, Lines
from dqops.files.reader.cells import Row, cell_at, filled_positions, is_blank, typed_columns
from dqops.files.reader.classify import TAIL_ROWS, RowClassifier
from dqops.files.reader.delimited import DelimitedText
from dqops.files.reader.footer import stated_count
from dqops.files.reader.formats import open_records
from dqops.files.reader.header import Header, find_header, header_at, is_units_row, may_be_header_too, no_header
from dqops.files.reader.json_records import JsonArrays
from dqops.files.reader.names import ROW, column_names
from dqops.files.reader.options import Limits, Options
from dqops.files.reader.records import HEAD_ROWS, REGULAR_FIELDS, Block, Records, Regular, field_keys, split_fields
from dqops.files.reader.structured import StructuredRecords
from dqops.files.reader.totals import MENTION, TotalFinder, Totals
from dqops.messages.errors import Refusal, refusal

_COPY_SEPARATORS = (",", ";", "|", "\t")


class FileTable:
    """A file's table. Opening reads only the first rows; `batches` streams them all, as often as it is called."""

    def __init__(self, records: Records, options: Options, limits: Limits) -> None:
        self._records = records
        self.structure = records if isinstance(records, StructuredRecords) else None
        """What a JSON or Parquet file says of its own columns."""
        if self.structure:
            options = replace(options, header_row=1, header_rows=1, footnotes=False)
        head = records.head()
        self.header = _locate_header(records, head, options)
        body = head[self.header.stop :]
        guessing = options.header_row is None and options.header_rows > 0
        if guessing and len(body) > 1 and is_units_row(body[0], body[1:]):
            body = body[1:]
        first_of_data = len(head) - len(body) + 1
        positions = _used_positions(self.header, body, records if len(head) == HEAD_ROWS else None)
        if len(positions) > limits.columns:
            raise refusal("reader.too_many_columns", columns=len(positions), limit=limits.columns)
        if _lacks_one_name(self.header, body):
            raise refusal("reader.name_missing", row=self.header.stop)
        if guessing and (twin := _find_table_beside(self.header, positions, body)):
            raise refusal("reader.tables_side_by_side", column=twin + 1, row=self.header.stop)
        if guessing and len(positions) == 2 and body and cell_at(body[0], positions[0]).endswith(":"):
            raise refusal("reader.key_value", row=self.header.stop + 1)

        self.positions = positions
        """Where each column stands in the file. Those with no name and no value are left out."""
        self.labels = tuple(self.header.labels[position] for position in positions)
        """The header's text for each column, empty and repeated ones included."""
        self.names = column_names(self.labels)
        """Distinct names that PostgreSQL accepts."""
        self.width = positions[-1] + 1
        """A row whose `_fields` is lower has too few fields."""
        every_key = field_keys(self.width)
        self.keys = tuple(every_key[position] for position in positions)
        """What the columns are called in a batch."""
        self.sample = [[cell_at(row, position) for position in positions] for row in body if not is_blank(row)]
        """The first rows, for `health.find_header_fault`."""
        self.unsure_of_header = guessing and may_be_header_too(self.header, body)
        """Whether the first row of data may belong to the header."""
        # A spreadsheet may save all of its 16,384 columns, nearly all of them empty.
        span = len(self.header.labels) if len(self.header.labels) <= REGULAR_FIELDS else self.width
        names = dict(zip(self.keys, self.names, strict=True))
        header_cells = head[self.header.stop - 1] if options.header_rows else ()
        self._classifier = RowClassifier(self.header, header_cells, first_of_data, span, names, options, limits)
        first_rows = [[cell_at(row, at) for at in positions] for row in takewhile(filled_positions, body)]
        self._typed = typed_columns(first_rows or self.sample) if guessing else None
        self._finder = TotalFinder(self.keys, self.sample, has_optional_keys=bool(self.structure))
        self._options = options
        self._wrong_counts: list[int] = []
        self._totals: Totals | None = None if options.totals != "keep" and self._finder.has_numbers else Totals()

    @property
    def doubtful_totals(self) -> Sequence[int]:
        """The rows that read as totals, or counts, and are not proved. Known once the table has been streamed."""
        return [*(self._totals.doubtful if self._totals else ()), *self._wrong_counts]

    @property
    def layout(self) -> dict[str, Any]:
        """The format, header rows and labels that were detected or declared."""
        rows = list(range(self.header.start + 1, self.header.stop + 1))
        return {**self._records.found, "header_rows": rows, "labels": list(self.labels)}

    @property
    def left_out(self) -> Sequence[str]:
        """The hidden sheets that were passed over."""
        return self._records.left_out if isinstance(self._records, workbook.Workbook) else ()

    @property
    def stray_symbol(self) -> str | None:
        """A character that suggests that the text was read in the wrong encoding."""
        return self._records.find_stray_symbol() if isinstance(self._records, DelimitedText) else None

    @property
    def stored_numbers(self) -> dict[str, bool]:
        """By key, the columns in which JSON or Parquet holds numbers, and whether text like `1,5` stands beside."""
        stored = self._records.stored_numbers if isinstance(self._records, StructuredRecords | JsonArrays) else {}
        return {key: stored[at] for key, at in zip(self.keys, self.positions, strict=True) if at in stored}

    @cached_property
    def stored_fractions(self) -> dict[str, list[int]]:
        """By key, the rows in which a workbook holds a fraction as a number, so that its point is surely decimal."""
        if not isinstance(self._records, workbook.Workbook):
            return {}
        return dict(zip(field_keys(self.width), self._records.fraction_rows(), strict=False))

    def batches(self) -> Iterator[Batch]:
        return (batch for batch in self.stretches(verbatim=False) if isinstance(batch, Batch))

    def stretches(self, *, verbatim: bool) -> Iterator[Batch | Lines]:
        """Stream the table. With `verbatim`, a stretch that holds only tidy rows of data comes as unsplit `Lines`."""
        is_first, records = True, 0
        for stretch in self._stretches_with_totals(verbatim=verbatim):
            records += stretch.rows.height
            if isinstance(stretch, Batch):
                records += sum(row.reason == "too_many_fields" for row in stretch.aside)
            yield self._without_totals(stretch, is_first=is_first) if stretch.rows.height else stretch
            is_first = is_first and not stretch.rows.height
            if isinstance(stretch, Batch) and stretch.is_last and self._options.totals not in ("keep", "drop"):
                self._check_stated_counts(stretch, records)

    def _check_stated_counts(self, last: Batch, records: int) -> None:
        """Doubt each footnote that gives another number of rows than there are, with or without the totals."""
        right = (None, records, records - len(self._totals.proved if self._totals else ()))
        notes = (row for row in last.aside if row.reason == "footnote")
        self._wrong_counts = [note.row for note in notes if stated_count(note.cells) not in right]

    def _without_totals(self, stretch: Batch | Lines, *, is_first: bool) -> Batch | Lines:
        """Set aside the stretch's totals. Only a file that shows a candidate is read once more, for the arithmetic."""
        first, last = stretch.rows[ROW][0], stretch.rows[ROW][-1]
        if self._totals is None:
            if not self._has_candidates(stretch, is_first=is_first):
                return stretch
            found = self._finder.find(self._batches_with_totals)
            leaving = {*found.proved, *(found.doubtful if self._options.totals == "drop" else ())}
            leaving = {row for row in leaving if row >= first}  # those above have gone out as data
            self._totals = Totals(sorted(leaving), sorted({*found.proved, *found.doubtful} - leaving))
        if not (rows := [row for row in self._totals.proved if first <= row <= last]):
            return stretch
        return (self.split(stretch) if isinstance(stretch, Lines) else stretch).without(rows, "total")

    def _has_candidates(self, stretch: Batch | Lines, *, is_first: bool) -> bool:
        """Totals that no word gives away are looked for only at the two ends, which keeps a plain file fast."""
        if isinstance(stretch, Batch):
            if is_first and self._finder.may_begin_with_total:
                return True
            at_an_end = is_first or stretch.is_last
            return self._finder.has_candidates(stretch.rows) or (at_an_end and self._finder.has_unworded(stretch))
        mentions = stretch.where(stretch.rows["line"].str.contains(MENTION))
        return mentions.rows.height > 0 and self._finder.has_candidates(self.split(mentions).rows)

    def _batches_with_totals(self) -> Iterator[Batch]:
        return (batch for batch in self._stretches_with_totals(verbatim=False) if isinstance(batch, Batch))

    def _stretches_with_totals(self, *, verbatim: bool) -> Iterator[Batch | Lines]:
        """Each batch is held back until more data follows, because only the end of the file can hold footnotes."""
        held: Batch | None = None
        blocks = self._number_blocks(verbatim and self._records.found.get("separator") in _COPY_SEPARATORS)
        for (block, first, lines), (*_, following) in pairwise(chain(blocks, [((), 0, None)])):
            if lines and following and following.rows.height > TAIL_ROWS:
                yield from filter(None, (held, lines))
                held = None
                continue
            batch = self._classifier.as_batch(block, first)
            if self._typed is not None:
                self._classifier.refuse_second_table(batch, self._typed)
            if held and batch.rows.height + len(batch.aside) < TAIL_ROWS:
                batch = held.followed_by(batch)
            elif held:
                yield held
            held = batch
        if held:
            yield replace(self._classifier.without_footer(held), is_last=True)

    def split(self, lines: Lines) -> Batch:
        """Split lines into their fields."""
        fields = split_fields(lines.rows["line"], lines.separator, len(self.keys), ending="\n")
        counts = pl.lit(len(self.keys), pl.Int64).alias(FIELDS)
        return Batch(fields.select(lines.rows[ROW], counts, pl.all()), tidy=True)

    def _number_blocks(self, verbatim: bool) -> Iterator[tuple[Block, int, Lines | None]]:
        first = 1
        for block in self._records.blocks(self._classifier.span):
            yield block, first, self._classifier.as_lines(block, first) if verbatim else None
            first += len(block)


def open_table(path: Path, options: Options = Options(), limits: Limits = Limits()) -> FileTable:  # noqa: B008
    """Open a file of any format, told by its content. Raises a `Refusal` that names the cause."""
    return FileTable(open_records(path, options, limits), options, limits)


def _locate_header(records: Records, head: Sequence[Row], options: Options) -> Header:
    if all(map(is_blank, head)):
        raise refusal("reader.empty")
    header: Header | None
    if options.header_rows == 0:
        header = no_header(head, (options.header_row or 1) - 1)
    elif options.header_row is None:
        header = find_header(head, options.expected)
        if header and isinstance(records, workbook.Workbook):
            start, stop = records.widen_to_merges(header.start, header.stop)
            header = header_at(head, header.start if options.expected else start, min(stop, len(head)))
    elif (stop := options.header_row - 1 + options.header_rows) <= len(head):
        header = header_at(head, options.header_row - 1, stop)
    else:
        header = None
    if header is None or not header.labels:
        raise refusal("reader.no_such_row", row=options.header_row, limit=HEAD_ROWS)
    return header


def _lacks_one_name(header: Header, body: Sequence[Row]) -> bool:
    """Whether every row is one value longer than the header, so that nothing tells which column has no name."""
    rows = [row for row in body if not is_blank(row)]
    return len(rows) > 1 and all(len(row) == len(header.labels) + 1 and cell_at(row, len(row) - 1) for row in rows)


def _find_table_beside(header: Header, positions: Sequence[int], body: Sequence[Row]) -> int | None:
    """The position of a column that follows an empty one and has the first column's name, but not its values."""
    first, rows = positions[0], [row for row in body if not is_blank(row)]
    for left, position in pairwise(positions):
        is_twin = position > left + 1 and header.labels[position] == header.labels[first] != ""
        if is_twin and any(cell_at(row, position) != cell_at(row, first) for row in rows):
            return position
    return None


def _used_positions(header: Header, body: Sequence[Row], rest: Records | None) -> list[int]:
    """The positions of the columns that have a name or a value. Spreadsheets also save columns with neither.

    A file that goes on past `body` is given as `rest`, and is read to its end for a value in those.
    """
    width = len(header.labels)
    unused = {position for position, label in enumerate(header.labels) if not label} - _filled_in(body)
    with suppress(Refusal):  # it is raised when the rows are read
        above = header.stop
        for block in rest.blocks(width) if rest and unused else ():
            unused -= _filled_in(block, above)
            above = max(0, above - len(block))
    return [position for position in range(width) if position not in unused] or [0]


def _filled_in(block: Block, skip: int = 0) -> set[int]:
    if isinstance(block, Regular):
        filled = block.frame.slice(skip).select((pl.all().str.strip_chars() != "").any()).row(0)
        return {position for position, is_filled in enumerate(filled) if is_filled}
    return {position for row in block[skip:] for position, cell in enumerate(row) if cell and not cell.isspace()}
