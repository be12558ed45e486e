"""Cancel a long read as soon as another session waits for its table, as dbt does to swap in a new build."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg

from dqops.core.database import Warehouse
from dqops.core.queries import queries
from dqops.core.stopping import Stopped
from dqops.messages.errors import describe

log = logging.getLogger(__name__)
SQL = queries("core/stepping_aside")

STEPS_ASIDE = {"application_name": "dqops look"}
"""The settings of a transaction that may be cancelled. The name is the transaction's, so it holds behind PgBouncer."""
POLL_SECONDS = 0.25


@contextmanager
def stepping_aside(warehouse: Warehouse) -> Iterator[None]:
    """Within the block, cancel the statements of `STEPS_ASIDE` transactions that hold up another session."""
    done = threading.Event()

    def watch() -> None:
        while not done.wait(POLL_SECONDS):
            try:
                with warehouse.read() as tx:
                    tx.execute(SQL["cancel"], STEPS_ASIDE)
            except psycopg.Error as error:
                log.info("Could not look for sessions that wait: %s", describe(error))
            except Stopped:
                return

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
