"""Check a candidate against the data published before it: have its rows collapsed, or has a column emptied?"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from statistics import median

from dqops.messages import Message, message
from dqops.quality.candidates.units import has_amounts
from dqops.quality.monitors.baseline import RECENT
from dqops.quality.monitors.derived import MIN_ROWS
from dqops.quality.profile.model import Profile
from dqops.settings import Checks

HISTORY = 100  # deliveries that are looked at: enough to see a monthly rhythm three times
LEVEL = 7  # deliveries whose median is the usual size
ODD_DIP_IN = 35  # deliveries; a dip that comes every month is more frequent than that
SPIKE = 1.5  # times the usual size
BACK_TO_LEVEL = 0.8  # of the size before a spike; a fall to less is a dip
STEADY_STEPS = 4  # times that data must have been added to, and never cut, for it to be taken as never shrinking
STEADY_TIGHTENING = 1.8  # times `collapse_below` is the limit for such data: 0.9 by default
STEADY_LIMIT = 0.9
MONTH_STEPS = 45  # a file that restarts each month grows to no more than this many of its usual steps
STEP_TOLERANCE = 4  # a restarted file holds about one step: within this factor
FIRST_DAYS = 3  # of a month, on which a file may restart
EMPTY_BELOW = 0.1  # of its usual values, a column is empty: a few stray ones do not make it filled
FILLED_BELOW = 0.5  # of NULLs; a sparser column may well be empty for a while
CHANCE = 0.001  # a few rows may all be NULL by chance
_ZERO = re.compile(r"\W*0[0\W]*")  # with any sign, separators or currency symbol


@dataclass(frozen=True)
class Delivery:
    """One version of a source, one build of a mart, or one look at a table. Unmeasured columns have no share."""

    at: datetime
    rows: int
    null_shares: Mapping[str, float] = field(default_factory=dict)
    overruled: bool = False
    """It was held, and a person published it."""
    first_row: str | None = None
    """A digest of a file's first row. A file that was added to, or cut, keeps it; one that restarts does not."""
    ending: str | None = None
    """How a file of text ends, as its outline says."""


def check_against_history(candidate: Delivery, published: Sequence[Delivery], checks: Checks) -> list[Message]:
    """Return the reasons to hold the candidate. `published` is in time order, and has nothing that stayed held."""
    if not published:
        return []
    usual = drop_exceptions(published[-HISTORY:], candidate, checks.volume.collapse_below)
    reasons = []
    if checks.volume.enabled and (reason := _check_rows(candidate, usual, checks.volume.collapse_below)):
        reasons.append(reason)
    if checks.null_share.enabled and (emptied := _find_emptied_columns(candidate, usual)):
        reasons.append(message("holds.emptied", columns=emptied))
    return reasons


def check_line_end(ending: str | None, published: Sequence[Delivery]) -> list[Message]:
    """Return a reason if a file lacks the line end that earlier ones had, and nothing shows it to be whole."""
    # A file that a person let through is the norm only while it is the latest.
    usual = {
        each.ending for each in published[-RECENT:] if each.ending and (not each.overruled or each is published[-1])
    }
    return [message("holds.no_newline")] if ending == "open" and usual == {"newline"} else []


def drop_exceptions(published: Sequence[Delivery], candidate: Delivery, collapse_below: float) -> list[Delivery]:
    """Leave out what a person let through once, so that one accepted cut file excuses no later one.

    It counts while it is the latest, on the same weekday of a later week, and once there are two such. What was held
    for another reason, such as an error at its end, is not such a one.
    """
    normal = [each for each in published if not each.overruled]

    def is_dip(each: Delivery) -> bool:
        earlier = [other for other in normal if other.at <= each.at]
        return bool(earlier and (_check_rows(each, earlier, collapse_below) or _find_emptied_columns(each, earlier)))

    if not normal or sum(each.overruled and is_dip(each) for each in published) > 1:
        return list(published)

    def is_weekly(each: Delivery) -> bool:
        return each.at.weekday() == candidate.at.weekday() and candidate.at - each.at > timedelta(days=6)

    return [*(each for each in published[:-1] if not each.overruled or is_weekly(each)), published[-1]]


def _check_rows(candidate: Delivery, usual: Sequence[Delivery], collapse_below: float) -> Message | None:
    last = usual[-1]
    if candidate.rows and last.rows - candidate.rows < MIN_ROWS:
        return None
    if _has_restarted(candidate, usual):
        return None
    if has_collapsed(candidate.rows, usual, collapse_below):
        return message("holds.collapsed", rows=candidate.rows, fewest=fewest_rows(usual))
    limit = min(STEADY_LIMIT, collapse_below * STEADY_TIGHTENING)
    if candidate.rows < last.rows * limit and _never_shrinks(candidate, usual):
        return message("holds.shrank", rows=candidate.rows, served=last.rows)
    return None


def has_collapsed(rows: int, usual: Sequence[Delivery], collapse_below: float) -> bool:
    """Whether the rows are far fewer than even a small one of the usual deliveries has."""
    is_tiny_change = rows > 0 and fewest_rows(usual) - rows < MIN_ROWS
    return rows < _lowest_usual_rows(usual) * collapse_below and not is_tiny_change


def fewest_rows(usual: Sequence[Delivery]) -> int:
    return min(each.rows for each in usual[-RECENT:])


