"""Turn an ODCS quality rule into a check. A rule that cannot run as written keeps the reason."""

from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from typing import Any

from dqops.messages.errors import Refusal, refusal
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check, Comparator, Threshold
from dqops.quality.contracts.flags import OPTION_KINDS, read_options, read_values
from dqops.quality.contracts.mistakes import cannot_run, refuse_misspelling
from dqops.quality.contracts.odcs import Element
from dqops.quality.contracts.reconciliation import read_reconciliation
from dqops.sql.names import Relation

COMPARATORS: dict[str, Comparator] = {
    "mustBe": "=",
    "mustNotBe": "!=",
    "mustBeGreaterThan": ">",
    "mustBeGreaterOrEqualTo": ">=",
    "mustBeLessThan": "<",
    "mustBeLessOrEqualTo": "<=",
    "mustBeBetween": "between",
    "mustNotBeBetween": "not between",
}
WARNING_SEVERITIES = ("info", "warn", "warning", "low", "minor", "trivial")
SECONDS_PER_DAY = 86400
MAX_EXPONENT = 100  # a number with more digits is a typing mistake, and costly to write out

_OLDER_METRICS = {
    "duplicateCount": "duplicateValues",
    "validValues": "invalidValues",
    "nullCheck": "nullValues",
    "nullCount": "nullValues",
}
# Each library metric's dimension, and the arguments that it takes.
_METRICS = {
    "nullValues": ("completeness", {"properties"}),
    "missingValues": ("completeness", {"properties", "missingValues"}),
    "invalidValues": ("conformity", {"properties", "validValues", "pattern"}),
    "duplicateValues": ("uniqueness", {"properties"}),
    "rowCount": ("coverage", set()),
}
_DIMENSIONS = {metric: dimension for metric, (dimension, _) in _METRICS.items()}
_ARGUMENTS = {metric: arguments for metric, (_, arguments) in _METRICS.items()}
# The kind of check that each key of a dqops rule's `implementation` belongs to.
_CUSTOM_KINDS = {
    **OPTION_KINDS,
    "defaultTimezone": "range",
    "references": "relationship",
    "maxAgeDays": "freshness",
    "expect": "expect",
    "failing_rows": "failing_rows",
    "reconcile": "reconcile",
}
PERCENT_UNITS = ("percent", "percentage", "%", "pct", "porcentaje")
_NUMERIC_OPTIONS = {"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties", "multipleOf"}
# The standard's schema for 3.0 lets any key into a rule, so a misspelt comparator would otherwise go unnoticed.
_KEYS = {
    *COMPARATORS,
    *("id", "name", "description", "type", "metric", "rule", "arguments", "validValues", "query", "engine"),
    *("implementation", "unit", "dimension", "severity", "businessImpact", "method", "schedule", "scheduler"),
    *("tags", "customProperties", "authoritativeDefinitions"),
}


def read_rule(
    rule: Element, column: str | None, columns: Mapping[str, str], origin: str = "authored", schema: str = "public"
) -> Check:
    """Read a quality rule written under `column` of a table in `schema`. `columns` maps properties to columns."""
    rule = _lift_comparators(rule)
    kind = _read_kind(rule)
    try:
        if unknown := sorted(set(rule) - _KEYS):
            raise refusal("contracts.unknown_keys", keys=unknown)
        if kind != "sql" and not _is_percent(rule):
            refuse_misspelling(str(rule.get("unit")), PERCENT_UNITS)
        measure = _read_measure(kind, rule, column, columns, schema)
        threshold = _read_threshold(rule, measure)
    except Refusal as refused:
        measure, threshold = cannot_run(refused.message, column), Threshold()
    return Check(
        id=str(rule.get("id") or rule.get("name") or ""),
        kind=kind,
        rule=measure,
        threshold=threshold,
        percent=_is_percent(rule) and kind != "sql",  # a query's unit only describes what the query returns
        severity="warning" if str(rule.get("severity")).strip().lower() in WARNING_SEVERITIES else "error",
        dimension=rule.get("dimension") or _DIMENSIONS.get(kind, "consistency" if kind == "reconcile" else "accuracy"),
        origin=origin,
        description=rule.get("description"),
    )


def _lift_comparators(rule: Element) -> Element:
    """The standard gives a custom rule no comparator, so a valid one has it inside its `implementation`."""
    if not isinstance(inside := rule.get("implementation"), dict):
        return rule
    comparators = {key: inside[key] for key in COMPARATORS if key in inside}
    return {**rule, **comparators, "implementation": {key: inside[key] for key in inside if key not in comparators}}


def _read_kind(rule: Element) -> str:
    kind: str = rule.get("type", "library")
    if kind == "library":
        metric = str(rule.get("metric") or rule.get("rule") or "text")
        return _OLDER_METRICS.get(metric, metric)
    implementation = rule.get("implementation")
    if kind == "custom" and rule.get("engine") == "dqops" and isinstance(implementation, dict):
        return next((_CUSTOM_KINDS[key] for key in implementation if key in _CUSTOM_KINDS), kind)
    return kind


