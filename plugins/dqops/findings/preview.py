"""Say what recording an evaluation would change, for a dry run."""

from dqops.core.context import Context
from dqops.core.summary import MAX_LISTED, WOULD, Summary
from dqops.findings import SQL, Evaluation, Finding, to_params
from dqops.findings.redaction import without_values

MAX_CHARACTERS = 400  # of a message or a remedy, so that the summary stays small enough for an asset event


def preview_findings(ctx: Context, result: Evaluation) -> Summary:
    """Count the findings that would open, get worse or be resolved, and name the worst of them."""
    params = to_params(result)
    with ctx.warehouse.read() as tx:
        opened = tx.execute(SQL["would_open"], params).fetchall()
        resolved = tx.execute(SQL["gone"], params).fetchall()
    named = {
        "open": [_describe(ctx, result.findings[row.position], row.is_muted) for row in opened[:MAX_LISTED]],
        "resolve": [
            {"id": row.id, "resource_id": row.resource_id, "check": row.detector} for row in resolved[:MAX_LISTED]
        ],
    }
    return {"to_open": len(opened), "to_resolve": len(resolved), WOULD: named}


def _describe(ctx: Context, finding: Finding, is_muted: bool) -> Summary:
    """Viewers read a summary, so the message has no values from the data, and the key is left out."""
    text, language = without_values(finding.message), ctx.settings.language
    return {
        "resource_id": finding.resource_id,
        "check": finding.check,
        "severity": finding.severity,
        "cause": finding.cause or finding.resource_id,
        "owner": finding.owner,
        "message": text.text(language)[:MAX_CHARACTERS],
        "remediation": text.remedy(language)[:MAX_CHARACTERS],
        "is_alerted": finding.severity != "info" and finding.alert != "never" and not is_muted,
    }
