"""Work out which findings each channel has not been sent yet.

Delivery is tracked per channel. So a channel that is down causes no repeats on the others, and a run on a laptop
without connections does not use up the real channels' alerts.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC
from typing import Any, NamedTuple

from dqops.core.context import Channel, Context
from dqops.core.queries import queries
from dqops.core.summary import Summary
from dqops.findings import Urgency
from dqops.findings.alerts.digest import digest
from dqops.findings.alerts.folding import Causes, Folding
from dqops.findings.alerts.parts import MessagePart, pack
from dqops.findings.triage import OpenFinding
from dqops.messages import Language, message
from dqops.messages.errors import DqopsError, failure
from dqops.settings.alerts import LOG, Destination

SQL = queries("findings/alerts/outbox")


@dataclass(frozen=True)
class Mail:
    """The messages due to one channel. `channel` is None for the log, or the reason why it cannot be used."""

    name: str
    channel: Channel | DqopsError | None
    pending: Sequence[OpenFinding]
    parts: Sequence[MessagePart]
    covered: Sequence[OpenFinding]
    """The findings that are not sent, because the channel has heard of their cause."""
    cause_ids: Mapping[int, int]
    """For each finding that is an effect, the id of its cause."""

    @property
    def summary(self) -> Summary:
        withheld = sum(len(part.withheld) for part in self.parts)
        counts: Summary = {"pending": len(self.pending), "withheld": withheld, "messages": len(self.parts)}
        return counts | ({"folded": len(self.cause_ids)} if self.cause_ids else {})


class _Route(NamedTuple):
    """A channel, and the rows of `alertable` that it takes."""

    name: str
    channel: Channel | DqopsError | None
    destination: Destination
    rows: list[Any]

    def list_due(self, urgent_only: bool) -> list[Any]:
        return [row for row in self.rows if _is_due(row.deliveries.get(self.name), row.alert, urgent_only)]


def find_due_mail(ctx: Context, *, urgent_only: bool) -> list[Mail]:
    """Return what is due to each channel. Urgent means failed deliveries, and findings that must not wait."""
    routes = _find_routes(ctx, urgent_only)
    causes = Causes(ctx, {row.id for route in routes for row in route.list_due(urgent_only)})
    if urgent_only and causes.due:
        routes = _find_routes(ctx, urgent_only=False)  # an urgent finding takes the rest of its incident along
    return [_compose_mail(ctx, route, causes, urgent_only) for route in routes]


def _find_routes(ctx: Context, urgent_only: bool) -> list[_Route]:
    with ctx.warehouse.read() as tx:
        rows = tx.execute(SQL["alertable"], {"urgent": urgent_only}).fetchall()
        pauses = dict(tx.execute(SQL["pauses"]).fetchall())
    routes, routed = [], set()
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
            routes.append(_Route(name, channel, destination, taken))
    unrouted = [row for row in rows if row.id not in routed and "told" not in row.deliveries.values()]
    return [*routes, _Route(LOG, None, Destination(), unrouted)]


def _compose_mail(ctx: Context, route: _Route, causes: Causes, urgent_only: bool) -> Mail:
    language, due = ctx.settings.language, route.list_due(urgent_only)
    covered = causes.find_covered(route.name, due)
    told = {row.id: row for row in due if row.id not in covered}
    if incidents := {causes.incident_of(each) for each in told} - {None}:
        told |= {row.id: row for row in route.list_due(urgent_only=False) if causes.incident_of(row.id) in incidents}
    pending = [_render(row, route, language) for row in told.values()]
    outlived = {each for each, row in told.items() if route.name in row.outlived and not causes.cause_of(each)}
    note = message("incidents.outlived").text(language)
    pending = [replace(each, message=f"{each.message}\n  {note}") if each.id in outlived else each for each in pending]
    old = {row.id for row in route.rows if row.deliveries.get(route.name) == "held"}
    link = ctx.clients.link("findings") if pending else None
    folding = Folding(causes, lambda row: _show_cause(row, route, language))
    blocks = digest(pending, ctx.settings.alerts.max_per_run, language, link, old, folding)
    silent = [_render(row, route, language) for row in due if row.id in covered]
    cause_ids = {each: cause for each in told if (cause := causes.cause_of(each))} | covered
    return Mail(route.name, route.channel, pending, pack(blocks, route.destination.length_limit), silent, cause_ids)


def _render(row: Any, route: _Route, language: Language) -> OpenFinding:
    finding = OpenFinding.from_row(row, language, with_values=route.name != LOG)
    return replace(finding, key="") if route.name == LOG else finding  # viewers read logs, and a key may quote the data


def _show_cause(row: Any, route: _Route, language: Language) -> str:
    """A cause's message may quote the data, so a channel for other owners or resources gets only its name."""
    is_its_own = route.destination.takes("critical", row.owner, row.resource_id)
    text = f": {_render(row, route, language).message}" if is_its_own else ""
    return f"{row.resource_id}{text} [{row.detector}]"


def _is_due(delivery: str | None, urgency: Urgency, urgent_only: bool) -> bool:
    if urgent_only:
        return delivery == "queued" or (delivery is None and urgency == "now")
    return delivery != "told"
