"""Find what a mart would lose if it were built now: the tables it was built from, against those it would read.

This does not wait for the drift stage. A table that has no snapshot yet is profiled on the spot.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from dqops.core.context import Context
from dqops.core.database import fetch
from dqops.core.queries import queries
from dqops.files.reader.health import find_header_fault
from dqops.loading.drift.capture import Capture, capture
from dqops.loading.drift.changes import Change, changes_between, lost_columns
from dqops.loading.drift.history import snapshot_of
from dqops.loading.drift.snapshot import WRITES_DIGITS, Snapshot, data_columns, version_name
from dqops.loading.drift.sweep import snapshot_now
from dqops.messages import Message, message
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
    regained: Sequence[str] = ()
    """The right columns that are back in place of the lost ones. A mart that uses these loses nothing."""

    @property
    def message(self) -> Message:
        """Whole sentences, with the command that accepts the change."""
        if self.version is None:
            return message("inputs.loss", resource=self.resource_id, change=self.reason)
        return message("inputs.loss_in_version", resource=self.resource_id, change=self.reason, version=self.version)


class _MartInput(NamedTuple):
    """A table that a mart used, the one that it would read now, and the snapshot that stands for the first."""

    resource_id: str
    used_schema: str
    used_table: str
    used_storage: str | None
    live_schema: str
    live_table: str
    loaded_version: str | None
    """The live version, if dqops loads this resource."""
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


def judge_new_versions(ctx: Context, version_ids: Collection[int]) -> None:
    """Run drift on those of these versions that it has not seen, so that no build reads one without its verdict."""
    if version_ids:
        with ctx.warehouse.read() as tx:
            unseen = [row.resource_identity for row in tx.execute(SQL["unjudged"], {"versions": list(version_ids)})]
        snapshot_now(ctx, unseen)


def find_losses(ctx: Context, mart_id: str, resources: Collection[str]) -> list[Loss]:
    """List what a build of the mart loses. `resources` are those that it reads now, which may be new to it."""
    with ctx.warehouse.read() as tx:
        changed = tx.execute(SQL["open_in_new_sources"], {"mart": mart_id, "resources": list(resources)}).fetchall()
    return [*_find_losses_since_build(ctx, mart_id), *(loss for row in changed for loss in _list_open_losses(row))]


def _list_open_losses(row: Any) -> list[Loss]:
    """A source that the mart has not read before is compared with its own reference, as its verdict did."""
    changes = [change for each in row.changes if lost_columns([change := Change(**each)])]
    version = version_name(row.version, row.revision)
    return [
        Loss(row.resource_id, None if change.kind == "reshape" else change.columns, change.message, version)
        for change in changes
    ]


def _find_losses_since_build(ctx: Context, mart_id: str) -> list[Loss]:
    with ctx.warehouse.read() as tx:
        inputs = fetch(tx, _MartInput, SQL["moved_sources"], {"mart": mart_id, "watch": list(ctx.settings.watch)})
        present = locate(tx, {table for row in inputs for table in (row.used, row.live)})
        moved = [row for row in inputs if row.live in present and not row.is_as_used(present[row.live])]
        bases = {row: snapshot_of(tx, row.resource_id, row.version, row.revision) for row in moved if row.version}
        references = {
            row: snapshot_of(tx, row.resource_id, row.reference_version, row.reference_revision)
            for row in moved
            if row.reference_version
        }
        by_writes = {stamp[:WRITES_DIGITS]: row.live for row in moved if (stamp := present[row.live].stamp)}
        wanted = {"ids": list({row.resource_id for row in moved}), "writes": list(by_writes), "digits": WRITES_DIGITS}
        stored = [
            (by_writes[row.stamp[:WRITES_DIGITS]], Snapshot.from_row(row))
            for row in tx.execute(SQL["by_writes"], wanted)
        ]
    captures = {table: Capture(each.profile) for table, each in stored if each.stamp == present[table].stamp}
    without_base = [row for row in moved if row not in bases and row.used in present]
    intact = {row.used for row in without_base if present[row.used].storage == row.used_storage}
    unread = {*intact, *(row.live for row in moved)} - captures.keys()
    captures |= capture(ctx, {table: present[table] for table in unread})
    versions = {}
    for table, each in stored:  # a table that was only analysed is judged as drift saw it
        stamp = present[table].stamp
        if each.stamp == stamp or (table in captures and each.still_describes(captures[table].profile, stamp)):
            captures[table] = Capture(each.profile)
            versions[each.resource_id, table] = version_name(*each.place)

    found = []
    for row in moved:
        before = bases.get(row)
        if before is None and row.used in intact and row.used in captures:
            before = Snapshot(row.resource_id, captures[row.used].profile)
        if row.live in captures:
            losses = _compare(ctx, row.resource_id, before, references.get(row), captures[row.live])
            version = versions.get((row.resource_id, row.live), row.loaded_version)
            found += [replace(loss, version=version) for loss in losses]
    return found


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
    # With no name left, the first row may have been taken for the header, which even a count of the rows would miss.
    keeps_a_name = not before.columns.keys().isdisjoint(names)
    losses = [Loss(resource, change.columns if keeps_a_name else None, change.message) for change in changes]
    if reference and used:  # the mart may have been adapted to the wrong data
        regained = [name for name in names if name in reference.columns and name not in used.columns]
        undone = [each for each in _losing_changes(used, after) if each.kind != "semantic" and each not in changes]
        losses += [Loss(resource, change.columns, change.message, regained=regained) for change in undone]
    return losses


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
