"""Ingest many sources side by side. One that fails never stops the others."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import psycopg

from dqops.core.context import Context
from dqops.core.database import is_lost_connection
from dqops.core.progress import progress
from dqops.core.summary import Summary, merge
from dqops.files.fetch import Fetcher, FetchError
from dqops.files.storage import StorageError
from dqops.ledger.attempts import Attempt, Failure, record_attempts
from dqops.loading.intake.evidence import evidence_store
from dqops.loading.intake.ingest import JOB, SQL, Ingested, ingest_one, record_result
from dqops.loading.intake.load_findings import read_states, report
from dqops.loading.intake.parsers import Parser, load_parser
from dqops.loading.intake.sources import Source, load_sources
from dqops.messages import Message, message
from dqops.messages.errors import DqopsError, describe

log = logging.getLogger(__name__)

MAX_RETRIES = 5
_INTERRUPTED = Failure("interrupted", "Interrupted", "The run before this one had not finished with this source.")


def ingest_all(ctx: Context, sources: Sequence[Source]) -> list[Ingested]:
    """Ingest the sources. A dry run fetches and reads every new file, and says what a real run would do."""
    if not sources:
        return []
    parsers, fetcher, evidence = load_parsers(ctx, sources), fetcher_for(ctx, sources), evidence_store(ctx)
    if ctx.persist:
        _mark_running(ctx, [source.id for source in sources])

    def ingest(source: Source) -> Ingested:
        parser = parsers[source.parser]
        if isinstance(parser, DqopsError):
            return _record_failure(ctx, source, None, parser)
        try:
            return ingest_one(ctx, source, parser, fetcher, evidence)
        except Exception as error:
            return _record_failure(ctx, source, parser.provenance(source).recipe, error)

    if len(sources) == 1:
        return [ingest(sources[0])]
    pool = ThreadPoolExecutor(ctx.settings.intake.workers)
    try:
        results = []
        for result in pool.map(ingest, sources):
            results.append(result)
            progress("sources", len(results), len(sources))
        return results
    finally:
        pool.shutdown(cancel_futures=True)


def ingest_file(ctx: Context, identity: str, location: str, **settings: object) -> Ingested:
    """Load one file, with the settings that the project declares for its identity under those given."""
    declared = load_sources(ctx.root)
    [result] = ingest_all(ctx, [declared.source_for(identity, location, **settings)])
    report(ctx, declared, only={identity})
    return result


def to_retry(ctx: Context, sources: Sequence[Source]) -> list[Source]:
    """Pick what failed through our own fault, or would now be read by other code. The rest waits for ingest."""
    with ctx.warehouse.read() as tx:
        states = read_states(tx, [source.id for source in sources])
    parsers = load_parsers(ctx, sources)

    def is_due(source: Source) -> bool:
        state, parser = states.get(source.id), parsers[source.parser]
        if state is None or isinstance(parser, DqopsError):
            return False
        ours = state.outcome == "running" or state.our_fault
        return bool(ours and state.failures < MAX_RETRIES) or state.recipe != parser.provenance(source).recipe

    return list(filter(is_due, sources))


def summarise(results: Sequence[Ingested]) -> Summary:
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


def fetcher_for(ctx: Context, sources: Iterable[Source]) -> Fetcher:
    """Make the fetcher. Its S3 client is made now, because connections cannot be looked up from threads."""
    needs_s3 = any(source.location.startswith("s3://") for source in sources)
    return Fetcher(ctx.root, ctx.clients.aws("s3") if needs_s3 else None)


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
