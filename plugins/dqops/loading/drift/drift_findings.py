"""Report drift's findings. They are read off the stored verdicts, so that whatever mends a table also resolves them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import Tx, fetch, lock
from dqops.core.summary import Summary
from dqops.findings import Finding, Severity, Unevaluated
from dqops.loading.drift.history import SQL
from dqops.loading.drift.snapshot import version_name
from dqops.messages import Message, message

MODE = "drift"


class _BreakingVerdict(NamedTuple):
    resource_id: str
    version: int
    revision: int
    verdict: str
    signature: str
    changes: list[dict[str, Any]]
    reason: dict[str, Any]
    marts: list[str]
    is_rejected: bool


def report(ctx: Context, tx: Tx, resources: Sequence[str], gaps: Sequence[Unevaluated] = ()) -> Summary:
    lock(tx, f"findings:{MODE}")  # before looking, so that an older view cannot overwrite a newer one
    rows = fetch(tx, _BreakingVerdict, SQL["breaking"], {"ids": list(resources), "watch": list(ctx.settings.watch)})
    evaluation = findings.evaluation(ctx, MODE, resources, map(_to_finding, rows), gaps)
    tx.execute(SQL["mark_reported"], {"ids": list(resources)})
    return {"findings": len(evaluation.findings)} | findings.record(tx, evaluation)


def _to_finding(row: _BreakingVerdict) -> Finding:
    severity: Severity = "critical" if row.marts else "warn"
    marts = message("drift.downstream", marts=row.marts) if row.marts else ""
    version = version_name(row.version, row.revision)
    params = {"reason": row.reason, "marts": marts, "resource": row.resource_id, "version": version}
    why = Message(**row.reason["params"].get("why", row.reason))
    is_dbt_model = why.code.startswith("dbt.code_")
    if row.verdict == "exonerated" and not is_dbt_model:
        code = "drift.regressed_and_rejected" if row.is_rejected else "drift.regressed"
        return Finding(row.resource_id, "parser_regression", severity, message(code, **params))
    check = "semantic_drift" if any(change["kind"] == "semantic" for change in row.changes) else "schema_drift"
    code = "drift.changed" if row.verdict == "unexplained" else "drift.changed_unattributably"
    if is_dbt_model:
        code, params = "dbt.model_drifted", params | {"name": why.params["name"]}
    return Finding(row.resource_id, check, severity, message(code, **params), key=row.signature)
