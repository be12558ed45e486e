"""Be a good guest of each host: ask it little at once, wait when it says so, and leave it alone when it is down."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from dqops.core import stopping
from dqops.files.fetch.model import FetchError
from dqops.messages import message
from dqops.settings.intake import Intake

FAILURES_UNTIL_DOWN = 5
"""After so many downloads in a row have failed, nothing waits for the host: thousands would take all night."""


def time_after(seconds: float) -> str:
    """When a wait ends, as a failure's message gives it in `until`. The retry stage reads it from there."""
    wait = min(timedelta(seconds=seconds), timedelta(days=365))
    return (datetime.now(UTC) + wait).isoformat(" ", "seconds")


class Host:
    def __init__(self, name: str, settings: Intake) -> None:
        self._name = name
        self._settings = settings
        self._slots = threading.Semaphore(settings.requests_per_host)
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        self._paused_until = self._next_start = 0.0
        self._failures = 0
        stopping.register(self)

    @property
    def is_down(self) -> bool:
        return self._failures >= FAILURES_UNTIL_DOWN

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Wait until the host may be asked. The time limit of the downloads before this one bounds the wait."""
        with self._slots:
            give_up = time.monotonic() + (0 if self.is_down else self._settings.max_retry_after_seconds)
            while (pause := self._paused_until - time.monotonic()) > 0:
                if self._paused_until > give_up:
                    reason = message("portals.host_paused", host=self._name, until=time_after(pause))
                    raise FetchError(reason, lost=True)
                self.sleep(pause)
            with self._lock:
                start = max(self._next_start, time.monotonic())
                self._next_start = start + 1 / (self._settings.requests_per_second or float("inf"))
            self.sleep(start - time.monotonic())
            yield

    def pause(self, seconds: float) -> None:
        with self._lock:
            self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def count(self, *, failed: bool) -> None:
        with self._lock:
            self._failures = self._failures + 1 if failed else 0

    def sleep(self, seconds: float) -> None:
        if self._stopped.wait(max(seconds, 0)):
            raise stopping.Stopped

    def stop(self) -> None:
        self._stopped.set()
