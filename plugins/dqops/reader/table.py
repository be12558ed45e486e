"""A file as a table: its header, and its untouched records in batches, each with the row a spreadsheet shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress, pairwise
from pathlib import Path
from typing import Any

import polars as pl

from dqops.core.errors import refusal
from dqops.reader import workbook
from dqops.reader.cells import Row, at, is_blank
from dqops.reader.delimited import DelimitedText
from dqops.reader.footer import footnotes_start, is_total, second_table
from dqops.reader.header import Header, find_header, header_at, is_units_row, may_be_header_too
from dqops.reader.names import ROW, column_names
from dqops.reader.options import Limits, Options
from dqops.reader.records import HEAD_ROWS, REGULAR_FIELDS, Block, Records, Regular

FIELDS = "_fields"
"""The column that holds how many fields a record has. Empty fields past the last column are not counted."""

_OTHER_FORMATS = {b"%PDF": "PDF", b"\x1f\x8b": "gzip", b"PAR1": "Parquet", b"\x89PNG": "PNG", b"\xff\xd8\xff": "JPEG"}
_TAIL_ROWS = 100


@dataclass(frozen=True)
class Aside:
    """A row of the file that is not data."""

    row: int
    reason: str
    """preamble, units, total, footnote, repeated_header or too_many_fields."""
    cells: Row


@dataclass(frozen=True)
class Batch:
    """Every record of a stretch of the file, but for the header, is in exactly one of `rows`, `aside` and `blank`."""

    rows: pl.DataFrame
    """`_row`, `_fields` and a text column for each of `Table.keys`. An empty or absent field is null."""
    aside: Sequence[Aside] = ()
    blank: Sequence[int] = ()
    tidy: bool = False
    """True spares a caller the trimming of every value: see `Regular.tidy`."""


@dataclass(frozen=True)
class Lines:
    """Rows of data that need nothing done to them: `_row`, and each `line` as the file has it."""

    rows: pl.DataFrame
    separator: str

    def where(self, wanted: pl.Series) -> "Lines":
        return replace(self, rows=self.rows.filter(wanted))


class Table:
    """Opening reads only the head of the file. `batches` streams the rest, as often as it is called."""

    def __init__(self, records: Records, options: Options, limits: Limits) -> None:
        self._records = records
        self._options = options
        self._limits = limits
        head = records.head()
        self.header = _header_of(head, options)
        self.raw_header = tuple(head[self.header.start : self.header.stop])
        body = head[self.header.stop :]
        guessing = options.header_row is None
        self._units = guessing and len(body) > 1 and is_units_row(body[0], body[1:])
        body = body[self._units :]
        self._positions = _used_positions(self.header, body)
        if len(self._positions) > limits.columns:
            raise refusal("reader.too_many_columns", columns=len(self._positions), limit=limits.columns)
        if guessing and (other := second_table(body, self.header.labels)) is not None:
            raise refusal("reader.several_tables", row=self.header.stop + self._units + other + 1)
        if guessing and len(self._positions) == 2 and body and at(body[0], self._positions[0]).endswith(":"):
            raise refusal("reader.key_value", row=self.header.stop + 1)

        self.labels = tuple(self.header.labels[position] for position in self._positions)
        """The header's text for each column, empty and repeated ones included."""
        self.names = column_names(self.labels)
        """Distinct names that PostgreSQL accepts."""
        self.keys = tuple(f"c{position}" for position in self._positions)
        """What the columns are called in a batch, since polars reads some names as patterns."""
        self.sample = [[at(row, position) for position in self._positions] for row in body if not is_blank(row)]
        """The first rows, for `health.judge`."""
        self.unsure_of_header = guessing and may_be_header_too(self.header, body)
        """Whether the first row of data may belong to the header."""
        self.width = self._positions[-1] + 1
        """A row whose `_fields` is lower has too few fields."""
        # A spreadsheet may save all of its 16,384 columns, nearly all of them empty.
        self._span = len(self.header.labels) if len(self.header.labels) <= REGULAR_FIELDS else self.width

    @property
    def layout(self) -> dict[str, Any]:
        """How the file turned out to be laid out."""
        rows = list(range(self.header.start + 1, self.header.stop + 1))
        return {**self._records.found, "header_rows": rows, "labels": list(self.labels)}

    def batches(self) -> Iterator[Batch]:
        return (batch for batch in self.stretches(verbatim=False) if isinstance(batch, Batch))

    def stretches(self, *, verbatim: bool) -> Iterator[Batch | Lines]:
        """With `verbatim`, a stretch that is sure to hold only tidy rows of data is not split into its fields.

        Each batch is held back until more data follows, because only the end of the file can hold footnotes.
        """
        held: Batch | None = None
        for (block, first, lines), (*_, following) in pairwise(chain(self._numbered(verbatim), [((), 0, None)])):
            if lines and following and following.rows.height > _TAIL_ROWS:
                yield from filter(None, (held, lines))
                held = None
                continue
            batch = self._sort(block, first)
            if held and batch.rows.height < _TAIL_ROWS:
                rows, tidy = held.rows.vstack(batch.rows), held.tidy and batch.tidy
                batch = Batch(rows, [*held.aside, *batch.aside], [*held.blank, *batch.blank], tidy)
            elif held:
                yield held
            held = batch
        if held:
            yield self._without_footer(held)

    def split(self, lines: Lines) -> Batch:
        """The batch that these lines would have been."""
        text = lines.rows["line"].str.join("\n").item() + "\n"
        fields = Regular(text, lines.separator, len(self.keys), tidy=True).frame
        counts = pl.lit(len(self.keys), pl.Int64).alias(FIELDS)
        return Batch(fields.select(lines.rows[ROW], counts, pl.all()), tidy=True)

    @property
    def copy_separator(self) -> str | None:
        """The file's separator, if COPY can take its lines as they are."""
        separator = self._records.found.get("separator")
        return separator if separator in (",", ";", "|", "\t") else None

    def _numbered(self, verbatim: bool) -> Iterator[tuple[Block, int, Lines | None]]:
        first = 1
        for block in self._records.blocks(self._span):
            past_header = first > self.header.stop + self._units
            yield block, first, self._as_lines(block, first) if verbatim and past_header else None
            first += len(block)

    def _as_lines(self, block: Block, first: int) -> Lines | None:
        """None unless `_sort` would keep every row as it is."""
        if not (isinstance(block, Regular) and block.tidy and block.width == len(self.keys)):
            return None
        lines = pl.Series("line", [block.text]).str.split("\n").explode().head(-1)
        name, mark = (pl.escape_regex(text) for text in (at(self.raw_header[-1], 0), block.separator))
        blank_or_header = lines.str.contains(f'^(?:{name}{mark}|"{name}"|(?:""|{mark})*$)')
        if '"' in name or (blank_or_header | (lines.str.len_bytes() > self._limits.cell_chars)).any():
            return None
        return Lines(
            pl.DataFrame([pl.int_range(first, first + len(lines), eager=True).alias(ROW), lines]), block.separator
        )

    def _sort(self, block: Block, first: int) -> Batch:
        """Tell the data of a block from its preamble, its blank rows and its rows that do not fit."""
        above = max(0, self.header.stop + self._units - first + 1)
        top = block.frame.head(above).rows() if isinstance(block, Regular) else block[:above]
        aside = [
            Aside(number, "preamble" if number <= self.header.start else "units", row)
            for number, row in enumerate(top, first)
            if not is_blank(row) and not self.header.start < number <= self.header.stop
        ]
        blank = [number for number, row in enumerate(top, first) if is_blank(row)]
        rest = block.frame.slice(len(top)) if isinstance(block, Regular) else block[above:]
        frame, overlong = _framed(rest, first + len(top), self._span)
        self._refuse_long_cells(frame)

        cells = [f"c{position}" for position in range(self._span)]
        # Rows are suspected by their first column, so that the other columns are looked at for few of them.
        lead = frame[self.keys[0]].str.strip_chars().fill_null("")
        suspect = (lead == "") | (lead == at(self.raw_header[-1], self._positions[0]))
        unnamed = [key for key in cells if key not in self.keys]
        for key in unnamed:
            if frame[key].null_count() < frame.height:
                suspect |= frame[key].is_not_null()
        aside += overlong
        if suspect.any():
            odd = self._odd_rows(frame.filter(suspect), cells, unnamed)
            blank += odd.filter(reason="blank")[ROW].to_list()
            aside += [Aside(row[0], row[1], row[2:]) for row in odd.filter(pl.col("reason") != "blank").iter_rows()]
            frame = frame.filter(~pl.col(ROW).is_in(odd[ROW].implode()))
        tidy = isinstance(block, Regular) and block.tidy
        return Batch(frame[[ROW, FIELDS, *self.keys]], sorted(aside, key=lambda row: row.row), blank, tidy)

    def _odd_rows(self, suspects: pl.DataFrame, cells: list[str], unnamed: list[str]) -> pl.DataFrame:
        text = {key: pl.col(key).str.strip_chars().fill_null("") for key in cells}
        repeats = [text[key] == at(self.raw_header[-1], position) for position, key in enumerate(cells)]
        reason = (
            pl.when(pl.all_horizontal(value == "" for value in text.values()))
            .then(pl.lit("blank"))
            .when(pl.any_horizontal(False, *(text[key] != "" for key in unnamed)))
            .then(pl.lit("too_many_fields"))
            .when(pl.all_horizontal(len(self.keys) > 1, *repeats))
            .then(pl.lit("repeated_header"))
        )
        return suspects.select(ROW, reason.alias("reason"), *cells).drop_nulls("reason")

    def _refuse_long_cells(self, frame: pl.DataFrame) -> None:
        limit = self._limits.cell_chars
        longest = frame.select(pl.col(self.keys).str.len_bytes().max()).row(0)
        for key, name in compress(zip(self.keys, self.names, strict=True), [(size or 0) > limit for size in longest]):
            if rows := frame.filter(pl.col(key).str.len_chars() > limit)[ROW].to_list():
                raise refusal("reader.cell_too_long", row=rows[0], column=name, limit=limit)

    def _without_footer(self, batch: Batch) -> Batch:
        tail: dict[int, Row] = {row[0]: row[2 : 2 + row[1]] for row in batch.rows.tail(_TAIL_ROWS).iter_rows()}
        earliest = min(tail, default=0)
        overlong = {row.row: row.cells for row in batch.aside if row.reason == "too_many_fields" and row.row > earliest}
        tail |= overlong | {number: () for number in batch.blank if number > earliest}
        numbers = sorted(tail)
        notes = numbers[footnotes_start([tail[number] for number in numbers], len(self.keys)) :]
        reasons = {number: "footnote" for number in notes if tail[number] and self._options.footnotes}
        last = max((number for number in numbers if tail[number] and number not in reasons), default=None)
        if self._options.drop_total and last is not None and is_total(tail[last]):
            reasons[last] = "total"
        if not reasons:
            return batch
        aside = [row for row in batch.aside if row.row not in reasons]
        aside += [Aside(number, reason, tail[number]) for number, reason in sorted(reasons.items())]
        return replace(batch, rows=batch.rows.filter(pl.col(ROW) < min(reasons)), aside=aside)


