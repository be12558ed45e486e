"""Parse a file's rows in batches. Rows of the wrong width or type are reported, and the rest are prepared for COPY."""

from collections import Counter
from collections.abc import Iterator

import polars as pl

from dqops.files.reader.batches import FIELDS, Batch, Lines
from dqops.files.reader.names import ROW
from dqops.files.reader.table import FileTable
from dqops.files.reader.values import TypedColumns
from dqops.loading.intake.normalize import clean_text
from dqops.messages import Message, message
from dqops.quality.candidates.row_faults import as_json
from dqops.submissions.dates import to_iso
from dqops.submissions.definition import FLEX, ROW_NUMBER, Field, FileType
from dqops.submissions.header import HeaderMatch
from dqops.submissions.jobs import Count
from dqops.submissions.reports import Reports, join_cells

# Parsing a few unusual values costs as much in a small frame as in a large one, so small frames are combined first.
_GATHERED_CELLS = 750_000
_GATHERED_FRAMES = 200
_PLAIN_FORMATS = {"date": "yyyy-MM-dd", "timestamp": "yyyy-MM-dd HH:mm:ss", "time": "HH:mm:ss"}
_HAS_OFFSET = r"[+-][0-9]{2}(?::?[0-9]{2})?$"


class RowParser:
    """Yields the rows that can be staged, and reports or counts all the others."""

    def __init__(self, table: FileTable, file: FileType, columns: HeaderMatch, reports: Reports) -> None:
        self.rows = 0
        self.staged_rows = 0
        self._table = table
        self._file = file
        self._columns = columns
        self._in_file_order = sorted(columns.fields, key=lambda field: table.keys.index(columns.fields[field]))
        self._reports = reports
        self._typed = TypedColumns(table, {key: field.type for field, key in columns.fields.items()})
        self._skipped_rows: Counter[str] = Counter()
        self._first_skipped_row: dict[str, int] = {}

    @property
    def staged_columns(self) -> list[str]:
        return [ROW_NUMBER, *(field.column for field in self._in_file_order), *([FLEX] if self._columns.flex else [])]

    @property
    def _can_copy_lines(self) -> bool:
        """Whether lines with plain values can go to COPY unchanged: no column is dropped or rewritten."""
        fields = self._columns.fields
        return len(fields) == len(self._table.keys) and not any(map(_is_rewritten, fields))

    def frames(self) -> Iterator[pl.DataFrame | Lines]:
        """Yield rows of the `staged_columns`. Raises a `Refusal` if the file cannot be read to its end."""
        pending: list[pl.DataFrame] = []
        min_cells = 1  # the first rows go alone, to start COPY
        for stretch in self._table.stretches(verbatim=self._can_copy_lines):
            if isinstance(stretch, Lines):
                plain = self._typed.are_plain(stretch)
                self.rows += int(plain.sum())
                self.staged_rows += int(plain.sum())
                if plain.any():  # an empty stretch would make COPY start again, and the parsing wait for it
                    yield stretch.where(plain)
                if plain.all():
                    continue
                stretch = self._table.split(stretch.where(~plain))
            pending.append(self._check_widths(stretch))
            if sum(frame.height * frame.width for frame in pending) >= min_cells or len(pending) == _GATHERED_FRAMES:
                yield self._prepare_for_copy(pl.concat(pending))
                pending, min_cells = [], _GATHERED_CELLS
        if pending:
            yield self._prepare_for_copy(pl.concat(pending))
        if totals := self._table.doubtful_totals:
            reason = message("submissions.doubtful_total")
            self._reports.add(Count("row_format", "error", "", reason), pl.DataFrame({"row": totals}))

    def _prepare_for_copy(self, shaped: pl.DataFrame) -> pl.DataFrame:
        flex = join_cells([(label, pl.col(key)) for key, label in self._columns.flex.items()]).alias(FLEX)
        rows = self._check_types(shaped.with_columns(flex))
        self.staged_rows += rows.height
        values = (_staged_value(field, pl.col(self._columns.fields[field])) for field in self._in_file_order)
        return rows.select(ROW, *values, *([FLEX] if self._columns.flex else []))

    def notes(self) -> Iterator[Message]:
        for reason, rows in self._skipped_rows.items():
            what = message(f"submissions.{reason}")
            yield message("submissions.set_aside", what=what, rows=rows, row=self._first_skipped_row[reason])

    def _check_widths(self, batch: Batch) -> pl.DataFrame:
        width = self._table.width
        too_long = []
        for skipped in batch.aside:
            if skipped.reason == "too_many_fields":
                too_long.append((skipped.row, len(skipped.cells), *(skipped.cells[at] for at in self._table.positions)))
            else:
                self._skipped_rows[skipped.reason] += 1
                self._first_skipped_row.setdefault(skipped.reason, skipped.row)
        self.rows += batch.rows.height + len(too_long)
        if too_long:
            widths = pl.DataFrame(too_long, batch.rows.schema, orient="row")
            self._report_width(message("submissions.too_many_fields"), widths)
        rows = batch.rows
        if (short := rows[FIELDS] < width).any():
            self._report_width(message("submissions.too_few_fields"), rows.filter(short))
            rows = rows.filter(~short)
        return rows if batch.tidy else clean_text(rows, [*self._columns.fields.values(), *self._columns.flex])

    def _report_width(self, reason: Message, rows: pl.DataFrame) -> None:
        """Report rows with too many or too few cells. No cell is shown, as it may be in the wrong column."""
        findings = rows.select(row=ROW, value=FIELDS, expected=pl.lit(self._table.width))
        self._reports.add(count := Count("row_format", "error", "", reason), findings)
        self._note_unstaged(count, rows)

    def _note_unstaged(self, rule: Count, rows: pl.DataFrame) -> None:
        cells = as_json({field.column: pl.col(key) for field, key in self._columns.fields.items()})
        self._reports.invalid_rows.add(self._file.name, rule, rows.select(row=ROW, cells=cells))

    def _check_types(self, rows: pl.DataFrame) -> pl.DataFrame:
        in_workbook = self._table.layout["format"] == "workbook"
        dates = {
            key: _map_distinct(rows[key], to_iso(pl.col(key), field.format, in_workbook=in_workbook))
            for field, key in self._columns.fields.items()
            if field.format
        }
        typed = self._typed.read(rows.with_columns(**dates))
        if typed.errors.is_empty():
            return typed.rows
        reports, keys = self._reports, self._columns.fields
        unique_id = reports.format_key(self._file.key, (_pad(field, pl.col(keys[field])) for field in self._file.key))
        errors_by_key = typed.errors.partition_by("key", as_dict=True)
        for field, key in keys.items():
            if (errors := errors_by_key.get((key,))) is not None:
                mistyped = rows[rows[ROW].search_sorted(errors[ROW])]
                findings = mistyped.select(
                    key=unique_id, value=reports.format_cell(field, pl.col(key)), flex=FLEX, row=ROW
                )
                wanted = message(f"submissions.a_{field.type.name}")
                if field.format:
                    wanted = message("submissions.in_format", type=wanted, format=field.format.written)
                reason = message("submissions.wrong_type", type=wanted)
                expected = field.format.written if field.format else field.type.name
                findings = findings.with_columns(expected=pl.lit(expected))
                reports.add(count := Count("type", "error", field.name, reason), findings)
                self._note_unstaged(count, mistyped)
        return typed.rows.filter(~pl.col(ROW).is_in(typed.errors[ROW].implode()))


def _map_distinct(column: pl.Series, rewrite: pl.Expr) -> pl.Series:
    """Rewrite each distinct value once: a column of dates has few."""
    distinct = column.unique()
    return column.replace_strict(distinct, distinct.to_frame().select(rewrite).to_series(), return_dtype=pl.String)


def _is_rewritten(field: Field) -> bool:
    has_own_format = field.format is not None and field.format.written != _PLAIN_FORMATS[field.type.name]
    return bool(field.pad) or has_own_format or _has_time_zone(field)


def _has_time_zone(field: Field) -> bool:
    return field.type.name == "timestamp" and field.zone != "UTC"


def _pad(field: Field, text: pl.Expr) -> pl.Expr:
    return text.str.pad_start(field.pad, "0") if field.pad else text


def _staged_value(field: Field, text: pl.Expr) -> pl.Expr:
    if _has_time_zone(field):
        return pl.when(text.str.contains(_HAS_OFFSET)).then(text).otherwise(text + f" {field.zone}")
    return _pad(field, text)
