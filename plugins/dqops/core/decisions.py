"""Carry out what a person decided, and record who decided it, in one transaction.

with deciding(ctx, user) as decision:
    ...                                   # validate, and raise if it cannot be done
    decision.record("mute", subject)      # a dry run leaves the block here
    ...                                   # write
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import psycopg

from dqops.core.context import Context
from dqops.core.database import Tx, jsonb, lock
from dqops.core.queries import queries
from dqops.messages.errors import failure

SQL = queries("core/decisions")


@dataclass(frozen=True)
class Decision:
    tx: Tx
    user: str
    persist: bool
    seen: int | None = None

    def lock(self, name: str) -> None:
        """Keep other writers out until the decision is made. A dry run writes nothing, so it takes no lock."""
        if self.persist:
            lock(self.tx, name)

    def require_seen(self, subjects: Sequence[str]) -> None:
        """Refuse if someone else has decided on one of these subjects since the person's page was made.

        `record` checks its own subject. Call this too if the decision changes others.
        """
        if self.seen is None:
            return
        params = {"subjects": list(subjects), "seen": self.seen, "user": self.user}
        if other := self.tx.execute(SQL["unseen"], params).fetchone():
            raise failure("decisions.overtaken", user=other.decided_by)

    def record(self, action: str, subject: str, **detail: object) -> None:
        """Write the audit row. In a dry run, skip the rest of the `deciding` block instead."""
        if not self.persist:
            raise psycopg.Rollback
        self.lock(f"decisions:{subject}")  # or two people at once would not see each other
        self.require_seen([subject])
        record_decision(self.tx, self.user, action, subject, **detail)


@contextmanager
def deciding(ctx: Context, user: str, **settings: str) -> Iterator[Decision]:
    """Open a decision's transaction. Return a result after the block, not from inside it, so a dry run has one too."""
    with ctx.warehouse.change(**settings) as tx:
        yield Decision(tx, user, ctx.persist, ctx.seen_decision)


def record_decision(tx: Tx, user: str, action: str, subject: str, **detail: object) -> None:
    """Write an audit row in a transaction that is already writing."""
    tx.execute(SQL["record"], {"user": user, "action": action, "subject": subject, "detail": jsonb(detail)})
