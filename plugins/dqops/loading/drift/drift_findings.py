"""Report drift's findings. They are read off the latest verdicts, so that whatever mends a table also resolves them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import Tx, fetch, lock
from dqops.core.decisions import deciding
from dqops.core.summary import Summary
from dqops.findings import Finding, Severity, Unevaluated
from dqops.loading.drift.history import SQL, latest_places
from dqops.messages import message
from dqops.messages.errors import failure

MODE = "drift"


class _BreakingVerdict(NamedTuple):
    resource_id: str
    verdict: str
    gate: str | None
    signature: str
    changes: list[dict[str, Any]]
    reason: dict[str, Any]
    marts: list[str]
    is_rejected: bool


def report(ctx: Context, tx: Tx, resources: Sequence[str], gaps: Sequence[Unevaluated] = ()) -> Summary:
    lock(tx, f"findings:{MODE}")  # before looking, so that an older view cannot overwrite a newer one
    rows = fetch(tx, _BreakingVerdict, SQL["breaking"], {"ids": list(resources), "watch": list(ctx.settings.watch)})
    evaluation = findings.evaluation(ctx, MODE, resources, filter(None, map(_to_finding, rows)), gaps)
    return {"findings": len(evaluation.findings)} | findings.record(tx, evaluation)


def accept(ctx: Context, user: str, resource: str) -> None:
    """Say that the table is meant to be as it was last seen. Its finding is resolved, and its marts are built again."""
    with deciding(ctx, user) as decision:
        last = latest_places(decision.tx, [resource]).get(resource)
        if last is None:
            raise failure("drift.no_snapshot", resource=resource)
        if last.fault and last.version_id:
            raise failure("drift.rejected", resource=resource, version=last.version)
        place = {"version": last.version, "revision": last.revision}
        decision.record("accept_drift", resource, **place)
        decision.tx.execute(SQL["accept"], {"resource": resource, "user": user, **place})
        report(ctx, decision.tx, [resource])


def _to_finding(row: _BreakingVerdict) -> Finding | None:
    severity: Severity = "critical" if row.marts else "warn"
    marts = message("drift.downstream", marts=row.marts) if row.marts else ""
    params = {"reason": row.reason, "marts": marts, "resource": row.resource_id}
    if row.verdict == "exonerated":
        # Whoever edits a source's settings means to change its columns, but never to break its header.
        broke_header = any(change["code"] == "header_broken" for change in row.changes)
        if (row.gate == "G1" and not row.is_rejected) or (row.gate in ("G1", "G3") and broke_header):
            return Finding(row.resource_id, "parser_regression", severity, message("drift.regression", **params))
        return None
    if row.is_rejected:  # intake reports a rejected load
        return None
    check = "semantic_drift" if any(change["kind"] == "semantic" for change in row.changes) else "schema_drift"
    code = "drift.broke" if row.verdict == "unexplained" else "drift.broke_unattributably"
    return Finding(row.resource_id, check, severity, message(code, **params), key=row.signature)
