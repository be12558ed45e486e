"""Stop this process's queries, on every thread and every database, when its task or command is stopped."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Protocol
from weakref import WeakSet


class Stopped(BaseException):
    """The work was stopped from outside. It is no `Exception`, so that no sweep notes it and goes on."""


class Stoppable(Protocol):
    def stop(self) -> None:
        """End what is running on the server, without waiting for the threads that started it."""


_running: WeakSet[Stoppable] = WeakSet()


def register(work: Stoppable) -> None:
    """Have `stop_all` stop this too, for as long as it exists."""
    _running.add(work)


def stop_all() -> None:
    for work in list(_running):
        work.stop()


@contextmanager
def stop_on(*signals: signal.Signals) -> Iterator[None]:
    """Within the block, these signals stop all queries before they do what they did before.

    An exception alone would not do: it waits for the other threads, which wait for their queries.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()  # no other may set a handler
    handlers = {number.value: signal.getsignal(number) for number in signals if is_main_thread}
    earlier = {number: handler for number, handler in handlers.items() if handler not in (signal.SIG_IGN, None)}

    def handle(number: int, frame: FrameType | None) -> None:
        stop_all()
        if not callable(handler := earlier[number]):
            raise SystemExit(128 + number)
        handler(number, frame)

    for number in earlier:
        signal.signal(number, handle)
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
