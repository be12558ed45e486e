"""Load one file into one table, with a record of every row that did not go in."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import polars as pl
import psycopg

from dqops.core.database import Tx, set_local
from dqops.core.own_columns import PART
from dqops.core.queries import queries
from dqops.files.bulk_copy import copy_frames
from dqops.files.reader.batches import FIELDS, Batch, Lines
from dqops.files.reader.cells import Row, typed_columns
from dqops.files.reader.classify import TAIL_ROWS
from dqops.files.reader.names import ROW
from dqops.files.reader.options import Limits
from dqops.files.reader.table import FileTable
from dqops.ledger.attempts import ChangeRecord, SourceValue
from dqops.loading.intake.normalize import EXAMPLE_CHARS, Normalizer, declared_types, resolve_aliases
from dqops.loading.intake.parsers import Parser
from dqops.loading.intake.sources import Source
from dqops.loading.intake.stored_numbers import note_stored_numbers
from dqops.loading.registry.admission import rejection_of
from dqops.loading.registry.renames import Renames
from dqops.messages import Message, message
from dqops.messages.errors import Refusal, describe, refusal
from dqops.quality.candidates.row_faults import RowFaults
from dqops.sql.names import Relation, identifier
from dqops.sql.types import SQL_TYPES

SQL = queries("loading/intake/types")

LISTED_ROWS = 1000
FIRST_ROWS = 10
NULL_SAMPLES_KEPT = 8  # each keeps its whole stretch in memory
NULL_SAMPLE_STEP = 97  # splitting every line of a large file only to count its NULLs would slow the load
_BELOW_THE_HEADER = ("footnote", "total", "too_many_fields")
_WAIVED_BY_HEADER_ROW = ("registry.header_as_data", "registry.placeholder_columns", "registry.title_as_columns")


class PartOutline(TypedDict):
    """What is remembered of one part of a one-table bundle. `digest` is of all of it."""

    rows: int
    null_shares: Mapping[str, float]
    first_row: str | None
    ending: str | None
    digest: str
    copies: NotRequired[Mapping[str, Any]]


@dataclass(frozen=True)
class Loaded:
    rejection: Message | None
    names: Sequence[str] = ()
    rows: int = 0
    layout: Mapping[str, Any] | None = None
    changes: Sequence[ChangeRecord] = ()
    doubts: Sequence[Message] = ()
    null_shares: Mapping[str, float] = field(default_factory=dict)
    first_rows: Sequence[Row] = ()
    tail: Sequence[tuple[int, Row]] = ()
    """The file's last records with their row numbers, including those that were left out."""
    mistyped: RowFaults = field(default_factory=RowFaults)
    faults: Sequence[Message] = ()
    """Reasons to hold the file: rows that were loaded as data, and may well be something else."""
    parts: Mapping[str, PartOutline] = field(default_factory=dict)


@dataclass(frozen=True)
class Target:
    tx: Tx
    table: Relation
    renames: Renames = field(default_factory=dict)
    """The names that a repair will give its columns, whose declared types they have already."""

    def create(self, types: Mapping[str, str]) -> None:
        columns = ", ".join(f"{identifier(name)} {kind}" for name, kind in types.items())
        self.tx.execute(f"create table {self.table.sql} ({columns})")


def load(path: Path, source: Source, parser: Parser, limits: Limits, target: Target) -> Loaded:
    """Read the file into the target.

    A file with a faulty header is loaded whole, as text, so that it can be rescued. A file that cannot be read to its
    end leaves an empty table: part of one must never pass for all of it.
    """
    fault = None
    try:
        table = parser.open(path, source, limits)
        table.names = resolve_aliases(table.names, source)
        fault = rejection_of(table.names, table.sample)
        is_believed = source.header_row or not source.header_rows or table.structure
        if fault and is_believed and fault.code in _WAIVED_BY_HEADER_ROW:
            fault = None
        return _fill(table, source, fault, target)
    except Refusal as refused:
        target.create({ROW: "bigint not null"})
        return Loaded(fault or refused.message)


def left_out_records(names: Sequence[str]) -> list[ChangeRecord]:
    """Tell the ledger which members and sheets were not read."""
    left_out = [SourceValue("", PART, name) for name in names]
    return [ChangeRecord(PART, None, left_out, ["leave_out_part"], len(names))] if names else []


def _came_before(tx: Tx, source: Source, column: str) -> bool:
    """Whether earlier files had this typed column. Then its loss is the source's change, and drift reports it."""
    return any(row.name == column for row in tx.execute(SQL["declared_before"], {"identity": source.id}))


