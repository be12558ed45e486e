"""The drift stage: snapshot what is new or changed, and classify it against its reference."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import Tx, lock
from dqops.core.progress import progress
from dqops.core.summary import Summary, merge
from dqops.files.reader.health import judge
from dqops.findings import Unevaluated
from dqops.loading.drift import drift_findings, history
from dqops.loading.drift.capture import SQL, Capture, Table, capture, relations
from dqops.loading.drift.changes import changes_between
from dqops.loading.drift.history import Classified
from dqops.loading.drift.snapshot import Provenance, Snapshot
from dqops.loading.drift.verdict import classify
from dqops.quality.contracts.files import sensitive_columns
from dqops.quality.profile.model import Profile

WATCH = "watch::"
BATCH = 1000


@dataclass(frozen=True)
class Sweep:
    resources: Sequence[str]
    snapshots: Sequence[Snapshot]
    verdicts: Sequence[Classified]
    unchanged: Sequence[Snapshot]
    """Stored snapshots that still describe their tables, with the stamps that those have now."""
    gaps: Sequence[Unevaluated]
    since_last_run: Sequence[Any]
    """The stored verdicts that registration or a repair gave meanwhile. The summary counts them too."""

    @property
    def summary(self) -> Summary:
        verdicts = [*self.since_last_run, *(each.verdict for each in self.verdicts)]
        return merge(
            {
                "resources": len(self.resources),
                "snapshots": len(self.snapshots),
                "no_statistics": sum(snapshot.profile.source == "none" for snapshot in self.snapshots),
                **Counter(verdict.verdict for verdict in verdicts),
                "by_gate": dict(Counter(verdict.gate for verdict in verdicts if verdict.gate)),
                "abstained": dict(Counter(gate for verdict in verdicts for gate in verdict.abstained)),
                "changed": [
                    *(row.resource_id for row in self.since_last_run if row.signature),
                    *(each.snapshot.resource_id for each in self.verdicts if each.verdict.changes),
                ],
                "not_evaluated": len(self.gaps),
                "not_evaluated_reasons": [str(gap) for gap in self.gaps],
            }
        )


def resources(ctx: Context) -> list[str]:
    with ctx.warehouse.read() as tx:
        known = [row.resource_id for row in tx.execute(SQL["resources"], {"watch": list(ctx.settings.watch)})]
        return sorted({*known, *findings.resources_with_findings(tx, drift_findings.MODE)})


def plan(ctx: Context, ids: Sequence[str]) -> Sweep:
    with ctx.warehouse.read() as tx:
        wanted, readable = _wanted(tx, ids, ctx.settings.watch)
        references = history.references(tx, wanted)
        latest = history.latest(tx, [each.resource_id for each in wanted if each.version_id is None], references)
        meanwhile = tx.execute(history.SQL["since_last_run"], {"ids": list(ids)}).fetchall()
    captures = capture(ctx, readable)
    sensitive = {(each.schema, each.name): names for each, names in sensitive_columns(ctx).items()} if wanted else {}

    taken, verdicts, unchanged, gaps = [], [], [], []
    for blank in wanted:
        resource = blank.resource_id
        seen = captures.get(_table(blank)) if blank.storage else None
        snapshot = _filled(blank, seen) if seen else blank
        if seen and seen.gap:
            gaps.append(Unevaluated(resource, seen.gap, "semantic_drift"))
        reference = max(_eligible(references[resource], snapshot), key=lambda each: each.place, default=None)
        snapshot = _withheld(snapshot, reference, sensitive)
        if snapshot.version_id is None and resource in latest:
            if not seen or _adds_nothing(latest[resource], snapshot):
                unchanged.append(replace(latest[resource], stamp=snapshot.stamp))
                continue
            snapshot = _following(latest[resource], snapshot)
        taken.append(snapshot)
        latest[resource] = snapshot
        if seen and reference:
            verdicts.append(Classified(reference, snapshot, classify(reference, snapshot)))
        if seen and not snapshot.fault:
            references[resource].append(snapshot)
    return Sweep(ids, taken, verdicts, unchanged, gaps, meanwhile)


def apply(ctx: Context, sweep: Sweep) -> Summary:
    with ctx.warehouse.write(lock_timeout="60s") as tx:
        lock(tx, f"findings:{drift_findings.MODE}")  # also keeps two sweeps from writing the same rows at once
        history.store(tx, sweep.snapshots, sweep.verdicts)
        history.restamp(tx, sweep.unchanged)
        open_on = set(findings.resources_with_findings(tx, drift_findings.MODE))
        gaps = [gap for gap in sweep.gaps if gap.resource_id in open_on]  # a gap can only keep a finding open
        return sweep.summary | drift_findings.report(ctx, tx, sweep.resources, gaps)


def snapshot_now(ctx: Context, ids: Sequence[str]) -> None:
    """Do not wait for the chain: a loader that replaces its table could do so twice before the chain runs."""
    if not ctx.persist:
        return
    for start in range(0, len(ids), BATCH):
        apply(ctx, plan(ctx, ids[start : start + BATCH]))
        progress("snapshots", min(start + BATCH, len(ids)), len(ids))


def _wanted(tx: Tx, ids: Sequence[str], watch: Sequence[str]) -> tuple[list[Snapshot], dict[Table, bool]]:
    """The snapshots to take, oldest first and still without columns; and the tables to read for them."""
    versions = tx.execute(SQL["versions"], {"ids": list(ids)}).fetchall()
    watched = [(name, table) for name in ids for table in _watched_tables(name, watch)]
    present = relations(tx, {*((row.schema_name, row.table_name) for row in versions), *(each[1] for each in watched)})
    last = {row.resource_id: row for row in tx.execute(history.SQL["latest"], {"ids": list(ids)})}

    wanted, readable = [], defaultdict[Table, bool](bool)
    for row in versions:
        table = row.schema_name, row.table_name
        for blank in _of_version(row, present.get(table), last.get(row.resource_identity)):
            wanted.append(blank)
            if blank.storage:
                from_file = blank.version_id is not None and present[table].has_addresses
                readable[table] |= from_file and _keeps_notes(row)
    for name, table in watched:
        if table in present and _has_moved(present[table], last.get(name)):
            wanted.append(_blank(name, table, present[table]))
            readable.setdefault(table, False)
    return wanted, readable


def _of_version(row: Any, relation: Any, last: Any) -> Iterator[Snapshot]:
    """A version's own snapshot, if it lacks one; and one of its table, if that changed and nobody registered it."""
    table = row.schema_name, row.table_name
    intact = relation and relation.storage == row.storage and not row.overwritten
    if row.source is None or (intact and row.incomplete):
        fault = row.rejection["code"].partition(".")[2] if row.status == "rejected" and row.rejection else None
        provenance = Provenance.of_version(row)
        blank = _blank(row.resource_identity, table, relation if intact else None)
        yield replace(blank, provenance=provenance, fault=fault, version=row.version, version_id=row.id)
        if intact:
            return
    if row.is_latest and relation and _has_moved(relation, last):
        yield replace(_blank(row.resource_identity, table, relation), version=row.version)


