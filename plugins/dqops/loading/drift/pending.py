"""List the snapshots that drift has yet to take: of new versions, and of tables that changed since their last one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from dqops.core.database import Tx, fetch
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.loading.drift import history
from dqops.loading.drift.snapshot import Snapshot
from dqops.loading.registry.provenance import Provenance
from dqops.messages import Message
from dqops.quality.dbt.nodes import StoredNode
from dqops.quality.profile.model import Profile
from dqops.sql.catalog import Located, locate
from dqops.sql.names import Relation

SQL = queries("loading/drift/snapshots")


@dataclass
class Pending:
    snapshots: list[Snapshot] = field(default_factory=list)
    """Oldest first, and still without columns. One whose table is gone has no storage."""
    tables: dict[Relation, Located] = field(default_factory=dict)
    """The tables to read for them."""
    with_notes: set[Relation] = field(default_factory=set)
    not_served: set[int] = field(default_factory=set)
    """The ids of the versions that were rejected or held."""


class _VersionRow(NamedTuple):
    id: int
    resource_identity: str
    version: int
    schema_name: str
    table_name: str
    storage: str | None
    status: str
    rejection: dict[str, Any] | None
    provenance: dict[str, Any]
    has_snapshot: bool
    lacks_values: bool
    is_latest: bool
    is_overwritten: bool

    @property
    def relation(self) -> Relation:
        return Relation(self.schema_name, self.table_name)


def find_pending(tx: Tx, ids: Sequence[str], watch: Sequence[str], dbt_nodes: Mapping[str, StoredNode]) -> Pending:
    versions = fetch(tx, _VersionRow, SQL["versions"], {"ids": list(ids)})
    watched = [(resource, table) for resource in ids for table in _watched_tables(resource, watch)]
    watched += [
        (resource, Relation(node.schema_name, node.table_name))
        for resource, node in dbt_nodes.items()
        if node.schema_name and node.table_name and node.schema_name not in watch
    ]
    present = locate(tx, {*(row.relation for row in versions), *(table for _, table in watched)})
    stamps = {resource: latest.stamp for resource, latest in history.latest_places(tx, ids).items()}

    def has_changed(resource: str, table: Relation) -> bool:
        return table in present and (present[table].stamp is None or present[table].stamp != stamps.get(resource))

    pending = Pending(not_served={row.id for row in versions if row.status != "accepted"})
    for row in versions:
        located = present.get(row.relation)
        is_intact = located is not None and located.storage == row.storage and not row.is_overwritten
        if not row.has_snapshot or (is_intact and row.lacks_values):
            pending.snapshots.append(_snapshot_of_version(row, located if is_intact else None))
            if is_intact:
                if located and located.has_addresses and _keeps_notes(row):
                    pending.with_notes.add(row.relation)
                continue
        if row.is_latest and has_changed(row.resource_identity, row.relation):  # and nobody registered the change
            pending.snapshots.append(replace(_blank(row.resource_identity, row.relation, located), version=row.version))
    pending.snapshots += [_blank(name, table, present[table]) for name, table in watched if has_changed(name, table)]
    pending.tables = {each.relation: present[each.relation] for each in pending.snapshots if each.storage}
    return pending


def _snapshot_of_version(row: _VersionRow, located: Located | None) -> Snapshot:
    fault = Message(**row.rejection).key if row.rejection else None
    blank = _blank(row.resource_identity, row.relation, located)
    return replace(blank, provenance=Provenance(**row.provenance), fault=fault, version=row.version, version_id=row.id)


def _blank(resource: str, table: Relation, located: Located | None) -> Snapshot:
    profile = Profile(table.schema, table.name, columns=(), source="none")
    return (
        Snapshot(resource, profile, storage=located.storage, stamp=located.stamp)
        if located
        else Snapshot(resource, profile)
    )


def _keeps_notes(row: _VersionRow) -> bool:
    """Whether notes below the data can have reached the table. The built-in Reader drops them, unless told not to."""
    declared = row.provenance["parse_settings"]
    return declared is None or "parser" in declared or declared.get("footnotes") == "keep"


def _watched_tables(resource: str, watch: Sequence[str]) -> Iterator[Relation]:
    """Yield the tables that a watched resource's id can mean. Both parts may hold dots, so each schema is tried."""
    for schema in watch:
        prefix = resource_id("watch", f"{schema}.")
        if resource.startswith(prefix):
            yield Relation(schema, resource.removeprefix(prefix))
