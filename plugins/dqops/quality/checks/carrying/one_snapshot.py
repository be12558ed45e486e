"""Run statements side by side on several connections, all in one transaction's snapshot."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, suppress
from typing import Any

import psycopg

from dqops.core.database import Tx, scalar, set_local
from dqops.sql.engines.postgres import fetch_answer

Statement = tuple[str, Mapping[str, str]]
"""SQL, and the settings to run it with."""
Rows = Sequence[Sequence[Any]]


def run_in_snapshot(
    tx: Tx,
    statements: Sequence[Statement],
    read: Callable[..., AbstractContextManager[Tx]],
    start_helper: Callable[[Callable[[], None]], object],
    helpers: int,
) -> list[Future[Rows]]:
    """Return each statement's outcome. `tx` runs all that no helper takes, so it never waits for a connection."""
    outcomes: list[Future[Rows]] = [Future() for _ in statements]
    waiting = deque(zip(statements, outcomes, strict=True))
    snapshot = scalar(tx, "select pg_catalog.pg_export_snapshot()")

    def join_in() -> None:
        if waiting:
            with suppress(psycopg.Error), read(snapshot=snapshot) as other:  # by now the snapshot may be gone
                _work(other, waiting)

    try:
        for _ in range(min(helpers, len(statements) - 1)):
            start_helper(join_in)
        _work(tx, waiting)
    finally:
        waiting.clear()
    wait(outcomes)
    return outcomes


def _work(tx: Tx, waiting: deque[tuple[Statement, Future[Rows]]]) -> None:
    while True:
        try:
            (sql, settings), outcome = waiting.popleft()
        except IndexError:
            return
        try:
            with tx.transaction(force_rollback=True):
                set_local(tx, **settings)
                rows = fetch_answer(tx, sql).rows
        except Exception as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(rows)
