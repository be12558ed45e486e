"""Read and store snapshots and verdicts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from dqops.core.context import Context
from dqops.core.database import Tx, fetch, jsonb
from dqops.core.queries import queries
from dqops.loading.drift.snapshot import Snapshot
from dqops.loading.drift.verdict import Verdict
from dqops.messages import Message

SQL = queries("loading/drift/history")


@dataclass(frozen=True)
class Classified:
    reference: Snapshot
    snapshot: Snapshot
    verdict: Verdict


@dataclass(frozen=True)
class StoredVerdict:
    resource: str
    version: int
    revision: int
    reference_version: int
    classified_at: datetime
    verdict: str
    gate: str | None
    abstained: Sequence[str]
    signature: str | None
    classes: Sequence[str]
    breaking: bool
    reason: str
    marts: Sequence[str]
    lane: str | None
    accepted_by: str | None


class LatestPlace(NamedTuple):
    """A resource's latest snapshot, without its profile."""

    resource_id: str
    version: int
    revision: int
    version_id: int | None
    fault: str | None
    stamp: str | None


class RecentVerdict(NamedTuple):
    resource_id: str
    verdict: str
    gate: str | None
    abstained: Sequence[str]
    signature: str | None


def latest_places(tx: Tx, ids: Sequence[str]) -> dict[str, LatestPlace]:
    return {row.resource_id: row for row in fetch(tx, LatestPlace, SQL["latest"], {"ids": list(ids)})}


def read_latest(tx: Tx, ids: Sequence[str], already_read: Mapping[str, Sequence[Snapshot]]) -> dict[str, Snapshot]:
    """Return each resource's latest snapshot. Most are among those that the caller has read already."""
    latest = {}
    for resource, row in latest_places(tx, ids).items():
        place = row.version, row.revision
        at_hand = next((each for each in already_read.get(resource, ()) if each.place == place), None)
        if snapshot := at_hand or snapshot_of(tx, resource, *place):
            latest[resource] = snapshot
    return latest


def read_references(tx: Tx, wanted: Sequence[Snapshot]) -> dict[str, list[Snapshot]]:
    """Return, for each resource, the stored snapshots that these new ones would be compared with."""
    references = defaultdict(list)
    places = [{"resource_id": s.resource_id, "version": s.version, "version_id": s.version_id} for s in wanted]
    for row in tx.execute(SQL["references"], {"wanted": jsonb(places)}):
        references[row.resource_id].append(Snapshot.from_row(row))
    return references


def verdicts_since_last_run(tx: Tx, ids: Sequence[str]) -> list[RecentVerdict]:
    return fetch(tx, RecentVerdict, SQL["since_last_run"], {"ids": list(ids)})


def snapshot_of(tx: Tx, resource: str, version: int, revision: int = 0) -> Snapshot | None:
    row = tx.execute(SQL["one"], {"resource": resource, "version": version, "revision": revision}).fetchone()
    return Snapshot.from_row(row) if row else None


def read_reference(tx: Tx, resource: str, version: int | None, revision: int) -> Snapshot | None:
    """Return the snapshot that a verdict names as its reference, with the provenance of its registered version."""
    first = snapshot_of(tx, resource, version) if version else None
    revised = snapshot_of(tx, resource, version, revision) if version and revision else None
    return replace(revised, provenance=first.provenance) if first and revised else revised or first


def store(tx: Tx, snapshots: Sequence[Snapshot], verdicts: Sequence[Classified]) -> None:
    """Store snapshots and their verdicts. Storing the same again changes nothing, so a sweep can be rerun."""
    if not snapshots:
        return
    rows = [
        {**vars(each), "profile": None, "source": each.profile.source if each.storage else "gone"} for each in snapshots
    ]
    tx.execute(
        SQL["store_snapshots"], {"rows": jsonb(rows), "profiles": [each.profile.to_json() for each in snapshots]}
    )
    tx.execute(SQL["store_verdicts"], {"rows": jsonb(verdict_rows(tx, verdicts))})


def verdict_rows(tx: Tx, verdicts: Sequence[Classified]) -> list[dict[str, Any]]:
    """Make the rows of `dqops.drift_verdicts`, each with the marts that its change reaches."""
    changed = [each.snapshot.resource_id for each in verdicts if each.verdict.changes]
    marts = {row.resource_id: row.marts for row in tx.execute(SQL["downstream"], {"ids": changed})} if changed else {}
    return [_verdict_row(each, marts) for each in verdicts]


def restamp(tx: Tx, snapshots: Sequence[Snapshot]) -> None:
    keys = ("resource_id", "version", "revision", "stamp")
    tx.execute(SQL["restamp"], {"rows": jsonb([{key: getattr(each, key) for key in keys} for each in snapshots])})


def list_verdicts(ctx: Context, resource: str | None = None) -> list[StoredVerdict]:
    """List the latest verdict of each resource; or all of one resource's, the latest first."""
    with ctx.warehouse.read() as tx:
        rows = tx.execute(SQL["verdicts"], {"resource": resource}).fetchall()
    language = ctx.settings.language
    return [StoredVerdict(**row._asdict() | {"reason": Message(**row.reason).text(language)}) for row in rows]


def _verdict_row(each: Classified, marts: dict[str, list[str]]) -> dict[str, Any]:
    snapshot = each.snapshot
    return {
        "resource_id": snapshot.resource_id,
        "version": snapshot.version,
        "revision": snapshot.revision,
        "reference_version": each.reference.version,
        "reference_revision": each.reference.revision,
        "breaking": each.verdict.breaking,
        "marts": marts.get(snapshot.resource_id, []) if each.verdict.changes else [],
        **vars(each.verdict),
    }
