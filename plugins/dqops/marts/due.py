"""List the marts that are due for an automatic build. Held marts are left out, and each is given a finding."""

from collections.abc import Callable
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from dqops.core.context import Context
from dqops.core.queries import queries
from dqops.marts.definition import load_marts
from dqops.marts.holds import find_holds, record_holds
from dqops.marts.refresh import RefreshState, is_scheduled, needs_retry
from dqops.marts.sources import LiveTables

SQL = queries("marts/due")


def marts_to_retry(ctx: Context) -> list[str]:
    """List the marts that are new, failed or empty, or whose sources have changed."""
    return _list_due(ctx, needs_retry, datetime.now(UTC))


def list_scheduled_marts(ctx: Context) -> list[str]:
    return _list_due(ctx, is_scheduled, datetime.now(ZoneInfo(ctx.settings.schedule.timezone)))


def _list_due(ctx: Context, is_due: Callable[[RefreshState, datetime], bool], now: datetime) -> list[str]:
    with ctx.warehouse.read() as tx:
        live = LiveTables(tx)
        stored = {row.mart_id: row for row in tx.execute(SQL["states"])}
    marts = load_marts(ctx.root).marts
    holds = find_holds(ctx, marts, reverted={name for name, row in stored.items() if row.reverted})
    if ctx.persist:
        record_holds(ctx, holds.values())

    due: dict[str, RefreshState] = {}
    for mart in marts.values():  # in build order, so a mart's upstream is decided before it
        state = RefreshState(mart.definition.refresh.policy)
        if row := stored.get(mart.id):
            if row.held or mart.id in holds:  # a rebuild would lose a source or a column, so a person must ask for it
                continue
            due_upstream = [due[name] for name in mart.template.upstream if name in due]
            moved = bool(due_upstream) or row.sources_moved or row.attempted_hash != live.hash_inputs(mart)
            reverted = row.reverted or any(upstream.reverted for upstream in due_upstream)
            state = RefreshState(state.policy, row.built_at, row.attempted_at, row.setbacks, moved, reverted)
        if is_due(state, now):
            due[mart.id] = state
    return list(due)
