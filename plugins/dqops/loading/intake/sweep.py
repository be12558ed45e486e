"""Ingest many sources side by side. One that fails never stops the others."""

import logging
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import psycopg

from dqops.core.context import Context
from dqops.core.database import is_lost_connection
from dqops.core.progress import progress
from dqops.core.summary import Summary, merge, name_outcomes
from dqops.files.fetch import Fetcher, FetchError
from dqops.files.storage import StorageError
from dqops.ledger.attempts import Attempt, Failure, record_attempts
from dqops.loading.intake.bundles import BundleLoader
from dqops.loading.intake.catalogues.store import read_sources
from dqops.loading.intake.downloads import (
    Copy,
    Served,
    copy_unchanged_file,
    read_last_downloads,
    read_served,
    request_for,
)
from dqops.loading.intake.evidence import evidence_store, temporary_file
from dqops.loading.intake.ingest import JOB, SQL, Ingested, describe_unchanged, record_result
from dqops.loading.intake.load_findings import SourceState, read_states, report
from dqops.loading.intake.parsers import Parser, load_parser
from dqops.loading.intake.sources import Source
from dqops.messages import Message, message
from dqops.messages.errors import DqopsError, describe

log = logging.getLogger(__name__)

MAX_RETRIES = 5
UNCHANGED_PER_TRANSACTION = 200
_INTERRUPTED = Failure("interrupted", "Interrupted", "The run before this one had not finished with this source.")


def ingest_all(ctx: Context, sources: Sequence[Source]) -> list[Ingested]:
    """Ingest the sources. A dry run fetches and reads every new file, and says what a real run would do."""
    if not sources:
        return []
    parsers, evidence = load_parsers(ctx, sources), evidence_store(ctx)
    with ctx.warehouse.read() as tx:
        last_downloads = read_last_downloads(ctx, tx, sources)
        served = read_served(tx, last_downloads)
    fetcher = Fetcher(ctx, map(request_for, sources))
    if ctx.persist:
        _mark_running(ctx, [source.id for source in sources])
    unrecorded: deque[tuple[Ingested, str]] = deque()

    def fetch_and_ingest(source: Source, parser: Parser, path: Path) -> Ingested:
        last = last_downloads.get(source.id)
        if last is None:
            copy = Copy(path, fetcher.download(request_for(source), path))
        elif fetched := fetcher.download_if_changed(request_for(source), path, last.validators):
            copy = Copy(path, fetched)
        elif result := _describe_if_current(served.get(source.id), source, parser):
            unrecorded.append((result, parser.provenance(source).recipe))
            return result
        else:
            copy = copy_unchanged_file(ctx, fetcher, source, last, path)
        return BundleLoader(ctx, fetcher, evidence, _record_failure).ingest(source, parser, copy)

    def ingest(source: Source) -> Ingested:
        parser = parsers[source.parser]
        if isinstance(parser, DqopsError):
            return _record_failure(ctx, source, None, parser)
        try:
            with temporary_file(source.location) as path:
                return fetch_and_ingest(source, parser, path)
        except Exception as error:
            return _record_failure(ctx, source, parser.provenance(source).recipe, error)

    pool, results = ThreadPoolExecutor(ctx.settings.intake.workers), []
    try:
        for result in pool.map(ingest, sources) if len(sources) > 1 else map(ingest, sources):
            results.append(result)
            if len(unrecorded) >= UNCHANGED_PER_TRANSACTION or len(results) == len(sources):
                _record_unchanged(ctx, [unrecorded.popleft() for _ in range(len(unrecorded))])
            if len(sources) > 1:
                progress("sources", len(results), len(sources))
        return results
    finally:
        pool.shutdown(cancel_futures=True)
        fetcher.close()


def ingest_file(ctx: Context, identity: str, location: str, **settings: object) -> Ingested:
    """Load one file, with the settings that the project declares for its identity under those given."""
    declared = read_sources(ctx)
    [result] = ingest_all(ctx, [declared.source_for(identity, location, **settings)])
    report(ctx, declared, only={identity})
    return result


def to_retry(ctx: Context, sources: Sequence[Source]) -> list[Source]:
    """Pick what may well work now, or would be read by other code, unless its host has asked us to wait."""
    with ctx.warehouse.read() as tx:
        states = read_states(tx, [source.id for source in sources])
    parsers = load_parsers(ctx, sources)
    waiting = {_host_of(source) for source in sources if _must_wait(states.get(source.id))}

    def is_due(source: Source) -> bool:
        state, parser = states.get(source.id), parsers[source.parser]
        if state is None or isinstance(parser, DqopsError) or (waiting and _host_of(source) in waiting):
            return False
        ours = state.outcome == "running" or state.our_fault
        return bool(ours and state.failures < MAX_RETRIES) or state.recipe != parser.provenance(source).recipe

    return list(filter(is_due, sources))


