"""Run suggesters over a target, and record the run's state. Nothing here depends on what is being suggested.

pending → suggesting → suggested → applying → applied → undone
              ↓                        ↑_________|_________|
            failed
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, Literal, Protocol, TypeVar

from dqops.core.context import Context
from dqops.core.database import Tx, jsonb, scalar
from dqops.core.queries import queries
from dqops.messages import Message, message
from dqops.messages.errors import DqopsError, describe, failure

SQL = queries("quality/suggest/runs")

State = Literal["pending", "suggesting", "suggested", "applying", "applied", "undone", "failed"]
COMES_FROM: dict[State, tuple[State, ...]] = {
    "suggesting": ("pending",),
    "suggested": ("suggesting",),
    "applying": ("suggested", "applied", "undone"),
    "applied": ("applying",),
    "undone": ("applied",),
    "failed": ("pending", "suggesting"),
}

Target = TypeVar("Target")
Draft = TypeVar("Draft")
Item = TypeVar("Item")
Draft_contra = TypeVar("Draft_contra", contravariant=True)


Suggester = Callable[[Target], Iterable[Draft | Message]]
"""Yields drafts and warnings. A `DqopsError` ends it with a warning, and its drafts are kept."""


class TargetAdapter(Protocol[Target, Draft_contra, Item]):
    @property
    def name(self) -> str: ...

    def load(self) -> Target:
        """Read what the suggesters look at."""

    def vet(self, target: Target, drafts: Sequence[Draft_contra]) -> Iterable[Item | Message]:
        """Yield the items that are worth showing to a person, and warnings. It changes nothing."""

    def queue(self, tx: Tx, run: int, items: Sequence[Item], *, complete: bool) -> Sequence[Item]:
        """Store the items. Only a `complete` run may drop earlier items that it did not find again."""


@dataclass(frozen=True)
class SuggestResult(Generic[Item]):
    """What a run queued. A dry run has no `run` id."""

    run: int | None
    items: Sequence[Item]
    warnings: Sequence[Message] = ()


@dataclass(frozen=True)
class SuggestRun:
    id: int
    target: str
    state: State
    started_by: str
    started_at: datetime
    suggested: int | None
    warnings: list[Message]
    error: str | None


def suggest(
    ctx: Context, adapter: TargetAdapter[Target, Draft, Item], suggesters: Iterable[Suggester[Target, Draft]], user: str
) -> SuggestResult[Item]:
    if not ctx.persist:
        return SuggestResult(None, *_draft_and_vet(adapter, suggesters))
    with ctx.warehouse.write() as tx:
        run = scalar(tx, SQL["open"], {"target": adapter.name, "user": user, "run_id": ctx.run_id})
    try:
        with ctx.warehouse.write() as tx:
            _set_state(tx, run, "suggesting")
        items, warnings = _draft_and_vet(adapter, suggesters)
        with ctx.warehouse.write() as tx:
            queued = adapter.queue(tx, run, items, complete=not warnings)
            _set_state(tx, run, "suggested")
            tx.execute(SQL["close"], {"id": run, "suggested": len(queued), "warnings": jsonb(warnings)})
    except BaseException as error:
        with ctx.warehouse.write() as tx:
            tx.execute(SQL["fail"], {"id": run, "error": describe(error), "from": list(COMES_FROM["failed"])})
        raise
    return SuggestResult(run, queued, warnings)


def mark_applied(tx: Tx, runs: Collection[int]) -> None:
    """Record that suggestions of these runs are in force, in the transaction that carries them out."""
    for run in sorted(runs):
        _set_state(tx, run, "applying")
        _set_state(tx, run, "applied")


def mark_undone(tx: Tx, run: int) -> None:
    """Record that none of the run's suggestions is in force any more."""
    _set_state(tx, run, "undone")


def list_runs(ctx: Context, limit: int = 50) -> list[SuggestRun]:
    with ctx.warehouse.read() as tx:
        rows = tx.execute(SQL["latest"], {"limit": limit}).fetchall()
    return [SuggestRun(**row._asdict() | {"warnings": [Message(**each) for each in row.warnings]}) for row in rows]


def _draft_and_vet(
    adapter: TargetAdapter[Target, Draft, Item], suggesters: Iterable[Suggester[Target, Draft]]
) -> tuple[list[Item], list[Message]]:
    target = adapter.load()
    drafted = [each for suggester in suggesters for each in _run_suggester(suggester, target)]
    vetted = list(adapter.vet(target, [each for each in drafted if not isinstance(each, Message)]))
    warnings = [each for each in (*drafted, *vetted) if isinstance(each, Message)]
    return [each for each in vetted if not isinstance(each, Message)], warnings


def _run_suggester(suggester: Suggester[Target, Draft], target: Target) -> Iterator[Draft | Message]:
    try:
        yield from suggester(target)
    except DqopsError as error:
        yield message("suggest.stopped", reason=error.message)


def _set_state(tx: Tx, run: int, state: State) -> None:
    if not tx.execute(SQL["move"], {"id": run, "state": state, "from": list(COMES_FROM[state])}).rowcount:
        raise failure("suggest.wrong_state", run=run, state=state, expected=" / ".join(COMES_FROM[state]))
