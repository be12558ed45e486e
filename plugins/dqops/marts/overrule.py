"""Carry out what a person decides about a mart's builds: publish the held one, or restore the previous one."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import psycopg

from dqops.core.context import Context
from dqops.core.database import Tx, scalar
from dqops.core.decisions import Decision, deciding
from dqops.core.queries import queries
from dqops.core.resources import name_of, resource_id
from dqops.marts import copies, store
from dqops.marts.build_checks import BuildCheck, hold_build, is_withdrawal
from dqops.messages import message
from dqops.messages.errors import failure
from dqops.quality.candidates.holds import Hold, get_hold, list_holds, record_publication

SQL = queries("marts/overrule")


def publish_held_build(ctx: Context, user: str, hold_id: int) -> str:
    """Serve the very rows that this hold kept back. Return the mart's id."""
    with ctx.warehouse.read() as tx:
        mart_id = name_of(get_hold(tx, hold_id).resource_id)
    with _deciding_on(ctx, user, mart_id) as decision:
        kept = copies.read_copies(decision.tx, mart_id)
        if (hold := get_hold(decision.tx, hold_id)).status == "held":
            _require_current(decision.tx, mart_id, hold, kept.get("held"))
        if record_publication(decision, hold_id):
            copies.publish(ctx, decision.tx, replace(kept["held"], overruled=True), kept.get("served"))
    return mart_id


def _require_current(tx: Tx, mart_id: str, hold: Hold, held: copies.MartCopy | None) -> None:
    if held is None:
        raise failure("marts.held_rows_gone", mart=mart_id)
    if is_withdrawal(hold):  # a restore can always be undone
        return
    versions = [version for stack in held.inputs.stacks for version in stack]
    if newer := scalar(tx, SQL["superseded"], {"versions": versions}):
        raise failure("marts.held_rows_outdated", mart=mart_id, resources=newer)


def restore_previous_build(ctx: Context, user: str, mart_id: str, build_id: int | None = None) -> None:
    """Serve the previous build again, and hold the one that it replaces. `build_id` is the one that a person saw."""
    resource = resource_id("mart", mart_id)
    with _deciding_on(ctx, user, mart_id) as decision:
        tx = decision.tx
        kept = copies.read_copies(tx, mart_id)
        if "previous" not in kept or "served" not in kept:
            if any(map(is_withdrawal, list_holds(tx, resource))):
                return  # it is restored already
            raise failure("marts.no_previous", mart=mart_id)
        if build_id not in (None, kept["previous"].build_id):
            raise failure("holds.restore_outdated", mart=mart_id)
        previous, withdrawn = kept["previous"], replace(copies.set_aside(kept["served"]), overruled=False)
        decision.record("restore", resource, build=previous.build_id, withdrawn=withdrawn.build_id)
        verdict = BuildCheck([message("marts.withdrawn", user=user)])
        hold_build(ctx, tx, kept["served"], previous, verdict)

        def record() -> None:
            copies.record_serving(tx, previous)
            copies.forget(tx, mart_id, "previous")
            copies.keep(tx, "held", withdrawn)
            if "held" in kept:  # that newer build has lost its hold, so it is made and checked again
                tx.execute(SQL["forget_attempt"], {"mart": mart_id})
            tx.execute(SQL["withdraw"], {"mart": mart_id, "restored": previous.build_id, "user": user})

        copies.serve(ctx, tx, previous, withdrawn, record)


@contextmanager
def _deciding_on(ctx: Context, user: str, mart_id: str) -> Iterator[Decision]:
    timeouts = {
        "statement_timeout": f"{ctx.settings.build_timeout_minutes}min",
        "lock_timeout": store.WRITE_LOCK_TIMEOUT,
    }
    try:
        with deciding(ctx, user, **timeouts) as decision:
            decision.lock(resource_id("mart", mart_id))
            yield decision
    except psycopg.errors.LockNotAvailable:
        raise failure("marts.busy", mart=mart_id) from None
    store.drop_unused_tables(ctx, mart_id)