def _keeps_notes(version: Any) -> bool:
    """The built-in reader drops them, unless told not to."""
    declared = version.parse_settings
    return declared is None or "parser" in declared or declared.get("footnotes") == "keep"


def _watched_tables(resource: str, watch: Sequence[str]) -> list[Table]:
    prefixes = {schema: f"{WATCH}{schema}." for schema in watch}
    return [(schema, resource.removeprefix(start)) for schema, start in prefixes.items() if resource.startswith(start)]


def _has_moved(relation: Any, last: Any) -> bool:
    return last is None or relation.stamp is None or relation.stamp != last.stamp


def _blank(resource: str, table: Table, relation: Any) -> Snapshot:
    profile = Profile(*table, columns=(), source="none")
    return Snapshot(resource, profile, storage=relation and relation.storage, stamp=relation and relation.stamp)


def _table(snapshot: Snapshot) -> Table:
    return snapshot.profile.schema, snapshot.profile.table


def _filled(blank: Snapshot, seen: Capture) -> Snapshot:
    return replace(blank, profile=seen.profile, notes=seen.notes, stamp=None if seen.gap else blank.stamp)


def _eligible(references: Sequence[Snapshot], snapshot: Snapshot) -> Iterator[Snapshot]:
    """A registered version is compared with registered ones, which alone have provenance."""
    for each in references:
        if snapshot.version_id is None or (each.version_id and each.version < snapshot.version):
            yield each


def _withheld(snapshot: Snapshot, reference: Snapshot | None, sensitive: Mapping[Table, Collection[str]]) -> Snapshot:
    """No value of a sensitive column is stored, nor of a new column that may be one under another name."""
    tables = [_table(each) for each in (snapshot, reference) if each]
    names = {name.lower() for schema, table in tables for name in sensitive.get((schema.lower(), table.lower()), ())}
    if not names:
        return snapshot
    if reference and any(name.lower() in names for name in reference.columns.keys() - snapshot.columns.keys()):
        names |= snapshot.columns.keys() - reference.columns.keys()
    return replace(snapshot, profile=snapshot.profile.withholding(names))


def _adds_nothing(last: Snapshot, now: Snapshot) -> bool:
    """Written to, or sampled again, but the same table with the same columns and the same kind of values."""
    first_values = last.profile.source == "none" != now.profile.source
    replaced = last.storage != now.storage and now.resource_id.startswith(WATCH)
    return not (first_values or replaced or changes_between(last, now))


def _following(last: Snapshot, now: Snapshot) -> Snapshot:
    names = list(now.columns)
    fault = last.fault if names == list(last.columns) else judge(names)
    if last.storage != now.storage and now.resource_id.startswith(WATCH):
        return replace(now, fault=fault, version=last.version + 1)
    return replace(now, fault=fault, notes=last.notes, version=last.version, revision=last.revision + 1)
