"""Work out which findings each channel has not been sent yet.

Delivery is tracked per channel. So a channel that is down causes no repeats on the others, and a run on a laptop
without connections does not use up the real channels' alerts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC
from typing import Any

from dqops.core.context import Channel, Context
from dqops.core.queries import queries
from dqops.core.summary import Summary
from dqops.findings import Urgency
from dqops.findings.alerts.digest import digest
from dqops.findings.alerts.parts import MessagePart, pack
from dqops.findings.triage import OpenFinding
from dqops.messages.errors import DqopsError, failure
from dqops.settings.alerts import LOG, MAX_LENGTH

SQL = queries("findings/alerts/outbox")


@dataclass(frozen=True)
class Mail:
    """The messages due to one channel. `channel` is None for the log, or the reason why it cannot be used."""

    name: str
    channel: Channel | DqopsError | None
    pending: Sequence[OpenFinding]
    parts: Sequence[MessagePart]

    @property
    def summary(self) -> Summary:
        withheld = sum(len(part.withheld) for part in self.parts)
        return {"pending": len(self.pending), "withheld": withheld, "messages": len(self.parts)}


def find_due_mail(ctx: Context, *, urgent_only: bool) -> list[Mail]:
    """Return what is due to each channel. Urgent means failed deliveries, and findings that must not wait."""
    with ctx.warehouse.read() as tx:
        rows = tx.execute(SQL["alertable"], {"urgent": urgent_only}).fetchall()
        pauses = dict(tx.execute(SQL["pauses"]).fetchall())
    mail, routed = [], set()
    for name, destination in ctx.settings.alerts.destinations.items():
        taken = [row for row in rows if destination.takes(row.severity, row.owner, row.resource_id)]
        try:
            channel: Channel | DqopsError | None = ctx.clients.channel(destination) if taken else None
        except DqopsError as error:
            channel = error
        if channel and name in pauses:
            channel = failure("alerts.paused", due=f"{pauses[name].astimezone(UTC):%Y-%m-%d %H:%M:%S %Z}")
        if channel:
            routed |= {row.id for row in taken}
            mail.append(_compose_mail(ctx, name, channel, taken, urgent_only, destination.length_limit))
    unrouted = [row for row in rows if row.id not in routed and "told" not in row.deliveries.values()]
    return [*mail, _compose_mail(ctx, LOG, None, unrouted, urgent_only, MAX_LENGTH)]


def _compose_mail(
    ctx: Context, name: str, channel: Channel | DqopsError | None, rows: list[Any], urgent_only: bool, max_length: int
) -> Mail:
    language = ctx.settings.language
    due = (row for row in rows if _is_due(row.deliveries.get(name), row.alert, urgent_only))
    pending = [OpenFinding.from_row(row, language, with_values=name != LOG) for row in due]
    if name == LOG:  # viewers read logs, and a key may quote the data too
        pending = [replace(finding, key="") for finding in pending]
    old = {row.id for row in rows if row.deliveries.get(name) == "held"}
    link = ctx.clients.link("findings") if pending else None
    blocks = digest(pending, ctx.settings.alerts.max_per_run, language, link, old)
    return Mail(name, channel, pending, pack(blocks, max_length))


def _is_due(delivery: str | None, urgency: Urgency, urgent_only: bool) -> bool:
    if urgent_only:
        return delivery == "queued" or (delivery is None and urgency == "now")
    return delivery != "told"
