"""Read and write the queue of suggestions."""

from collections.abc import Sequence
from typing import Any

from dqops.core.database import Tx, jsonb, lock, to_json
from dqops.core.queries import queries
from dqops.messages import Message
from dqops.messages.errors import failure
from dqops.quality.suggest.model import Draft, Suggestion, SuggestionStatus
from dqops.sql.names import Relation

SQL = queries("quality/suggest/queue")


def enqueue(tx: Tx, run: int, relation: Relation, items: Sequence[Suggestion], *, complete: bool) -> list[Suggestion]:
    """Queue the items. A waiting suggestion keeps its id and is refreshed, unless a person has edited it."""
    lock_queue(tx)
    tx.cursor().executemany(SQL["enqueue"], [_parameters(item) | {"run": run} for item in items])
    tx.execute(SQL["drop_stale"], {"schema": relation.schema, "table": relation.name, "run": run, "all": complete})
    return select(tx, relation=relation, status="pending")


def find_decided(tx: Tx, relation: Relation, drafts: Sequence[Draft]) -> list[Draft]:
    """Return the drafts that a person has decided on.

    A rejection holds for every rule of that kind on those columns, whatever its bounds and its suggester. It does not
    hold for another flag that the contract's author wrote.
    """
    rows = tx.execute(SQL["settled"], {"schema": relation.schema, "table": relation.name}).fetchall()
    topics = {tuple(row.topic) for row in rows}
    rejected = {(row.kind, frozenset(row.columns)) for row in rows if row.status == "rejected"}
    return [
        draft
        for draft in drafts
        if draft.topic in topics or (draft.source != "schema" and (draft.kind, frozenset(draft.columns)) in rejected)
    ]


def lock_queue(tx: Tx) -> None:
    """Lock the whole queue until the transaction ends. Decisions are short and rare, so one lock is enough."""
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


def get(tx: Tx, ids: Sequence[int]) -> list[Suggestion]:
    suggestions = select(tx, ids=ids)
    if missing := sorted(set(ids) - {each.id for each in suggestions}):
        raise failure("suggest.unknown", id=missing[0])
    return suggestions


def lock_waiting(tx: Tx, ids: Sequence[int]) -> list[Suggestion]:
    """Lock the queue and return the suggestions, all of which must be pending."""
    lock_queue(tx)
    suggestions = get(tx, ids)
    for each in suggestions:
        if each.status != "pending":
            raise failure("suggest.not_waiting", id=each.id, status=each.status)
    return suggestions


def update(tx: Tx, suggestion: Suggestion) -> None:
    tx.execute(SQL["update"], _parameters(suggestion))


def has_applied(tx: Tx, run: int) -> bool:
    return tx.execute(SQL["applied"], {"run": run}).fetchone() is not None


def _parameters(suggestion: Suggestion) -> dict[str, Any]:
    as_json = {name: to_json(getattr(suggestion, name)) for name in ("rule", "flags", "samples")}
    return vars(suggestion) | as_json | {"rationale": jsonb(suggestion.rationale)}
