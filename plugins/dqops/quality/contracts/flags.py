"""What a property says of itself becomes checks of origin `schema`: its presence, type, flags and options."""

from collections.abc import Iterator

from dqops.messages import message
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check
from dqops.quality.contracts import formats
from dqops.quality.contracts.odcs import Element
from dqops.quality.contracts.quality import listed

STRUCTURAL_KINDS = ("present", "type", "relationship")
"""The kinds that are enforced even when `schema_checks: suggest` turns the others into suggestions."""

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
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_ITEMS = ("minItems", "maxItems", "uniqueItems")
_KEYS = ("minProperties", "maxProperties", "required")
_OPTIONS = {
    *_BOUNDS,
    *_ITEMS,
    *_KEYS,
    *["minLength", "maxLength", "pattern", "multipleOf", "format", "timezone", "defaultTimezone"],
}


def schema_check(kind: str, rule: rules.Rule, own_id: str = "") -> Check:
    return Check(own_id, kind, rule, dimension=_DIMENSIONS.get(kind, "conformity"), origin="schema")


def column_name(element: Element) -> str:
    return str(element.get("physicalName") or element["name"])


def zone_of(prop: Element) -> str:
    return str(prop.get("logicalTypeOptions", {}).get("defaultTimezone", "UTC"))


def of_property(prop: Element, api_version: str) -> Iterator[Check]:
    column = column_name(prop)
    yield schema_check("present", rules.Absent(column))
    if "logicalType" in prop or "physicalType" in prop:
        yield schema_check("type", rules.WrongType(column, _families(prop, api_version), prop.get("physicalType")))
    if prop.get("required") or prop.get("primaryKey"):
        yield schema_check("required", rules.Missing(column))
    if prop.get("unique"):
        yield schema_check("unique", rules.Duplicates((column,)))
    if "enum" in prop:
        yield schema_check("enum", rules.Invalid(column, listed([entry["value"] for entry in prop["enum"]])))
    for kind, rule in _options(column, prop.get("logicalTypeOptions", {}), zone_of(prop)):
        yield schema_check(kind, rule)
    if nested(prop):
        yield schema_check("nested", rules.Unsupported(message("contracts.nested"), column))


def nested(prop: Element) -> list[Element]:
    """The properties inside an object, an array or a map."""
    return [*prop.get("properties", ()), *([prop["items"]] if "items" in prop else ()), *prop.get("map", {}).values()]


def _families(prop: Element, api_version: str) -> tuple[str, ...]:
    logical = prop.get("logicalType")
    if logical == "date" and api_version < "v3.1":  # 3.0 has one type for dates and times
        return ("date", *_FAMILIES["timestamp"], *_FAMILIES["time"])
    zoned = prop.get("logicalTypeOptions", {}).get("timezone")
    if logical in ("timestamp", "time") and zoned is not None:
        return (f"{logical}tz" if zoned else logical,)
    return _FAMILIES.get(logical, (logical,)) if logical else ()


def _options(column: str, options: Element, zone: str) -> Iterator[tuple[str, rules.Rule]]:
    if any(_bounds(options)):
        yield "range", rules.OutOfRange(column, *_bounds(options), zone=zone)
    if "minLength" in options or "maxLength" in options:
        yield "length", rules.WrongLength(column, *_counts(options, "minLength", "maxLength"))
    if "pattern" in options:
        yield "pattern", rules.Invalid(column, pattern=options["pattern"])
    if "multipleOf" in options:
        yield "multipleOf", rules.NotMultiple(column, str(options["multipleOf"]))
    if "format" in options:
        yield "format", _format(column, options["format"])
    if options.keys() & _ITEMS:
        yield "items", rules.WrongItems(column, *_counts(options, *_ITEMS[:2]), bool(options.get("uniqueItems")))
    if options.keys() & _KEYS:
        yield "keys", rules.WrongKeys(column, *_counts(options, *_KEYS[:2]), tuple(options.get("required", ())))
    if others := sorted(options.keys() - _OPTIONS):
        yield "options", rules.Unsupported(message("contracts.other_options", options=others), column)


def _bounds(options: Element) -> tuple[str | None, str | None, str | None, str | None]:
    def sides(inclusive: str, exclusive: str) -> tuple[str | None, str | None]:
        closed, opened = options.get(inclusive), options.get(exclusive)
        if isinstance(opened, bool):  # in 3.0 it is a flag on the other bound
            closed, opened = (None, closed) if opened else (closed, None)
        return None if closed is None else str(closed), None if opened is None else str(opened)

    minimum, above = sides("minimum", "exclusiveMinimum")
    maximum, below = sides("maximum", "exclusiveMaximum")
    return minimum, maximum, above, below


def _counts(options: Element, least: str, most: str) -> tuple[int | None, int | None]:
    low, high = (int(float(options[key])) if key in options else None for key in (least, most))
    return low, high


def _format(column: str, name: str) -> rules.Rule:
    if name in formats.PATTERNS:
        return rules.Invalid(column, pattern=formats.PATTERNS[name])
    if bounds := formats.integer_range(name):
        return rules.OutOfRange(column, *bounds)
    return rules.Unsupported(message("contracts.other_format", format=name), column)
