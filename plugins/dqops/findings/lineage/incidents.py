"""Gather the open findings into incidents: a finding, and those downstream that it explains.

A finding is folded into an incident only if the incident explains each of its faults: by kind, column, size and time.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Any, NamedTuple

from dqops.core.database import Tx, Warehouse, fetch
from dqops.core.resources import SEPARATOR, kind_of, name_of
from dqops.findings.lineage.faults import Fault, Kind, read_faults, read_result
from dqops.findings.lineage.graph import LIMITS, SQL, Lineage

EFFECT_WITHIN = timedelta(days=3)  # after its cause, so that it covers a weekend
NOTICED_WITHIN = timedelta(hours=26)  # a contract may see the effect before the nightly chain sees the cause
MAX_GROWTH = 2  # of a count on its way downstream: one check counts a repeated key, and another its two rows
LONGEST_INCIDENT = 3 * EFFECT_WITHIN

EXPLAINS: Mapping[Kind, Sequence[Kind]] = {
    "missing": ("missing", "no_column", "absent", "empty"),  # a stack of tables fills a lost column with NULLs
    "retyped": ("retyped", "wrong_type"),
    "empty": ("empty",),
    "amounts": ("amounts",),
    "labels": ("labels",),
    "repeats": ("repeats", "more"),
    "fewer": ("fewer",),
    "more": ("more",),
    "invalid": (),  # it affects what is downstream, but nothing tells how
    "stale": ("stale",),
    "stopped": ("stale", "absent"),
    "absent": ("absent",),
    "unbuilt": ("unbuilt",),
    "check": ("check",),
}
STAYS_IN_PLACE = ("unbuilt", "check")
# These follow from their cause whatever its size. A few NULLs upstream do not account for many downstream.
CERTAIN = ("missing", "no_column", "retyped", "wrong_type", "absent", "stale", "unbuilt", "check")
HOLDS = ("load_held", "mart_held")
STOPPING_CHECKS = (*HOLDS, "load_failed", "load_rejected", "mart_build_failed", "dbt_model_failed")
REVIEW = "contract_review"


class Change(NamedTuple):
    """A new `version` of a source, or new code of a `model` or a `mart`."""

    resource_id: str
    changed_at: datetime
    kind: str
    detail: str | None

    def came_just_before(self, member: "Member") -> bool:
        """A finding has the time of its transaction, which begins a moment before the build that it is about."""
        return bool(-timedelta(minutes=1) <= member.row.first_seen_at - self.changed_at <= EFFECT_WITHIN)


@dataclass(eq=False)
class Member:
    """A finding, as a part of an incident."""

    row: Any
    """Of `dqops.open_findings`."""
    place: str
    faults: Sequence[Fault]
    """What a cause would have to explain."""
    spreads: Sequence[Fault]
    """What it passes on. A held build's faults are not served, so it passes on only that it stopped."""
    cause: "Member | None" = None

    @property
    def causes(self) -> list["Member"]:
        """Its cause, that one's cause, and so on."""
        found: list[Member] = []
        while cause := (found[-1] if found else self).cause:
            found.append(cause)
        return found

    @property
    def is_certain(self) -> bool:
        return all(fault.kind in CERTAIN for fault in self.faults)


@dataclass(eq=False)
class Incident:
    """Findings with one cause. Each comes after its own cause, so the first is the most upstream."""

    members: list[Member] = field(default_factory=list)

    @property
    def root(self) -> Member:
        return self.members[0]

    @property
    def name(self) -> str:
        return self.root.place

    @property
    def severity(self) -> str:
        return "critical" if any(member.row.severity == "critical" for member in self.members) else "warn"

    @property
    def has_spread(self) -> bool:
        return len(self.members) > 1


