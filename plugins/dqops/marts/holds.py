"""Hold a mart back from automatic builds while a rebuild would lose a column that it uses."""

import re
from collections.abc import Collection, Mapping, Sequence

from dqops import findings
from dqops.core.context import Context
from dqops.core.resources import resource_id
from dqops.findings import Finding
from dqops.loading.drift.holds import Loss, find_losses
from dqops.marts.definition import Mart
from dqops.marts.template import MartTemplate
from dqops.messages import message

MODE = "mart_hold"
MAX_LISTED_LOSSES = 20  # a mart may stack thousands of sources
_SELECT_STAR = re.compile(r"(?:\b(?:select|distinct|all)|[,.)])\s*\*(?!\s*[\w(\"])|\*\s*from\b", re.IGNORECASE)


def find_holds(ctx: Context, marts: Mapping[str, Mart], reverted: Collection[str]) -> dict[str, Finding]:
    """Return a finding for each mart that must wait for a person. `reverted` marts are rebuilt even if manual."""
    automatic = [name for name, mart in marts.items() if name in reverted or mart.definition.refresh.policy != "manual"]
    holds = {}
    for name, source_losses in find_losses(ctx, automatic).items():
        if harmful := [loss for loss in source_losses if is_harmful(loss, marts[name])]:
            holds[name] = _make_finding(name, harmful, name in reverted)
    return holds


def record_holds(ctx: Context, holds: Collection[Finding]) -> None:
    """Store these findings, and resolve those of the marts that are no longer held."""
    with ctx.warehouse.write() as tx:
        resources = {*findings.resources_with_findings(tx, MODE), *(hold.resource_id for hold in holds)}
        findings.record(tx, findings.evaluation(ctx, MODE, resources, holds))


def uses_column(template: MartTemplate, column: str) -> bool:
    """Whether a mart may read a source column of this name. When in doubt, it says yes."""
    if any(column in macro.expected_columns for macro in template.macros):
        return True
    lists_its_columns = template.macros and all(macro.expected_columns for macro in template.macros)
    quoted = column.replace('"', '""')
    mention = re.compile(rf"(?<!\w){re.escape(quoted)}(?!\w)", re.IGNORECASE)
    return bool(mention.search(template.text) or (not lists_its_columns and _SELECT_STAR.search(template.text)))


def is_harmful(loss: Loss, mart: Mart) -> bool:
    return loss.columns is None or any(uses_column(mart.template, column) for column in loss.columns)


def _make_finding(mart: str, harmful: Sequence[Loss], on_revert: bool) -> Finding:
    listed = [
        message("drift.loss", resource=loss.resource_id, change=loss.reason) for loss in harmful[:MAX_LISTED_LOSSES]
    ]
    cause = harmful[0].resource_id
    reason = message(
        "drift.mart_held_on_revert" if on_revert else "drift.mart_held", mart=mart, losses=listed, resource=cause
    )
    return Finding(resource_id("mart", mart), "mart_held", "critical" if on_revert else "warn", reason, cause=cause)
