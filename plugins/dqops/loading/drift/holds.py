"""What each mart would lose if it were built now: the tables it was built from, against those it would read.

It does not wait for the drift stage. A table that has no snapshot yet is profiled on the spot.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from dqops.core.context import Context
from dqops.core.queries import queries
from dqops.files.reader.health import judge
from dqops.loading.drift.capture import Capture, Table, capture, relations
from dqops.loading.drift.changes import changes_between, lost_columns
from dqops.loading.drift.history import snapshot_of
from dqops.loading.drift.snapshot import Snapshot, data_columns
from dqops.messages import Message, message
from dqops.quality.profile.model import Profile

SQL = queries("loading/drift/holds")


@dataclass(frozen=True)
class Loss:
    resource_id: str
    columns: Sequence[str] | None
    """None when it cannot be told which."""
    reason: Message


def losses(ctx: Context, marts: Collection[str]) -> dict[str, list[Loss]]:
    with ctx.warehouse.read() as tx:
        rows = tx.execute(SQL["moved_sources"], {"marts": list(marts), "watch": list(ctx.settings.watch)}).fetchall()
        present = relations(tx, {table for row in rows for table in (_used(row), _live(row))})
        moved = [row for row in rows if _live(row) in present and not _is_as_used(row, present[_live(row)])]
        bases = {row: snapshot_of(tx, row.resource_id, row.version, row.revision) for row in moved if row.version}
        stamped = {present[_live(row)].stamp: _live(row) for row in moved}
        params = {"ids": list({row.resource_id for row in moved}), "stamps": list(stamped)}
        seen = {
            stamped[row.stamp]: Capture(Profile.from_json(row.profile)) for row in tx.execute(SQL["by_stamp"], params)
        }

    intact = {_used(row) for row in moved if row not in bases and _is_intact(row, present.get(_used(row)))}
    seen |= capture(ctx, dict.fromkeys((intact | set(map(_live, moved))) - seen.keys(), False))

    found: dict[str, list[Loss]] = defaultdict(list)
    for row in moved:
        before = bases.get(row)
        if before is None and _used(row) in intact & seen.keys():
            before = Snapshot(row.resource_id, seen[_used(row)].profile)
        if _live(row) in seen:
            found[row.mart_id] += _lost(row.resource_id, before, seen[_live(row)])
    return found


def _lost(resource: str, before: Snapshot | None, now: Capture) -> list[Loss]:
    names = list(data_columns(now.profile))
    fault = None if before and names == list(before.columns) else judge(names)
    if now.gap and before and before.profile.source != "none":  # a view that is always too slow goes by its columns
        return [Loss(resource, None, message("drift.unclassified", why=now.gap))]
    if before is None:  # replaced under its name before anyone looked at it
        return [Loss(resource, None, message("drift.not_loaded", fault=fault))] if fault else []
    changes = changes_between(before, Snapshot(resource, now.profile, fault=fault))
    return [Loss(resource, columns, change.message) for change in changes if (columns := lost_columns([change]))]


def _used(row: Any) -> Table:
    return row.used_schema, row.used_table


def _live(row: Any) -> Table:
    return row.live_schema, row.live_table


def _is_intact(row: Any, relation: Any) -> bool:
    return bool(relation and relation.storage == row.used_storage)


def _is_as_used(row: Any, relation: Any) -> bool:
    """Whether the table that would be read is the one that the mart was built from, as far as can be known."""
    if row.version is None:
        return row.used_storage in (None, relation.storage) and _used(row) == _live(row)
    return relation.stamp is not None and relation.stamp == row.stamp
