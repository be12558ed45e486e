"""Keep what a column was like through the versions that do not show it, and choose what new values are judged by.

A version with a column of zeros, NULLs, one constant or words has no new unit, so it may be the next one's reference.
Its snapshot therefore carries the earlier profiles of that column.
"""

from collections.abc import Callable
from dataclasses import replace

from dqops.loading.drift.semantic import find_format_change, find_scale_change, formats_of, has_unit, is_spread_alike
from dqops.loading.drift.snapshot import Snapshot
from dqops.quality.profile.model import ColumnProfile

MAX_EARLIER = 4  # so that several different faults in a row do not push out the last sound profile


def carry_forward(snapshot: Snapshot, reference: Snapshot | None) -> Snapshot:
    before = reference.columns if reference else {}
    columns = tuple(
        replace(column, earlier=_list_still_needed(before[column.name], column)) if column.name in before else column
        for column in snapshot.profile.columns
    )
    return replace(snapshot, profile=replace(snapshot.profile, columns=columns))


def find_new_unit(before: ColumnProfile, after: ColumnProfile) -> float | None:
    """Judge by the latest numbers that were spread as these are, or else by the latest that had a unit."""
    return find_scale_change(_latest(before, lambda each: is_spread_alike(each, after), has_unit), after)


def find_new_format(before: ColumnProfile, after: ColumnProfile) -> tuple[str, str] | None:
    return find_format_change(_latest(before, lambda each: each.date_order, formats_of), after)


def latest_filled(column: ColumnProfile) -> ColumnProfile:
    return _latest(column, lambda each: not each.is_empty)


def _latest(column: ColumnProfile, *tests: Callable[[ColumnProfile], object]) -> ColumnProfile:
    """Return the latest of the column's profiles that passes the first test, or else the second."""
    if not column.earlier:
        return column
    return next((each for test in tests for each in (column, *column.earlier) if test(each)), column)


def _list_still_needed(before: ColumnProfile, after: ColumnProfile) -> tuple[ColumnProfile, ...]:
    if before.values == after.values:
        return before.earlier
    needed = [replace(each, earlier=()) for each in (before, *before.earlier) if _shows_more(each, after)]
    if needed and (find_new_format(before, after) or find_new_unit(before, after)):
        return ()  # it becomes a reference only if this change is meant
    return tuple(needed[:MAX_EARLIER])


def _shows_more(old: ColumnProfile, new: ColumnProfile) -> bool:
    return bool(
        (has_unit(old) and not is_spread_alike(old, new))
        or (formats_of(old) and not formats_of(new))
        or (old.date_order and not new.date_order)
        or (old.values and not old.is_empty and new.is_empty)
    )
