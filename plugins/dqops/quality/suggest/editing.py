"""Let a person change a suggested rule. The new rule is tried on the table like any other."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from dqops.core.context import Context
from dqops.core.decisions import deciding
from dqops.core.resources import resource_id
from dqops.messages.errors import failure
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check
from dqops.quality.contracts import odcs, quality
from dqops.quality.contracts.odcs import Element
from dqops.quality.suggest import store
from dqops.quality.suggest.model import Suggestion
from dqops.quality.suggest.target import open_table, valid_contracts
from dqops.settings.yaml_file import FileError, YamlFile


def edit(ctx: Context, suggestion_id: int, rule: Element, user: str) -> Suggestion:
    """Replace a waiting suggestion's ODCS quality rule, once the new one has been tried. It keeps its id."""
    with ctx.warehouse.read() as tx:
        [before] = store.lock_waiting(tx, [suggestion_id])
    rule = {"id": before.rule["id"]} | {key: value for key, value in rule.items() if key != "id"}
    if problems := odcs.rule_problems(rule):
        raise failure("suggest.not_odcs", problems="; ".join(problems))
    after = _try_rule(ctx, replace(before, rule=rule, flags={}, edited_by=user))
    with deciding(ctx, user) as decision:
        store.lock_waiting(decision.tx, [suggestion_id])  # someone may have decided during the trial
        decision.record("edit_suggestion", resource_id("suggestion", after.id), before=before.rule, after=rule)
        store.update(decision.tx, after)
    return after


def rule_from_yaml(text: str) -> dict[str, Any]:
    """Parse a rule as a contract file is parsed, so that the listed value `1.10` stays `1.10`."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "rule")
        path.write_text(text, encoding="utf-8")
        try:
            file = YamlFile.read(path)
        except FileError as error:
            raise failure("suggest.bad_yaml", problem=str(error).removeprefix(f"{path}:")) from None
    if not isinstance(file.data, dict):
        raise failure("suggest.not_a_mapping")
    arguments = file.data.get("arguments")
    for key, values in arguments.items() if isinstance(arguments, dict) else ():
        node = file.node(["arguments", key])
        if isinstance(values, list) and isinstance(node, yaml.SequenceNode):
            typed = zip(values, node.value, strict=True)
            values[:] = [each.value if isinstance(value, float) else value for value, each in typed]
    return file.data


def apply_changes(rule: Element, changes: Element) -> dict[str, Any]:
    """Return the rule with these keys set. A rule has one comparator, so a new one replaces the old."""
    if not changes.keys().isdisjoint(quality.COMPARATORS):
        rule = {key: value for key, value in rule.items() if key not in quality.COMPARATORS}
    return {**rule, **changes}


def _try_rule(ctx: Context, suggestion: Suggestion) -> Suggestion:
    check = quality.read_rule(suggestion.rule, suggestion.column, {}, schema=suggestion.schema)
    checks = check, Check("", "", rules.RowCount())
    with open_table(ctx, valid_contracts(ctx), suggestion.relation) as source:
        [[result, count]] = source.engine.run([replace(source.suite, checks=checks)])
    if result.status not in ("pass", "fail"):
        raise failure("suggest.cannot_run", reason=result.message)
    rows, holds = int(count.value or 0), result.status == "pass"
    return replace(suggestion, rows=rows, holds=holds, failing_rows=result.failed_rows, samples=result.samples)
