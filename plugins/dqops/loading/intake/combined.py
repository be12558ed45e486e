"""Load the members and sheets of one file as one table, with columns that say where each row came from.

Each part is first loaded like a file of its own, so it has its own header, spellings and totals, and passes the same
checks. If one is rejected, all are.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from dqops.core.database import scalar
from dqops.core.name_matching import match_key
from dqops.core.own_columns import PART, PART_ROW
from dqops.files.reader.archives import Unpacker
from dqops.files.reader.names import ROW, column_names
from dqops.files.reader.options import Limits
from dqops.files.reader.parts import Part, split_parts
from dqops.ledger.attempts import ChangeRecord
from dqops.loading.intake.completeness import find_faults, outline_file
from dqops.loading.intake.load import Loaded, PartOutline, Target, left_out_records, load
from dqops.loading.intake.parsers import Parser
from dqops.loading.intake.sources import Source
from dqops.loading.intake.stored_numbers import rename_stored_numbers
from dqops.loading.registry.fingerprint import file_hash
from dqops.messages import Message, message
from dqops.messages.errors import Refusal, refusal
from dqops.quality.candidates.copies import count_copies
from dqops.quality.candidates.row_faults import RowFaults
from dqops.sql.catalog import describe, temporary_schema
from dqops.sql.names import Relation, identifier, identifiers, literal

_STAGING = "dqops_part"


def load_file(path: Path, source: Source, parser: Parser, limits: Limits, target: Target) -> Loaded:
    """Read the file into the target: its only table, or with `bundle: table` all its parts."""
    if source.bundle != "table":
        return load(path, source, parser, limits, target)
    try:
        with TemporaryDirectory(prefix="dqops-") as folder, target.tx.transaction():
            unpacker = Unpacker(Path(folder), limits, source.members)
            table = _CombinedTable(target)
            for part in split_parts(path, unpacker, source.sheet):
                table.add(part, source.model_copy(update={"sheet": part.sheet}), parser, limits)
            return table.describe(left_out_records(unpacker.left_out))
    except Refusal as refused:
        target.create({ROW: "bigint not null"})
        return Loaded(refused.message)


class _CombinedTable:
    """A table that grows by one part at a time. Columns are matched by name, whatever their case, spacing or order."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._types: dict[str, str] = {}
        self._parts: dict[str, Loaded] = {}
        """What each part gave, under the table's own column names."""
        self._outlines: dict[str, PartOutline] = {}
        self._last_row = 0
        """Rows are numbered as if the parts stood one below the other."""
        self._mistyped = RowFaults()
        target.create({ROW: "bigint not null", PART: "text", PART_ROW: "bigint"})

    def add(self, part: Part, source: Source, parser: Parser, limits: Limits) -> None:
        tx = self._target.tx
        loaded = load(part.path, source, parser, limits, replace(self._target, table=Relation("pg_temp", _STAGING)))
        if loaded.rejection:
            raise Refusal(in_part(part.name, loaded.rejection))
        staged = Relation(temporary_schema(tx), _STAGING)
        columns = describe(tx, [staged])[staged].columns
        names = self._add_columns(part, {name: columns[name].declared for name in loaded.names})
        tx.execute(
            f"insert into {self._target.table.sql} ({identifiers([ROW, PART, PART_ROW, *names])}) "
            f"select {self._last_row} + {ROW}, nullif({literal(part.name)}, ''), "
            f"{identifiers([ROW, *loaded.names])} from {staged.sql}"
        )
        renamed = dict(zip(loaded.names, names, strict=True))
        self._take_mistyped(loaded.mistyped, renamed)
        layout = dict(loaded.layout or {})
        layout |= rename_stored_numbers(layout, renamed)
        self._last_row += scalar(tx, f"select max({ROW}) from {staged.sql}")
        rows_digest = f"select md5(string_agg(md5(sheet.*::text), '' order by {ROW})) from {staged.sql} as sheet"
        digest = scalar(tx, rows_digest) if part.sheet else file_hash(part.path)  # a sheet has no bytes of its own
        copies = vars(count_copies(tx, staged, loaded.rows))
        tx.execute(f"drop table {staged.sql}")
        shares = {name: loaded.null_shares.get(own, 0) for own, name in zip(loaded.names, names, strict=True)}
        outline = outline_file(part.path, loaded)
        self._outlines[part.name] = PartOutline(
            rows=loaded.rows,
            null_shares=shares,
            first_row=outline.first_row,
            ending=outline.ending,
            digest=digest,
            copies=copies,
        )
        faults = [*loaded.faults, *find_faults(loaded, outline, published=())]
        self._parts[part.name] = replace(loaded, names=names, layout=layout, null_shares=shares, faults=faults)

    def describe(self, left_out: Sequence[ChangeRecord]) -> Loaded:
        parts = self._parts
        nulls = {name: sum(p.null_shares.get(name, 1) * p.rows for p in parts.values()) for name in self._types}
        return Loaded(
            None,
            [PART, PART_ROW, *self._types],
            self._rows,
            {"format": "bundle", "parts": {name: part.layout for name, part in parts.items()}},
            [*left_out, *(_from_part(name, change) for name, part in parts.items() for change in part.changes)],
            list(self._doubts()),
            {name: round(count / self._rows, 4) for name, count in nulls.items()},
            mistyped=self._mistyped,
            faults=[in_part(name, fault) for name, part in parts.items() for fault in part.faults],
            parts=self._outlines,
        )

    @property
    def _rows(self) -> int:
        return sum(part.rows for part in self._parts.values())

    def _add_columns(self, part: Part, types: Mapping[str, str]) -> list[str]:
        """Return the table's name for each of the part's columns, and add those that it lacks."""
        own = column_names([PART, PART_ROW, *types])[2:]
        known = {match_key(name): name for name in self._types if name not in own}
        names = [name if name in self._types else known.pop(match_key(name), name) for name in own]
        if self._parts and 2 * len(self._types.keys() & names) <= min(len(names), len(self._types)):
            raise refusal("formats.unlike_parts", part=part.name, first=next(iter(self._parts)))
        for name, kind in zip(names, types.values(), strict=True):
            if name not in self._types:
                self._target.tx.execute(f"alter table {self._target.table.sql} add {identifier(name)} {kind}")
            if (before := self._types.setdefault(name, kind)) != kind:
                raise refusal("formats.unlike_types", part=part.name, column=name, actual=kind, expected=before)
        return names

    def _take_mistyped(self, faults: RowFaults, names: Mapping[str, str]) -> None:
        """Give the rows that quarantine will set aside their numbers and column names in this table."""
        row, column = pl.col("row_number") + self._last_row, pl.col("column_name").replace(names)
        for frame in faults.frames():
            self._mistyped.add(frame.with_columns(row, column, reason="type:" + column))

    def _doubts(self) -> Iterator[Message]:
        for name, part in self._parts.items():
            yield from (in_part(name, doubt) for doubt in part.doubts)
            if lacking := [column for column in self._types if column not in part.names]:
                yield message("formats.part_lacks_columns", part=name, columns=lacking)


def in_part(name: str, reason: Message) -> Message:
    return message("formats.in_part", part=name, reason=reason) if name else reason


def _from_part(name: str, change: ChangeRecord) -> ChangeRecord:
    return change._replace(examples=[{"part": name, **example} for example in change.examples])
