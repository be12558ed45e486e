"""Check the rows that a version adds to the last one. Among all the old rows, their faults would not show.

Only the two ends of each table are read, so a large one costs no more than a small one.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from psycopg.rows import tuple_row

from dqops.core.database import Tx
from dqops.core.own_columns import PART_ROW
from dqops.files.reader.names import ROW
from dqops.files.reader.notation import read_numbers
from dqops.messages import Message, message
from dqops.quality.candidates.bounded_reads import try_comparing
from dqops.quality.candidates.history_checks import find_emptied_in_sample
from dqops.quality.candidates.units import deciles_of, find_unit_change
from dqops.quality.monitors.derived import MIN_ROWS
from dqops.quality.profile.model import MAX_CHARACTERS, ColumnProfile, Profile
from dqops.quality.profile.sample import Row, profile_rows, read_layout
from dqops.settings import Checks
from dqops.sql.names import Relation, identifier

END_ROWS = 500
MATCHED_ROWS = 20  # at the end that stays, of which most must be the same in both versions
SPARE_PAGES = 100  # a bulk load leaves some empty pages at the end
# In powers of ten. They are wider than between siblings, as the rows may be few and there must also be a jump.
TENFOLD_TOLERANCE, LARGER_TOLERANCE = 0.1, 0.5


@dataclass(frozen=True)
class _Table:
    relation: Relation
    rows: int
    columns: Sequence[ColumnProfile]
    pages: int | None

    def read_end(self, tx: Tx, columns: Sequence[ColumnProfile], count: int, *, bottom: bool) -> list[Row]:
        """Read the rows at the top or the bottom as text, the outermost first."""
        pages = self.pages or 0
        span = 2 * count * pages // self.rows + SPARE_PAGES
        near = f"stored.ctid >= '({max(pages - span, 0)},0)'" if bottom else f"stored.ctid < '({span},0)'"
        order = ROW if any(column.name == ROW for column in self.columns) else "ctid"
        order = f"stored.{order} {'desc' if bottom else 'asc'}"
        cells = ", ".join(f"left(stored.{identifier(column.name)}::text, {MAX_CHARACTERS})" for column in columns)
        query = f"select {cells} from {self.relation.sql} as stored where {near} order by {order} limit {count}"
        return tx.cursor(row_factory=tuple_row).execute(query).fetchall()


def check_added_rows(tx: Tx, last: Relation, last_rows: int, new: Relation, rows: int, checks: Checks) -> list[Message]:
    """Return the reasons to hold a version that has the last one's rows, and more of them below or above."""
    if last_rows < MIN_ROWS or rows - last_rows < MIN_ROWS:
        return []
    return try_comparing(tx, last, lambda: _compare_ends(tx, last, last_rows, new, rows, checks)) or []


def _compare_ends(tx: Tx, last: Relation, last_rows: int, new: Relation, rows: int, checks: Checks) -> list[Message]:
    before, after = _Table(last, last_rows, *read_layout(tx, last)), _Table(new, rows, *read_layout(tx, new))
    names = {column.name for column in before.columns} - {ROW, PART_ROW}
    columns = [column for column in after.columns if column.name in names]
    old, added = _read_old_and_added(tx, before, after, columns)
    if min(len(old), len(added)) < MIN_ROWS:
        return []

    def profile(sample: Sequence[Row]) -> Profile:
        return profile_rows(Profile(new.schema, new.name, tuple(columns), "none", len(sample)), sample)

    usual, now = profile(old), profile(added)
    reasons = list(_compare_units(usual, now, old, added))
    # A column that is filled in later, such as a delivery date, was empty in the last version's newest rows too.
    if checks.null_share.enabled and (emptied := find_emptied_in_sample(now, [usual, profile(old[:MIN_ROWS])])):
        reasons.append(message("holds.added_rows_emptied", columns=emptied))
    return reasons


def _read_old_and_added(
    tx: Tx, before: _Table, after: _Table, columns: Sequence[ColumnProfile]
) -> tuple[list[Row], list[Row]]:
    """Return the newest old rows and the added ones, each newest first; or nothing, unless rows came at one end."""
    if columns and before.pages and after.pages:
        for bottom in (True, False):
            kept = [table.read_end(tx, columns, MATCHED_ROWS, bottom=not bottom) for table in (before, after)]
            if _are_mostly_among(*kept):
                old = before.read_end(tx, columns, END_ROWS, bottom=bottom)
                added = after.read_end(tx, columns, min(after.rows - before.rows, END_ROWS), bottom=bottom)
                if not _are_mostly_among(added, old):  # as when the file is sorted by amount
                    return old, added
    return [], []


def _are_mostly_among(rows: Sequence[Row], others: Sequence[Row]) -> bool:
    known = set(others)
    return 2 * sum(row in known for row in rows) > len(rows)


def _compare_units(usual: Profile, now: Profile, old: Sequence[Row], added: Sequence[Row]) -> Iterator[Message]:
    for position, (was, column) in enumerate(zip(usual.columns, now.columns, strict=True)):
        before, after = deciles_of(was), deciles_of(column)
        if not (power := find_unit_change(before, after, TENFOLD_TOLERANCE, LARGER_TOLERANCE)):
            continue
        is_heavy_tail = before[1] <= median(after) <= before[-2] and after[1] <= median(before) <= after[-2]
        if not is_heavy_tail and _jumps(_sizes(old, position), _sizes(added, position), power):
            yield message("holds.added_rows_rescaled", column=column.name, factor=f"{10.0**power:g}")


def _jumps(old: Sequence[float], added: Sequence[float], power: int) -> bool:
    """Whether the numbers jump where the added rows begin. Ids and running totals go on from where they were."""
    if not (old and added):
        return False
    is_running = all(list(each) == sorted(each, reverse=True) for each in (old, added))
    near = 1 if is_running else MIN_ROWS
    return math.log10(median(added[-near:]) / median(old[:near])) / power > 0.5


def _sizes(rows: Sequence[Row], position: int) -> list[float]:
    """Return the sizes of a column's numbers, in the order of the rows and without the zeros."""
    cells = [cell for row in rows if (cell := row[position])]
    numbers = read_numbers(dict.fromkeys(cells))
    return [abs(numbers[cell]) for cell in cells if numbers.get(cell)]
