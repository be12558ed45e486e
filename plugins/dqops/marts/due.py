"""Which marts are built without a person asking: by the clock, or by the retry stage."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from dqops.core import findings
from dqops.core.context import Context
from dqops.core.findings import Finding
from dqops.core.messages import message
from dqops.core.queries import queries
from dqops.drift.holds import Loss, losses
from dqops.marts.definition import Mart, load_marts, resource_id
from dqops.marts.sources import LiveTables
from dqops.marts.template import Template

SQL = queries("marts/due")
FIRST_PAUSE = timedelta(minutes=30)
LONGEST_PAUSE = timedelta(days=7)
MODE = "mart_hold"
_EVERY_COLUMN = re.compile(r"(?:\b(?:select|distinct|all)|[,.)])\s*\*(?!\s*[\w(\"])|\*\s*from\b", re.IGNORECASE)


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


def uses(template: Template, column: str) -> bool:
    """Whether a mart can be reading a source's column of this name. It errs towards yes."""
    if any(column in macro.expected_columns for macro in template.macros):
        return True
    projected = template.macros and all(macro.expected_columns for macro in template.macros)
    quoted = column.replace('"', '""')
    named = re.compile(rf"(?<!\w){re.escape(quoted)}(?!\w)", re.IGNORECASE)
    return bool(named.search(template.text) or (not projected and _EVERY_COLUMN.search(template.text)))


def _due(ctx: Context, decide: Callable[[State, datetime], bool], now: datetime) -> list[str]:
    with ctx.warehouse.read() as tx:
        live = LiveTables(tx)
        stored = {row.mart_id: row for row in tx.execute(SQL["states"])}
    marts = load_marts(ctx.root).marts
    held = _held(ctx, marts, stored)
    due: list[str] = []
    reverted: set[str] = set()
    for mart in marts.values():
        state = State(mart.definition.refresh.policy)
        if row := stored.get(mart.id):
            upstream_moves = not mart.template.upstream.isdisjoint(due)
            moved = upstream_moves or row.sources_moved or row.attempted_hash != live.inputs_hash(mart)
            waits = row.held or mart.id in held
            on_revert = row.reverted or not mart.template.upstream.isdisjoint(reverted)
            state = State(state.policy, row.built_at, row.attempted_at, row.setbacks, moved, waits, on_revert)
        if not state.held and decide(state, now):
            due.append(mart.id)
            if state.reverted:
                reverted.add(mart.id)
    return due


def _held(ctx: Context, marts: Mapping[str, Mart], stored: Mapping[str, Any]) -> Collection[str]:
    """The marts that would lose a column that they use. Each has a finding for as long as that is so."""
    automatic = [
        mart.id
        for mart in marts.values()
        if mart.id in stored and (stored[mart.id].reverted or mart.definition.refresh.policy != "manual")
    ]
    held = {}
    for name, lost in losses(ctx, automatic).items():
        if felt := [loss for loss in lost if _is_felt(marts[name], loss)]:
            held[name] = _finding(name, felt, stored[name].reverted)
    if ctx.persist:
        with ctx.warehouse.write() as tx:
            resources = {*findings.resources_with_findings(tx, MODE), *map(resource_id, held)}
            findings.record(tx, findings.evaluation(ctx, MODE, resources, held.values()))
    return held


def _is_felt(mart: Mart, loss: Loss) -> bool:
    return loss.columns is None or any(uses(mart.template, column) for column in loss.columns)


def _finding(mart: str, felt: Sequence[Loss], on_revert: bool) -> Finding:
    told = [message("drift.loss", resource=loss.resource_id, change=loss.reason) for loss in felt[:20]]
    code, cause = "drift.mart_held_on_revert" if on_revert else "drift.mart_held", felt[0].resource_id
    reason = message(code, mart=mart, losses=told, resource=cause)
    return Finding(resource_id(mart), "mart_held", "critical" if on_revert else "warn", reason, cause=cause)
