"""The outbox. A finding is queued before it is sent, and marked sent only after the channel has accepted it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from dqops.alerts.digest import Part, digest
from dqops.core import findings
from dqops.core.context import Context
from dqops.core.database import Tx, lock
from dqops.core.errors import DqopsError
from dqops.core.findings import Evaluation, Finding
from dqops.core.messages import message
from dqops.core.queries import queries
from dqops.core.summary import Summary
from dqops.core.triage import OpenFinding

log = logging.getLogger(__name__)
SQL = queries("alerts/outbox")
CHANNEL = "alerts::channel"


@dataclass(frozen=True)
class Outgoing:
    pending: Sequence[OpenFinding]
    parts: Sequence[Part]

    @property
    def summary(self) -> Summary:
        withheld = sum(len(part.withheld) for part in self.parts)
        return {"pending": len(self.pending), "withheld": withheld, "messages": len(self.parts)}


def outgoing(ctx: Context, *, urgent_only: bool) -> Outgoing:
    """What would be sent now. The urgent are the findings that cannot wait for the chain, and failed deliveries."""
    language = ctx.settings.language
    with ctx.warehouse.read() as tx:
        pending = [OpenFinding.from_row(row, language) for row in tx.execute(SQL["pending"], {"urgent": urgent_only})]
    link = ctx.clients.link("findings") if pending else None
    return Outgoing(pending, digest(pending, ctx.settings.alerts.max_per_run, language, link))


def deliver(ctx: Context, *, urgent_only: bool) -> Summary:
    """Send what is pending. A channel that fails costs no finding its alert, and does not fail the run."""
    with ctx.warehouse.write(lock_timeout="2min") as turn:
        lock(turn, "alerts")  # a second worker waits here, and then finds nothing pending
        mail = outgoing(ctx, urgent_only=urgent_only)
        with ctx.warehouse.write() as tx:
            _mark(tx, "queued", mail.pending)
        sent, error = 0, None
        try:
            channel = ctx.clients.channel() if mail.parts else None
            for part in mail.parts:
                if channel:
                    channel.send(part.text)
                log.warning("Alert:\n%s", part.text)
                _settle(ctx, part)
                sent += len(part.told)
        except DqopsError as failure:
            error = str(failure)
            log.error("The alert is still pending. %s", error)
        undelivered = message("alerts.undelivered", error=error)
        found = [Finding(CHANNEL, "alert_delivery_failed", "critical", undelivered, alert="never")] if error else []
        findings.record(turn, Evaluation("alert", [CHANNEL], found))
    return mail.summary | {"sent": sent} | ({"delivery_error": error} if error else {})


def sent_messages(ctx: Context, since: datetime) -> list[str]:
    with ctx.warehouse.read() as tx:
        return [row.text for row in tx.execute(SQL["messages"], {"since": since})]


def _settle(ctx: Context, part: Part) -> None:
    with ctx.warehouse.write() as tx:
        _mark(tx, "sent", part.told)
        _mark(tx, "held", [finding for finding in part.withheld if finding.severity == "critical"])
        _mark(tx, "counted", [finding for finding in part.withheld if finding.severity != "critical"])
        tx.execute(SQL["keep_message"], {"text": part.text})


def _mark(tx: Tx, status: str, group: Sequence[OpenFinding]) -> None:
    ids, severities = [each.id for each in group], [each.severity for each in group]
    tx.execute(SQL["mark"], {"status": status, "ids": ids, "severities": severities})
