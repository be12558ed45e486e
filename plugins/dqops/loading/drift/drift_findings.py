"""Drift's findings. They are read off the latest verdicts, so that whatever mends a table also resolves them."""

from collections.abc import Sequence
from typing import Any

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import Tx, lock
from dqops.core.decisions import record_decision
from dqops.core.summary import Summary
from dqops.findings import Finding, Severity, Unevaluated
from dqops.loading.drift.history import SQL
from dqops.messages import message
from dqops.messages.errors import failure

MODE = "drift"


def report(ctx: Context, tx: Tx, resources: Sequence[str], gaps: Sequence[Unevaluated] = ()) -> Summary:
    lock(tx, f"findings:{MODE}")  # before looking, so that an older view cannot overwrite a newer one
    rows = tx.execute(SQL["breaking"], {"ids": list(resources), "watch": list(ctx.settings.watch)})
    seen = findings.evaluation(ctx, MODE, resources, filter(None, map(_finding, rows)), gaps)
    return {"findings": len(seen.findings)} | findings.record(tx, seen)


def accept(ctx: Context, user: str, resource: str) -> None:
    """Say that the table is meant to be as it was last seen. Its finding is resolved, and its marts are built again."""
    with ctx.warehouse.change() as tx:
        last = tx.execute(SQL["latest"], {"ids": [resource]}).fetchone()
        if last is None:
            raise failure("drift.no_snapshot", resource=resource)
        if last.fault and last.version_id:
            raise failure("drift.rejected", resource=resource, version=last.version)
        if ctx.persist:
            place = {"version": last.version, "revision": last.revision}
            tx.execute(SQL["accept"], {"resource": resource, "user": user, **place})
            record_decision(tx, user, "accept_drift", resource, **place)
            report(ctx, tx, [resource])


def _finding(row: Any) -> Finding | None:
    severity: Severity = "critical" if row.marts else "warn"
    marts = message("drift.downstream", marts=row.marts) if row.marts else ""
    told = {"reason": row.reason, "marts": marts, "resource": row.resource_id}
    codes = {change["code"] for change in row.changes}
    if row.verdict == "exonerated":
        if row.gate in ("G1", "G3") and "header_broken" in codes:
            return Finding(row.resource_id, "parser_regression", severity, message("drift.regression", **told))
        return None
    if row.fault and row.version_id:  # intake reports a rejected load
        return None
    semantic = any(change["kind"] == "semantic" for change in row.changes)
    check = "semantic_drift" if semantic else "schema_drift"
    code = "drift.broke" if row.verdict == "unexplained" else "drift.broke_unattributably"
    return Finding(row.resource_id, check, severity, message(code, **told), key=row.signature)
