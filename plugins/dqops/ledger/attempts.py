"""Write attempts to the ledger, in the transaction that does the work they describe."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from dqops.core.database import Tx, jsonb, scalar
from dqops.core.queries import queries
from dqops.messages import Message
from dqops.messages.errors import Refusal

SQL = queries("ledger/attempts")
MAX_DETAIL = 4000

AttemptStatus = Literal["succeeded", "failed", "skipped"]


@dataclass(frozen=True)
class Failure:
    tag: str
    """What failures of one cause share, so that they can be counted and retried together."""
    exception_class: str
    detail: str

    @classmethod
    def of(cls, tag: str, error: BaseException) -> Self:
        return cls(tag, type(error).__name__, str(error))

    @classmethod
    def from_refusal(cls, reason: Message) -> Self:
        """Make the failure of a refused input, tagged with the message's key, such as `html`."""
        return cls.of(reason.key, Refusal(reason))


# These are named tuples because a migration makes tens of thousands of them a second.
class SourceValue(NamedTuple):
    table: str | None
    column: str
    value: object = None


class ChangeRecord(NamedTuple):
    """One transformation: these source values, through these functions, gave this field this value.

    A change made to a whole column has no single value. It has `times`, and `examples` of row, before and after.
    """

    field: str | None
    value: object
    sources: Sequence[SourceValue]
    functions: Sequence[str]
    times: int = 1
    examples: Sequence[Mapping[str, object]] = ()


class Attempt(NamedTuple):
    record_key: str
    status: AttemptStatus
    failures: Sequence[Failure] = ()
    changes: Sequence[ChangeRecord] = ()
    target_table: str | None = None
    target_id: str | None = None


def record_attempts(tx: Tx, job: str, run_id: str, attempts: Sequence[Attempt], *, batch: int = 1) -> None:
    """Append attempts to the ledger. A record is known by its key and its `job`: `ingest`, `migration:<name>`, etc."""
    if not attempts:
        return
    numbered = list(zip(scalar(tx, SQL["reserve_ids"], {"count": len(attempts)}), attempts, strict=True))
    rows = [(id_, job, run_id, batch, a.record_key, a.status, a.target_table, a.target_id) for id_, a in numbered]
    errors = [
        (id_, _to_text(failure.tag), failure.exception_class, _to_text(failure.detail[:MAX_DETAIL]))
        for id_, attempt in numbered
        for failure in attempt.failures
    ]
    changes = [(id_, a.target_id, *_change_row(change)) for id_, a in numbered for change in a.changes]
    _copy(tx, "copy_attempts", rows)
    _copy(tx, "copy_errors", errors)
    _copy(tx, "copy_changes", changes)


def latest_attempts(tx: Tx, job: str, keys: Iterable[str]) -> dict[str, tuple[AttemptStatus, list[str]]]:
    """Return the status and failure tags of the latest attempt at each key that has had one."""
    return {key: (status, tags) for key, status, tags in tx.execute(SQL["latest"], {"job": job, "keys": list(keys)})}


def list_failed_keys(tx: Tx, job: str) -> list[str]:
    """List the records whose latest attempt failed."""
    return [row.record_key for row in tx.execute(SQL["failed_keys"], {"job": job})]


def _change_row(change: ChangeRecord) -> tuple[object, ...]:
    sources = [{"table": table, "column": column, "value": _to_text(value)} for table, column, value in change.sources]
    examples = jsonb(change.examples) if change.examples else None
    return change.field, _to_text(change.value), json.dumps(sources), list(change.functions), change.times, examples


def _to_text(value: object) -> str | None:
    """Turn any value into text that PostgreSQL can hold, so that recording a bad value cannot itself fail."""
    if value is None:
        return None
    text = str(value).replace("\0", "\ufffd")
    return text if text.isascii() else text.encode(errors="replace").decode()


def _copy(tx: Tx, query: str, rows: Sequence[Sequence[object]]) -> None:
    if rows:
        with tx.cursor().copy(SQL[query]) as copy:
            for row in rows:
                copy.write_row(row)
