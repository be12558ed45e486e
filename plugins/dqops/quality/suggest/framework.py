"""A run of suggesters over a target, and its lifecycle. Nothing here knows what is being suggested.

pending → suggesting → suggested → applying → applied → undone
              ↓                        ↑_________|_________|
            failed
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, Literal, Protocol, TypeVar

from dqops.core.context import Context
from dqops.core.database import Tx, jsonb, scalar
from dqops.core.queries import queries
from dqops.messages import Message, message
from dqops.messages.errors import DqopsError, describe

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
Target_contra = TypeVar("Target_contra", contravariant=True)
Draft_contra = TypeVar("Draft_contra", contravariant=True)
Draft_co = TypeVar("Draft_co", covariant=True)


class Suggester(Protocol[Target_contra, Draft_co]):
    def __call__(self, target: Target_contra, /) -> Iterable[Draft_co | Message]:
        """Drafts, and warnings. A `DqopsError` ends this suggester with a warning; what it gave until then stands."""


class TargetAdapter(Protocol[Target, Draft_contra, Item]):
    @property
    def name(self) -> str: ...

    def load(self) -> Target:
        """What the suggesters look at."""

    def vet(self, target: Target, drafts: Sequence[Draft_contra]) -> Iterable[Item | Message]:
        """What deserves a person's time, and warnings. It changes nothing."""

    def queue(self, tx: Tx, run: int, items: Sequence[Item], *, complete: bool) -> Sequence[Item]:
        """Store the items. A run that is not `complete` says nothing about those that it lacks."""


@dataclass(frozen=True)
class SuggestResult(Generic[Item]):
    """A dry run has no `run`."""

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
    ctx: Context,
    adapter: TargetAdapter[Target, Draft, Item],
    suggesters: Iterable[Suggester[Target, Draft]],
    user: str,
) -> SuggestResult[Item]:
    if not ctx.persist:
        return SuggestResult(None, *_gather(adapter, suggesters))
    with ctx.warehouse.write() as tx:
        run = scalar(tx, SQL["open"], {"target": adapter.name, "user": user, "run_id": ctx.run_id})
    try:
        with ctx.warehouse.write() as tx:
            _move(tx, run, "suggesting")
        items, warnings = _gather(adapter, suggesters)
        with ctx.warehouse.write() as tx:
            queued = adapter.queue(tx, run, items, complete=not warnings)
            _move(tx, run, "suggested")
            tx.execute(SQL["close"], {"id": run, "suggested": len(queued), "warnings": jsonb(warnings)})
    except BaseException as error:
        with ctx.warehouse.write() as tx:
            tx.execute(SQL["fail"], {"id": run, "error": describe(error), "from": list(COMES_FROM["failed"])})
        raise
    return SuggestResult(run, queued, warnings)


@contextmanager
def applying(tx: Tx, runs: Collection[int]) -> Iterator[None]:
    """Carry out some of the runs' suggestions. It is one transaction, so a failure leaves each run as it was."""
    for run in sorted(runs):
        _move(tx, run, "applying")
    yield
    for run in runs:
        _move(tx, run, "applied")


def undone(tx: Tx, run: int) -> None:
    """Nothing of the run is in force any more."""
    _move(tx, run, "undone")


def list_runs(ctx: Context, limit: int = 50) -> list[SuggestRun]:
    with ctx.warehouse.read() as tx:
        rows = tx.execute(SQL["latest"], {"limit": limit}).fetchall()
    return [SuggestRun(**row._asdict() | {"warnings": [Message(**each) for each in row.warnings]}) for row in rows]


def _gather(
    adapter: TargetAdapter[Target, Draft, Item], suggesters: Iterable[Suggester[Target, Draft]]
) -> tuple[list[Item], list[Message]]:
    target = adapter.load()
    drafted = [each for suggester in suggesters for each in _until_stopped(suggester, target)]
    vetted = list(adapter.vet(target, [each for each in drafted if not isinstance(each, Message)]))
    warnings = [each for each in (*drafted, *vetted) if isinstance(each, Message)]
    return [each for each in vetted if not isinstance(each, Message)], warnings


def _until_stopped(suggester: Suggester[Target, Draft], target: Target) -> Iterator[Draft | Message]:
    try:
        yield from suggester(target)
    except DqopsError as error:
        yield message("suggest.stopped", reason=error.message)


def _move(tx: Tx, run: int, state: State) -> None:
    if not tx.execute(SQL["move"], {"id": run, "state": state, "from": list(COMES_FROM[state])}).rowcount:
        raise DqopsError(f"Suggestion run {run} cannot become {state}: it is not {' or '.join(COMES_FROM[state])}.")
