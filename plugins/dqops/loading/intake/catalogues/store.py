"""Keep each catalogue's last good listing in the warehouse, so that every stage and shard sees the same resources."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from dqops.core.context import Context
from dqops.core.database import Tx, jsonb
from dqops.core.queries import queries
from dqops.core.resources import kind_of, resource_id
from dqops.findings import Finding
from dqops.loading.intake.catalogues.entry import Entry, Listed, PassedOver
from dqops.loading.intake.source_files import Sources, load_source_files
from dqops.messages import Message, message

SQL = queries("loading/intake/catalogues")


@dataclass(frozen=True)
class Listing:
    resources: Sequence[Listed] = ()
    question: str = ""
    """A digest of the address and the filters that gave the resources."""
    private_addresses: Sequence[str] = ()
    shrunk_runs: int = 0
    problem: Message | None = None
    """Why the latest answer was not taken."""
    passed_over: Sequence[PassedOver] | None = None
    """Only an answer has them. `read_passed_over` gives those that are stored."""


def read_sources(ctx: Context) -> Sources:
    """Return what `sources/` declares, with the resources that its catalogues last listed. It asks no catalogue."""
    declared = load_source_files(ctx.root)
    if not declared.catalogues:
        return declared
    with ctx.warehouse.read(transaction_isolation="repeatable read") as tx:
        return with_listings(declared, read_listings(tx, declared.catalogues.values()))


def read_listings(tx: Tx, entries: Collection[Entry], only: Collection[str] | None = None) -> dict[str, Listing]:
    """Return the stored listings. One of another kind does not count: links must never pass for a folder's files."""
    params = {"ids": [each.id for each in entries], "kinds": [each.kind for each in entries]}
    return {
        row.catalogue_id: Listing(
            [Listed(*each) for each in row.resources],
            row.question,
            row.private_addresses,
            row.shrunk_runs,
            row.problem and Message(**row.problem),
        )
        for row in tx.execute(SQL["listings"], params | {"only": None if only is None else list(only)})
    }


def write_listing(tx: Tx, entry: Entry, listing: Listing, run_id: str) -> None:
    params = vars(listing) | {"id": entry.id, "kind": entry.kind, "run_id": run_id}
    params |= {"problem": listing.problem and jsonb(listing.problem), "resources": jsonb(listing.resources)}
    params |= {"passed_over": None if listing.passed_over is None else jsonb(listing.passed_over)}
    for query in ("forget_other_kind", "record", "record_resources"):
        tx.execute(SQL[query], params | {"private_addresses": list(listing.private_addresses)})


def read_passed_over(ctx: Context, declared: Sources, only: Collection[str] | None = None) -> list[PassedOver]:
    """Return the files that the project's catalogues, or only some, last offered and that are not loaded."""
    if not (names := [name for name in declared.catalogues if only is None or name in only]):
        return []
    with ctx.warehouse.read() as tx:
        return [PassedOver(*each) for (each,) in tx.execute(SQL["passed_over"], [names])]


def with_listings(declared: Sources, listings: Mapping[str, Listing]) -> Sources:
    """Add the listed resources. One that has an entry of its own, or that an earlier catalogue lists, is kept."""
    by_id = dict(declared.by_id)
    vanished: dict[str, str] = {}
    for entry in declared.catalogues.values():
        listing = listings.get(entry.id, Listing())
        for source in entry.sources(listing.resources, listing.private_addresses):
            by_id.setdefault(source.id, source)
        vanished |= {each.id: entry.id for each in listing.resources if each.is_vanished}
    problems = {name: listing.problem for name, listing in listings.items() if listing.problem}
    vanished = {identity: catalogue for identity, catalogue in vanished.items() if identity not in by_id}
    return replace(declared, by_id=by_id, listing_problems=problems, vanished=vanished)


def find_listed(tx: Tx, declared: Sources, identities: Collection[str]) -> set[str]:
    """Find which of these resources the project's catalogues list."""
    if not (identities and declared.catalogues):
        return set()
    return {
        each.id
        for name, listing in read_listings(tx, declared.catalogues.values(), identities).items()
        for each in listing.resources
        if not (each.is_vanished or declared.catalogues[name].is_excluded(each.id))
    }


def without_missing_files(tx: Tx, sources: Sources) -> Sources:
    """Leave out the files of a folder that has been emptied. Its `catalogue_failed` speaks for them all."""
    emptied = [
        sources.catalogues[name] for name, why in sources.listing_problems.items() if why.code == "portals.empty"
    ]
    if not (folders := [entry for entry in emptied if entry.kind == "files"]):
        return sources
    missing = {
        (each.id, each.location) for listing in read_listings(tx, folders).values() for each in listing.resources
    }
    return replace(
        sources, by_id={name: each for name, each in sources.by_id.items() if (name, each.location) not in missing}
    )


def find_listing_faults(tx: Tx, sources: Sources) -> Iterator[Finding]:
    """Report the catalogues that could not be listed, and the vanished resources that nobody has decided on."""
    for name, problem in sources.listing_problems.items():
        reason = message("portals.not_listed", resource=name, reason=problem)
        yield Finding(name, "catalogue_failed", "warn", reason, cause=resource_id("portal", kind_of(name)))
    for (identity,) in tx.execute(SQL["undecided"], [list(sources.vanished)]) if sources.vanished else ():
        reason = message("portals.vanished", resource=identity, catalogue=sources.vanished[identity])
        yield Finding(identity, "resource_vanished", "warn", reason, cause=resource_id("portal", kind_of(identity)))
