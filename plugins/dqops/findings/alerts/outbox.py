"""The outbox. A finding is queued before it is sent, and marked sent only after the channel has accepted it."""

import logging
from collections.abc import Sequence
from datetime import datetime

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import Tx, lock
from dqops.core.queries import queries
from dqops.core.summary import Summary, merge
from dqops.findings import Evaluation, Finding
from dqops.findings.alerts.digest import Part
from dqops.findings.alerts.routing import Mail, outgoing
from dqops.findings.triage import OpenFinding
from dqops.messages import message
from dqops.messages.errors import DqopsError

log = logging.getLogger(__name__)
SQL = queries("findings/alerts/outbox")
CHANNELS = "alerts::channels"


def deliver(ctx: Context, *, urgent_only: bool) -> Summary:
    """Send what is pending. A channel that fails costs no finding its alert, and does not fail the run."""
    with ctx.warehouse.write(lock_timeout="2min") as turn:
        lock(turn, "alerts")  # a second worker waits here, and then finds nothing pending
        mail = outgoing(ctx, urgent_only=urgent_only)
        with ctx.warehouse.write() as tx:
            for each in mail:
                _mark(tx, each.name, "queued", each.pending)
        outcomes = {each.name: _send(ctx, each) for each in mail}
        undelivered = [
            _undelivered(name, outcome["delivery_error"])
            for name, outcome in outcomes.items()
            if "delivery_error" in outcome
        ]
        findings.record(turn, Evaluation("alert", [CHANNELS], undelivered))
    return merge(*(each.summary for each in mail), *outcomes.values())


def sent_messages(ctx: Context, since: datetime) -> list[str]:
    with ctx.warehouse.read() as tx:
        return [row.text for row in tx.execute(SQL["messages"], {"since": since})]


def _send(ctx: Context, mail: Mail) -> Summary:
    sent = 0
    try:
        for part in mail.parts:
            if isinstance(mail.channel, DqopsError):
                raise mail.channel
            if mail.channel:
                mail.channel.send(part.text)
            else:
                log.warning("No channel takes this alert:\n%s", part.text)
            _settle(ctx, mail.name, part)
            sent += len(part.told)
    except DqopsError as error:
        log.error("The alert to %s is still pending. %s", mail.name, error)
        return {"sent": sent, "delivery_error": str(error)}
    return {"sent": sent}


def _undelivered(channel: str, error: str) -> Finding:
    said = message("alerts.undelivered", channel=channel, error=error)
    return Finding(CHANNELS, "alert_delivery_failed", "critical", said, key=channel, alert="never")


def _settle(ctx: Context, channel: str, part: Part) -> None:
    with ctx.warehouse.write() as tx:
        _mark(tx, channel, "sent", part.told)
        _mark(tx, channel, "held", [finding for finding in part.withheld if finding.severity == "critical"])
        _mark(tx, channel, "counted", [finding for finding in part.withheld if finding.severity != "critical"])
        tx.execute(SQL["keep_message"], {"channel": channel, "text": part.text})


def _mark(tx: Tx, channel: str, status: str, group: Sequence[OpenFinding]) -> None:
    ids, severities = [each.id for each in group], [each.severity for each in group]
    tx.execute(SQL["mark"], {"channel": channel, "status": status, "ids": ids, "severities": severities})
