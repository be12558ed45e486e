"""Work out a relation's usual values from its history. It uses medians, because one bad build would drag a mean."""

from collections.abc import Sequence
from datetime import date, datetime
from statistics import median

MIN_HISTORY = 3  # the fewest values whose median ignores one outlier
RECENT = 14  # values in a median: a lasting change becomes usual after half as many
WEEKS = 4  # weeks that a weekday's pattern is learnt from

Count = tuple[datetime, int]


def usual_rows(earlier: Sequence[Count], at: datetime) -> float | None:
    """Return the row count to expect at a moment, from earlier counts in time order, or None if there are too few."""
    if len(earlier) < MIN_HISTORY:
        return None
    daily = _pick_daily_counts(earlier, at)
    factor = _estimate_weekday_factor(daily, at.date())
    if factor is None:
        return median(rows for _, rows in earlier[-RECENT:])
    # The level comes from the last seven days only, so that a lasting change becomes usual within days.
    return median(list(daily.values())[-7:]) * factor


def usual_share(earlier: Sequence[float]) -> float | None:
    return median(earlier[-RECENT:]) if len(earlier) >= MIN_HISTORY else None


def _pick_daily_counts(earlier: Sequence[Count], at: datetime) -> dict[date, int]:
    """Pick each earlier day's count nearest to this time of day, because a mart may fill up as the day goes on."""
    local = [(moment.astimezone(at.tzinfo), rows) for moment, rows in earlier]
    nearest_last = sorted(local, key=lambda count: (count[0].date(), -abs(count[0].hour - at.hour)))
    return {moment.date(): rows for moment, rows in nearest_last if moment.date() < at.date()}


def _estimate_weekday_factor(daily: dict[date, int], today: date) -> float | None:
    """Return this weekday's rows as a multiple of the week around it, or None until it has been seen often enough."""
    ratios = []
    for day in [day for day in daily if day.weekday() == today.weekday()][-WEEKS:]:
        week_around = [rows for other, rows in daily.items() if abs((other - day).days) <= 3]
        if level := median(week_around):
            ratios.append(daily[day] / level)
    return median(ratios) if len(ratios) >= MIN_HISTORY else None
