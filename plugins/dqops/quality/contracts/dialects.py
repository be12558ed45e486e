"""Read what the standard's JSON schemas refuse but has one clear meaning. `dqops lint` still complains of it."""

from collections.abc import Callable
from typing import Any

_EARLIER_FLAGS = {
    "isNullable": "required",
    "isUnique": "unique",
    "isPrimaryKey": "primaryKey",
    "isPrimary": "primaryKey",
}
_NESTING_KEYS = ("schema", "properties", "items", "quality")


def with_current_flags(document: dict[str, Any]) -> dict[str, Any]:
    """Rename the flags of ODCS 2, such as `isNullable`. One that contradicts its successor stays, and is refused."""
    result: dict[str, Any] = _change_elements(document, _rename_flags)
    return result


def for_validation(document: dict[str, Any], version: str) -> dict[str, Any]:
    """A copy that this version's JSON schema accepts, unless the document has other mistakes. It is never run."""
    changed = _change_elements(with_current_flags(document), _keep_one_comparator)
    result: dict[str, Any] = _change_elements(changed, _times_as_dates) if version < "v3.1" else changed
    return result


def _change_elements(part: Any, change: Callable[[dict[str, Any]], dict[str, Any]]) -> Any:
    """Apply `change` to each object, property and quality rule."""
    if isinstance(part, list):
        return [_change_elements(item, change) for item in part]
    if not isinstance(part, dict):
        return part
    return change(part | {key: _change_elements(part[key], change) for key in _NESTING_KEYS if key in part})


def _rename_flags(element: dict[str, Any]) -> dict[str, Any]:
    renamed = dict(element)
    for earlier, current in _EARLIER_FLAGS.items():
        if isinstance(written := element.get(earlier), bool):
            meaning = not written if earlier == "isNullable" else written
            if renamed.setdefault(current, meaning) == meaning:
                del renamed[earlier]
    return renamed


def _keep_one_comparator(element: dict[str, Any]) -> dict[str, Any]:
    """Drop the comparators that the standard has no room for. Reading the rule finds mistakes in them."""
    allowed = 0 if element.get("type") == "custom" else 1
    further = [key for key in element if str(key).startswith(("mustBe", "mustNotBe"))][allowed:]
    return {key: value for key, value in element.items() if key not in further}


def _times_as_dates(element: dict[str, Any]) -> dict[str, Any]:
    """ODCS 3.0 has only `date`, without the options for time zones."""
    if element.get("logicalType") not in ("timestamp", "time"):
        return element
    changed = element | {"logicalType": "date"}
    if isinstance(options := element.get("logicalTypeOptions"), dict):
        changed["logicalTypeOptions"] = {key: options[key] for key in options.keys() - {"timezone", "defaultTimezone"}}
    return changed
