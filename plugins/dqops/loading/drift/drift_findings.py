"""Report drift's findings. They are read off the stored verdicts, so that whatever mends a table also resolves them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import Tx, fetch, jsonb, lock
from dqops.core.summary import Summary
from dqops.findings import Finding, Severity, Unevaluated
from dqops.findings.preview import preview_findings
from dqops.loading.drift.history import SQL, Classified, verdict_rows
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
    rows = _read_breaking(ctx, tx, resources)
    evaluation = findings.evaluation(ctx, MODE, resources, map(_to_finding, rows), gaps)
    tx.execute(SQL["mark_reported"], {"ids": list(resources)})
    return {"findings": len(evaluation.findings)} | findings.record(tx, evaluation)


def preview(
    ctx: Context, resources: Sequence[str], served: Sequence[Classified], gaps: Sequence[Unevaluated]
) -> Summary:
    """Say what `report` would change once the verdicts on this served data were stored. A table's latest one stands."""
    latest = {each.snapshot.resource_id: each for each in served}
    with ctx.warehouse.read() as tx:
        stored = _read_breaking(ctx, tx, resources)
        new = verdict_rows(tx, [each for each in latest.values() if each.verdict.needs_accept])
        rows = fetch(tx, _BreakingVerdict, SQL["unstored"], {"rows": jsonb(new)})
    rows += [row for row in stored if not _is_replaced(row, latest.get(row.resource_id))]
    evaluation = findings.evaluation(ctx, MODE, resources, map(_to_finding, rows), gaps)
    return {"findings": len(evaluation.findings)} | preview_findings(ctx, evaluation)


def _read_breaking(ctx: Context, tx: Tx, resources: Sequence[str]) -> list[_BreakingVerdict]:
    return fetch(tx, _BreakingVerdict, SQL["breaking"], {"ids": list(resources), "watch": list(ctx.settings.watch)})


def _is_replaced(stored: _BreakingVerdict, new: Classified | None) -> bool:
    """As in `dqops.open_changes`, a table without values says nothing about a change of values."""
    if new is None:
        return False
    is_blank = new.snapshot.profile.source == "none" and not new.verdict.changes
    return not (is_blank and any(change["kind"] == "semantic" for change in stored.changes))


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
