"""Keep a build from holding up readers and loaders: it waits for them, and never makes them wait for long."""

import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg

from dqops.core.database import Tx, scalar
from dqops.core.queries import queries
from dqops.messages.errors import refusal
from dqops.sql.names import Relation

SQL = queries("marts/locks")

GIVE_WAY_AFTER_SECONDS = 5.0  # a loader that waits for a source has the source's readers queued behind it
POLL_SECONDS = 0.02


def wait_for_readers(tx: Tx, relations: Sequence[Relation], seconds: float) -> bool:
    """Wait, without queueing for a lock, for those who are reading now to finish. Return whether they all did."""
    deadline = time.monotonic() + seconds
    remaining = _list_readers(tx, relations)
    while remaining and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
        remaining &= _list_readers(tx, relations)
    return not remaining


@contextmanager
def cancelled_if_in_the_way(worker: Tx, watcher: Tx) -> Iterator[None]:
    """Cancel the work of `worker` once it has kept another session waiting. The block must leave `watcher` alone."""
    params = {"pid": scalar(worker, "select pg_catalog.pg_backend_pid()"), "seconds": GIVE_WAY_AFTER_SECONDS}
    finished, cancelled = threading.Event(), threading.Event()

    def watch() -> None:
        while not finished.wait(GIVE_WAY_AFTER_SECONDS / 10):
            if scalar(watcher, SQL["keeps_someone_waiting"], params):
                cancelled.set()
                worker.cancel_safe()

    with ThreadPoolExecutor(1) as pool:
        watching = pool.submit(watch)
        try:
            yield
        except psycopg.errors.QueryCanceled:
            if not cancelled.is_set():
                raise
        finally:
            finished.set()
        watching.result()
    if cancelled.is_set():  # also if the work caught the error, since it may then be incomplete
        raise refusal("marts.gave_way")


def _list_readers(tx: Tx, relations: Sequence[Relation]) -> set[str]:
    tx.execute("select pg_catalog.pg_stat_clear_snapshot()")
    return set(scalar(tx, SQL["readers"], {"relations": [relation.sql for relation in relations]}))