def open_table(path: Path, options: Options = Options(), limits: Limits = Limits()) -> Table:  # noqa: B008
    """Open delimited text or a workbook, told apart by content. Raises a `Refusal` that names the cause."""
    return Table(open_records(path, options, limits), options, limits)


def open_records(path: Path, options: Options, limits: Limits) -> Records:
    if (size := path.stat().st_size) > limits.file_bytes:
        raise refusal("reader.too_large", size=size, limit=limits.file_bytes)
    with path.open("rb") as file:
        start = file.read(4)
    for signature, name in _OTHER_FORMATS.items():
        if start.startswith(signature):
            raise refusal("reader.other_format", format=name)
    return workbook.Workbook(path, options, limits) if start in workbook.SIGNATURES else DelimitedText(path, options)


def _header_of(head: Sequence[Row], options: Options) -> Header:
    if all(map(is_blank, head)):
        raise refusal("reader.empty")
    if options.header_row is None:
        header = find_header(head, options.expected)
    elif (stop := options.header_row - 1 + options.header_rows) <= len(head):
        header = header_at(head, options.header_row - 1, stop)
    else:
        header = None
    if header is None or not header.labels:
        raise refusal("reader.no_such_row", row=options.header_row, limit=HEAD_ROWS)
    return header


def _used_positions(header: Header, body: Sequence[Row]) -> list[int]:
    """Spreadsheets save columns that have neither a name nor a value."""
    labelled = enumerate(header.labels)
    return [position for position, label in labelled if label or any(at(row, position) for row in body)] or [0]