def _fill(table: FileTable, source: Source, fault: Message | None, target: Target) -> Loaded:
    types = {} if fault else declared_types(table, source, target.renames, partial(_came_before, target.tx, source))
    normalize = Normalizer(table, types, quarantine=source.quarantine is not None)
    tally, nulls = _RowTally(table.width), _NullTally(table)

    def prepare(stretch: Batch | Lines) -> pl.DataFrame | Lines:
        if isinstance(stretch, Lines) and normalize.typed.are_plain(stretch).all():
            tally.rows += stretch.rows.height
            nulls.take_lines(stretch)
            return stretch
        rows = normalize(tally.take(table.split(stretch) if isinstance(stretch, Lines) else stretch, source))
        nulls.take(rows, stands_for=rows.height)
        return rows

    frames = map(prepare, table.stretches(verbatim=True))
    stated = table.structure.sql_types if table.structure else {}
    kinds = [
        SQL_TYPES[types[key].name] if key in types else stated.get(at, "text") for at, key in enumerate(table.keys)
    ]
    try:
        with target.tx.transaction():
            set_local(target.tx, timezone=source.timezone)
            target.create({ROW: "bigint not null", **dict(zip(table.names, kinds, strict=True))})
            copy_frames(target.tx, target.table, [ROW, *table.names], frames)
    except (psycopg.DataError, psycopg.errors.ProgramLimitExceeded) as error:
        raise refusal("intake.not_storable", reason=describe(error)) from error
    renames = [
        ChangeRecord(name, name, [SourceValue(source.id, label, label)], ["name_column"])
        for label, name in zip(table.labels, table.names, strict=True)
        if label != name
    ]
    unsure = [message("intake.second_header", row=table.header.stop + 1)] if table.unsure_of_header else []
    if symbol := table.stray_symbol:
        unsure.append(message("reader.doubtful_encoding", encoding=table.layout["encoding"], symbol=symbol))
    faults = []
    if totals := table.doubtful_totals:
        unsure.append(message("intake.total_row", row=totals[0]))
        faults.append(message("reader.doubtful_total", row=totals[0], rows=len(totals)))
    if table.unsure_of_header and typed_columns(table.sample[1:]):
        faults.append(message("reader.doubtful_header", row=table.header.stop, below=table.header.stop + 1))
    layout = note_stored_numbers(target.tx, table, target.table)
    return Loaded(
        fault or (None if tally.rows else message("registry.no_rows")),
        table.names,
        tally.rows,
        layout | ({"spellings": normalize.spellings} if normalize.spellings else {}),
        [*left_out_records(table.left_out), *tally.changes(), *renames, *normalize.changes(source.id)],
        [*tally.doubts(), *unsure],
        nulls.shares(tally.rows),
        table.sample[: min(max(tally.rows, 1), FIRST_ROWS)],
        tally.tail,
        mistyped=normalize.mistyped,
        faults=faults,
    )


@dataclass
class _NullTally:
    """Counts each column's NULLs. Lines that are loaded unsplit are sampled, and the samples split many at a time."""

    table: FileTable
    counts: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    samples: list[Lines] = field(default_factory=list)
    sampled_from: int = 0

    def take(self, rows: pl.DataFrame, stands_for: int) -> None:
        if rows.height:
            for key, count in rows.null_count().row(0, named=True).items():
                self.counts[key] += count * stands_for / rows.height

    def take_lines(self, lines: Lines) -> None:
        self.samples.append(replace(lines, rows=lines.rows.gather_every(NULL_SAMPLE_STEP)))
        self.sampled_from += lines.rows.height
        if len(self.samples) == NULL_SAMPLES_KEPT:
            self._count_samples()

    def shares(self, rows: int) -> dict[str, float]:
        self._count_samples()
        names = zip(self.table.keys, self.table.names, strict=True)
        return {name: round(self.counts[key] / rows, 4) for key, name in names if rows}

    def _count_samples(self) -> None:
        if self.samples:
            lines = replace(self.samples[0], rows=pl.concat([sample.rows for sample in self.samples]))
            self.take(self.table.split(lines).rows, self.sampled_from)
            self.samples, self.sampled_from = [], 0


@dataclass
class _RowTally:
    """Counts every row that was dropped or padded, and lists the first of each kind."""

    width: int
    rows: int = 0
    tail: list[tuple[int, Row]] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    listed: dict[str, list[dict[str, Any]]] = field(default_factory=lambda: defaultdict(list))

    def take(self, batch: Batch, source: Source) -> Batch:
        for aside in batch.aside:
            if aside.reason == "too_many_fields" and source.long_rows == "reject":
                raise refusal("intake.too_many_fields", row=aside.row, fields=len(aside.cells), columns=self.width)
            self._note(f"drop_{aside.reason}", [aside.row], aside.cells)
        self._note("drop_blank", batch.blank)
        self._note("pad_short_row", batch.rows[ROW].filter(batch.rows[FIELDS] < self.width).to_list())
        self.rows += batch.rows.height
        last = [(number, cells[:fields]) for number, fields, *cells in batch.rows.tail(TAIL_ROWS).iter_rows()]
        left_out = [(row.row, row.cells) for row in batch.aside if row.reason in _BELOW_THE_HEADER]
        self.tail = sorted([*self.tail, *last, *left_out], key=itemgetter(0))[-TAIL_ROWS:]
        return batch

    def changes(self) -> list[ChangeRecord]:
        return [ChangeRecord(None, None, [], [step], count, self.listed[step]) for step, count in self.counts.items()]

    def doubts(self) -> Iterator[Message]:
        for step, code in (("pad_short_row", "intake.short_rows"), ("drop_too_many_fields", "intake.long_rows")):
            if self.counts[step]:
                yield message(code, rows=self.counts[step], row=self.listed[step][0]["row"])

    def _note(self, step: str, numbers: Sequence[int], cells: Row = ()) -> None:
        if numbers:
            self.counts[step] += len(numbers)
            example = {"before": " | ".join(filter(None, cells))[:EXAMPLE_CHARS]} if cells else {}
            self.listed[step] += [{"row": row, **example} for row in numbers[: LISTED_ROWS - len(self.listed[step])]]
