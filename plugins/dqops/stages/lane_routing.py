"""Count the resources that share each signature, and send what recurs to the code lane too."""

from collections.abc import Sequence

from dqops.core.context import Context
from dqops.loading.drift.routing import Routing, preview, recurrence, route
from dqops.stages.runner import Stage


def units(ctx: Context) -> list[str]:
    """Recurrence is a count over all resources, so it cannot be split."""
    return ["signatures"]


def plan(ctx: Context, _: Sequence[str]) -> Routing:
    return Routing(recurrence(ctx))


STAGE = Stage("lane_routing", units, plan, route, preview)
