"""The calendar of buckets: where each begins, which ones are alike, and which days are special."""

from collections.abc import Container, Hashable, Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache, lru_cache

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
SATURDAY = 5
HOLIDAY, MONTH_END, MONTH_START = "holiday", "month_end", "month_start"


@dataclass(frozen=True)
class Grain:
    name: str
    length: timedelta
    window: int
    """How many buckets are learnt from, and watched for changes."""
    first_judged: int = 2
    """How many complete buckets are judged on first sight."""

    def floor(self, at: datetime) -> datetime:
        day = datetime.combine(at.date(), datetime.min.time())
        starts = {"hour": day + at.hour * HOUR, "week": day - at.weekday() * DAY, "month": day.replace(day=1)}
        return starts.get(self.name, day)

    def shift(self, start: datetime, buckets: int) -> datetime:
        if self.name != "month":
            return start + buckets * self.length
        year, month = divmod(12 * start.year + start.month - 1 + buckets, 12)
        return start.replace(year=year, month=month + 1)

    def end(self, start: datetime) -> datetime:
        return self.shift(start, 1)

    def season(self, start: datetime) -> Hashable:
        """Return what a bucket shares with those that are like it."""
        if self.name == "hour":
            return start.hour, max(start.weekday(), SATURDAY - 1)
        return None if self.name in ("week", "month") else start.weekday()

    def label(self, start: datetime) -> str:
        return f"{start:%Y-%m-%d %H:%M}" if self.name in ("hour", "run") else f"{start:%Y-%m-%d}"


GRAINS = {
    grain.name: grain
    for grain in (
        Grain("hour", HOUR, window=24 * 29, first_judged=48),
        Grain("day", DAY, window=70),  # ten of each weekday, and two month ends
        Grain("week", 7 * DAY, window=30),
        Grain("month", 30 * DAY, window=13),
        Grain("run", DAY, window=70),
    )
}


@lru_cache(maxsize=4096)
def special_day(day: date, country: str | None) -> str | None:
    """Say if a day is a holiday, or lies at a month's edge: as far as its first or from its last working day."""
    if country and day in _holidays(country):
        return HOLIDAY
    for kind, step in (MONTH_END, DAY), (MONTH_START, -DAY):
        beside = day + step
        while beside.month == day.month and beside.weekday() >= SATURDAY:
            beside += step
        if beside.month != day.month:
            return kind
    return None


@cache
def _holidays(code: str) -> Container[date]:
    import holidays  # slow to import

    country, _, subdivision = code.partition("-")
    return holidays.country_holidays(country, subdiv=subdivision or None)


def join_spans(spans: Iterable[tuple[datetime, datetime]]) -> list[tuple[datetime, datetime]]:
    joined: list[tuple[datetime, datetime]] = []
    for start, end in spans:
        joined.append((joined.pop()[0] if joined and joined[-1][1] == start else start, end))
    return joined
