"""Ask the catalogues what they have now. One that fails, or suddenly lists far less, keeps its last good listing."""

import hashlib
import json
import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from dqops.core.context import Context
from dqops.core.database import Warehouse, lock
from dqops.files.fetch import Fetcher, Request
from dqops.loading.intake.catalogues import ckan, dcat
from dqops.loading.intake.catalogues.datasets import choose_files, list_passed_over
from dqops.loading.intake.catalogues.entry import Entry, Listed
from dqops.loading.intake.catalogues.files import list_files
from dqops.loading.intake.catalogues.same_data import find_format_changes
from dqops.loading.intake.catalogues.store import SQL, Listing, read_listings, with_listings, write_listing
from dqops.loading.intake.downloads import token_prefix
from dqops.loading.intake.evidence import temporary_file
from dqops.loading.intake.source_files import Sources, load_source_files
from dqops.messages import message
from dqops.messages.errors import DqopsError, describe, failure

log = logging.getLogger(__name__)

MAX_ANSWER_MB = 512  # it is parsed in memory
MANY_VANISHED = 10
RUNS_TO_BELIEVE = 3
"""A portal that rebuilds its index lists only a part for a while. So the loss of most resources must last."""

_dry_answers: WeakKeyDictionary[Warehouse, dict[tuple[str, ...], Listing]] = WeakKeyDictionary()
"""A dry run stores no listing, and would otherwise ask twice: for its units, and to run them."""


def refresh_sources(ctx: Context) -> Sources:
    """List each catalogue that this run has not listed yet, and return all of the project's sources."""
    declared = load_source_files(ctx.root)
    entries = declared.catalogues.values()
    if not entries:
        return declared
    with ctx.warehouse.read(transaction_isolation="repeatable read") as tx:
        listings = read_listings(tx, entries)
        is_fresh = dict(tx.execute(SQL["listed_in_run"], [ctx.run_id]).fetchall())
    for entry in entries:
        if not (is_fresh.get(entry.id) and entry.id in listings):
            listings[entry.id] = _refresh(ctx, entry, listings.get(entry.id, Listing()), is_repeat=entry.id in is_fresh)
    return with_listings(declared, listings)


def _refresh(ctx: Context, entry: Entry, stored: Listing, *, is_repeat: bool) -> Listing:
    if not ctx.persist:
        answers, key = _dry_answers.setdefault(ctx.warehouse, {}), (ctx.run_id, entry.id, _question(entry))
        answers[key] = answers.get(key) or _ask(ctx, entry)
        return _take_answer(stored, answers[key], is_repeat=is_repeat)
    answer = _ask(ctx, entry)
    with ctx.warehouse.write(lock_timeout="60s") as tx:
        lock(tx, f"catalogue:{entry.id}")
        listing = _take_answer(read_listings(tx, [entry]).get(entry.id, Listing()), answer, is_repeat=is_repeat)
        write_listing(tx, entry, listing, ctx.run_id)
    return listing


def _ask(ctx: Context, entry: Entry) -> Listing:
    try:
        listing = Listing(list_files(ctx, entry)) if entry.kind == "files" else _ask_portal(ctx, entry)
    except DqopsError as error:
        return Listing(problem=error.message)
    except Exception as error:  # one catalogue never stops the others
        log.exception("The listing of %s crashed", entry.id)
        return Listing(problem=message("core.plain", text=describe(error)))
    return replace(listing, question=_question(entry), problem=None if listing.resources else message("portals.empty"))


def _ask_portal(ctx: Context, entry: Entry) -> Listing:
    from dqops.files.fetch.network import own_private_addresses  # httpx is slow to import

    private = own_private_addresses(entry.address)
    request = Request(entry.address, entry.connection, None, private, token_prefix(entry.kind))
    limits = ctx.settings.intake.model_copy(update={"max_file_mb": MAX_ANSWER_MB})
    limited = replace(ctx, settings=ctx.settings.model_copy(update={"intake": limits}))
    with closing(Fetcher(limited, [request])) as fetcher, temporary_file("") as path:

        def get_json(address: str) -> Any:
            fetcher.download(replace(request, location=address), path)
            try:
                return json.loads(path.read_bytes(), strict=False)
            except (ValueError, RecursionError):
                raise failure("portals.not_a_catalogue", format="JSON") from None

        datasets = (ckan if entry.ckan else dcat).list_datasets(entry, get_json)
    chosen = list(choose_files(entry, datasets))
    return Listing(chosen, private_addresses=private, passed_over=list(list_passed_over(entry, datasets, chosen)))


def _take_answer(stored: Listing, answer: Listing, *, is_repeat: bool) -> Listing:
    if answer.problem:
        return replace(stored, problem=answer.problem)
    present = _keep_ids(stored.resources, answer.resources)
    absent = [each for each in stored.resources if each.id not in present]
    lost, had = (sum(not each.is_vanished for each in group) for group in (absent, stored.resources))
    runs = max(stored.shrunk_runs + (not is_repeat), 1)
    if stored.question == answer.question and lost >= MANY_VANISHED and lost > had / 2 and runs < RUNS_TO_BELIEVE:
        problem = message("portals.shrunk", lost=lost, count=had, runs=RUNS_TO_BELIEVE)
        return replace(answer, resources=[*present.values(), *absent], shrunk_runs=runs, problem=problem)
    return replace(answer, resources=[*present.values(), *(each._replace(is_vanished=True) for each in absent)])


def _keep_ids(known: Sequence[Listed], found: Iterable[Listed]) -> dict[str, Listed]:
    """Give each resource the id that it had: under the same key, at the same address, or in another format."""
    by_key = {each.key: each for each in found}
    ids = {each.key: each.id for each in known if each.key in by_key}
    unclaimed = [each for each in known if each.key not in by_key]
    uses = Counter(each.location for each in unclaimed)
    by_location = {each.location: each.id for each in unclaimed if uses[each.location] == 1}
    for key, each in by_key.items():
        if key not in ids and each.location in by_location:
            ids[key] = by_location.pop(each.location)
    claimed = set(ids.values())
    free = {each.key: each.id for each in unclaimed if each.id not in claimed and not each.is_vanished}
    for key, each in by_key.items():
        if key not in ids and (former := [other for other in each.replaces if other in free]):
            ids[key] = free.pop(former[0])
    # A folder's files have no description: they are named by their paths alone.
    gone = [each for each in unclaimed if each.key in free and each.description]
    ids |= find_format_changes(gone, [each for key, each in by_key.items() if key not in ids])
    taken = set(ids.values())
    for key, each in by_key.items():
        if key not in ids:
            ids[key] = each.id
            while ids[key] in taken:  # a resource that had this key has kept the id under another
                ids[key] += "_"
            taken.add(ids[key])
    return {ids[key]: each._replace(id=ids[key]) for key, each in by_key.items()}


def _question(entry: Entry) -> str:
    asked = entry.address, entry.organization, entry.tags, entry.formats
    return hashlib.sha256(repr(asked).encode()).hexdigest()[:16]
