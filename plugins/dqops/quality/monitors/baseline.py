"""What is usual for a relation, from its past alone. Medians, because one bad build would drag a mean. Pure."""

from collections.abc import Sequence
from datetime import date, datetime
from statistics import median

MIN_HISTORY = 3
RECENT = 14
WEEKS = 4

Count = tuple[datetime, int]


def usual_rows(earlier: Sequence[Count], at: datetime) -> float | None:
    """The row count to expect at a moment, from earlier counts in time order. None while there are too few."""
    if len(earlier) < MIN_HISTORY:
        return None
    daily = _daily(earlier, at)
    factor = _weekday_factor(daily, at.date())
    if factor is None:
        return median(rows for _, rows in earlier[-RECENT:])
    # The level is last week's, so a lasting change becomes usual in days; the weekday's pattern is the month's.
    return median(list(daily.values())[-7:]) * factor


def usual_share(earlier: Sequence[float]) -> float | None:
    return median(earlier[-RECENT:]) if len(earlier) >= MIN_HISTORY else None


def _daily(earlier: Sequence[Count], at: datetime) -> dict[date, int]:
    """One count for each earlier day: the one nearest to this time of day, for a mart that fills as the day goes."""
    local = [(moment.astimezone(at.tzinfo), rows) for moment, rows in earlier]
    nearest_last = sorted(local, key=lambda count: (count[0].date(), -abs(count[0].hour - at.hour)))
    return {moment.date(): rows for moment, rows in nearest_last if moment.date() < at.date()}


def _weekday_factor(daily: dict[date, int], today: date) -> float | None:
    """How this weekday compares with the week around it, once it has been seen often enough."""
    ratios = []
    for day in [day for day in daily if day.weekday() == today.weekday()][-WEEKS:]:
        if week := median(rows for other, rows in daily.items() if abs((other - day).days) <= 3):
            ratios.append(daily[day] / week)
    return median(ratios) if len(ratios) >= MIN_HISTORY else None