class Incidents:
    """The incidents of all open findings but those that are muted or `info`. Most have a single finding.

    With `around`, some findings' ids, only the findings that opened near them in time are read.
    """

    def __init__(self, warehouse: Warehouse, around: Collection[int] | None = None) -> None:
        self.lineage = Lineage(warehouse)
        with warehouse.read(**LIMITS) as tx:
            members = _read_members(tx, around)
            since = min((each.row.first_seen_at for each in members), default=None)
            self.code_changes = fetch(tx, Change, SQL["code_changes"], {"since": since and since - EFFECT_WITHIN})
        self.members = {member.row.id: member for member in members}
        self.by_finding: dict[int, Incident] = {}
        self._link(members)
        self._release_single_resources()
        self._join_reviews(members)

    def list_spread(self) -> list[Incident]:
        """List those with more than one finding, newest first."""
        incidents = {each.root.row.id: each for each in self.by_finding.values() if each.has_spread}
        return [incidents[root] for root in sorted(incidents, reverse=True)]

    def _link(self, members: Sequence[Member]) -> None:
        downstream = {place: self.lineage.list_downstream(place) for place in {each.place for each in members}}
        faulty = {fault.place for member in members for fault in member.faults if fault.kind != "other"}
        # Columns are followed only as far as there are findings to explain.
        on_the_way = set(self.lineage.list_upstream(*faulty))
        self._follow = cache(partial(self.lineage.follow_column, within=on_the_way))
        suspects: dict[str, list[tuple[Member, Fault]]] = defaultdict(list)
        # Whatever is upstream has more after it, so a cause is placed before its effects.
        for member in sorted(members, key=lambda each: (-len(downstream[each.place]), _rank_in_place(each))):
            member.cause = self._find_cause(member, suspects)
            self._add(member)
            for fault in (fault for fault in member.spreads if EXPLAINS.get(fault.kind)):
                reached = [member.place] if fault.kind in STAYS_IN_PLACE else downstream[member.place]
                for place in faulty.intersection(reached):
                    suspects[place].append((member, fault))

    def _add(self, member: Member) -> None:
        incident = self.by_finding[member.cause.row.id] if member.cause else Incident()
        incident.members.append(member)
        self.by_finding[member.row.id] = incident

    def _find_cause(self, member: Member, suspects: Mapping[str, Sequence[tuple[Member, Fault]]]) -> Member | None:
        """Return its nearest cause in the first incident that explains all of its faults."""
        nearest: dict[Incident, Member] | None = None
        for fault in member.faults:
            found = {
                self.by_finding[suspect.row.id]: suspect
                for suspect, spread in suspects.get(fault.place, ())
                if _is_in_time(suspect, member) and self._explains(spread, fault, member)
            }
            nearest = found if nearest is None else {each: nearest[each] for each in nearest if each in found}
        return next(iter((nearest or {}).values()), None)

    def _explains(self, cause: Fault, effect: Fault, member: Member) -> bool:
        if effect.kind not in EXPLAINS[cause.kind]:
            return False
        if cause.days and effect.days and (cause.days[0] > effect.days[1] or effect.days[0] > cause.days[1]):
            return False
        if cause.count and effect.count and effect.count > MAX_GROWTH * cause.count:
            return False
        if effect.kind not in CERTAIN and self._has_new_code_between(cause.place, effect.place, member):
            return False
        if cause.column is None:
            return True
        if cause.kind in STAYS_IN_PLACE:
            return cause.column == effect.column
        reach = self._follow(cause.place, cause.column)
        columns, named = reach.columns.get(effect.place, ()), reach.named.get(effect.place, ())
        match effect.kind:
            case "no_column":
                return effect.column in named or effect.column in columns
            case "wrong_type":
                return bool(named)
            case "absent":  # dropping a column with CASCADE drops the views that use it
                return effect.place != cause.place and bool(columns or named)
            case "more":
                return bool(columns)
        return effect.column in columns

    def _has_new_code_between(self, cause: str, effect: str, member: Member) -> bool:
        """Whether code on the way from the cause changed just before, and so may be the real cause."""
        changed = {each.resource_id for each in self.code_changes if each.came_just_before(member)}
        changed = changed.intersection(self.lineage.list_downstream(cause)[1:]) if changed else changed
        return bool(changed) and effect in self.lineage.list_downstream(*changed)

    def _release_single_resources(self) -> None:
        """Undo the incidents whose findings are all on one resource. They are one item of an alert anyway."""
        for incident in self.list_spread():
            if len({member.row.resource_id for member in incident.members}) == 1:
                for member in incident.members:
                    member.cause = None
                    self._add(member)

    def _join_reviews(self, members: Sequence[Member]) -> None:
        """Put a contract's review notice in the incident that holds all of its failing checks, if one does."""
        checks = defaultdict(list)
        for member in (each for each in members if each.row.detector != REVIEW and each.row.alert != "never"):
            checks[member.row.cause].append(member)
        for notice in (each for each in members if each.row.detector == REVIEW):
            failing = checks[notice.row.resource_id]
            incidents = {self.by_finding[each.row.id] for each in failing}
            if len(incidents) == 1 and incidents.pop().has_spread:
                notice.cause, notice.faults = failing[0], [fault for each in failing for fault in each.faults]
                self._add(notice)


def _is_in_time(cause: Member, effect: Member) -> bool:
    return bool(-NOTICED_WITHIN <= effect.row.first_seen_at - cause.row.first_seen_at <= EFFECT_WITHIN)


def _rank_in_place(member: Member) -> tuple[bool, bool, bool, int]:
    """Order the findings of one place: drift, then a stop, then what was observed. One that blames another is last."""
    blames_another = any(fault.place != member.place for fault in member.faults)
    return blames_another, member.row.mode != "drift", member.row.detector not in STOPPING_CHECKS, member.row.id


def _read_members(tx: Tx, around: Collection[int] | None) -> list[Member]:
    scope = {"around": around and list(around), "within": LONGEST_INCIDENT}
    members = [_make_member(row) for row in tx.execute(SQL["findings"], scope)]
    places = {place for each in members for place in (each.place, *(fault.place for fault in each.faults))}
    tables = {place: name_of(place) if kind_of(place) == "watch" else place for place in places}
    names = [name for name in set(tables.values()) if SEPARATOR not in name and "." in name]
    known = dict(tx.execute(SQL["resources"], {"names": names}).fetchall())
    resources = {place: known.get(name, place) for place, name in tables.items()}
    for each in members:
        each.place = resources[each.place]
        each.faults = [replace(fault, place=resources[fault.place]) for fault in each.faults]
        each.spreads = list(_list_spreads(each))
    return members


def _make_member(row: Any) -> Member:
    place = row.relation or row.resource_id
    if row.results:
        faults = [fault for result in row.results for fault in read_result(result, place)]
    elif row.detector == "source_late":
        faults = [Fault("stale", place)]
    else:
        faults = list(read_faults({"code": row.code, "params": row.params}, place))
    return Member(row, place, list(dict.fromkeys(faults)), ())


def _list_spreads(member: Member) -> Iterator[Fault]:
    if member.row.detector in STOPPING_CHECKS:
        yield from (Fault("stopped", member.place), Fault("unbuilt", member.place))
    else:
        yield from (fault for fault in member.faults if fault.place == member.place)
        yield from (Fault("check", member.place, result["id"].lower()) for result in member.row.results or ())
