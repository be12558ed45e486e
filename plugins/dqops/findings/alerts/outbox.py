"""Deliver alerts. A finding is queued before it is sent, and marked sent only after the channel has accepted it."""

import logging
from collections.abc import Iterator, Sequence
from datetime import datetime

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import Tx, lock
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.core.summary import Summary, merge
from dqops.findings import Evaluation, Finding
from dqops.findings.alerts.parts import MessagePart
from dqops.findings.alerts.routing import Mail, find_due_mail
from dqops.findings.redaction import Redacted
from dqops.findings.triage import OpenFinding
from dqops.messages import message
from dqops.messages.errors import DqopsError, Refusal

log = logging.getLogger(__name__)
SQL = queries("findings/alerts/outbox")
CHANNELS = resource_id("alerts", "channels")


def deliver(ctx: Context, *, urgent_only: bool) -> Summary:
    """Send what is pending. If a channel fails, its alerts stay pending and the run still succeeds."""
    with ctx.warehouse.write(lock_timeout="5min") as locking_tx:
        lock(locking_tx, "alerts")  # a second worker waits here, and then finds nothing pending
        mails = find_due_mail(ctx, urgent_only=urgent_only)
        with ctx.warehouse.write() as tx:
            for mail in mails:
                _mark(tx, mail, "queued", mail.pending)
                _mark(tx, mail, "folded", mail.covered)
        outcomes = {mail.name: _send(ctx, mail) for mail in mails}
        errors = {name: outcome.get("delivery_error") for name, outcome in outcomes.items()}
        undelivered = [_delivery_finding(name, error) for name, error in errors.items() if error is not None]
        findings.record(locking_tx, Evaluation("alert", [CHANNELS], undelivered))
    return merge(*(mail.summary for mail in mails), *outcomes.values())


def sent_messages(ctx: Context, since: datetime) -> list[str]:
    with ctx.warehouse.read() as tx:
        return [row.text for row in tx.execute(SQL["messages"], {"since": since})]


def _send(ctx: Context, mail: Mail) -> Summary:
    sent = 0
    try:
        for part in _send_parts(mail, mail.parts):
            _mark_delivered(ctx, mail, part)
            sent += len(part.reported)
    except DqopsError as error:
        log.error("The alert to %s is still pending. %s", mail.name, error)
        if seconds := error.message.params.get("retry_after"):
            with ctx.warehouse.write() as tx:
                tx.execute(SQL["pause"], {"channel": mail.name, "seconds": seconds})
        return {"sent": sent, "delivery_error": str(error)}
    return {"sent": sent}


def _send_parts(mail: Mail, parts: Sequence[MessagePart]) -> Iterator[MessagePart]:
    """Yield each message once the channel has accepted it. One that it refuses is sent in smaller pieces."""
    for part in parts:
        if isinstance(mail.channel, DqopsError):
            raise mail.channel
        try:
            if mail.channel:
                mail.channel.send(part.text)
            else:
                log.warning("No channel takes this alert. A log hides its values:\n%s", Redacted(part.text))
        except Refusal:
            if not (pieces := part.break_up()):
                raise  # the fault is not in the text
            yield from _send_parts(mail, pieces)
        else:
            yield part


def _delivery_finding(channel: str, error: str) -> Finding:
    problem = message("alerts.undelivered", channel=channel, error=error)
    return Finding(CHANNELS, "alert_delivery_failed", "critical", problem, key=channel, alert="never")


def _mark_delivered(ctx: Context, mail: Mail, part: MessagePart) -> None:
    with ctx.warehouse.write() as tx:
        _mark(tx, mail, "sent", [finding for finding in part.reported if finding.id not in mail.cause_ids])
        _mark(tx, mail, "folded", [finding for finding in part.reported if finding.id in mail.cause_ids])
        _mark(tx, mail, "held", [finding for finding in part.withheld if finding.severity == "critical"])
        _mark(tx, mail, "counted", [finding for finding in part.withheld if finding.severity != "critical"])
        tx.execute(SQL["keep_message"], {"channel": mail.name, "text": part.text})


def _mark(tx: Tx, mail: Mail, status: str, group: Sequence[OpenFinding]) -> None:
    if group:
        ids, severities = [finding.id for finding in group], [finding.severity for finding in group]
        causes = [mail.cause_ids[each] if status == "folded" else None for each in ids]
        marked = {"ids": ids, "severities": severities, "causes": causes}
        tx.execute(SQL["mark"], {"channel": mail.name, "status": status, **marked})
