"""Say what some findings affect downstream, who owns that, and what changed just before."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC
from typing import NamedTuple

from dqops.core.database import fetch
from dqops.core.resources import kind_of
from dqops.findings.lineage.faults import Fault
from dqops.findings.lineage.graph import LIMITS, SQL, Lineage
from dqops.findings.lineage.incidents import EFFECT_WITHIN, EXPLAINS, STAYS_IN_PLACE, Change, Incidents, Member
from dqops.messages import Message, message

MAX_CHANGES = 3  # in one line


class Dashboard(NamedTuple):
    """An exposure of dbt."""

    name: str
    owner: str | None
    url: str | None


@dataclass(frozen=True)
class Impact:
    affected: Sequence[str]
    """Resources, nearest first."""
    dashboards: Sequence[Dashboard]
    owners: Sequence[str]
    changes: Sequence[Change]
    """Code before data, and the newest first."""

    def describe(self) -> Iterator[Message]:
        """Yield a line for each part that is not empty. They hold names only, so anyone may read them."""
        if self.affected:
            yield message("incidents.affected", resources=self.affected)
        if self.dashboards:
            yield message("incidents.dashboards", names=[each.name for each in self.dashboards])
        if self.owners:
            yield message("incidents.owners", owners=self.owners)
        if self.changes:
            yield message("incidents.changes", changes=[describe_change(each) for each in self.changes[:MAX_CHANGES]])


def describe_change(change: Change) -> Message:
    at = f"{change.changed_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    return message(f"incidents.new_{change.kind}", resource=change.resource_id, detail=change.detail, at=at)


def find_impact(incidents: Incidents, members: Sequence[Member]) -> Impact:
    lineage = incidents.lineage
    roots = [member for member in members if not member.cause and any(each.kind in EXPLAINS for each in member.spreads)]
    if not roots:  # such as a stage that crashed
        return Impact((), (), (), ())
    origins, places = [root.place for root in roots], {member.place for member in members}
    reached = places | _list_reached(lineage, {fault for member in members for fault in member.spreads})
    after = [each for each in lineage.list_downstream(*origins) if each in reached and each not in origins]
    seen = [root.row.first_seen_at for root in roots]
    since, until = min(seen) - EFFECT_WITHIN, max(seen)
    before = {*lineage.list_upstream(*origins), *places}
    with lineage.warehouse.read(**LIMITS) as tx:
        known = {row.resource_id: row for row in tx.execute(SQL["dbt"])}
        versions = fetch(tx, Change, SQL["new_versions"], {"resources": list(before), "since": since, "until": until})
    code = [each for each in incidents.code_changes if each.resource_id in before]
    code = [each for each in code if any(map(each.came_just_before, roots))]
    described = [known[each] for each in after if each in known]
    return Impact(
        affected=[each for each in after if kind_of(each) != "exposure"],
        dashboards=[Dashboard(row.name, row.owner, row.url) for row in described if row.kind == "exposure"],
        owners=sorted({row.owner for row in described if row.owner}),
        changes=sorted([*code, *versions], key=lambda each: (each.kind != "version", each.changed_at), reverse=True),
    )


def _list_reached(lineage: Lineage, faults: set[Fault]) -> set[str]:
    """List what may be wrong because of the faults. That includes a reader whose query could not be read."""
    partly: set[str] = set()
    wholly: set[str] = set()
    for fault in (fault for fault in faults if fault.kind in EXPLAINS and fault.kind not in STAYS_IN_PLACE):
        if fault.column is None or fault.kind == "repeats":
            wholly.add(fault.place)
            continue
        reach = lineage.follow_column(fault.place, fault.column)
        partly.update(reach.columns)
        wholly.update(reach.whole, reach.named if fault.kind == "missing" else ())  # such a query cannot run
    return partly.union(lineage.list_downstream(*wholly))
