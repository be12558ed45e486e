"""Clear the snapshots and verdicts that nothing will look at again."""

from dqops.core.context import Context
from dqops.core.database import jsonb, lock
from dqops.core.queries import queries
from dqops.core.summary import Summary
from dqops.loading.drift.drift_findings import MODE

SQL = queries("loading/drift/retention")


def clear_old(ctx: Context) -> Summary:
    with ctx.warehouse.change(lock_timeout="60s") as tx:
        if ctx.persist:
            lock(tx, f"findings:{MODE}")
        old = [row._asdict() for row in tx.execute(SQL["outdated"], {"days": ctx.settings.drift.keep_days})]
        if ctx.persist:
            tx.execute(SQL["delete"], {"keys": jsonb(old)})
    return {"snapshots": len(old)}
