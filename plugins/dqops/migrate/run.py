"""One run of a migration. A batch commits its target rows with its ledger rows, so none is lost or repeated."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any

from dqops.core.context import Context
from dqops.core.database import Tx, lock
from dqops.core.progress import progress
from dqops.core.summary import Summary
from dqops.ledger.attempts import Attempt, Failure, latest_attempts, record_attempts
from dqops.loading.intake.user_code import load_function
from dqops.messages.errors import failure
from dqops.migrate.definition import Migration
from dqops.migrate.record import Origins, Record, RecordError, name_of
from dqops.migrate.source import STABLE_TEXT, SourceQuery, SourceRow
from dqops.migrate.target import TargetTable, Written

NO_KEY = "(no key)"
LISTED_TAGS = 20


def migrate(ctx: Context, name: str, migration: Migration, *, tag: str | None = None) -> Summary:
    """Attempt the records that are new or failed last time; with `tag`, only those that failed with it.

    A dry run calls the transform, but cannot tell what the target's constraints would refuse.
    """
    transform = (
        migration.transform if callable(migration.transform) else load_function(ctx.root, migration.transform).call
    )
    with ctx.warehouse.read() as tx:
        target = TargetTable(tx, migration.target, migration.target_id)
    counts: Counter[str] = Counter(records=0, attempted=0, succeeded=0, failed=0, skipped=0)
    tags: Counter[str] = Counter()
    with ExitStack() as stack:
        database = ctx.warehouse
        if migration.connection:
            database = stack.enter_context(closing(ctx.clients.database(migration.connection)))
        reading = stack.enter_context(database.read(statement_timeout="6h", cursor_tuple_fraction="1", **STABLE_TEXT))
        source = SourceQuery(reading, migration.source, migration.key)
        run = _Run(ctx, f"migration:{name}", transform, source.origins, target, tag)
        for number, rows in enumerate(stack.enter_context(closing(source.batches(migration.batch_size))), 1):
            attempts = run.batch(number, rows)
            counts.update(attempt.status for attempt in attempts)
            counts.update(records=len(rows), attempted=len(attempts))
            progress("records", counts["records"], source.total)
            tags.update(each.tag for attempt in attempts for each in attempt.failures)
    summary = {
        "migration": name,
        "run_id": ctx.run_id,
        **counts,
        "failures_by_tag": dict(tags.most_common(LISTED_TAGS)),
    }
    return summary if ctx.persist else summary | {"not_evaluated": "the target table's types and constraints"}


@dataclass(frozen=True)
class _Run:
    ctx: Context
    job: str
    transform: Callable[..., Any]
    origins: Origins
    target: TargetTable
    tag: str | None

    def batch(self, number: int, rows: Sequence[SourceRow]) -> list[Attempt]:
        with self.ctx.warehouse.change(lock_timeout="10min", **STABLE_TEXT) as tx:
            if self.ctx.persist:
                lock(tx, self.job)  # before reading the ledger, so that two runs at once share the records
            made = [self._transformed(row) for row in self._pending(tx, rows)]
            if not self.ctx.persist:
                return [attempt for attempt, _ in made]
            written = iter(self.target.write(tx, [row for _, row in made if row]))
            attempts = [self._settled(attempt, next(written)) if row else attempt for attempt, row in made]
            record_attempts(tx, self.job, self.ctx.run_id, attempts, batch=number)
            return attempts

    def _pending(self, tx: Tx, rows: Sequence[SourceRow]) -> list[SourceRow]:
        latest = latest_attempts(tx, self.job, {_key(row) for row in rows})

        def last_of(row: SourceRow) -> tuple[str, list[str]]:
            return latest.get(_key(row), ("failed", []))  # a new record is as good as a failed one

        def is_pending(row: SourceRow) -> bool:
            status, tags = last_of(row)
            return self.tag in tags if self.tag else status == "failed"

        # A key that was migrated and has since gained a twin must not hide it, yet a failure in the ledger would
        # have the first row migrated again once the twin is gone.
        if twins := [row.key for row in rows if row.sharing_key > 1 and last_of(row)[0] != "failed"]:
            raise failure("migrate.key_gained_twin", key=twins[0])
        return list(filter(is_pending, rows))

    def _transformed(self, row: SourceRow) -> tuple[Attempt, dict[str, Any] | None]:
        try:
            if row.key is None:
                raise RecordError("missing_key", "The key is NULL.")
            if row.sharing_key > 1:
                raise RecordError("duplicate_key", f"{row.sharing_key} rows of the source have this key.")
            record = Record(row.values)
            made = self.transform(record)
            if made is None:
                return Attempt(row.key, "skipped"), None
            if not (isinstance(made, Mapping) and made):
                raise RecordError("bad_result", "A transform must return a mapping of fields to values, or None.")
            fields, changes = record.outcome(made, name_of(self.transform), self.origins)
            if unknown := fields.keys() - self.target.columns:
                raise RecordError("unknown_column", f"{self.target.name} has no column {min(map(str, unknown))}.")
            return Attempt(row.key, "succeeded", (), changes), fields
        except Exception as error:
            tag = error.tag if isinstance(error, RecordError) else type(error).__name__
            return Attempt(_key(row), "failed", [Failure.of(tag, error)]), None

    def _settled(self, attempt: Attempt, written: Written) -> Attempt:
        if isinstance(written, Failure):
            return Attempt(attempt.record_key, "failed", [written])
        return Attempt(attempt.record_key, "succeeded", (), attempt.changes, self.target.name, written)


def _key(row: SourceRow) -> str:
    return NO_KEY if row.key is None else row.key
