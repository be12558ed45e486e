"""Find what each mart would lose if it were built now: the tables it was built from, against those it would read.

This does not wait for the drift stage. A table that has no snapshot yet is profiled on the spot.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from dqops.core.context import Context
from dqops.core.database import fetch
from dqops.core.queries import queries
from dqops.files.reader.health import find_header_fault
from dqops.loading.drift.capture import Capture, capture
from dqops.loading.drift.changes import Change, changes_between, lost_columns
from dqops.loading.drift.history import snapshot_of
from dqops.loading.drift.snapshot import Snapshot, data_columns, version_name
from dqops.messages import Message, message
from dqops.quality.profile.model import Profile
from dqops.sql.catalog import Located, locate
from dqops.sql.names import Relation

SQL = queries("loading/drift/holds")


@dataclass(frozen=True)
class Loss:
    resource_id: str
    columns: Sequence[str] | None
    """None when it cannot be told which."""
    reason: Message
    version: str | None = None
    """The version that a person would accept. None until drift has seen it."""


class _MartInput(NamedTuple):
    """A table that a mart used, the one that it would read now, and the snapshot that stands for the first."""

    mart_id: str
    resource_id: str
    used_schema: str
    used_table: str
    used_storage: str | None
    live_schema: str
    live_table: str
    version: int | None
    revision: int
    stamp: str | None
    reference_version: int | None
    """Set if the mart was built from a version with a change that nobody has accepted."""
    reference_revision: int

    @property
    def used(self) -> Relation:
        return Relation(self.used_schema, self.used_table)

    @property
    def live(self) -> Relation:
        return Relation(self.live_schema, self.live_table)

    def is_as_used(self, live: Located) -> bool:
        """Whether the table that would be read is the one that the mart was built from, as far as can be known."""
        if self.version is None:
            return self.used_storage in (None, live.storage) and self.used == self.live
        return live.stamp is not None and live.stamp == self.stamp and self.reference_version is None


def find_losses(ctx: Context, marts: Collection[str]) -> dict[str, list[Loss]]:
    with ctx.warehouse.read() as tx:
        inputs = fetch(tx, _MartInput, SQL["moved_sources"], {"marts": list(marts), "watch": list(ctx.settings.watch)})
        present = locate(tx, {table for row in inputs for table in (row.used, row.live)})
        moved = [row for row in inputs if row.live in present and not row.is_as_used(present[row.live])]
        bases = {row: snapshot_of(tx, row.resource_id, row.version, row.revision) for row in moved if row.version}
        references = {
            row: snapshot_of(tx, row.resource_id, row.reference_version, row.reference_revision)
            for row in moved
            if row.reference_version
        }
        by_stamp = {present[row.live].stamp: row.live for row in moved}
        stored = tx.execute(
            SQL["by_stamp"], {"ids": list({row.resource_id for row in moved}), "stamps": list(by_stamp)}
        ).fetchall()
        captures = {by_stamp[row.stamp]: Capture(Profile.from_json(row.profile)) for row in stored}
    versions = {(row.resource_id, by_stamp[row.stamp]): version_name(row.version, row.revision) for row in stored}
    without_base = [row for row in moved if row not in bases and row.used in present]
    intact = {row.used for row in without_base if present[row.used].storage == row.used_storage}
    unread = {*intact, *(row.live for row in moved)} - captures.keys()
    captures |= capture(ctx, {table: present[table] for table in unread})

    by_mart: dict[str, list[Loss]] = defaultdict(list)
    for row in moved:
        before = bases.get(row)
        if before is None and row.used in intact and row.used in captures:
            before = Snapshot(row.resource_id, captures[row.used].profile)
        if row.live in captures:
            losses = _compare(ctx, row.resource_id, before, references.get(row), captures[row.live])
            by_mart[row.mart_id] += [
                replace(loss, version=versions.get((row.resource_id, row.live))) for loss in losses
            ]
    return by_mart


def _compare(
    ctx: Context, resource: str, used: Snapshot | None, reference: Snapshot | None, now: Capture
) -> list[Loss]:
    """List what is lost against the data that a mart used. If that was wrong, units go by its `reference` instead."""
    before = reference or used
    names = list(data_columns(now.profile))
    fault = None if before and names == list(before.columns) else find_header_fault(names)
    if now.gap and before and before.profile.source != "none":  # a view that is always too slow goes by its columns
        return [Loss(resource, None, message("drift.unclassified", why=now.gap))]
    if before is None:  # replaced under its name before anyone looked at it
        return [Loss(resource, None, message("drift.not_loaded", fault=fault))] if fault else []
    after = Snapshot(resource, now.profile, fault=fault)
    changes = _losing_changes(before, after)
    if changes and (reference or any(change.code == "rescaled" for change in changes)):
        changes = _losing_changes(_follow_gradual_change(ctx, before), after)
    if reference and used:
        changes += [each for each in _losing_changes(used, after) if each.kind != "semantic" and each not in changes]
    # With no name left, the first row may have been taken for the header, which even a count of the rows would miss.
    keeps_a_name = not before.columns.keys().isdisjoint(names)
    return [Loss(resource, change.columns if keeps_a_name else None, change.message) for change in changes]


def _losing_changes(before: Snapshot, after: Snapshot) -> list[Change]:
    return [change for change in changes_between(before, after) if lost_columns([change])]


def _follow_gradual_change(ctx: Context, start: Snapshot) -> Snapshot:
    """Return the latest right snapshot that is reached without a loss at any step. Slow growth is no new unit."""
    place = {"resource": start.resource_id, "version": start.version, "revision": start.revision}
    with ctx.warehouse.read() as tx:
        later = [Snapshot.from_row(row) for row in tx.execute(SQL["right_after"], place)]
    for snapshot in later:
        if not _losing_changes(start, snapshot):
            start = snapshot
    return start
