"""Read the ledger: success ratios, failures by tag, and the history of one record."""

from typing import Any

from dqops.core.context import Context
from dqops.core.queries import queries

SQL = queries("ledger/reports")

Report = list[dict[str, Any]]


def success_ratios(
    ctx: Context, job: str | None = None, run_id: str | None = None, *, by_batch: bool = False, limit: int = 50
) -> Report:
    """Return the share of attempts that did not fail, for each run or each of its batches, the latest first."""
    return _report(ctx, "ratios", job=job, run_id=run_id, by_batch=by_batch, limit=limit)


def failures_by_tag(ctx: Context, job: str | None = None, run_id: str | None = None) -> Report:
    """Count the failures of one run or, without a run, those that no later attempt has fixed."""
    return _report(ctx, "failures", job=job, run_id=run_id)


def record_history(ctx: Context, job: str, key: str) -> Report:
    """List every attempt at one record, oldest first, with its errors and changes."""
    return _report(ctx, "history", job=job, key=key)


def _report(ctx: Context, name: str, **params: object) -> Report:
    with ctx.warehouse.read() as tx:
        return [row._asdict() for row in tx.execute(SQL[name], params)]