def _must_wait(state: SourceState | None) -> bool:
    until = state.problem["params"].get("until") if state and state.problem else None
    return until is not None and datetime.fromisoformat(until) > datetime.now(UTC)


def _host_of(source: Source) -> str:
    return "/".join(source.location.split("/")[:3])


def summarise(results: Sequence[Ingested]) -> Summary:
    results = [part for result in results for part in result.parts or [result]]
    outcomes: Counter[str] = Counter(result.status for result in results)
    return merge(
        {
            "sources": len(results),
            **{status: outcomes[status] for status in ("loaded", "unchanged", "held", "rejected", "failed")},
            "rows": sum(result.rows or 0 for result in results if result.status == "loaded"),
            "problems": [
                f"{result.resource}: {reason.text()}" for result in results if (reason := brief_reason(result))
            ],
        }
    )


def name_loads(ctx: Context, results: Sequence[Ingested]) -> Summary:
    """In a dry run, name the sources that would be loaded, held or rejected, or would fail."""
    parts = [part for result in results for part in result.parts or [result] if part.status != "unchanged"]
    return {} if ctx.persist else name_outcomes((part.resource, part.status) for part in parts)


def brief_reason(result: Ingested) -> Message | None:
    """Return the reason for a summary or a log. A hold's own text has totals of the data, so it is only named."""
    if result.status != "held":
        return result.reason
    return message("holds.see_hold", id=result.hold) if result.hold else message("holds.would_hold", reasons=[])


def load_parsers(ctx: Context, sources: Iterable[Source]) -> dict[str | None, Parser | DqopsError]:
    parsers: dict[str | None, Parser | DqopsError] = {}
    for reference in {source.parser for source in sources}:
        try:
            parsers[reference] = load_parser(ctx.root, reference)
        except DqopsError as error:
            parsers[reference] = error
    return parsers


def _describe_if_current(served: Served | None, source: Source, parser: Parser) -> Ingested | None:
    """Describe an unchanged file whose table is live, unless today's code, settings or rules may give another."""
    if served is None:
        return None
    live = served.version
    charset = (live.parse_settings or {}).get("http_charset")  # it came with these very bytes
    if not live.is_read_alike_by(parser.provenance(source.model_copy(update={"http_charset": charset}))):
        return None
    return None if live.quarantine and live.quarantine["rows"] else describe_unchanged(live, served.columns)


def _record_unchanged(ctx: Context, unchanged: Sequence[tuple[Ingested, str]]) -> None:
    """Record the sources that needed no transaction of their own, each with the recipe that it was found under."""
    if not (ctx.persist and unchanged):
        return
    attempts = [Attempt(each.resource, "skipped", (), (), each.table, str(each.version)) for each, _ in unchanged]
    params = {"identities": [each.resource for each, _ in unchanged], "recipes": [recipe for _, recipe in unchanged]}
    with ctx.warehouse.write(lock_timeout="60s") as tx:
        record_attempts(tx, JOB, ctx.run_id, attempts)
        tx.execute(SQL["finish_unchanged"], params)


def _mark_running(ctx: Context, identities: list[str]) -> None:
    """Mark the sources as running before the work, so that a killed run shows what it had not finished."""
    with ctx.warehouse.write(lock_timeout="60s") as tx:
        states = read_states(tx, identities).values()
        left = [Attempt(row.resource_identity, "failed", [_INTERRUPTED]) for row in states if row.outcome == "running"]
        record_attempts(tx, JOB, ctx.run_id, left)
        tx.execute(SQL["start"], {"identities": identities, "run_id": ctx.run_id})


def _record_failure(ctx: Context, source: Source, recipe: str | None, error: Exception) -> Ingested:
    reason, tag, ours = message("intake.could_not_load", reason=describe(error)), "unexpected", False
    if isinstance(error, FetchError):
        reason, tag, ours = error.message, error.message.key, error.lost
    elif isinstance(error, psycopg.Error):
        tag = "connection_lost" if is_lost_connection(error) else "database"
        ours = isinstance(error, psycopg.OperationalError)
    elif isinstance(error, StorageError | OSError):
        tag, ours = "storage", True
    elif isinstance(error, DqopsError):
        tag = "parser_unusable"
    else:
        log.exception("Ingest of %s crashed", source.id)
    result = Ingested(source.id, "failed", reason=reason, failure=Failure.of(tag, error), our_fault=ours)
    if ctx.persist:
        with ctx.warehouse.write() as tx:
            record_result(tx, ctx, result, recipe)
    return result
