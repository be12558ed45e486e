"""Remember which resources each bundle has had. One that vanishes is treated like one that a catalogue drops."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from dqops.core.database import Tx, fetch, lock
from dqops.core.queries import queries
from dqops.loading.intake.catalogues.store import read_listings, with_listings, without_missing_files
from dqops.loading.intake.source_files import Sources

SQL = queries("loading/intake/bundles")


class ListedPart(NamedTuple):
    resource_identity: str
    bundle_id: str
    is_vanished: bool


def record_parts(tx: Tx, bundle: str, identities: Sequence[str]) -> None:
    lock(tx, f"bundle:{bundle}")
    tx.execute(SQL["record"], {"bundle": bundle, "identities": list(identities)})


def close_own_rejection(tx: Tx, bundle: str) -> None:
    """A file that was rejected under the bundle's own id is no longer a problem once its parts have been read."""
    tx.execute(SQL["close_own_rejection"], [bundle])


def with_parts(tx: Tx, sources: Sources) -> Sources:
    """Return what there is to report on: the files that should be there, and the parts that the bundles last had.

    All parts of a bundle that has itself vanished have vanished too.
    """
    bundles = [*_bundles_in(sources), *sources.vanished]
    parts = fetch(tx, ListedPart, SQL["of_bundles"], [bundles]) if bundles else []
    vanished = {
        part.resource_identity: sources.vanished.get(part.bundle_id, part.bundle_id)
        for part in parts
        if part.is_vanished or part.bundle_id in sources.vanished
    }
    bundle_of = {part.resource_identity: part.bundle_id for part in parts}
    return replace(without_missing_files(tx, sources), bundle_of=bundle_of, vanished={**vanished, **sources.vanished})


def find_parts(tx: Tx, declared: Sources, identities: Collection[str]) -> list[ListedPart]:
    """Find these resources among the parts of the project's bundles. `declared` need not have its listings."""
    wanted = {*identities} - (declared.by_id.keys() - _bundles_in(declared))
    parts = fetch(tx, ListedPart, SQL["by_identity"], [list(wanted)]) if wanted else []
    if parts and declared.catalogues:
        bundles = {part.bundle_id for part in parts}
        declared = with_listings(declared, read_listings(tx, declared.catalogues.values(), bundles))
    bundles = _bundles_in(declared)
    return [part for part in parts if part.bundle_id in bundles]


def _bundles_in(sources: Sources) -> set[str]:
    return {source.id for source in sources.by_id.values() if source.bundle == "resources"}
