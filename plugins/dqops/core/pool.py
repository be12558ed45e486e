"""Keep a warehouse's connections, share them when the server allows no more, and cut them when dqops is stopped."""

import os
import re
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal

import psycopg
from psycopg.pq import TransactionStatus

from dqops.core import stopping
from dqops.messages.errors import describe, failure

Connection = psycopg.Connection[Any]
Origin = Literal["new", "idle", "shared"]

# A refusal to connect has no SQLSTATE. These are the words of PostgreSQL and of PgBouncer.
SERVER_IS_FULL = re.compile("too many (connections|clients)|connection slots|no more connections")
WAIT_SECONDS = 120
"""How long to wait for a connection, beyond the time that our other connections spend working."""
RECONNECT_SECONDS = 1
CANCEL_SECONDS = 2


class Pool:
    def __init__(self, connect: Callable[[], Connection]) -> None:
        self.is_stopped = False
        self._connect = connect
        self._idle: list[Connection] = []
        self._lent: dict[Connection, int] = {}  # to which thread, oldest first
        self._returned = threading.Condition()
        stopping.register(self)

    def borrow(self, *, may_share: bool) -> tuple[Connection, Origin]:
        """Return a connection, and where it is from. If the server is full, wait for one of ours or a free place.

        With `may_share`, a full server gives the connection of the transaction that this thread is in, if there is one.
        """
        waiting_since = time.monotonic()
        while not self.is_stopped:
            with suppress(IndexError):
                return self._lend(self._idle.pop()), "idle"
            try:
                return self._lend(self._connect()), "new"
            except psycopg.OperationalError as error:
                if may_share and SERVER_IS_FULL.search(str(error)) and (own := self._find_own_transaction()):
                    return own, "shared"
                if self._is_working():
                    waiting_since = time.monotonic()
                self._raise_unless_worth_waiting(error, time.monotonic() - waiting_since)
            with self._returned:
                self._returned.wait_for(lambda: self._idle, RECONNECT_SECONDS)
        raise stopping.Stopped

    def give_back(self, connection: Connection) -> None:
        del self._lent[connection]
        if connection.info.transaction_status != TransactionStatus.IDLE or self.is_stopped:
            _cut(connection)
            connection.close()
            return
        with self._returned:
            self._idle.append(connection)
            self._returned.notify()

    def stop(self) -> None:
        """End every query and transaction, and lend no more. It takes no lock, so a signal handler may call it."""
        self.is_stopped = True
        for connection in list(self._lent):
            _cut(connection)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _lend(self, connection: Connection) -> Connection:
        self._lent[connection] = threading.get_ident()
        return connection

    def _find_own_transaction(self) -> Connection | None:
        own = [connection for connection, thread in self._lent.copy().items() if thread == threading.get_ident()]
        return own[-1] if own and own[-1].info.transaction_status == TransactionStatus.INTRANS else None

    def _is_working(self) -> bool:
        return any(each.info.transaction_status == TransactionStatus.ACTIVE for each in list(self._lent))

    def _raise_unless_worth_waiting(self, error: psycopg.OperationalError, waited: float) -> None:
        if SERVER_IS_FULL.search(str(error)):
            if waited >= WAIT_SECONDS:
                raise failure("core.no_free_connection", seconds=WAIT_SECONDS, error=describe(error)) from error
        # A server that has let us in before may be saying the same in another language.
        elif not (self._lent or self._idle) or waited >= RECONNECT_SECONDS:
            raise error


def _cut(connection: Connection) -> None:
    """Cancel the query and hang up, so that the server rolls back. Unlike `close`, it is safe from another thread."""
    with suppress(psycopg.Error):
        if connection.info.transaction_status == TransactionStatus.ACTIVE:
            connection.cancel_safe(timeout=CANCEL_SECONDS)
    with suppress(psycopg.Error, OSError), socket.socket(fileno=os.dup(connection.fileno())) as line:
        line.shutdown(socket.SHUT_RDWR)
