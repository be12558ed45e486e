"""Tell the rows written since the last look from those that it saw, by the transaction id (`xmin`) on each row.

A row never changes: an update writes a new one. So the rows of transactions that had ended at a look can only become
fewer, and if there are as many as the look counted, they are the same rows. That holds while the table's `Layout`
stands, and needs no trigger, column or write counter.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

from dqops.core.database import Tx, scalar, set_local
from dqops.core.queries import queries
from dqops.sql.catalog import Table
from dqops.sql.names import identifier, literal, literal_array

SQL = queries("sql/delta")
CURRENT_SNAPSHOT = "select pg_catalog.pg_current_snapshot()::text"

WRAPAROUND = 2**32  # a row keeps only this much of its transaction's id
MAX_ENDED = 1000  # the rows of further transactions are read again at the next look
MAX_LISTED = 100_000  # more new rows than this are found by a scan from the first one, not by their ctids
# The planner prices each listed ctid as a page of its own, far from the last, and would rather scan the whole table.
NEW_ROWS_SETTINGS = {"random_page_cost": "0.5"}

Address = tuple[int, str]
"""Where a row is: the oid of its part, and its ctid."""


class Snapshot(NamedTuple):
    """Which transactions a look could not see: `next_id` and later ones, and those that were `running`."""

    next_id: int
    running: tuple[int, ...] = ()

    @classmethod
    def parse(cls, text: str) -> Self:
        _, next_id, running = text.split(":")
        return cls(int(next_id), tuple(int(each) for each in running.split(",") if each))

    @property
    def written_since(self) -> str:
        """The condition for rows written since. It is no proof: it misses the savepoints of running transactions."""
        later = _written_from(self.next_id)
        return f"({later} or {_written_by(self.running)})" if self.running else later


class Part(NamedTuple):
    """A table that stores rows: a partition, a child, or the table itself. A rewrite or ALTER changes its signature."""

    oid: int
    sql: str
    signature: str


@dataclass(frozen=True)
class Layout:
    """A table's parts. `setting` sums up all else that its values depend on: the server, role, time zone and types."""

    setting: str
    parts: tuple[Part, ...]
    may_read_parts: bool
    pages: int = field(compare=False)


@dataclass(frozen=True)
class Mark:
    """What a look saw. Each transaction before `horizon` had ended, and so had the later ones in `ended`."""

    setting: str
    horizon: int
    ended: tuple[int, ...]
    parts: dict[int, tuple[str, int]]
    """The signature and the number of rows of each part, by its oid."""

    @property
    def unseen(self) -> str:
        """The condition that each row meets which the look did not see."""
        later = _written_from(self.horizon)
        return f"{later} and not {_written_by(self.ended)}" if self.ended else later


@dataclass(frozen=True)
class Delta:
    """How a table differs from what an earlier look saw. It holds for the snapshot that it was read in."""

    table: Table
    layout: Layout
    before: Mark | None
    rows: Mapping[int, int]
    """The number of rows in each part."""
    new: Mapping[int, tuple[int, str]]
    """For each known part that has new rows, their number and a condition that finds them quickly."""

    @cached_property
    def known(self) -> set[int]:
        """The parts in which the earlier look saw each row that is not new."""
        seen = self.before.parts if self.before else {}
        return {part.oid for part in self.layout.parts if part.oid in seen and seen[part.oid][0] == part.signature}

    @cached_property
    def unknown(self) -> set[int]:
        return self.rows.keys() - self.known

    @cached_property
    def intact(self) -> set[int]:
        """The known parts that still have each row that the earlier look saw."""
        seen = self.before.parts if self.before else {}
        return {oid for oid in self.known if self.rows[oid] - self._count_new(oid) == seen[oid][1]}

    @property
    def lost_nothing(self) -> bool:
        return bool(self.before and all(oid in self.intact for oid, (_, rows) in self.before.parts.items() if rows))

    @property
    def is_unchanged(self) -> bool:
        return self.lost_nothing and not self.count_rows(self.unknown)

    @property
    def is_new(self) -> str:
        """The condition for a row of the table that the earlier look did not see."""
        unseen = self.before.unseen if self.before else "true"
        return f"({_in_parts(self.unknown)} or {unseen})"

    def count_rows(self, whole: Collection[int]) -> int:
        """The number of rows that `source` gives, under the row filter."""
        return sum(rows if oid in whole else self._count_new(oid) for oid, rows in self.rows.items())

    def source(self, whole: Collection[int]) -> str:
        """A FROM item, named as the table is, with all rows of the `whole` parts and the new rows of the others."""
        if len(whole) == len(self.rows):
            return self.table.sql
        new = {oid: condition for oid, (_, condition) in self.new.items()}
        return self._select(new | dict.fromkeys(whole, "true"))

    def source_at(self, addresses: Iterable[Address]) -> str:
        """A FROM item with the rows at these addresses."""
        by_part: dict[int, list[str]] = {}
        for oid, ctid in addresses:
            by_part.setdefault(oid, []).append(ctid)
        return self._select({oid: f"ctid = any({literal_array(ctids, 'tid')})" for oid, ctids in by_part.items()})

    def _count_new(self, oid: int) -> int:
        return self.new[oid][0] if oid in self.new else 0

    def _select(self, conditions: Mapping[int, str]) -> str:
        """Read each part by its name, which spares the others. Without the privilege, read it through the table."""
        columns = ", ".join(["tableoid", "ctid", "xmin", *(column.sql for column in self.table.columns.values())])
        if self.layout.may_read_parts and conditions:
            parts = [part for part in self.layout.parts if part.oid in conditions]
            sources = [f"only {part.sql} where {conditions[part.oid]}" for part in parts]
        else:
            each = [f"tableoid = {oid} and {condition}" for oid, condition in conditions.items()]
            sources = [f"{self.table.sql} where {' or '.join(each) or 'false'}"]
        rows = " union all ".join(f"select {columns} from {source}" for source in sources)
        return f"({rows}) as {identifier(self.table.relation.name)}"


