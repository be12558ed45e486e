"""The rules for when a mart is rebuilt automatically. They are pure functions of its state and the time."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

FIRST_PAUSE = timedelta(minutes=30)  # the pause before a retry doubles with each setback
LONGEST_PAUSE = timedelta(days=7)
MAX_DOUBLINGS = 10  # enough to pass LONGEST_PAUSE; thousands would overflow
_CLOCK = re.compile(r"\b(now|today|current_(date|time|timestamp)|localtime(stamp)?)\b|_timestamp\(\)", re.IGNORECASE)


@dataclass(frozen=True)
class RefreshState:
    policy: str
    built_at: datetime | None = None
    attempted_at: datetime | None = None
    setbacks: int = 0
    """The failed or empty builds since the last one that gave rows."""
    inputs_moved: bool = True
    """Whether its SQL or its sources have changed since the last attempt."""
    reverted: bool = False
    """Whether it holds the data of a repair that has been reverted."""
    held: bool = False
    """Whether its latest build is held, and would be held again unless its inputs move."""


def reads_clock(sql: str) -> bool:
    """Whether the query may give other rows tomorrow from the same inputs."""
    return bool(_CLOCK.search(sql))


def needs_retry(state: RefreshState, now: datetime) -> bool:
    if state.attempted_at is None:
        return True
    if state.policy == "manual" and state.built_at and not state.reverted:
        return False
    pause = min(FIRST_PAUSE * 2 ** min(state.setbacks - 1, MAX_DOUBLINGS), LONGEST_PAUSE)
    return state.inputs_moved or (state.setbacks > 0 and not state.held and now >= state.attempted_at + pause)


def is_scheduled(state: RefreshState, now: datetime) -> bool:
    """Whether a new hour or day has begun, in the time zone of `now`, since the last attempt."""
    if state.held and not state.inputs_moved:
        return False
    hour = now.replace(minute=0, second=0, microsecond=0)
    period_start = {"hourly": hour, "daily": hour.replace(hour=0)}.get(state.policy)
    return period_start is not None and (state.attempted_at is None or state.attempted_at < period_start)
