"""Decide, for one channel, which findings travel with their cause, and which its earlier alert already covers."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dqops.core.context import Context
from dqops.core.queries import queries
from dqops.core.resources import kind_of
from dqops.findings.lineage.impact import find_impact
from dqops.findings.lineage.incidents import HOLDS, REVIEW, Incident, Incidents, Member
from dqops.findings.triage import OpenFinding
from dqops.messages import Message, message
from dqops.messages.errors import describe

log = logging.getLogger(__name__)
SQL = queries("findings/alerts/outbox")


@dataclass
class Causes:
    """What one run knows of causes. Nothing is read until an alert is due, and no failure here holds one up."""

    ctx: Context
    due: Collection[int]

    @cached_property
    def incidents(self) -> Incidents | None:
        try:
            return Incidents(self.ctx.warehouse, around=self.due)
        except Exception as error:
            log.error("The lineage could not be read, so each finding is alerted by itself. %s", describe(error))
            return None

    @cached_property
    def told(self) -> dict[tuple[int, str], str]:
        """The worst severity at which each channel has heard of each open finding."""
        with self.ctx.warehouse.read() as tx:
            return {(row.finding_id, row.channel): row.severity for row in tx.execute(SQL["told"])}

    def incident_of(self, finding_id: int) -> Incident | None:
        """The finding's incident, if that has other findings."""
        incident = self.incidents and self.incidents.by_finding.get(finding_id)
        return incident if incident and incident.has_spread else None

    def member(self, finding_id: int) -> Member | None:
        return self.incidents.members.get(finding_id) if self.incidents else None

    def cause_of(self, finding_id: int) -> int | None:
        member = self.member(finding_id)
        return member.cause.row.id if member and member.cause else None

    def find_covered(self, channel: str, due: Sequence[Any]) -> dict[int, int]:
        """Map each finding that needs no alert of its own to the cause that the channel has heard of.

        If any finding of an incident is news, its alert is sent anyway, and has them all.
        """
        covers = {row.id: self._find_cover(channel, row) for row in due}
        news = {self.incident_of(each) for each, cover in covers.items() if cover is None}
        return {each: cover for each, cover in covers.items() if cover and self.incident_of(each) not in news}

    def _find_cover(self, channel: str, row: Any) -> int | None:
        """A warning never covers what is critical, nor does a cause that may account for only a part of it.

        Nothing covers a hold, because it waits for a person.
        """
        member = self.member(row.id)
        if not member or row.detector in HOLDS or (row.severity == "critical" and not member.is_certain):
            return None
        for cause in member.causes:
            told = self.told.get((cause.row.id, channel))
            if told and (row.severity == "warn" or told == cause.row.severity == "critical"):
                return int(cause.row.id)
        return None


@dataclass(frozen=True)
class Folding:
    """How one channel's findings are laid out as items."""

    causes: Causes
    show_cause: Callable[[Any], str]
    """Writes a cause that this alert does not report, with as much as the channel may see."""

    def name_item(self, finding: OpenFinding) -> tuple[str, int | str | None]:
        """Return the title of the finding's item, and what sets it apart from other items of that title."""
        if not (incident := self.causes.incident_of(finding.id)):
            return finding.cause, finding.owner if kind_of(finding.cause) == "contract" else None
        root = incident.root.row
        return (root.cause, None) if kind_of(root.cause) == "portal" else (incident.name, root.id)

    def rank(self, finding: OpenFinding) -> tuple[bool, bool, bool, int]:
        """Order an item's findings: causes first, then the critical effects, nearest first."""
        depth = len(member.causes) if (member := self.causes.member(finding.id)) else 0
        is_effect = depth > 0
        return is_effect, is_effect and finding.severity != "critical", is_effect and finding.check == REVIEW, depth

    def introduce(self, item: Sequence[OpenFinding]) -> list[Message]:
        roots = {each.root.row.id: each.root.row for each in self._list_incidents(item)}
        missing = sorted(roots.keys() - {finding.id for finding in item})
        return [message("incidents.caused_by", finding=self.show_cause(roots[each])) for each in missing]

    def conclude(self, item: Sequence[OpenFinding]) -> list[Message]:
        """Say what the item affects, what changed before it, and where its incident is shown."""
        incidents = self._list_incidents(item)
        members = [member for finding in item if (member := self.causes.member(finding.id))]
        members += [member for each in incidents for member in each.members]
        try:
            lines = list(find_impact(self.causes.incidents, members).describe()) if self.causes.incidents else []
        except Exception as error:
            log.error("What an alert affects could not be read. %s", describe(error))
            lines = []
        if len(incidents) == 1 or (lines and len(item) == 1):
            shown = incidents[0].root.row.id if incidents else item[0].id
            link = self.causes.ctx.clients.link(f"incidents/{shown}")
            lines.append(message("incidents.see_page" if link else "incidents.see_command", link=link, id=shown))
        return lines

    def _list_incidents(self, item: Sequence[OpenFinding]) -> list[Incident]:
        return list(dict.fromkeys(filter(None, (self.causes.incident_of(finding.id) for finding in item))))
