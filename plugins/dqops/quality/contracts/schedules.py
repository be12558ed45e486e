"""Work out when an object is due, and which interval a run covers. A window is the time between two cron ticks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from dqops.messages.errors import refusal

_TEMPLATE = re.compile(r"(?P<quote>'?)\{\{\s*(?P<name>.*?)\s*\}\}(?P=quote)")
_VARIABLES = ("data_interval_start", "data_interval_end", "ds")


@dataclass(frozen=True)
class Interval:
    start: datetime
    end: datetime
    is_past: bool = field(default=False, compare=False)
    """Whether it is being looked at again. Its rows then say nothing of how fresh the table is."""

    def __str__(self) -> str:
        return f"{self.start:%F %R} to {self.end:%F %R}"

    @property
    def written(self) -> tuple[str, str]:
        return self.start.isoformat(), self.end.isoformat()


EXAMPLE_INTERVAL = Interval(datetime(2000, 1, 1, tzinfo=UTC), datetime(2000, 1, 2, tzinfo=UTC))


@dataclass(frozen=True)
class ContractSchedule:
    cron: str
    timezone: str = "UTC"

    def __str__(self) -> str:
        return f"{self.cron} {self.timezone}"

    def last_window(self, now: datetime) -> Interval:
        """The latest window that has ended."""
        end = self._previous_tick(now.astimezone(UTC).replace(microsecond=0) + timedelta(seconds=1))
        return Interval(self._previous_tick(end), end)

    def next_end(self, now: datetime) -> datetime:
        """When the current window ends."""
        ticks = self._iter_ticks(self.last_window(now).end, backwards=False)
        return next(tick for tick in ticks if tick.timestamp() > now.timestamp())

    def due(self, ran_until: datetime | None, now: datetime) -> Interval | None:
        """The interval to check now, if any. Windows that were missed make one interval, and so one run."""
        window = self.last_window(now)
        if ran_until is None:
            return window
        if window.end.timestamp() <= ran_until.timestamp():
            return None
        return Interval(ran_until.astimezone(window.end.tzinfo), window.end)

    def _previous_tick(self, moment: datetime) -> datetime:
        # A tick in the hour that is skipped in spring happens an hour later, so it may still be in the future.
        return next(tick for tick in self._iter_ticks(moment, backwards=True) if tick.timestamp() < moment.timestamp())

    def _iter_ticks(self, moment: datetime, *, backwards: bool) -> Iterator[datetime]:
        """Yield cron ticks by the wall clock, so that the hour which repeats in autumn does not run twice."""
        from croniter import croniter  # slow to import, and only scheduled contracts need it

        zone = ZoneInfo(self.timezone)
        ticks = croniter(self.cron, moment.astimezone(zone).replace(tzinfo=None))
        while True:
            yield (ticks.get_prev if backwards else ticks.get_next)(datetime).replace(tzinfo=zone, fold=0)


def interval_between(start: datetime | None, end: datetime | None) -> Interval | None:
    """The interval, or None if it is empty, as with Airflow's trigger timetables. It would check no rows and pass."""
    return Interval(start, end) if start and end and start < end else None


def find_schedule_problem(schedule: ContractSchedule) -> str | None:
    try:
        ZoneInfo(schedule.timezone)
    except (KeyError, ValueError, OSError):
        return f"{schedule.timezone} is not a time zone; write one like America/Bogota"
    try:
        schedule.last_window(datetime.now(UTC))
    except ValueError:
        return f"{schedule.cron} is not a cron expression that ever comes due"
    return None if len(schedule.cron.split()) in (1, 5) else f"{schedule.cron} must have five fields"


def find_filter_problem(template: str) -> str | None:
    unknown = [match["name"] for match in _TEMPLATE.finditer(template) if match["name"] not in _VARIABLES]
    return f"{{{{ {unknown[0]} }}}} is not one of {', '.join(_VARIABLES)}" if unknown else None


def needs_interval(template: str | None) -> bool:
    return bool(_TEMPLATE.search(template or ""))


def render_filter(template: str, interval: Interval | None) -> str:
    """Fill an interval into a row filter, as quoted constants that take the type of what they are compared to."""

    def constant(match: re.Match[str]) -> str:
        if interval is None:
            raise refusal("contracts.no_interval")
        moments = interval.start, interval.end, interval.start.date()
        return f"'{moments[_VARIABLES.index(match['name'])].isoformat()}'"

    return _TEMPLATE.sub(constant, template)