def are_comparable(earlier_id: int, later_id: int) -> bool:
    """False if the database has gone back in time, or so far ahead that the ids on its rows may have wrapped around."""
    return 0 <= later_id - earlier_id < WRAPAROUND // 2


def read_layout(tx: Tx, table: Table) -> Layout | None:
    """None for a relation whose rows prove nothing, such as a view, or a table with a foreign partition."""
    row = tx.execute(SQL["layout"], {"table": table.sql}).fetchone()
    return row and Layout(row.setting, tuple(Part(*part) for part in row.parts), row.may_read_parts, row.pages)


def read_delta(tx: Tx, table: Table, layout: Layout, before: Mark | None, row_filter: str | None) -> tuple[Delta, Mark]:
    """Count the table's old and new rows, and return the mark for the next look too. `tx` is REPEATABLE READ.

    DDL does not keep to a snapshot, so trust the answer only if the layout is the same once `tx` has ended.
    """
    horizon, next_id = _read_bounds(tx)
    if before and (before.setting != layout.setting or not are_comparable(before.horizon, next_id)):
        before = None
    wanted = f"({row_filter or 'true'})"
    counted = dict(tx.execute(_count_parts_sql(table, layout, wanted), binary=True).fetchall())
    rows = {part.oid: counted.get(part.oid, 0) for part in layout.parts}
    delta = Delta(table, layout, before, rows, new={})
    if before and delta.known:
        delta = replace(delta, new=_find_new(tx, delta.source(delta.known), before.unseen, wanted))
    # Once the ids have wrapped around, a frozen row may bear the id of a transaction that is still running.
    ended = _find_ended(tx, delta, horizon, wanted) if horizon < next_id < WRAPAROUND else ()
    parts = {part.oid: (part.signature, rows[part.oid]) for part in layout.parts}
    return delta, Mark(layout.setting, horizon, ended, parts)


def _read_bounds(tx: Tx) -> tuple[int, int]:
    """The oldest running transaction, and the next one. A savepoint's id is later than its transaction's."""
    horizon, next_id, _ = scalar(tx, CURRENT_SNAPSHOT).split(":")
    return int(horizon), int(next_id)


def _count_parts_sql(table: Table, layout: Layout, wanted: str) -> str:
    if not layout.may_read_parts:
        return f"select tableoid, count(*) from {table.sql} where {wanted} group by 1"
    name = identifier(table.relation.name)  # without grouping, the count is twice as fast
    counts = (
        f"select {part.oid}::oid, count(*) from only {part.sql} as {name} where {wanted}" for part in layout.parts
    )
    return " union all ".join(counts)


def _find_new(tx: Tx, source: str, unseen: str, wanted: str) -> dict[int, tuple[int, str]]:
    """New rows are not all at a table's end: even a plain append fills some gaps in old pages."""
    query = f"""
        with _dq_new as materialized (select tableoid, ctid from {source} where {unseen} and {wanted})
        select tableoid, count(*), min(ctid)::text,
            (array_agg(ctid) filter (where (select count(*) from _dq_new) <= {MAX_LISTED}))::text
        from _dq_new group by tableoid"""
    found = _fetch(tx, query, parallel_tuple_cost="0")  # the planner expects half of the rows to be new
    return {
        oid: (count, f"ctid = any({literal(listed)}::tid[])" if listed else f"ctid >= '{first}' and {unseen}")
        for oid, count, first, listed in found
    }


def _find_ended(tx: Tx, delta: Delta, horizon: int, wanted: str) -> tuple[int, ...]:
    """Find the transactions past the horizon whose rows are visible, so that a long one elsewhere costs nothing."""
    recent = f"{delta.source(delta.unknown)} where {_written_from(horizon)} and {wanted}"
    query = f"select xmin::text from {recent} group by xmin limit {MAX_ENDED}"
    found = {int(row[0]) for row in _fetch(tx, query, **NEW_ROWS_SETTINGS)}
    earlier = {each for each in delta.before.ended if each >= horizon} if delta.before else set()
    return tuple(sorted(found | earlier)[:MAX_ENDED])


def _fetch(tx: Tx, query: str, **settings: str) -> list[Any]:
    with tx.transaction(force_rollback=True):
        set_local(tx, **settings)
        return tx.execute(query, binary=True).fetchall()


def _written_from(first_id: int) -> str:
    """The condition for rows written by that transaction or a later one. A frozen row may meet it by chance.

    It compares the ids as bytes, because `age(xmin)` would keep the scan from running in parallel.
    """
    first = f"'\\x{first_id % WRAPAROUND:08x}'::bytea"
    end = "xidsend(pg_snapshot_xmax(pg_current_snapshot())::xid)"
    since, until = f"xidsend(xmin) >= {first}", f"xidsend(xmin) < (select {end})"
    return f"case when (select {first} <= {end}) then {since} and {until} else {since} or {until} end"


def _written_by(ids: Iterable[int]) -> str:
    return f"xmin = any('{{{','.join(str(each % WRAPAROUND) for each in ids)}}}'::xid[])"


def _in_parts(oids: Iterable[int]) -> str:
    return f"tableoid = any('{{{','.join(map(str, oids))}}}'::oid[])"
