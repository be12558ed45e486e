"""Which marts are built without a person asking: by the clock, or by the retry stage."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from dqops.core.context import Context
from dqops.core.queries import queries
from dqops.marts.definition import load_marts
from dqops.marts.holds import hold
from dqops.marts.sources import LiveTables

SQL = queries("marts/due")
FIRST_PAUSE = timedelta(minutes=30)
LONGEST_PAUSE = timedelta(days=7)


@dataclass(frozen=True)
class State:
    policy: str
    built_at: datetime | None = None
    attempted_at: datetime | None = None
    setbacks: int = 0
    """The attempts since the last build that gave rows. An empty build is no recovery."""
    inputs_moved: bool = True
    """Whether its SQL or its sources have changed since the last attempt."""
    held: bool = False
    """A rebuild would lose data, so it takes a person to ask for one."""
    reverted: bool = False
    """It holds the data of a repair that has been reverted."""


def needs_retry(state: State, now: datetime) -> bool:
    if state.attempted_at is None:
        return True
    if state.policy == "manual" and state.built_at and not state.reverted:
        return False
    pause = min(FIRST_PAUSE * 2 ** min(state.setbacks - 1, 10), LONGEST_PAUSE)
    return state.inputs_moved or (state.setbacks > 0 and now >= state.attempted_at + pause)


def is_scheduled(state: State, now: datetime) -> bool:
    """Whether a new hour or day has begun, in the time zone of `now`, since the last attempt."""
    hour = now.replace(minute=0, second=0, microsecond=0)
    period = {"hourly": hour, "daily": hour.replace(hour=0)}.get(state.policy)
    return period is not None and (state.attempted_at is None or state.attempted_at < period)


def marts_to_retry(ctx: Context) -> list[str]:
    """Those that are new, failed or empty, or whose sources moved."""
    return _due(ctx, needs_retry, datetime.now(UTC))


def scheduled_marts(ctx: Context) -> list[str]:
    return _due(ctx, is_scheduled, datetime.now(ZoneInfo(ctx.settings.schedule.timezone)))


def _due(ctx: Context, decide: Callable[[State, datetime], bool], now: datetime) -> list[str]:
    with ctx.warehouse.read() as tx:
        live = LiveTables(tx)
        stored = {row.mart_id: row for row in tx.execute(SQL["states"])}
    marts = load_marts(ctx.root).marts
    reverted = {name for name, row in stored.items() if row.reverted}
    automatic = {
        name: mart
        for name, mart in marts.items()
        if name in stored and (name in reverted or mart.definition.refresh.policy != "manual")
    }
    held = hold(ctx, automatic, reverted)
    due: list[str] = []
    undoing: set[str] = set()
    for mart in marts.values():
        state = State(mart.definition.refresh.policy)
        if row := stored.get(mart.id):
            upstream_moves = not mart.template.upstream.isdisjoint(due)
            moved = upstream_moves or row.sources_moved or row.attempted_hash != live.inputs_hash(mart)
            waits = row.held or mart.id in held
            on_revert = row.reverted or not mart.template.upstream.isdisjoint(undoing)
            state = State(state.policy, row.built_at, row.attempted_at, row.setbacks, moved, waits, on_revert)
        if not state.held and decide(state, now):
            due.append(mart.id)
            if state.reverted:
                undoing.add(mart.id)
    return due
