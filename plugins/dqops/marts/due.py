"""List the marts that are due for an automatic build. It is the build that holds a mart."""

import logging
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import psycopg

from dqops.core.context import Context
from dqops.core.database import fetch, lock, scalar
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.loading.repair.records import find_waiting
from dqops.loading.retirement import find_departed
from dqops.marts.definition import Mart, load_marts
from dqops.marts.input_changes import find_changed
from dqops.marts.input_checks import digest_rules
from dqops.marts.input_contracts import BuildContracts
from dqops.marts.inputs import Inputs, record_first_looks
from dqops.marts.order import order_marts
from dqops.marts.refresh import RefreshState, is_scheduled, needs_retry, reads_clock
from dqops.marts.sources import LiveTables

log = logging.getLogger(__name__)
SQL = queries("marts/due")


class _Stored(NamedTuple):
    """What is on record about a mart's served build and its latest attempt."""

    mart_id: str
    built_at: datetime | None
    build: str | None
    attempted_at: datetime | None
    failed: bool
    attempted_hash: str | None
    setbacks: int
    moved_since_failure: bool
    stopped_by: str | None
    """The mart whose block made the latest attempt fail."""
    lost_in: str | None
    """The resource whose lost column made it fail."""
    named_repair: int | None
    held: bool
    reverted: bool
    inputs: dict[str, Any] | None
    departed: list[str] | None
    rules_digest: str | None


def marts_to_retry(ctx: Context) -> list[str]:
    """List the marts that are new, failed or empty, or whose inputs have changed."""
    return _list_due(ctx, needs_retry, datetime.now(UTC))


def list_scheduled_marts(ctx: Context) -> list[str]:
    return _list_due(ctx, is_scheduled, datetime.now(ZoneInfo(ctx.settings.schedule.timezone)))


def _list_due(ctx: Context, is_due: Callable[[RefreshState, datetime], bool], now: datetime) -> list[str]:
    marts = load_marts(ctx.root).marts
    with ctx.warehouse.read() as tx:
        stored = {row.mart_id: row for row in fetch(tx, _Stored, SQL["states"])}
        order = order_marts(tx, marts)
    moved = _find_moved(ctx, marts, stored)

    due: dict[str, RefreshState] = {}
    for mart_id, upstream_ids in order.items():  # so a mart's upstream is decided before it
        mart = marts[mart_id]
        state = RefreshState(mart.definition.refresh.policy)
        if row := stored.get(mart.id):
            due_upstream = [due[name] for name in upstream_ids if name in due]
            state = RefreshState(
                state.policy,
                row.built_at,
                row.attempted_at,
                row.setbacks,
                inputs_moved=bool(due_upstream) or mart.id in moved,
                reverted=row.reverted or any(upstream.reverted for upstream in due_upstream),
                held=row.held and not row.failed and not reads_clock(mart.template.text),
            )
        if is_due(state, now):
            due[mart.id] = state
    return list(due)


def _find_moved(ctx: Context, marts: Mapping[str, Mart], stored: Mapping[str, _Stored]) -> set[str]:
    """Find the marts for which a build could now end differently from their latest attempt."""
    moved, last_read, contracts = set(), {}, BuildContracts(ctx)
    not_blocked = {name for name, mart in marts.items() if not mart.definition.serving.blocked}
    with ctx.warehouse.read() as tx:
        live, departed = LiveTables(tx), find_departed(ctx, tx)
        for name in marts.keys() & stored.keys():
            mart, row = marts[name], stored[name]
            if row.failed:
                is_unblocked = row.stopped_by in not_blocked
                has_new_remedy = row.lost_in and find_waiting(tx, row.lost_in) != row.named_repair
                is_outdated = is_unblocked or has_new_remedy or row.moved_since_failure
                if is_outdated or row.attempted_hash != live.hash_inputs(mart):
                    moved.add(name)
                continue
            inputs = row.inputs and Inputs.from_json(row.inputs)
            if (
                not inputs
                or inputs.hash != live.hash_inputs(mart)
                or departed & inputs.resources != set(row.departed or ())
                or (row.held and row.rules_digest != digest_rules(ctx, tx, mart, inputs, contracts))
            ):
                moved.add(name)
            else:
                last_read[name] = inputs
    moved |= find_changed(ctx, last_read, {name: row.build for name, row in stored.items()})
    for name, unchanged in last_read.items():
        if ctx.persist and name not in moved and unchanged.is_unmeasured:
            _measure_once(ctx, name, unchanged)
    return moved


def _measure_once(ctx: Context, mart_id: str, inputs: Inputs) -> None:
    """Give a mart that release 0.1 built the measures that its next build is judged against."""
    try:
        with ctx.warehouse.write(lock_timeout="400ms") as tx:
            lock(tx, resource_id("mart", mart_id))
            latest = scalar(tx, SQL["attempt"], {"mart": mart_id})
            if latest and Inputs.from_json(latest) == inputs:  # no build came between
                record_first_looks(ctx, tx, mart_id, inputs)
    except psycopg.Error as error:  # the next run tries again
        log.info("The sources of %s could not be measured: %s", mart_id, type(error).__name__)
