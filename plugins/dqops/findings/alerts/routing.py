"""Which channel has yet to hear of which finding.

Delivery is kept per channel. So one that is down repeats nothing on the others, and a run from a laptop that has no
connections costs the real channels no alert.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dqops.core.context import Channel, Context
from dqops.core.queries import queries
from dqops.core.summary import Summary
from dqops.findings.alerts.digest import Part, digest
from dqops.findings.triage import OpenFinding
from dqops.messages.errors import DqopsError
from dqops.settings.alerts import LOG

SQL = queries("findings/alerts/outbox")


@dataclass(frozen=True)
class Mail:
    """What one channel is to be sent. A channel that cannot even be set up is its error."""

    name: str
    channel: Channel | DqopsError | None
    pending: Sequence[OpenFinding]
    parts: Sequence[Part]

    @property
    def summary(self) -> Summary:
        withheld = sum(len(part.withheld) for part in self.parts)
        return {"pending": len(self.pending), "withheld": withheld, "messages": len(self.parts)}


def outgoing(ctx: Context, *, urgent_only: bool) -> list[Mail]:
    """What would be sent now. The urgent are the findings that cannot wait for the chain, and failed deliveries."""
    with ctx.warehouse.read() as tx:
        rows = tx.execute(SQL["alertable"], {"urgent": urgent_only}).fetchall()
    mail, routed = [], set()
    for name, destination in ctx.settings.alerts.destinations.items():
        taken = [row for row in rows if destination.takes(row.severity, row.owner, row.resource_id)]
        try:
            channel: Channel | DqopsError | None = ctx.clients.channel(destination) if taken else None
        except DqopsError as error:
            channel = error
        if channel:
            routed |= {row.id for row in taken}
            mail.append(_mail(ctx, name, channel, taken, urgent_only))
    untold = [row for row in rows if row.id not in routed and "told" not in row.deliveries.values()]
    return [*mail, _mail(ctx, LOG, None, untold, urgent_only)]


def _mail(ctx: Context, name: str, channel: Channel | DqopsError | None, rows: list[Any], urgent_only: bool) -> Mail:
    language = ctx.settings.language
    due = (row for row in rows if _is_due(row, name, urgent_only))
    pending = [OpenFinding.from_row(row, language, with_values=name != LOG) for row in due]  # viewers read logs
    link = ctx.clients.link("findings") if pending else None
    return Mail(name, channel, pending, digest(pending, ctx.settings.alerts.max_per_run, language, link))


def _is_due(row: Any, channel: str, urgent_only: bool) -> bool:
    state = row.deliveries.get(channel)
    if urgent_only:
        return state == "queued" or (state is None and row.alert == "now")
    return bool(state != "told")
