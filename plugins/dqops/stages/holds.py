"""List, show and publish holds, whether of loads or of marts. The command line and the board both come here."""

from dqops.core.context import Context
from dqops.core.resources import kind_of
from dqops.loading import registration
from dqops.marts import build
from dqops.quality.candidates import holds
from dqops.quality.candidates.holds import Hold


def list_holds(ctx: Context, *, everything: bool = False) -> list[Hold]:
    """List the holds that wait, or also those that have ended."""
    with ctx.warehouse.read() as tx:
        return holds.list_holds(tx, status=None if everything else "held")


def get_hold(ctx: Context, hold_id: int) -> Hold:
    with ctx.warehouse.read() as tx:
        return holds.get_hold(tx, hold_id)


def publish(ctx: Context, user: str, hold_id: int) -> Hold:
    """Serve the very candidate that the hold names. It is refused if newer data has come, and is safe to repeat."""
    hold = get_hold(ctx, hold_id)
    if kind_of(hold.resource_id) == "mart":
        build.publish_held(ctx, user, hold_id)
    else:
        registration.publish_load(ctx, user, hold)
    return get_hold(ctx, hold_id)
