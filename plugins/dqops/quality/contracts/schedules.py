"""When an object is due, and which span of data a run is about."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from dqops.messages.errors import refusal

_TEMPLATE = re.compile(r"(?P<quote>'?)\{\{\s*(?P<name>.*?)\s*\}\}(?P=quote)")
_VARIABLES = ("data_interval_start", "data_interval_end", "ds")


@dataclass(frozen=True)
class Interval:
    start: datetime
    end: datetime


EXAMPLE_INTERVAL = Interval(datetime(2000, 1, 1, tzinfo=UTC), datetime(2000, 1, 2, tzinfo=UTC))


@dataclass(frozen=True)
class ContractSchedule:
    cron: str
    timezone: str = "UTC"

    def __str__(self) -> str:
        return f"{self.cron} {self.timezone}"

    def last_window(self, now: datetime) -> Interval:
        """The latest window that has ended."""
        end = self._before(now.astimezone(UTC).replace(microsecond=0) + timedelta(seconds=1))
        return Interval(self._before(end), end)

    def next_end(self, now: datetime) -> datetime:
        """When the current window ends."""
        ticks = self._ticks(self.last_window(now).end, backwards=False)
        return next(tick for tick in ticks if tick.timestamp() > now.timestamp())

    def due(self, ran_until: datetime | None, now: datetime) -> Interval | None:
        """The interval to check now, if any. Windows that were missed make one interval, and so one run."""
        window = self.last_window(now)
        if ran_until is None:
            return window
        if window.end.timestamp() <= ran_until.timestamp():
            return None
        return Interval(ran_until.astimezone(window.end.tzinfo), window.end)

    def _before(self, moment: datetime) -> datetime:
        # A time that the clock skipped comes an hour later, so an earlier tick may yet be in the future.
        return next(tick for tick in self._ticks(moment, backwards=True) if tick.timestamp() < moment.timestamp())

    def _ticks(self, moment: datetime, *, backwards: bool) -> Iterator[datetime]:
        """Ticks are counted on the wall clock, so that an hour which happens twice does not run twice."""
        from croniter import croniter  # a contract without a schedule does not pay for the import

        zone = ZoneInfo(self.timezone)
        ticks = croniter(self.cron, moment.astimezone(zone).replace(tzinfo=None))
        while True:
            yield (ticks.get_prev if backwards else ticks.get_next)(datetime).replace(tzinfo=zone, fold=0)


def interval_between(start: datetime | None, end: datetime | None) -> Interval | None:
    """None for an empty span, as Airflow's trigger timetables give: it would filter out every row, and so pass."""
    return Interval(start, end) if start and end and start < end else None


def schedule_problem(schedule: ContractSchedule) -> str | None:
    try:
        ZoneInfo(schedule.timezone)
    except (KeyError, ValueError, OSError):
        return f"{schedule.timezone} is not a time zone; write one like America/Bogota"
    try:
        schedule.last_window(datetime.now(UTC))
    except ValueError:
        return f"{schedule.cron} is not a cron expression that ever comes due"
    return None if len(schedule.cron.split()) in (1, 5) else f"{schedule.cron} must have five fields"


def filter_problem(template: str) -> str | None:
    unknown = [found["name"] for found in _TEMPLATE.finditer(template) if found["name"] not in _VARIABLES]
    return f"{{{{ {unknown[0]} }}}} is not one of {', '.join(_VARIABLES)}" if unknown else None


def rendered(template: str, interval: Interval | None) -> str:
    """A row filter with its interval filled in, as quoted constants that take the type of what they are compared to."""

    def constant(found: re.Match[str]) -> str:
        if interval is None:
            raise refusal("contracts.no_interval")
        moments = interval.start, interval.end, interval.start.date()
        return f"'{moments[_VARIABLES.index(found['name'])].isoformat()}'"

    return _TEMPLATE.sub(constant, template)
