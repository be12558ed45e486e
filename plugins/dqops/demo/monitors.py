"""A table that has no rule loses a segment and changes a unit. The monitors find both on their first run."""

from contextlib import ExitStack

from dqops.core.context import Context
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.demo.scene import Scene
from dqops.quality.monitors.store import read_last_looks

SQL = queries("demo/monitors")
PAYMENTS = resource_id("watch", "checkout.payments")


def prepare(ctx: Context, _: ExitStack) -> None:
    with ctx.warehouse.write() as tx:
        tx.execute(SQL["payments"])
    with (ctx.root / "dqops.yaml").open("a", encoding="utf-8") as settings:
        settings.write("\nwatch: [checkout]\n")


def tell(ctx: Context) -> list[str]:
    with ctx.warehouse.read() as tx:
        looks = read_last_looks(tx, [PAYMENTS]).values()
    return [finding.message.text(ctx.settings.language) for look in looks for finding in look.findings]


SCENE = Scene("Monitors, on a table that has no rule", prepare, tell)
