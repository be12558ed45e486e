"""Read a bounded number of a version's rows as text, so that a large table costs little more than a small one."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from psycopg.rows import tuple_row

from dqops.core.database import Tx, scalar
from dqops.files.reader.names import ROW
from dqops.quality.profile.model import MAX_CHARACTERS, ColumnProfile
from dqops.quality.profile.sample import MAX_CELLS, Row, read_layout
from dqops.sql.names import Relation, identifier, literal

SPARE_PAGES = 100  # a bulk load leaves some empty pages at the end
SEARCHED_ROWS = 250_000  # at the top of a table
SAMPLED_PAGES = 50
SEARCHED_COLUMNS = 4  # of the most varied


@dataclass(frozen=True)
class StoredTable:
    relation: Relation
    rows: int
    columns: Sequence[ColumnProfile]
    pages: int | None

    @classmethod
    def describe(cls, tx: Tx, relation: Relation, rows: int = 0) -> Self:
        return cls(relation, rows, *read_layout(tx, relation))

    def read_end(self, tx: Tx, names: Iterable[str], count: int, *, bottom: bool, skip: int = 0) -> list[Row]:
        """Read the rows at the top or the bottom, the outermost first."""
        near = self._near_end(skip + count, bottom=bottom)
        return self.read(
            tx, names, f"where {near} order by {self._outermost_first(bottom=bottom)} offset {skip} limit {count}"
        )

    def read_ends(self, tx: Tx, names: Collection[str], count: int) -> list[Row]:
        return [row for bottom in (False, True) for row in self.read_end(tx, names, count, bottom=bottom)]

    def sample_end(
        self, tx: Tx, names: Iterable[str], count: int, one_in: int, by: Iterable[str], *, bottom: bool
    ) -> list[Row]:
        """Read a `slice_by` of about so many rows at the top or the bottom, the outermost first."""
        condition = f"{self._near_end(count, bottom=bottom, margin=1.2)} and {slice_by(by, one_in)}"
        return self.read(
            tx, names, f"where {condition} order by {self._outermost_first(bottom=bottom)} limit {count // one_in}"
        )

    def read_spread(self, tx: Tx, names: Iterable[str], count: int, *, top: int) -> list[Row]:
        """Read rows from all over so many of the first, in no order."""
        pages = self._count_pages(top)
        sample = f"tablesample system ({100 * min(1, SAMPLED_PAGES / pages)}) repeatable (0)"
        order = "order by md5(stored.ctid::text)"
        return self.read(tx, names, f"{sample} where stored.ctid < '({pages},0)' {order} limit {count}")

    def read_similar(
        self, tx: Tx, names: Sequence[str], rows: Sequence[Row], by: Sequence[int], *, top: int, in_most: bool
    ) -> list[Row]:
        """Read those of the first rows that share the most values with these, in the columns at these positions."""
        shared = _count_shared(names, rows, by)
        near = f"stored.ctid < '({self._count_pages(top)},0)'"
        condition = _shares_most(names, rows, by) if in_most else f"{shared} > 0"
        return self.read(tx, names, f"where {near} and {condition} order by {shared} desc limit {_fit(names) // 2}")

    def find_depth(self, tx: Tx, names: Sequence[str], rows: Sequence[Row], within: int, *, bottom: bool) -> int:
        """Count the rows between an end and the one most like the first of these. It is 0 if none is much like it."""
        by = rank_by_variety(rows)[:SEARCHED_COLUMNS]
        if not by:
            return 0
        shared, table = _count_shared(names, rows[:1], by), f"{self.relation.sql} as stored"
        near = self._near_end(within, bottom=bottom, margin=1)
        best = f"select {self._place} as place from {table} where {near} and {_shares_most(names, rows[:1], by)}"
        outside = f"select count(*) from {table} where {near} and {self._place} {'>' if bottom else '<'} best.place"
        order = f"order by {shared} desc, {self._outermost_first(bottom=bottom)} limit 1"
        return int(scalar(tx, f"select (select ({outside}) from ({best} {order}) as best)") or 0)

    def read_slice(self, tx: Tx, names: Sequence[str], condition: str, *, further: float = 1) -> list[Row]:
        """Read the searched rows that meet a condition of `slice_by`."""
        near = f"stored.ctid < '({self._count_pages(round(further * SEARCHED_ROWS))},0)'"
        return self.read(tx, names, f"where {near} and {condition} limit {4 * _fit(names)}")

    def read(self, tx: Tx, names: Iterable[str], clauses: str) -> list[Row]:
        query = f"select {', '.join(map(_cell, names))} from {self.relation.sql} as stored {clauses}"
        return tx.cursor(row_factory=tuple_row).execute(query).fetchall()

    @property
    def _place(self) -> str:
        return f"stored.{ROW if any(column.name == ROW for column in self.columns) else 'ctid'}"

    def _outermost_first(self, *, bottom: bool) -> str:
        return f"{self._place} {'desc' if bottom else 'asc'}"

    def _near_end(self, rows: int, *, bottom: bool, margin: float = 2) -> str:
        pages = self.pages or 0
        span = int(margin * rows) * pages // self.rows + SPARE_PAGES
        return f"stored.ctid >= '({max(pages - span, 0)},0)'" if bottom else f"stored.ctid < '({span},0)'"

    def _count_pages(self, rows: int) -> int:
        return rows * (self.pages or 0) // max(self.rows, rows) + 1


def slice_by(names: Iterable[str], one_in: int) -> str:
    """Return a condition that picks some of the rows by their values, and so the same ones wherever they stand."""
    values = ", ".join(map(_text, names))
    return f"mod(hashtext(concat({values})), {one_in}) = 0" if one_in > 1 else "true"


def rank_by_variety(rows: Sequence[Row]) -> list[int]:
    """Return the positions of the columns, that with the most different values first."""
    counts = [len(set(cells)) for cells in zip(*rows, strict=True)]
    return sorted(range(len(counts)), key=counts.__getitem__, reverse=True)


def _count_shared(names: Sequence[str], rows: Sequence[Row], by: Iterable[int]) -> str:
    return " + ".join(f"({_is_among(names[at], [row[at] or '' for row in rows])})::int" for at in by)


def _shares_most(names: Sequence[str], rows: Sequence[Row], by: Sequence[int]) -> str:
    """Return a condition that half of the columns, the most varied, are enough to fail. It is faster so."""
    is_possible = f"{_count_shared(names, rows, by[: (len(by) + 1) // 2])} > 0"
    return f"case when {is_possible} then {_count_shared(names, rows, by)} > {len(by) // 2} end"


def _is_among(name: str, cells: Sequence[str]) -> str:
    value = _cell(name) if MAX_CHARACTERS in map(len, cells) else _text(name)  # cutting every value is slow
    return f"({value} in ({', '.join(map(literal, cells))})) is true"


def _text(name: str) -> str:
    return f"stored.{identifier(name)}::text"


def _cell(name: str) -> str:
    return f"left({_text(name)}, {MAX_CHARACTERS})"


def _fit(names: Sequence[str]) -> int:
    return MAX_CELLS // len(names)
