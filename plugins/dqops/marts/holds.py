"""A mart is held back from building by itself while that would lose a column that it uses."""

import re
from collections.abc import Collection, Mapping, Sequence

from dqops import findings
from dqops.core.context import Context
from dqops.core.resources import resource_id
from dqops.findings import Finding
from dqops.loading.drift.holds import Loss, losses
from dqops.marts.definition import Mart
from dqops.marts.template import MartTemplate
from dqops.messages import message

MODE = "mart_hold"
_EVERY_COLUMN = re.compile(r"(?:\b(?:select|distinct|all)|[,.)])\s*\*(?!\s*[\w(\"])|\*\s*from\b", re.IGNORECASE)


def hold(ctx: Context, marts: Mapping[str, Mart], reverted: Collection[str]) -> Collection[str]:
    """Which of these marts must wait for a person. Each has a finding for as long as that is so."""
    held = {}
    for name, lost in losses(ctx, list(marts)).items():
        if felt := [loss for loss in lost if _is_felt(marts[name], loss)]:
            held[name] = _finding(name, felt, name in reverted)
    if ctx.persist:
        with ctx.warehouse.write() as tx:
            resources = {*findings.resources_with_findings(tx, MODE), *(resource_id("mart", name) for name in held)}
            findings.record(tx, findings.evaluation(ctx, MODE, resources, held.values()))
    return held


def uses(template: MartTemplate, column: str) -> bool:
    """Whether a mart can be reading a source's column of this name. It errs towards yes."""
    if any(column in macro.expected_columns for macro in template.macros):
        return True
    projected = template.macros and all(macro.expected_columns for macro in template.macros)
    quoted = column.replace('"', '""')
    named = re.compile(rf"(?<!\w){re.escape(quoted)}(?!\w)", re.IGNORECASE)
    return bool(named.search(template.text) or (not projected and _EVERY_COLUMN.search(template.text)))


def _is_felt(mart: Mart, loss: Loss) -> bool:
    return loss.columns is None or any(uses(mart.template, column) for column in loss.columns)


def _finding(mart: str, felt: Sequence[Loss], on_revert: bool) -> Finding:
    told = [message("drift.loss", resource=loss.resource_id, change=loss.reason) for loss in felt[:20]]
    code, cause = "drift.mart_held_on_revert" if on_revert else "drift.mart_held", felt[0].resource_id
    reason = message(code, mart=mart, losses=told, resource=cause)
    return Finding(resource_id("mart", mart), "mart_held", "critical" if on_revert else "warn", reason, cause=cause)