def _framed(block: pl.DataFrame | Sequence[Row], first: int, width: int) -> tuple[pl.DataFrame, list[Aside]]:
    """The block as a numbered frame, without the rows that say more than the header has room for."""
    keys = [f"c{position}" for position in range(width)]
    numbers = pl.int_range(first, first + len(block), eager=True).alias(ROW)
    if isinstance(block, pl.DataFrame):
        return block.hstack([numbers, pl.repeat(width, len(block), dtype=pl.Int64, eager=True).alias(FIELDS)]), []
    rows, overlong = list(block), []
    for index, row in enumerate(block):
        if len(row) != width:
            rows[index] = [*row[:width], *[None] * (width - len(row))]
            if not is_blank(row[width:]):
                overlong.append(Aside(first + index, "too_many_fields", row))
    columns = zip(*rows, strict=True) if rows else [()] * width
    series = [pl.Series(key, column, pl.String) for key, column in zip(keys, columns, strict=True)]
    frame = pl.DataFrame([*series, pl.Series(FIELDS, [min(len(row), width) for row in block], pl.Int64)])
    frame = frame.with_columns(numbers, pl.when(pl.col(keys) != "").then(pl.col(keys)))
    if overlong:
        frame = frame.filter(~pl.col(ROW).is_in([row.row for row in overlong]))
    return frame, overlong
