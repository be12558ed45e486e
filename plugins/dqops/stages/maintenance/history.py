"""Clear the records of old runs. Findings, decisions, the ledger and the repair audit are never cleared."""

from dqops.core.context import Context
from dqops.core.database import scalar
from dqops.core.queries import queries
from dqops.core.summary import Summary
from dqops.quality.contracts.store import forget_old

OLD_ROWS = queries("stages/maintenance")


def clear_old(ctx: Context) -> Summary:
    params = {"days": ctx.settings.keep_runs_days, "result_days": ctx.settings.contracts.keep_results_days}
    with ctx.warehouse.change() as tx:
        if not ctx.persist:
            return {table: scalar(tx, f"select count(*) {rows}", params) for table, rows in OLD_ROWS.items()}
        cleared = {table: tx.execute(f"delete {rows}", params).rowcount for table, rows in OLD_ROWS.items()}
        forget_old(ctx, tx)  # it marks the runs that have lost their results
    return cleared
