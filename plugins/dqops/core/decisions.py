"""The record of who decided what."""

from dqops.core.database import Tx, jsonb
from dqops.core.queries import queries

SQL = queries("core/decisions")


def record_decision(tx: Tx, user: str, action: str, subject: str, **detail: object) -> None:
    """Call it in the transaction that carries the decision out."""
    tx.execute(SQL["record"], {"user": user, "action": action, "subject": subject, "detail": jsonb(detail)})
