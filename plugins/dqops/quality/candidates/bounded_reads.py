"""Read a table that may be locked, gone or too slow."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import psycopg

from dqops.core.database import Tx, is_lost_connection, reason_of, set_local
from dqops.core.giving_way import LOCKED
from dqops.messages import Message, message
from dqops.messages.errors import DqopsError
from dqops.sql.names import Relation

log = logging.getLogger(__name__)


def try_comparing(tx: Tx, published: Relation, compare: Callable[[], list[Message]]) -> list[Message] | None:
    """Return the reasons to hold, of which a lock or a timeout is one. None if no later try could read the table."""
    try:
        with tx.transaction(force_rollback=True):  # gives the tables' locks back
            set_local(tx, statement_timeout="30s", lock_timeout="2s")
            return compare()
    except (*LOCKED, psycopg.errors.QueryCanceled):
        return [message("holds.not_compared", table=str(published))]
    except (psycopg.Error, DqopsError) as error:
        reason = reason_of(error) if isinstance(error, psycopg.Error) else error
        log.warning("Nothing was compared with %s: %s", published, reason)
        return None


@contextmanager
def within_limit(tx: Tx, relation: Relation, timeout: str) -> Iterator[None]:
    """Give up on a table or view that is slow, or that fails in rows or columns which its readers may not need."""
    try:
        with tx.transaction(force_rollback=True):
            set_local(tx, statement_timeout=timeout)
            yield
    except psycopg.Error as error:
        if is_lost_connection(error):
            raise
        log.warning("%s could not be measured in full: %s", relation, type(error).__name__)