def _lowest_usual_rows(usual: Sequence[Delivery]) -> float:
    """Return the fewest rows to expect: today's level in a dip as deep as is usual, and less if that is deep.

    One odd day, such as a holiday, is not usual once there is enough history to know that.
    """
    rows = [each.rows for each in usual]
    dips = _measure_dips(rows)
    dip = sorted([*dips, 1.0])[len(dips) // ODD_DIP_IN]
    lowest = min(median(rows[-LEVEL:]) * dip, *rows[-RECENT:])
    return float(lowest * min(dip, 1) ** 0.25)


def _measure_dips(rows: Sequence[int]) -> list[float]:
    """Divide each size by the level before it. A spike that has ended is no part of a level: its end is no dip."""
    dips, earlier = [], list(rows[:1])
    for size in rows[1:]:
        del earlier[_find_spike(earlier, size) :]
        if level := median(earlier[-LEVEL:]):
            dips.append(size / level)
        earlier.append(size)
    return dips


def _find_spike(earlier: Sequence[int], size: int) -> int:
    """Return where the spike began that this size ends, or the length of `earlier` if it ends none."""
    start = len(earlier)
    while start and earlier[start - 1] >= SPIKE * size:
        start -= 1
    is_brief = start > 0 and 0 < len(earlier) - start <= LEVEL
    return start if is_brief and size >= BACK_TO_LEVEL * median(earlier[:start][-LEVEL:]) else len(earlier)


def _never_shrinks(candidate: Delivery, usual: Sequence[Delivery]) -> bool:
    """Whether the data has only ever been added to. Restarts do not count, unless the candidate may be one."""
    steps = list(pairwise(usual))
    if _continues(usual[-1], candidate):
        steps = [step for step in steps if _continues(*step)]
    elif candidate.first_row is None and candidate.at.day > FIRST_DAYS:  # only the calendar shows a mart's restarts
        steps = [(before, after) for before, after in steps if after.at.day > FIRST_DAYS or after.rows >= before.rows]
    added_to = sum(after.rows > before.rows or _continues(before, after) for before, after in steps)
    return added_to >= STEADY_STEPS and all(after.rows >= before.rows for before, after in steps)


def _has_restarted(candidate: Delivery, usual: Sequence[Delivery]) -> bool:
    """Whether data that grows through a period has begun the next, as a month-to-date file does."""
    last, steps = usual[-1], [after.rows - before.rows for before, after in pairwise(usual[-RECENT:])]
    growth = [step for step in steps if step > 0]
    if not growth or len(growth) < 2 * sum(step < 0 for step in steps) or _continues(last, candidate):
        return False
    step = median(growth)
    if not step / STEP_TOLERANCE <= candidate.rows <= step * STEP_TOLERANCE:
        return False
    is_new_month = candidate.at.day <= FIRST_DAYS and candidate.at.date() != last.at.date()
    if is_new_month and candidate.at.month == 1:
        return True  # year to date, which may be of any size
    began_so = last.first_row is not None and any(
        each.first_row == last.first_row and each.rows <= step * STEP_TOLERANCE for each in usual[:-1]
    )
    return last.rows <= step * MONTH_STEPS and (is_new_month or began_so)


def _continues(before: Delivery, after: Delivery) -> bool:
    return before.first_row is not None and before.first_row == after.first_row


def _find_emptied_columns(candidate: Delivery, usual: Sequence[Delivery]) -> list[str]:
    emptied = []
    for column, share in candidate.null_shares.items():
        earlier = [each for each in usual if column in each.null_shares]
        most = max((each.null_shares[column] for each in earlier), default=1)
        if most < FILLED_BELOW and 1 - share < EMPTY_BELOW * (1 - most):
            likelihood = max(most, 1 / (sum(each.rows for each in earlier) + 2))  # of one row being NULL
            if likelihood ** (candidate.rows * share) < CHANCE:
                emptied.append(column)
    return emptied


def find_emptied_in_sample(new: Profile, usual: Sequence[Profile]) -> list[str]:
    """Return the columns that are filled in each of the usual samples, and empty in the new one, unless it is tiny."""
    if new.sampled_rows < MIN_ROWS:
        return []
    return _find_emptied_columns(_as_delivery(new), [_as_delivery(each) for each in usual])


def find_zeroed_in_sample(new: Profile, usual: Sequence[Profile]) -> list[str]:
    """Return the columns of amounts that are empty in the new sample only if a zero counts as no value."""
    if new.sampled_rows < MIN_ROWS:
        return []
    found = _find_emptied_columns(_as_delivery(new, zeros=True), [_as_delivery(each, zeros=True) for each in usual])
    others = {
        column.name for each in usual for column in each.columns if column.name in found and not has_amounts(column)
    }
    return [name for name in found if name not in others and name not in find_emptied_in_sample(new, usual)]


def _as_delivery(sample: Profile, *, zeros: bool = False) -> Delivery:
    """Describe a sample, counting blank text as NULL, and if asked zeros too."""
    shares = {}
    for column in sample.columns:
        if values := column.values:
            blank = sum(share for shape, share in values.shapes if not shape.strip())
            blank += sum(share for text, share in values.common if zeros and _ZERO.fullmatch(text))
            shares[column.name] = values.null_share + blank * (1 - values.null_share)
    return Delivery(datetime.now(UTC), sample.sampled_rows, shares)
