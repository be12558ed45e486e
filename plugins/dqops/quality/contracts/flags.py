"""Turn an ODCS property into checks of origin `schema`: the column's presence, type, flags and options."""

from collections.abc import Iterator
from typing import Any

from dqops.messages import Message, message
from dqops.messages.errors import Refusal, refusal
from dqops.quality.checks import rules
from dqops.quality.checks.date_formats import DateFormat, parse_format
from dqops.quality.checks.model import Check
from dqops.quality.contracts import formats
from dqops.quality.contracts.mistakes import cannot_run, refuse_misspelling
from dqops.quality.contracts.odcs import Element

_FAMILIES = {
    "timestamp": ("timestamp", "timestamptz"),
    "time": ("time", "timetz"),
    "object": ("json", "record"),
    "map": ("json", "record"),
    "array": ("array", "json"),
    "vector": ("vector", "array"),
}
_DIMENSIONS = {
    "required": "completeness",
    "unique": "uniqueness",
    "primaryKey": "uniqueness",
    "relationship": "consistency",
}
OPTION_KINDS = {
    **dict.fromkeys(["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], "range"),
    **dict.fromkeys(["minLength", "maxLength"], "length"),
    **dict.fromkeys(["minItems", "maxItems", "uniqueItems"], "items"),
    **dict.fromkeys(["minProperties", "maxProperties", "required"], "keys"),
    "multipleOf": "multipleOf",
}
"""The kind of check that each of these `logicalTypeOptions` belongs to. A custom quality rule takes them too."""
_OTHER_OPTIONS = {"pattern", "format", "timezone", "defaultTimezone"}


def schema_check(kind: str, rule: rules.Rule, own_id: str = "") -> Check:
    return Check(own_id, kind, rule, dimension=_DIMENSIONS.get(kind, "conformity"), origin="schema")


def is_flag(check: Check) -> bool:
    """Whether `schema_checks: suggest` offers this check as a suggestion, and does not enforce it."""
    return check.origin == "schema" and check.kind not in ("present", "type", "relationship")


def column_name(element: Element) -> str:
    return str(element.get("physicalName") or element["name"])


def zone_of(prop: Element) -> str:
    return str(prop.get("logicalTypeOptions", {}).get("defaultTimezone", "UTC"))


def date_format_of(prop: Element) -> DateFormat | None:
    return _read_date_format(prop.get("logicalTypeOptions", {}))


def is_computed(prop: Element) -> bool:
    """Whether the property is worked out from columns, as a measure is."""
    role = prop.get("semanticType")
    return role == "measure" or (role == "dimension" and "transformLogic" in prop)


def property_checks(prop: Element, api_version: str) -> Iterator[Check]:
    column = column_name(prop)
    yield schema_check("present", rules.Absent(column))
    if "logicalType" in prop or "physicalType" in prop:
        families = _type_families(prop, api_version)
        if prop.get("logicalType") in ("date", "timestamp", "time") and date_format_of(prop):
            families += ("string", "integer")  # the format's own check then reads each value
        yield schema_check("type", rules.WrongType(column, families, prop.get("physicalType")))
    if prop.get("required") or prop.get("primaryKey"):
        yield schema_check("required", rules.Missing(column))
    if prop.get("unique"):
        yield schema_check("unique", rules.Duplicates((column,)))
    if "enum" in prop:
        yield schema_check("enum", rules.Invalid(column, read_values([entry["value"] for entry in prop["enum"]])))
    for kind, rule in read_options(column, prop.get("logicalTypeOptions", {})):
        yield schema_check(kind, rule)
    if nested_properties(prop):
        yield schema_check("nested", rules.Unsupported(message("contracts.nested"), column))


def nested_properties(prop: Element) -> list[Element]:
    """List the properties inside an object, an array or a map."""
    return [*prop.get("properties", ()), *([prop["items"]] if "items" in prop else ()), *prop.get("map", {}).values()]


def _type_families(prop: Element, api_version: str) -> tuple[str, ...]:
    logical = prop.get("logicalType")
    if logical == "date" and api_version < "v3.1":  # 3.0 has one type for dates and times
        return ("date", *_FAMILIES["timestamp"], *_FAMILIES["time"])
    zoned = prop.get("logicalTypeOptions", {}).get("timezone")
    if logical in ("timestamp", "time") and zoned is not None:
        return (f"{logical}tz" if zoned else logical,)
    return _FAMILIES.get(logical, (logical,)) if logical else ()


def read_options(column: str, options: Element) -> Iterator[tuple[str, rules.Rule]]:
    """Yield the kind and the rule of each check that a column's `logicalTypeOptions` ask for."""
    kinds = {OPTION_KINDS.get(name) for name in options}
    minimum, above = _read_bound(options.get("minimum"), options.get("exclusiveMinimum"))
    maximum, below = _read_bound(options.get("maximum"), options.get("exclusiveMaximum"))
    if minimum or above or maximum or below:
        zone = str(options.get("defaultTimezone", "UTC"))
        yield "range", rules.OutOfRange(column, minimum, maximum, above, below, zone, _read_date_format(options))
    if "length" in kinds:
        yield "length", rules.WrongLength(column, *_read_counts(options, "Length"))
    if "pattern" in options:
        yield "pattern", rules.Invalid(column, pattern=options["pattern"])
    if "multipleOf" in options:
        yield "multipleOf", rules.NotMultiple(column, str(options["multipleOf"]))
    if "format" in options:
        yield "format", _read_format(column, options["format"])
    if "items" in kinds:
        yield "items", rules.WrongItems(column, *_read_counts(options, "Items"), bool(options.get("uniqueItems")))
    if "keys" in kinds:
        required = read_values(options.get("required", []))
        yield "keys", rules.WrongKeys(column, *_read_counts(options, "Properties"), required)
    if others := sorted(options.keys() - OPTION_KINDS.keys() - _OTHER_OPTIONS):
        reason = message("contracts.other_options", options=others)
        yield "options", _skip_unless_misspelt(reason, column, others, [*OPTION_KINDS, *_OTHER_OPTIONS])


def read_values(values: Any) -> tuple[str, ...]:
    """Read a list of values as text. NULL is left out: it is always missing and never invalid, listed or not."""
    if not isinstance(values, list) or any(isinstance(value, list | dict) for value in values):
        raise refusal("contracts.not_a_list", value=str(values))
    return tuple(str(value).lower() if isinstance(value, bool) else str(value) for value in values if value is not None)


def _read_bound(inclusive: object, exclusive: object) -> tuple[str | None, str | None]:
    if isinstance(exclusive, bool):  # in 3.0 it is a flag on the inclusive bound
        inclusive, exclusive = (None, inclusive) if exclusive else (inclusive, None)
    return None if inclusive is None else str(inclusive), None if exclusive is None else str(exclusive)


def _read_counts(options: Element, counted: str) -> tuple[int | None, int | None]:
    low, high = (int(float(options[key])) if key in options else None for key in (f"min{counted}", f"max{counted}"))
    return low, high


def _read_format(column: str, name: str) -> rules.Rule:
    if name in formats.PATTERNS:
        return rules.Invalid(column, pattern=formats.PATTERNS[name])
    if bounds := formats.integer_range(name):
        return rules.OutOfRange(column, *bounds)
    if date_format := parse_format(name):
        return rules.WrongDateFormat(column, date_format)
    return _skip_unless_misspelt(message("contracts.other_format", format=name), column, [name], list(formats.PATTERNS))


def _read_date_format(options: Element) -> DateFormat | None:
    return parse_format(str(options.get("format", "")))


def _skip_unless_misspelt(reason: Message, column: str, names: list[str], known: list[str]) -> rules.Unsupported:
    try:
        for name in names:
            refuse_misspelling(name, known)
    except Refusal as refused:
        reason = refused.message
    return cannot_run(reason, column)
