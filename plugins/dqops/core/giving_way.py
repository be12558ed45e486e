"""Work on other tools' tables without waiting for their locks, so that dqops never wins a deadlock.

PostgreSQL ends whichever session looks for a deadlock while there is one. A session that does not wait is in none.
"""

import time
from collections.abc import Callable
from typing import TypeVar

from psycopg.errors import DeadlockDetected, LockNotAvailable

from dqops.core.database import Tx, scalar, set_local

T = TypeVar("T")

NO_WAIT = {"lock_timeout": "1ms"}  # the least there is: 0 means for ever
LOCKED = (LockNotAvailable, DeadlockDetected)
RETRY_SECONDS = 5.0
PAUSE_SECONDS = 0.25


def retry_when_locked(work: Callable[[], T]) -> T:
    """Call `work` again while it meets a lock, for a bounded time. It opens its own transaction, with `NO_WAIT`."""
    deadline = None
    while True:
        try:
            return work()
        except LOCKED:
            deadline = deadline or time.monotonic() + RETRY_SECONDS
            if time.monotonic() >= deadline:
                raise
        time.sleep(PAUSE_SECONDS)


def give_way(tx: Tx, work: Callable[[], T]) -> T:
    """`retry_when_locked` inside a transaction. Each try is a savepoint, which lets go of its locks when it fails."""
    usual = scalar(tx, "show lock_timeout")

    def try_once() -> T:
        with tx.transaction():
            set_local(tx, **NO_WAIT)
            result = work()
            set_local(tx, lock_timeout=usual)
        return result

    return retry_when_locked(try_once)