def _read_measure(kind: str, rule: Element, column: str | None, columns: Mapping[str, str], schema: str) -> rules.Rule:
    if kind == "text":
        raise refusal("contracts.prose")
    if kind == "sql" and "query" in rule:
        return rules.Scalar(rule["query"], column)
    if rule.get("type") == "custom":
        return _read_custom(kind, rule, column, schema)
    if kind not in _ARGUMENTS:
        refuse_misspelling(kind, [*_ARGUMENTS, *_OLDER_METRICS])
        raise refusal("contracts.unknown_metric", metric=kind, known=list(_ARGUMENTS))
    arguments = rule.get("arguments") or {}
    if not isinstance(arguments, dict):
        raise refusal("contracts.unknown_keys", keys=str(arguments))
    if "validValues" in rule:
        arguments = arguments | {"validValues": rule["validValues"]}
    if unknown := sorted(set(arguments) - _ARGUMENTS[kind]):
        raise refusal("contracts.unknown_keys", keys=unknown)
    named = [columns.get(name, name) for name in read_values(arguments.get("properties", []))]
    return _read_metric(kind, rule, arguments, tuple(dict.fromkeys([column, *named] if column else named)))


def _read_custom(kind: str, rule: Element, column: str | None, schema: str) -> rules.Rule:
    """Read the `implementation` of a rule with `engine: dqops`. Its keys must all belong to one kind of check."""
    if rule["engine"] != "dqops":
        refuse_misspelling(str(rule["engine"]), ["dqops"])
        raise refusal("contracts.other_engine", engine=rule["engine"])
    implementation = rule["implementation"]
    if kind == "custom" or any(_CUSTOM_KINDS.get(key) != kind for key in implementation):
        raise refusal("contracts.unknown_form")
    match implementation:
        case {"expect": str(expression)}:
            return rules.Expect(expression, column)
        case {"failing_rows": str(query)}:
            return rules.FailingRows(query, column)
        case {"reconcile": written}:
            return read_reconciliation(written, schema)
        case {"expect": _} | {"failing_rows": _}:
            raise refusal("contracts.unknown_form")
    if column is None:
        raise refusal("contracts.needs_column", metric=kind)
    match implementation:
        case {"references": {"table": str(table), "column": str(key), **others}} if not others:
            return rules.Orphans((column,), Relation(schema, table), (key,))
        case {"maxAgeDays": _}:
            return rules.Age(column, SECONDS_PER_DAY)
    for key in implementation.keys() & _NUMERIC_OPTIONS:  # the standard's schema does not look inside an implementation
        read_number(implementation[key])
    if option := dict(read_options(column, implementation)).get(kind):
        return option
    raise refusal("contracts.unknown_form")


def _read_metric(metric: str, rule: Element, arguments: Element, columns: tuple[str, ...]) -> rules.Rule:
    if metric == "rowCount":
        if _is_percent(rule):
            raise refusal("contracts.percent_of_rows")
        return rules.RowCount()
    if metric == "duplicateValues":
        return rules.Duplicates(columns)
    if len(columns) != 1:
        raise refusal("contracts.needs_column", metric=metric)
    if metric != "invalidValues":
        return rules.Missing(columns[0], read_values(arguments.get("missingValues", [])))
    values = read_values(arguments["validValues"]) if "validValues" in arguments else None
    pattern = arguments.get("pattern")
    if values is None and pattern is None:
        raise refusal("contracts.needs_values")
    return rules.Invalid(columns[0], values, None if pattern is None else str(pattern))


def _is_percent(rule: Element) -> bool:
    return str(rule.get("unit")).lower() in PERCENT_UNITS


def _read_threshold(rule: Element, measure: rules.Rule) -> Threshold:
    comparators = [key for key in COMPARATORS if key in rule]
    if isinstance(measure, rules.Age):
        if comparators:
            raise refusal("contracts.unknown_keys", keys=comparators)
        return Threshold("<=", (read_number(rule["implementation"]["maxAgeDays"]),))
    if not comparators and not isinstance(measure, rules.RowCount | rules.Scalar):
        return Threshold()
    if not comparators:
        raise refusal("contracts.one_comparator", count=0)
    threshold = _read_comparison(rule, comparators.pop(), None)
    for key in reversed(comparators):
        threshold = _read_comparison(rule, key, threshold)
    return threshold


def _read_comparison(rule: Element, key: str, also: Threshold | None) -> Threshold:
    comparator, written = COMPARATORS[key], rule[key]
    is_range = comparator.endswith("between")
    if is_range and not (isinstance(written, list) and len(written) == 2):
        raise refusal("contracts.not_a_range", value=str(written))
    bounds = written if is_range else [written]
    return Threshold(comparator, tuple(sorted(map(read_number, bounds))), also)


def read_number(written: Any) -> Decimal:
    try:
        value = Decimal(int(written) if isinstance(written, bool) else str(written))
    except InvalidOperation:
        value = Decimal("NaN")
    if not value.is_finite() or abs(value.adjusted()) > MAX_EXPONENT:
        raise refusal("contracts.not_a_number", value=str(written))
    return value
