"""A stage's summary: counts and a few ids, small enough for an XCom or an asset event."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

Summary = dict[str, Any]

MAX_LISTED = 10
MAX_LENGTH = 200
HIDDEN = "[hidden]"
ID_KEYS = frozenset(
    {"status", "database", "schemas", "table", "with_findings", "changed", "repaired"}
    | {"contract", "contracts", "with_review", "failing", "without_rows"}
)
WOULD = "would"  # in a dry run, what would change, by outcome. It holds nothing from the data
REASON_KEYS = frozenset({"problems", "not_evaluated_reasons"})  # each text starts with a resource's id, which is kept
_RESOURCE_ID = re.compile(r"[^\s:]+::\S+?(?=:? )")


def merge(*summaries: Summary) -> Summary:
    """Combine summaries: add counts, join lists up to a bound, merge nested ones, and otherwise keep the last value."""
    merged: Summary = {}
    for summary in summaries:
        for key, value in summary.items():
            if isinstance(value, dict):
                merged[key] = merge(merged.get(key, {}), value)
            elif isinstance(value, list):
                added = [item[:MAX_LENGTH] if isinstance(item, str) else item for item in value[:MAX_LISTED]]
                merged[key] = (merged.get(key, []) + added)[:MAX_LISTED]
            elif isinstance(value, int | float) and not isinstance(value, bool):
                merged[key] = merged.get(key, 0) + value
            else:
                merged[key] = value
    return merged


def name_outcomes(outcomes: Iterable[tuple[str, str]]) -> Summary:
    """Name what a dry run would change, from each resource's id and its outcome, such as `loaded`."""
    named = defaultdict(list)
    for resource, outcome in outcomes:
        named[outcome].append(resource)
    return merge({WOULD: named})


def without_text(summary: Summary) -> Summary:
    """Return a summary as viewers may see it: in an XCom, an asset event or `stage_runs`.

    Text, such as a cause, may quote the data. So it is hidden under every key that is not known to hold ids.
    """
    return {key: value if key == WOULD else _hide_text(value, key) for key, value in summary.items()}


def _hide_text(value: Any, key: str) -> Any:
    match value:
        case dict():
            return without_text(value)
        case list() | tuple():
            return [_hide_text(item, key) for item in value]
        case int() | float() | None:
            return value
    if key in REASON_KEYS and (resource := _RESOURCE_ID.match(str(value))):
        return f"{resource[0]}: {HIDDEN}"
    return value if key in ID_KEYS else HIDDEN
