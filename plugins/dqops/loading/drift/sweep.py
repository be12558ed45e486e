"""The drift stage: snapshot what is new or changed, and classify it against its reference."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import Tx, lock
from dqops.core.progress import progress
from dqops.core.resources import kind_of
from dqops.core.summary import Summary, merge
from dqops.files.reader.health import find_header_fault
from dqops.findings import Unevaluated
from dqops.loading.drift import dbt_code, drift_findings, history
from dqops.loading.drift.attribution import read_earlier_file
from dqops.loading.drift.baselines import carry_forward
from dqops.loading.drift.capture import Capture, capture
from dqops.loading.drift.changes import changes_between
from dqops.loading.drift.history import Classified, RecentVerdict
from dqops.loading.drift.pending import SQL, Pending, find_pending
from dqops.loading.drift.published import accept_what_holds_showed
from dqops.loading.drift.semantic import has_moved
from dqops.loading.drift.snapshot import Snapshot, withhold_sensitive
from dqops.loading.drift.verdict import Verdict, classify
from dqops.quality.contracts.sensitive import sensitive_columns
from dqops.quality.dbt.nodes import find_nodes
from dqops.sql.names import Relation

BATCH = 1000


@dataclass(frozen=True)
class Sweep:
    resources: Sequence[str]
    snapshots: Sequence[Snapshot]
    verdicts: Sequence[Classified]
    unchanged: Sequence[Snapshot]
    """Stored snapshots that still describe their tables, with the stamps that those have now."""
    gaps: Sequence[Unevaluated]
    since_last_run: Sequence[RecentVerdict]
    """The stored verdicts that registration or a repair gave meanwhile. The summary counts them too."""
    not_served: Collection[int]
    """The ids of the versions that were rejected or held."""

    @property
    def summary(self) -> Summary:
        verdicts: list[RecentVerdict | Verdict] = [*self.since_last_run, *(each.verdict for each in self.verdicts)]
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


def list_resources(ctx: Context) -> list[str]:
    with ctx.warehouse.read() as tx:
        known = [row.resource_id for row in tx.execute(SQL["resources"], {"watch": list(ctx.settings.watch)})]
        return sorted({*known, *findings.resources_with_findings(tx, drift_findings.MODE)})


def plan(ctx: Context, ids: Sequence[str]) -> Sweep:
    with ctx.warehouse.read() as tx:
        dbt_nodes = find_nodes(tx, ids)
        pending = find_pending(tx, ids, ctx.settings.watch, dbt_nodes)
        references = history.read_references(tx, pending.snapshots)
        unregistered = [each.resource_id for each in pending.snapshots if each.version_id is None]
        latest = history.read_latest(tx, unregistered, references)
        since_last_run = history.verdicts_since_last_run(tx, ids)
        advised_casts = dict(tx.execute(history.SQL["advised_casts"], {"ids": unregistered}).fetchall())
    captures = capture(ctx, pending.tables, pending.with_notes)
    captures |= _look_as_before(ctx, pending, latest, captures)
    sensitive = sensitive_columns(ctx) if pending.snapshots else {}

    taken, verdicts, unchanged, gaps = [], [], [], []
    for snapshot in pending.snapshots:
        resource = snapshot.resource_id
        captured = captures.get(snapshot.relation) if snapshot.storage else None
        last = latest.get(resource) if snapshot.version_id is None else None
        if captured and last and last.still_describes(captured.profile, snapshot.stamp):
            unchanged.append(replace(last, stamp=snapshot.stamp))
            continue
        if captured:
            snapshot = replace(snapshot, profile=captured.profile, notes=captured.notes)
            if captured.gap:
                snapshot = replace(snapshot, stamp=None)  # so that the next sweep reads it again
                gaps.append(Unevaluated(resource, captured.gap, "semantic_drift"))
        reference = _choose_reference(references[resource], snapshot)
        snapshot = withhold_sensitive(carry_forward(snapshot, reference), reference, sensitive)
        if node := dbt_nodes.get(resource):
            snapshot = dbt_code.with_code(node, last, reference, snapshot)
        if last:
            if not captured or _adds_nothing(last, snapshot):
                unchanged.append(replace(last, stamp=snapshot.stamp))
                continue
            snapshot = _number_after(last, snapshot)
        taken.append(snapshot)
        latest[resource] = snapshot
        is_right = captured is not None and not snapshot.fault and snapshot.version_id not in pending.not_served
        if captured and reference:
            read_again = partial(read_earlier_file, ctx, reference, snapshot)
            verdict = classify(reference, snapshot, read_again, advised_casts.get(resource, ()))
            verdict = dbt_code.in_dbt_words(node, reference, snapshot, verdict) if node else verdict
            verdicts.append(Classified(reference, snapshot, verdict))
            is_blank = snapshot.profile.source == "none" and not verdict.changes
            is_right = is_right and not verdict.needs_accept and not is_blank
        if is_right:
            references[resource].append(snapshot)
    return Sweep(ids, taken, verdicts, unchanged, gaps, since_last_run, pending.not_served)


def apply(ctx: Context, sweep: Sweep) -> Summary:
    with ctx.warehouse.write(lock_timeout="60s") as tx:
        _store(tx, sweep)
        return sweep.summary | drift_findings.report(ctx, tx, sweep.resources, sweep.gaps)


def preview(ctx: Context, sweep: Sweep) -> Summary:
    served = [each for each in sweep.verdicts if each.snapshot.version_id not in sweep.not_served]
    return sweep.summary | drift_findings.preview(ctx, sweep.resources, served, sweep.gaps)


def store_unreported(ctx: Context, sweep: Sweep) -> None:
    """Store what was seen, and leave its findings to the next report."""
    with ctx.warehouse.write(lock_timeout="60s") as tx:
        _store(tx, sweep)


def _store(tx: Tx, sweep: Sweep) -> None:
    lock(tx, f"findings:{drift_findings.MODE}")  # also keeps two sweeps from writing the same rows at once
    history.store(tx, sweep.snapshots, sweep.verdicts)
    history.restamp(tx, sweep.unchanged)
    accept_what_holds_showed(tx, sweep.resources)


def snapshot_now(ctx: Context, ids: Sequence[str]) -> None:
    """Run drift on these resources now: a loader could replace its table twice before the chain runs."""
    if not ctx.persist:
        return
    for start in range(0, len(ids), BATCH):
        apply(ctx, plan(ctx, ids[start : start + BATCH]))
        progress("snapshots", min(start + BATCH, len(ids)), len(ids))


def _look_as_before(
    ctx: Context, pending: Pending, latest: Mapping[str, Snapshot], captures: Mapping[Relation, Capture]
) -> dict[Relation, Capture]:
    """Sample the tables whose statistics disagree with their last sample. The same data gives the same sample."""
    doubtful = {}
    for snapshot in pending.snapshots:
        last, captured = latest.get(snapshot.resource_id), captures.get(snapshot.relation)
        if not (last and captured) or snapshot.version_id is not None or last.storage != snapshot.storage:
            continue
        now = replace(snapshot, profile=captured.profile)
        if (last.profile.source, now.profile.source) != ("sample", "statistics"):
            continue
        if not last.still_describes(now.profile, now.stamp) and not _adds_nothing(last, now):
            doubtful[now.relation] = pending.tables[now.relation]
    samples = capture(ctx, doubtful, sampled=True) if doubtful else {}
    return {table: sample for table, sample in samples.items() if not sample.gap}


def _choose_reference(references: Sequence[Snapshot], snapshot: Snapshot) -> Snapshot | None:
    """Pick the latest. A registered version is compared only with registered ones, which alone have provenance."""
    if snapshot.version_id is not None:
        references = [each for each in references if each.version_id and each.version < snapshot.version]
    return max(references, key=lambda each: each.place, default=None)


def _adds_nothing(last: Snapshot, now: Snapshot) -> bool:
    """Whether it is the same table, with the same columns and much the same values, only written to or resampled."""
    has_first_values = last.profile.source == "none" and now.profile.source != "none"
    has_first_code = now.provenance.parser_version and not last.provenance.parser_version and _is_watched(now)
    if has_first_values or has_first_code or _was_replaced(last, now) or changes_between(last, now):
        return False
    is_rough = "statistics" in (last.profile.source, now.profile.source)
    return not any(map(partial(has_moved, is_rough=is_rough), last.columns.values(), now.columns.values()))


def _number_after(last: Snapshot, now: Snapshot) -> Snapshot:
    """Number the snapshot of a change that nobody registered: a new version if replaced, or else a revision."""
    names = list(now.columns)
    fault = last.fault if names == list(last.columns) else find_header_fault(names)
    if _was_replaced(last, now):
        return replace(now, fault=fault, version=last.version + 1)
    return replace(now, fault=fault, notes=last.notes, version=last.version, revision=last.revision + 1)


def _was_replaced(last: Snapshot, now: Snapshot) -> bool:
    return _is_watched(now) and last.storage != now.storage


def _is_watched(snapshot: Snapshot) -> bool:
    return kind_of(snapshot.resource_id) == "watch"
