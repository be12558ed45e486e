"""Check the rows that a version adds to an earlier one. Among all the old rows, their faults would not show.

Only the two ends of each table are read, so a large one costs no more than a small one.
"""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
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
MAX_SKIPPED = 200_000  # rows from the end; to reach a delivery that lies deeper would take too long
SPARE_PAGES = 100  # a bulk load leaves some empty pages at the end
# In powers of ten. They are wider than between siblings, as the rows may be few and there must also be a jump.
TENFOLD_TOLERANCE, LARGER_TOLERANCE = 0.1, 0.5


@dataclass(frozen=True)
class Baseline:
    """An earlier table, whose rows the candidate may have added to."""

    relation: Relation
    rows: int
    later_rows: Collection[int] = ()
    """The sizes of the deliveries since. What each added is checked apart, or good rows would hide the bad ones."""
    wrong_columns: Collection[str] = ()


@dataclass(frozen=True)
class _Table:
    relation: Relation
    rows: int
    columns: Sequence[ColumnProfile]
    pages: int | None

    def read_end(self, tx: Tx, names: Iterable[str], count: int, *, bottom: bool, skip: int = 0) -> list[Row]:
        """Read the rows at the top or the bottom as text, the outermost first."""
        pages = self.pages or 0
        span = 2 * (skip + count) * pages // self.rows + SPARE_PAGES
        near = f"stored.ctid >= '({max(pages - span, 0)},0)'" if bottom else f"stored.ctid < '({span},0)'"
        order = ROW if any(column.name == ROW for column in self.columns) else "ctid"
        order = f"stored.{order} {'desc' if bottom else 'asc'}"
        cells = ", ".join(f"left(stored.{identifier(name)}::text, {MAX_CHARACTERS})" for name in names)
        query = f"select {cells} from {self.relation.sql} as stored where {near} order by {order}"
        return tx.cursor(row_factory=tuple_row).execute(f"{query} offset {skip} limit {count}").fetchall()


def check_added_rows(
    tx: Tx, baseline: Baseline, new: Relation, rows: int, checks: Checks, renames: Mapping[str, str] | None = None
) -> list[Message]:
    """Return the reasons to hold a version that has the baseline's rows, and more of them below or above."""
    if baseline.rows < MIN_ROWS or rows - baseline.rows < MIN_ROWS:
        return []
    compare = partial(_compare_ends, tx, baseline, new, rows, checks, renames or {})
    return try_comparing(tx, baseline.relation, compare) or []


def match_names(names: Collection[str], earlier: Collection[str], renames: Mapping[str, str]) -> dict[str, str]:
    """Give each name the one that its column had earlier: its own, unless a rename leads to a name that is missing."""
    missing = set(earlier) - set(names)
    return {name: renames[name] if name not in earlier and renames.get(name) in missing else name for name in names}


def _compare_ends(
    tx: Tx, baseline: Baseline, new: Relation, rows: int, checks: Checks, renames: Mapping[str, str]
) -> list[Message]:
    before = _Table(baseline.relation, baseline.rows, *read_layout(tx, baseline.relation))
    after = _Table(new, rows, *read_layout(tx, new))
    earlier = {column.name for column in before.columns}
    matched = match_names([column.name for column in after.columns], earlier, renames)
    usable = earlier - {ROW, PART_ROW, *baseline.wrong_columns}
    names = {name: was for name, was in matched.items() if was in usable}
    columns = tuple(replace(column, name=names[column.name]) for column in after.columns if column.name in names)
    old, stretches = _read_old_and_added(tx, before, after, names, baseline.later_rows)
    if len(old) < MIN_ROWS:
        return []

    def profile(sample: Sequence[Row]) -> Profile:
        return profile_rows(Profile(new.schema, new.name, columns, "none", len(sample)), sample)

    usual = profile(old)
    for added in stretches:
        now = profile(added)
        reasons = list(_compare_units(usual, now, old, added))
        # A column that is filled in later, such as a delivery date, was empty in the baseline's newest rows too.
        if checks.null_share.enabled and (emptied := find_emptied_in_sample(now, [usual, profile(old[:MIN_ROWS])])):
            reasons.append(message("holds.added_rows_emptied", columns=emptied))
        if reasons:
            return reasons
    return []


def _read_old_and_added(
    tx: Tx, before: _Table, after: _Table, names: Mapping[str, str], later_rows: Collection[int]
) -> tuple[list[Row], list[list[Row]]]:
    """Return the newest old rows and each stretch of added ones, newest first; or nothing, unless rows came at one end.

    `names` has the earlier name of each column to read.
    """
    if names and before.pages and after.pages:
        for bottom in (True, False):
            kept = before.read_end(tx, names.values(), MATCHED_ROWS, bottom=not bottom)
            if _are_mostly_among(kept, after.read_end(tx, names, MATCHED_ROWS, bottom=not bottom)):
                old = before.read_end(tx, names.values(), END_ROWS, bottom=bottom)
                stretches = [
                    after.read_end(tx, names, min(end - start, END_ROWS), bottom=bottom, skip=after.rows - end)
                    for start, end in _list_stretches(before.rows, later_rows, after.rows)
                ]
                if not _are_mostly_among(stretches[0], old):  # as when the file is sorted by amount
                    return old, [added for added in stretches if len(added) >= MIN_ROWS]
    return [], []


def _list_stretches(first: int, later: Collection[int], last: int) -> list[tuple[int, int]]:
    """List the sizes between which rows were added: all of them together, and then those of each delivery."""
    sizes = sorted({first, last, *(size for size in later if first < size < last)})
    each = [(start, end) for start, end in pairwise(sizes) if last - end <= MAX_SKIPPED]
    return list(dict.fromkeys([(first, last), *each]))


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
