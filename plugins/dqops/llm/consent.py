"""A person's recorded, revocable consent to send one kind of thing to one model."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, get_args

from dqops.core.context import Context
from dqops.core.database import Tx, lock
from dqops.core.decisions import record_decision
from dqops.core.queries import queries
from dqops.messages import Message, message
from dqops.messages.errors import failure

SQL = queries("llm/port")

Purpose = Literal["repair", "code", "suggest"]
PURPOSES: tuple[Purpose, ...] = get_args(Purpose)


@dataclass(frozen=True)
class Consent:
    """`model` is the one that was consented to, or else the one that a consent would be for."""

    purpose: Purpose
    sends: Message
    model: str | None
    granted: bool = False
    granted_by: str | None = None
    granted_at: datetime | None = None


def sends(purpose: Purpose) -> Message:
    return message(f"model.sends_{purpose}")


def standing_consent(tx: Tx, purpose: Purpose, model: str) -> Any:
    """The row of the consent that covers this purpose and model, as what is sent is described today; or None."""
    wanted = purpose, model, sends(purpose).text()
    return next((row for row in tx.execute(SQL["consents"]) if (row.purpose, row.model, row.sends) == wanted), None)


def list_consents(ctx: Context) -> list[Consent]:
    model = ctx.clients.model()
    consents = []
    with ctx.warehouse.read() as tx:
        stored = {row.purpose: row.model for row in tx.execute(SQL["consents"])}
        for purpose in PURPOSES:
            name = model.name if model else stored.get(purpose)
            if row := name and standing_consent(tx, purpose, name):
                consents.append(Consent(purpose, sends(purpose), name, True, row.granted_by, row.granted_at))
            else:
                consents.append(Consent(purpose, sends(purpose), name))
    return consents


def grant(ctx: Context, user: str, purpose: Purpose) -> Consent:
    """Consent for the model that the connection names now."""
    model = ctx.clients.model()
    if model is None:
        raise failure("model.no_connection")
    if ctx.persist:
        consent = {"purpose": purpose, "model": model.name, "sends": sends(purpose).text(), "user": user}
        with ctx.warehouse.write() as tx:
            lock(tx, "model")
            tx.execute(SQL["revoke"], consent)
            tx.execute(SQL["grant"], consent)
            record_decision(tx, user, "grant_consent", f"model::{purpose}", model=model.name)
    return Consent(purpose, sends(purpose), model.name, ctx.persist, user)


def revoke(ctx: Context, user: str, purpose: Purpose) -> None:
    """No call starts after this, even in a run that is under way."""
    with ctx.warehouse.change() as tx:
        if purpose not in {row.purpose for row in tx.execute(SQL["consents"])}:
            raise failure("model.nothing_to_revoke", purpose=purpose)
        if ctx.persist:
            lock(tx, "model")
            tx.execute(SQL["revoke"], {"purpose": purpose, "user": user})
            record_decision(tx, user, "revoke_consent", f"model::{purpose}")
