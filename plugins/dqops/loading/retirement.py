"""Retire a resource, so that it feeds no mart, or restore it. Also find the resources that have left the project."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

from dqops.core.context import Context
from dqops.core.database import Tx, fetch
from dqops.core.decisions import Decision, deciding
from dqops.core.queries import queries
from dqops.core.resources import matches
from dqops.loading.intake.bundle_parts import find_parts
from dqops.loading.intake.catalogues.store import find_listed
from dqops.loading.intake.source_files import Sources, load_source_files
from dqops.loading.registry.versions import lock_resource, make_live
from dqops.messages.errors import failure
from dqops.quality.candidates.holds import clear_hold
from dqops.settings.yaml_file import yaml_files

SQL = queries("loading/retirement")
_ID_WITH_WILDCARD = re.compile(r"[\w.-]+::[^\s\"',*]*\*[^\s\"',}]*")
_PLAIN_ID = re.compile(r"[\w.-]+::[^\s\"',}]+")


@dataclass(frozen=True)
class Resource:
    id: str
    status: Literal["live", "left_project", "gone", "not_live", "retired"]
    """`gone` has lost its live table. `not_live` has no version that was let through."""
    version_id: int | None
    version: int | None
    table: str | None
    has_table: bool
    marts: list[str]
    """The marts whose served build read it."""


def list_resources(ctx: Context) -> list[Resource]:
    with ctx.warehouse.read() as tx:
        resources, departed = fetch(tx, Resource, SQL["resources"], {"identity": None}), find_departed(ctx, tx)
    return [replace(each, status="left_project") if each.id in departed else each for each in resources]


def find_departed(ctx: Context, tx: Tx, among: Collection[str] | None = None) -> set[str]:
    """Find the live resources that were once in `sources/` and are no longer. An invalid file keeps what it names."""
    params = {"identities": None if among is None else list(among)}
    once_declared = {row.resource_identity for row in tx.execute(SQL["once_declared"], params)}
    if not once_declared:
        return set()
    sources = _read_sources(ctx.root)
    invalid = "\n".join((ctx.root / path).read_text("utf-8", errors="replace") for path in sources.problems)
    patterns, undeclared = _ID_WITH_WILDCARD.findall(invalid), once_declared - sources.by_id.keys()
    patterns += [f"{name}/*" for name in (*patterns, *_PLAIN_ID.findall(invalid))]  # the parts of a bundle
    parts = find_parts(tx, sources, once_declared)
    undeclared -= {part.resource_identity for part in parts}
    return {part.resource_identity for part in parts if part.is_vanished} | {
        identity
        for identity in undeclared - find_listed(tx, sources, undeclared)
        if identity not in invalid and not any(matches(pattern, identity) for pattern in patterns)
    }


def retire(ctx: Context, user: str, identity: str) -> Resource:
    """Take a resource out of every macro, and resolve its findings. Its tables and history are kept."""
    with deciding(ctx, user) as decision:
        resource = _lock_and_get(decision, identity)
        sources = _read_sources(ctx.root)
        parts = find_parts(decision.tx, sources, [identity])
        for part in parts:
            if not part.is_vanished:
                raise failure("formats.still_in_bundle", resource=identity, bundle=part.bundle_id)
        if identity in sources.by_id and not parts:  # the next ingest would bring it back
            raise failure("retirement.still_declared", resource=identity)
        if not parts and find_listed(decision.tx, sources, [identity]):
            raise failure("portals.still_listed", resource=identity)
        if resource.status != "retired":
            _record(decision, "retire", resource)
            clear_hold(decision.tx, identity)
            decision.tx.execute(SQL["retire"], {"identity": identity})
    return replace(resource, status="retired")


def restore(ctx: Context, user: str, identity: str) -> Resource:
    """Make a resource live as it last was, and let marts read it even if it is not in `sources/` or repeats another."""
    with deciding(ctx, user) as decision:
        resource = _lock_and_get(decision, identity)
        if resource.version_id is None or not resource.has_table:
            raise failure("retirement.nothing_to_restore", resource=identity)
        if not decision.tx.execute(
            SQL["is_restored"], {"identity": identity, "version_id": resource.version_id}
        ).rowcount:
            _record(decision, "restore", resource)
            make_live(decision.tx, resource.version_id)
    return replace(resource, status="live")


def _lock_and_get(decision: Decision, identity: str) -> Resource:
    decision.lock("registry")
    if decision.persist:
        lock_resource(decision.tx, identity)
    for resource in fetch(decision.tx, Resource, SQL["resources"], {"identity": identity}):
        return resource
    raise failure("retirement.unknown", resource=identity)


def _record(decision: Decision, action: str, resource: Resource) -> None:
    decision.record(action, resource.id, version=resource.version)
    decision.tx.execute(SQL["decide"], {"identity": resource.id, "action": action, "version_id": resource.version_id})


def _read_sources(root: Path) -> Sources:
    """Read `sources/`. Every build asks, so it is parsed again only when a file has changed."""
    return _parse_sources(root, tuple((path, path.read_bytes()) for path in yaml_files(root / "sources")))


@lru_cache(maxsize=1)
def _parse_sources(root: Path, _contents: object) -> Sources:
    return load_source_files(root)
