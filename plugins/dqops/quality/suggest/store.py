"""The queue's rows."""

from collections.abc import Sequence
from typing import Any

from dqops.core.database import Tx, jsonb, lock, to_json
from dqops.core.queries import queries
from dqops.messages import Message
from dqops.messages.errors import failure
from dqops.quality.suggest.model import Suggestion, SuggestionStatus
from dqops.sql.names import Relation

SQL = queries("quality/suggest/queue")


def enqueue(tx: Tx, run: int, relation: Relation, items: Sequence[Suggestion], *, complete: bool) -> list[Suggestion]:
    """A waiting suggestion keeps its id and gets today's evidence. One that a person has touched is left alone."""
    lock_queue(tx)
    tx.cursor().executemany(SQL["enqueue"], [_parameters(item) | {"run": run} for item in items])
    tx.execute(SQL["drop_stale"], {"schema": relation.schema, "table": relation.name, "run": run, "all": complete})
    return select(tx, relation=relation, status="pending")


def settled_topics(tx: Tx, relation: Relation) -> set[tuple[str, ...]]:
    return {
        tuple(topic) for (topic,) in tx.execute(SQL["settled"], {"schema": relation.schema, "table": relation.name})
    }


def lock_queue(tx: Tx) -> None:
    """Decisions are short and rare, so they take turns."""
    lock(tx, "suggestions")


def select(
    tx: Tx,
    *,
    ids: Sequence[int] | None = None,
    relation: Relation | None = None,
    status: SuggestionStatus | None = None,
) -> list[Suggestion]:
    place = {"schema": relation and relation.schema, "table": relation and relation.name}
    rows = tx.execute(SQL["select"], {"ids": ids and list(ids), "status": status, **place})
    return [Suggestion(**row._asdict() | {"rationale": Message(**row.rationale)}) for row in rows]


def named(tx: Tx, ids: Sequence[int]) -> list[Suggestion]:
    found = select(tx, ids=ids)
    if missing := sorted(set(ids) - {each.id for each in found}):
        raise failure("suggest.unknown", id=missing[0])
    return found


def waiting(tx: Tx, ids: Sequence[int]) -> list[Suggestion]:
    """The suggestions, all of which must be pending. They stay so until the transaction ends."""
    lock_queue(tx)
    found = named(tx, ids)
    for each in found:
        if each.status != "pending":
            raise failure("suggest.not_waiting", id=each.id, status=each.status)
    return found


def update(tx: Tx, suggestion: Suggestion) -> None:
    tx.execute(SQL["update"], _parameters(suggestion))


def has_applied(tx: Tx, run: int) -> bool:
    return tx.execute(SQL["applied"], {"run": run}).fetchone() is not None


def _parameters(suggestion: Suggestion) -> dict[str, Any]:
    as_json = {name: to_json(getattr(suggestion, name)) for name in ("rule", "flags", "samples")}
    return vars(suggestion) | as_json | {"rationale": jsonb(suggestion.rationale)}
