"""A stage's summary: counts and a few ids, small enough for an XCom or an asset event."""

from typing import Any

Summary = dict[str, Any]

MAX_LISTED = 10
MAX_LENGTH = 200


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
