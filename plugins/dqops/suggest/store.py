"""The queue's rows."""

from collections.abc import Sequence
from typing import Any

from dqops.checks.rules import Relation
from dqops.core.database import Tx, jsonb, lock, to_json
from dqops.core.errors import DqopsError
from dqops.core.messages import Message
from dqops.core.queries import queries
from dqops.suggest.model import Status, Suggestion

SQL = queries("suggest/queue")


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
    tx: Tx, *, ids: Sequence[int] | None = None, relation: Relation | None = None, status: Status | None = None
) -> list[Suggestion]:
    place = {"schema": relation and relation.schema, "table": relation and relation.name}
    rows = tx.execute(SQL["select"], {"ids": ids and list(ids), "status": status, **place})
    return [Suggestion(**row._asdict() | {"rationale": Message(**row.rationale)}) for row in rows]


def having(tx: Tx, ids: Sequence[int], *statuses: Status) -> list[Suggestion]:
    """The suggestions, all of which must exist, and be in one of the statuses if any is given."""
    found = select(tx, ids=ids) if ids else []
    if missing := sorted(set(ids) - {each.id for each in found}):
        raise DqopsError(f"There is no suggestion {missing[0]}.")
    for each in found:
        if statuses and each.status not in statuses:
            raise DqopsError(f"Suggestion {each.id} is {each.status}, not {' or '.join(statuses)}.")
    return found


def update(tx: Tx, suggestion: Suggestion) -> None:
    tx.execute(SQL["update"], _parameters(suggestion))


def has_applied(tx: Tx, run: int) -> bool:
    return tx.execute(SQL["applied"], {"run": run}).fetchone() is not None


def _parameters(suggestion: Suggestion) -> dict[str, Any]:
    as_json = {name: to_json(getattr(suggestion, name)) for name in ("rule", "flags", "samples")}
    return vars(suggestion) | as_json | {"rationale": jsonb(suggestion.rationale)}
