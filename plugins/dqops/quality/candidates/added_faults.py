"""Compare added rows with old ones: is a column empty, zero or in another unit?"""

import math
from collections.abc import Callable, Iterator, Sequence
from statistics import median

from dqops.files.reader.notation import read_numbers
from dqops.messages import Message, message
from dqops.quality.candidates.history_checks import find_emptied_in_sample, find_zeroed_in_sample
from dqops.quality.candidates.row_matching import spread
from dqops.quality.candidates.units import deciles_of, find_unit_change
from dqops.quality.monitors.derived import MIN_ROWS
from dqops.quality.profile.model import ColumnProfile, Profile
from dqops.quality.profile.sample import Row, profile_rows
from dqops.settings import Checks

END_ROWS = 500
NEXT_ID = 1.1  # times the last id or running total, at most, is the next
# In powers of ten. They are wider than between siblings, as the rows may be few and there must also be a jump.
TENFOLD_TOLERANCE, LARGER_TOLERANCE = 0.1, 0.5

Jumps = Callable[[Sequence[float], Sequence[float], int], bool]
Compare = Callable[[Sequence[Row]], list[Message]]


def compare_rows(
    checks: Checks,
    columns: Sequence[ColumnProfile],
    old: Sequence[Row],
    usual: Sequence[Profile],
    jumps: Jumps,
    added: Sequence[Row],
) -> list[Message]:
    if min(len(old), len(added := spread(added, END_ROWS))) < MIN_ROWS:
        return []
    now = profile_columns(columns, added)
    reasons = list(_compare_units(usual[0], now, old, added, jumps))
    # A column that is filled in later, such as a delivery date, was empty in the baseline's newest rows too.
    if checks.null_share.enabled:
        if emptied := find_emptied_in_sample(now, usual):
            reasons.append(message("holds.added_rows_emptied", columns=emptied))
        if zeroed := find_zeroed_in_sample(now, usual):
            reasons.append(message("holds.added_rows_zeroed", columns=zeroed))
    return reasons


def check_stretches(
    compare: Compare, stretches: Sequence[Sequence[Row]], split_old: Callable[[], Sequence[Sequence[Row]]]
) -> list[Message]:
    """Return the faults of the stretches, but for those that old ones have too, as each Sunday may."""
    reasons = [reason for rows in stretches for reason in compare(rows)]
    known = (
        {fault for rows in split_old() for each in compare(rows) for fault in _list_faults(each)} if reasons else set()
    )
    unusual = []
    for reason in reasons:
        if not known.issuperset(faults := _list_faults(reason)):
            unusual.append(reason)
            known.update(faults)
    return unusual


def _list_faults(reason: Message) -> list[tuple[str, str, object]]:
    params = reason.params
    return [(reason.code, column, params.get("factor")) for column in params.get("columns") or [params["column"]]]


def profile_columns(columns: Sequence[ColumnProfile], rows: Sequence[Row]) -> Profile:
    return profile_rows(Profile("", "", tuple(columns), "none", len(rows)), rows)


def _compare_units(
    usual: Profile, now: Profile, old: Sequence[Row], added: Sequence[Row], jumps: Jumps
) -> Iterator[Message]:
    for position, (was, column) in enumerate(zip(usual.columns, now.columns, strict=True)):
        before, after = deciles_of(was), deciles_of(column)
        if not (power := find_unit_change(before, after, TENFOLD_TOLERANCE, LARGER_TOLERANCE)):
            continue
        is_heavy_tail = before[1] <= median(after) <= before[-2] and after[1] <= median(before) <= after[-2]
        if not is_heavy_tail and jumps(list_sizes(old, position), list_sizes(added, position), power):
            yield message("holds.added_rows_rescaled", column=column.name, factor=f"{10.0**power:g}")


def jumps_at_start(old: Sequence[float], added: Sequence[float], power: int) -> bool:
    """Whether the numbers jump where the added rows begin. Ids and running totals go on from where they were."""
    if not (old and added):
        return False
    is_running = all(list(each) == sorted(each, reverse=True) for each in (old, added))
    near = 1 if is_running else MIN_ROWS
    return math.log10(median(added[-near:]) / median(old[:near])) / power > 0.5


def starts_anew(old: Sequence[float], added: Sequence[float], _power: int) -> bool:
    """Tell as much as `jumps_at_start` can of rows that are in no order."""
    return bool(old and added) and not max(old) <= min(added) <= NEXT_ID * max(old)


def list_sizes(rows: Sequence[Row], position: int) -> list[float]:
    """Return the sizes of a column's numbers, in the order of the rows and without the zeros."""
    cells = [cell for row in rows if (cell := row[position])]
    numbers = read_numbers(dict.fromkeys(cells))
    return [abs(numbers[cell]) for cell in cells if numbers.get(cell)]
