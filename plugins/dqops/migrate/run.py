"""Run a migration. Each batch commits its target rows with its ledger rows, so no record is lost or repeated."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import Tx, lock
from dqops.core.giving_way import give_way
from dqops.core.progress import progress
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.core.summary import Summary
from dqops.findings import Finding
from dqops.ledger.attempts import Attempt, Failure, latest_attempts, list_failed_keys, record_attempts
from dqops.ledger.reports import failures_by_tag
from dqops.loading.intake.user_code import load_function
from dqops.messages import message
from dqops.messages.errors import failure
from dqops.migrate.definition import Migration, migration_files
from dqops.migrate.record import Item, Origins, Record, RecordError, describe_failure, name_of
from dqops.migrate.result import split_result
from dqops.migrate.source import STABLE_TEXT, SourceQuery, SourceRow
from dqops.migrate.target import Rows, Target, Written

SQL = queries("migrate/renames")

NO_KEY = "(no key)"
LEFT = "left_source"
LISTED_TAGS = 20


def migrate(ctx: Context, name: str, migration: Migration, *, tag: str | None = None) -> Summary:
    """Attempt the records that are new or failed last time; with `tag`, only those that failed with it.

    A dry run calls the transform, but cannot tell what the target's constraints would refuse.
    """
    declared = migration.transform
    transform = declared if callable(declared) else load_function(ctx.root, declared).call
    name = migration.ledger_name or name
    with ctx.warehouse.read() as tx:
        target = Target(tx, migration)
        if not migration.ledger_name:
            _refuse_if_renamed(ctx, tx, name, target.table.name)
    counts: Counter[str] = Counter(records=0, attempted=0, succeeded=0, failed=0, skipped=0)
    tags: Counter[str] = Counter()
    failed_keys: set[str] = set()
    with ExitStack() as stack:
        database = ctx.warehouse
        if migration.connection:
            database = stack.enter_context(closing(ctx.clients.database(migration.connection)))
        source_tx = stack.enter_context(database.read(statement_timeout="6h", cursor_tuple_fraction="1", **STABLE_TEXT))
        source = give_way(source_tx, lambda: SourceQuery(source_tx, migration.source, migration.key))
        run = _Run(ctx, f"migration:{name}", transform, source.origins, target, tag)
        for number, rows in enumerate(stack.enter_context(closing(source.batches(migration.batch_size))), 1):
            attempts = run.migrate_batch(number, rows)
            counts.update(attempt.status for attempt in attempts)
            counts.update(records=len(rows), attempted=len(attempts))
            progress("records", counts["records"], source.total)
            tags.update(failed.tag for attempt in attempts for failed in attempt.failures)
            failed_keys.update(attempt.record_key for attempt in attempts if attempt.failures)
    if ctx.persist and not tag:
        _skip_those_that_left(ctx, run.job, failed_keys)
    if ctx.persist:
        _report_failures(ctx, name, whole_run_failed=None if tag else counts["failed"])
    commonest_tags = dict(tags.most_common(LISTED_TAGS))
    summary = {"migration": name, "run_id": ctx.run_id, **counts, "failures_by_tag": commonest_tags}
    return summary if ctx.persist else summary | {"not_evaluated": "the target table's types and constraints"}


def _refuse_if_renamed(ctx: Context, tx: Tx, name: str, table: str) -> None:
    """Stop the first run of a file whose target was filled by a migration that now has no file."""
    files = migration_files(ctx.root)
    if name in files:
        for (earlier,) in tx.execute(SQL["earlier_writers"], {"name": name, "table": table}):
            if earlier not in files:
                raise failure("migrate.maybe_renamed", name=name, earlier=earlier, table=table)


def _skip_those_that_left(ctx: Context, job: str, failed_keys: set[str]) -> None:
    """End the earlier failures that a whole run did not meet again: their records were deleted, or got another key."""
    reason = Failure(LEFT, RecordError.__name__, "The source no longer has this record.")
    with ctx.warehouse.write(lock_timeout="10min") as tx:
        lock(tx, job)
        left = [Attempt(key, "skipped", [reason]) for key in list_failed_keys(tx, job) if key not in failed_keys]
        record_attempts(tx, job, ctx.run_id, left)


def _report_failures(ctx: Context, name: str, whole_run_failed: int | None) -> None:
    """Keep a finding open while records are missing from the target. A run for one tag has seen only some of them."""
    job, resource = f"migration:{name}", resource_id("migration", name)
    failed = whole_run_failed
    if failed is None:
        failed = sum(row["records"] for row in failures_by_tag(ctx, job))
    reason = message("migrate.records_failed", job=job, records=failed)
    found = [Finding(resource, "migration_incomplete", "warn", reason)] if failed else []
    findings.store(ctx, findings.evaluation(ctx, "migration", [resource], found))


@dataclass(frozen=True)
class _Run:
    ctx: Context
    job: str
    transform: Callable[..., Any]
    origins: Origins
    target: Target
    tag: str | None

    def migrate_batch(self, number: int, rows: Sequence[SourceRow]) -> list[Attempt]:
        with self.ctx.warehouse.change(lock_timeout="10min", **STABLE_TEXT) as tx:
            if self.ctx.persist:
                lock(tx, self.job)  # before reading the ledger, so that two runs at once share the records
            results = [self._transform_row(row) for row in self._select_pending(tx, rows)]
            if not self.ctx.persist:
                return [attempt for attempt, _ in results]
            written = iter(give_way(tx, lambda: self.target.write(tx, [row for _, row in results if row])))
            attempts = [self._complete_attempt(attempt, next(written)) if row else attempt for attempt, row in results]
            record_attempts(tx, self.job, self.ctx.run_id, attempts, batch=number)
            return attempts

    def _select_pending(self, tx: Tx, rows: Sequence[SourceRow]) -> list[SourceRow]:
        """Select the rows that are new or failed last time or, with a tag, those that last failed with it."""
        latest = latest_attempts(tx, self.job, {_key(row) for row in rows})
        pending = []
        for row in rows:
            status, tags = latest.get(_key(row), ("failed", []))  # a new record is treated like a failed one
            status = "failed" if LEFT in tags else status
            # A migrated key that now has a duplicate stops the run. Skipping it would hide the new row, and failing
            # it in the ledger would migrate the first row again once the duplicate is gone.
            if row.sharing_key > 1 and status != "failed":
                raise failure("migrate.key_gained_twin", key=row.key)
            if (self.tag in tags) if self.tag else (status == "failed"):
                pending.append(row)
        return pending

    def _transform_row(self, row: SourceRow) -> tuple[Attempt, Rows | None]:
        """Transform one record. Return its attempt, and the rows to insert if there are any. No error escapes."""
        try:
            if row.key is None:
                raise RecordError("missing_key", "The key is NULL.")
            if row.sharing_key > 1:
                raise RecordError("duplicate_key", f"{row.sharing_key} rows of the source have this key.")
            record = Record(row.values)
            result = record.apply(self.transform)
            if result is None:
                return Attempt(row.key, "skipped"), None
            rows, changes = split_result(Item(record, result, name_of(self.transform)), self.target, self.origins)
            return Attempt(row.key, "succeeded", (), changes), rows
        except Exception as error:
            tag = error.tag if isinstance(error, RecordError) else type(error).__name__
            return Attempt(_key(row), "failed", [Failure(tag, type(error).__name__, describe_failure(error))]), None

    def _complete_attempt(self, attempt: Attempt, written: Written) -> Attempt:
        if isinstance(written, Failure):
            return Attempt(attempt.record_key, "failed", [written])
        return Attempt(attempt.record_key, "succeeded", (), attempt.changes, self.target.table.name, written)


def _key(row: SourceRow) -> str:
    return NO_KEY if row.key is None else row.key
