"""Grant, revoke and look up a person's consent to send one kind of data to one LLM."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple, get_args

from dqops.core.context import Context
from dqops.core.database import Tx, fetch
from dqops.core.decisions import deciding
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.messages import Message, message
from dqops.messages.errors import failure

SQL = queries("llm/port")

Purpose = Literal["repair", "code", "suggest"]
PURPOSES: tuple[Purpose, ...] = get_args(Purpose)


@dataclass(frozen=True)
class Consent:
    """The state of consent for one purpose. `model` is the LLM that it was given for, or would be given for."""

    purpose: Purpose
    sends: Message
    model: str | None
    granted: bool = False
    granted_by: str | None = None
    granted_at: datetime | None = None


class Grant(NamedTuple):
    id: int
    granted_by: str
    granted_at: datetime


def describe_what_is_sent(purpose: Purpose) -> Message:
    return message(f"model.sends_{purpose}")


def find_consent(tx: Tx, purpose: Purpose, llm_name: str) -> Grant | None:
    """Find the consent for this purpose and LLM. It lapses if the description of what is sent has changed since."""
    params = {"purpose": purpose, "model": llm_name, "sends": describe_what_is_sent(purpose).text()}
    return next(iter(fetch(tx, Grant, SQL["covering_consent"], params)), None)


def list_consents(ctx: Context) -> list[Consent]:
    llm = ctx.clients.model()
    consents = []
    with ctx.warehouse.read() as tx:
        stored = {row.purpose: row.model for row in tx.execute(SQL["consents"])}
        for purpose in PURPOSES:
            name = llm.name if llm else stored.get(purpose)
            row = find_consent(tx, purpose, name) if name else None
            granted = (True, row.granted_by, row.granted_at) if row else ()
            consents.append(Consent(purpose, describe_what_is_sent(purpose), name, *granted))
    return consents


def grant(ctx: Context, user: str, purpose: Purpose) -> Consent:
    """Record consent for the LLM that the connection names now."""
    llm = ctx.clients.model()
    if llm is None:
        raise failure("model.no_connection")
    consent = {"purpose": purpose, "model": llm.name, "sends": describe_what_is_sent(purpose).text(), "user": user}
    with deciding(ctx, user) as decision:
        decision.lock("model")
        decision.record("grant_consent", resource_id("model", purpose), model=llm.name)
        decision.tx.execute(SQL["revoke"], consent)
        decision.tx.execute(SQL["grant"], consent)
    return Consent(purpose, describe_what_is_sent(purpose), llm.name, ctx.persist, user)


def revoke(ctx: Context, user: str, purpose: Purpose) -> None:
    """Withdraw consent. No call starts after this, even in a run that is under way."""
    with deciding(ctx, user) as decision:
        decision.lock("model")
        if purpose not in {row.purpose for row in decision.tx.execute(SQL["consents"])}:
            raise failure("model.nothing_to_revoke", purpose=purpose)
        decision.record("revoke_consent", resource_id("model", purpose))
        decision.tx.execute(SQL["revoke"], {"purpose": purpose, "user": user})
