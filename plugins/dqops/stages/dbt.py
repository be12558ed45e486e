"""How the stages that look at watched relations follow a dbt project. It is no stage of its own."""

from dqops.core.context import Context
from dqops.quality.dbt import sweep
from dqops.quality.dbt.state import is_in_use, list_absent
from dqops.stages.runner import ListUnits


def following_dbt(list_units: ListUnits) -> ListUnits:
    """Read dbt's artifacts before listing the units, and leave out its relations that are absent.

    dbt drops views and makes them again later. A sweep would take one for gone, and resolve its findings.
    """

    def list_present(ctx: Context) -> list[str]:
        if not is_in_use(ctx):
            return list(list_units(ctx))
        sweep.refresh(ctx)
        units = list_units(ctx)
        with ctx.warehouse.read() as tx:
            absent = set(list_absent(tx))
        return [unit for unit in units if unit not in absent]

    return list_present
