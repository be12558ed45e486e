"""Decide, for each check, what is carried over from the last look and which rows are read.

Rows that passed still pass when some of them are gone, so a clean part is carried even after deletes and updates. A
part with failing rows is carried only if it has lost none of its rows.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from dqops.quality.checks import rules
from dqops.quality.checks.carrying.memory import Tally
from dqops.quality.checks.carrying.statements import Tallier
from dqops.quality.checks.executor import MAX_BATCH
from dqops.quality.checks.postgres import KEY_SETTINGS, SCAN_SETTINGS
from dqops.quality.checks.probes import Probe
from dqops.sql.delta import NEW_ROWS_SETTINGS, Delta
from dqops.sql.names import Relation

MAX_NEW_KEYS = 0.15  # past this share of new rows, sorting all keys is faster than looking the new ones up
# The planner can only guess how many rows match. Few would mean a nested loop, and many a scan without workers.
LOOKUP_SETTINGS = NEW_ROWS_SETTINGS | SCAN_SETTINGS | {"enable_mergejoin": "off", "enable_nestloop": "off"}


@dataclass(frozen=True)
class Step:
    """A statement, whose tallies add to the `carried` ones. There is no `sql` if there is nothing to read."""

    probes: Sequence[Probe]
    carried: Mapping[int, Tally]
    rows_read: int
    sql: str | None = None
    settings: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Planner:
    tallier: Tallier
    delta: Delta
    parents: Mapping[Relation, Delta]
    earlier: Mapping[int, Tally]
    """What the last look found, by the probe's position."""

    def plan(self, probes: Sequence[Probe]) -> Iterator[Step]:
        """Queries and keys come first, because they take longest and workers seldom help with them."""
        yield from (self._plan_query(probe) for probe in probes if probe.is_user_sql and probe.shape != "row")
        yield from (self._plan_key(probe) for probe in probes if probe.shape == "duplicates")
        yield from self._plan_row_checks([probe for probe in probes if probe.shape == "row"])
        for probe in probes:
            if probe.shape == "join":
                yield self._read_rows([probe], self._find_stale_parts(probe))
            elif isinstance(probe.check.rule, rules.Age):
                yield self._plan_newest(probe)

    @property
    def _all_parts(self) -> set[int]:
        return set(self.delta.rows)

    def _plan_row_checks(self, probes: Sequence[Probe]) -> Iterator[Step]:
        """Make at most two scans: one of the new rows, and one for the checks that need more."""
        stale = {probe.position: self._find_stale_parts(probe) for probe in probes}
        for needs_more in (True, False):
            group = [probe for probe in probes if (stale[probe.position] != self.delta.unknown) == needs_more]
            whole = {oid for probe in group for oid in stale[probe.position]}
            if not all(self._has_samples(self._carry(probe, whole)) for probe in group):
                whole = self._all_parts
            for start in range(0, len(group), MAX_BATCH):
                yield self._read_rows(group[start : start + MAX_BATCH], whole)

    def _find_stale_parts(self, probe: Probe) -> set[int]:
        """The parts whose old rows have to be read again."""
        earlier, rule = self.earlier.get(probe.position), probe.check.rule
        parent = self.parents[rule.parent] if isinstance(rule, rules.Orphans) else None
        if earlier is None or (parent and not parent.lost_nothing):
            return self._all_parts
        failing = self._all_parts & earlier.failed.keys()
        stale = self.delta.unknown | (failing - self.delta.intact)
        may_have_adopted = parent and not parent.is_unchanged
        return stale | failing if may_have_adopted or not self._has_samples(self._carry(probe, stale)) else stale

    def _carry(self, probe: Probe, whole: set[int]) -> Tally:
        earlier, kept = self.earlier.get(probe.position, Tally()), self._all_parts - whole
        failed = {oid: rows for oid, rows in earlier.failed.items() if oid in kept}
        return Tally(failed, tuple(address for address in earlier.addresses if address[0] in kept))

    def _has_samples(self, tally: Tally) -> bool:
        return len(tally.addresses) >= min(tally.failed_rows, self.tallier.max_samples)

    def _read_rows(self, probes: Sequence[Probe], whole: set[int]) -> Step:
        carried = {probe.position: self._carry(probe, whole) for probe in probes}
        rows = self.delta.count_rows(whole)
        sql = self.tallier.rows_sql(probes, self.delta.source(whole)) if rows else None
        settings = self._choose_settings(whole) | (SCAN_SETTINGS if probes[0].shape == "row" else {})
        return Step(probes, carried, rows, sql, settings)

    def _choose_settings(self, whole: set[int]) -> dict[str, str]:
        return {} if whole == self._all_parts else NEW_ROWS_SETTINGS

    def _plan_key(self, probe: Probe) -> Step:
        delta, earlier = self.delta, self.earlier.get(probe.position)
        new_rows, all_rows = delta.count_rows(delta.unknown), delta.count_rows(self._all_parts)
        stands = earlier and (delta.lost_nothing or not earlier.failed_rows) and self._has_samples(earlier)
        if not earlier or not stands or new_rows > MAX_NEW_KEYS * all_rows:
            return Step([probe], {probe.position: Tally()}, all_rows, self.tallier.all_keys_sql(probe), KEY_SETTINGS)
        sql = self.tallier.new_keys_sql(probe, delta.source(delta.unknown), delta.is_new) if new_rows else None
        return Step([probe], {probe.position: earlier}, new_rows, sql, LOOKUP_SETTINGS)

    def _plan_newest(self, probe: Probe) -> Step:
        earlier = self.earlier.get(probe.position) if self.delta.lost_nothing else None
        whole = self.delta.unknown if earlier else self._all_parts
        sources = [self.delta.source(whole), self.delta.source_at(earlier.addresses if earlier else ())]
        sql = self.tallier.newest_sql(probe, sources)
        return Step([probe], {probe.position: Tally()}, self.delta.count_rows(whole), sql, self._choose_settings(whole))

    def _plan_query(self, probe: Probe) -> Step:
        if self.delta.is_unchanged and probe.position in self.earlier:
            return Step([probe], {probe.position: self.earlier[probe.position]}, 0)
        all_rows = self.delta.count_rows(self._all_parts)
        return Step([probe], {probe.position: Tally()}, all_rows, self.tallier.query_sql(probe))


def add_tallies(carried: Tally, found: Tally, max_samples: int) -> Tally:
    if carried == Tally():
        return found
    failed = {oid: carried.failed.get(oid, 0) + found.failed.get(oid, 0) for oid in {*carried.failed, *found.failed}}
    addresses = tuple(dict.fromkeys(carried.addresses + found.addresses))[: max(max_samples, len(carried.addresses))]
    added = Tally({oid: rows for oid, rows in failed.items() if rows}, addresses, found.value)
    return replace(added, value=str(int(carried.value) + int(found.value or 0))) if carried.value else added
