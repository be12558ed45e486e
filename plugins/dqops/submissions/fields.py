"""Step 2, batch by batch: rows of the wrong shape or type are reported, and the rest are made ready for COPY."""

from collections import Counter
from collections.abc import Iterator

import polars as pl

from dqops.files.reader.batches import FIELDS, Batch, Lines
from dqops.files.reader.footer import is_total
from dqops.files.reader.names import ROW
from dqops.files.reader.table import FileTable
from dqops.files.reader.values import TypedColumns
from dqops.loading.intake.normalize import cleaned
from dqops.messages import Message, message
from dqops.submissions.definition import FLEX, ROW_NUMBER, Field, FileType
from dqops.submissions.header import Columns
from dqops.submissions.jobs import Count
from dqops.submissions.reports import Reports, named

# Reading a few odd values costs as much in a small frame as in a large one, so frames are gathered first.
_GATHERED_CELLS = 750_000
_GATHERED_FRAMES = 200
_HAS_OFFSET = r"[+-][0-9]{2}(?::?[0-9]{2})?$"


class Sieve:
    """Lets through the rows that can be staged, and accounts for all others."""

    def __init__(self, table: FileTable, file: FileType, columns: Columns, reports: Reports) -> None:
        self.rows = 0
        self.staged_rows = 0
        self._table = table
        self._file = file
        self._columns = columns
        self._in_file_order = sorted(columns.fields, key=lambda field: table.keys.index(columns.fields[field]))
        self._reports = reports
        self._typed = TypedColumns(table, {key: field.type for field, key in columns.fields.items()})
        self._aside: Counter[str] = Counter()
        self._first_aside: dict[str, int] = {}
        self._last_row: tuple[str | None, ...] = ()
        self._last_number = 0

    @property
    def staged_columns(self) -> list[str]:
        return [ROW_NUMBER, *(field.column for field in self._in_file_order), *([FLEX] if self._columns.flex else [])]

    @property
    def _takes_lines(self) -> bool:
        """Whether a line whose values are plain can be staged as it is: no column is dropped, padded or zoned."""
        fields = self._columns.fields
        return len(fields) == len(self._table.keys) and not any(field.pad or _is_zoned(field) for field in fields)

    def frames(self) -> Iterator[pl.DataFrame | Lines]:
        """Rows of the `staged_columns`. Raises a `Refusal` if the file cannot be read to its end."""
        held: list[pl.DataFrame] = []
        wanted = 1  # the first rows go alone, to start COPY
        for stretch in self._table.stretches(verbatim=self._takes_lines):
            if isinstance(stretch, Lines):
                plain = self._typed.are_plain(stretch)
                self.rows += int(plain.sum())
                self.staged_rows += int(plain.sum())
                yield stretch.where(plain)
                if plain.all():
                    continue
                stretch = self._table.split(stretch.where(~plain))
            held.append(self._well_shaped(stretch))
            if sum(frame.height * frame.width for frame in held) >= wanted or len(held) == _GATHERED_FRAMES:
                yield self._ready(pl.concat(held))
                held, wanted = [], _GATHERED_CELLS
        if held:
            yield self._ready(pl.concat(held))

    def _ready(self, shaped: pl.DataFrame) -> pl.DataFrame:
        flex = named([(label, pl.col(key)) for key, label in self._columns.flex.items()]).alias(FLEX)
        rows = self._well_typed(shaped.with_columns(flex))
        self.staged_rows += rows.height
        values = (_staged(field, pl.col(self._columns.fields[field])) for field in self._in_file_order)
        return rows.select(ROW, *values, *([FLEX] if self._columns.flex else []))

    def notes(self) -> Iterator[Message]:
        for reason, rows in self._aside.items():
            what = message(f"submissions.{reason}")
            yield message("submissions.set_aside", what=what, rows=rows, row=self._first_aside[reason])
        if self.rows > 1 and is_total(self._last_row):
            yield message("submissions.total_kept", row=self._last_number)

    def _well_shaped(self, batch: Batch) -> pl.DataFrame:
        width = self._table.width
        long = [(each.row, len(each.cells)) for each in batch.aside if each.reason == "too_many_fields"]
        for each in batch.aside:
            if each.reason != "too_many_fields":
                self._aside[each.reason] += 1
                self._first_aside.setdefault(each.reason, each.row)
        self.rows += batch.rows.height + len(long)
        if batch.rows.height:
            last = batch.rows.row(-1)
            self._last_number, self._last_row = last[0], last[2:]
        if long:
            self._report_shape(message("submissions.too_many_fields"), pl.DataFrame(long, [ROW, FIELDS], orient="row"))
        rows = batch.rows
        if (short := rows[FIELDS] < width).any():
            self._report_shape(message("submissions.too_few_fields"), rows.filter(short))
            rows = rows.filter(~short)
        return rows if batch.tidy else cleaned(rows, [*self._columns.fields.values(), *self._columns.flex])

    def _report_shape(self, said: Message, rows: pl.DataFrame) -> None:
        """Their cells may be in the wrong columns, so none is shown."""
        findings = rows.select(row=ROW, value=FIELDS, expected=pl.lit(self._table.width))
        self._reports.add(Count("row_format", "error", "", said), findings)

    def _well_typed(self, rows: pl.DataFrame) -> pl.DataFrame:
        typed = self._typed.read(rows)
        if typed.errors.is_empty():
            return typed.rows
        cells, keys = self._reports.cells, self._columns.fields
        unique_id = cells.key(self._file.key, (_padded(field, pl.col(keys[field])) for field in self._file.key))
        wrong = typed.errors.partition_by("key", as_dict=True)
        for field, key in keys.items():
            if (errors := wrong.get((key,))) is not None:
                findings = rows[rows[ROW].search_sorted(errors[ROW])].select(
                    key=unique_id, value=cells.value(field, pl.col(key)), flex=FLEX, row=ROW
                )
                said = message("submissions.wrong_type", type=message(f"submissions.a_{field.type.name}"))
                findings = findings.with_columns(expected=pl.lit(field.type.name))
                self._reports.add(Count("type", "error", field.name, said), findings)
        return typed.rows.filter(~pl.col(ROW).is_in(typed.errors[ROW].implode()))


def _is_zoned(field: Field) -> bool:
    return field.type.name == "timestamp" and field.zone != "UTC"


def _padded(field: Field, text: pl.Expr) -> pl.Expr:
    return text.str.pad_start(field.pad, "0") if field.pad else text


def _staged(field: Field, text: pl.Expr) -> pl.Expr:
    if _is_zoned(field):
        return pl.when(text.str.contains(_HAS_OFFSET)).then(text).otherwise(text + f" {field.zone}")
    return _padded(field, text)
