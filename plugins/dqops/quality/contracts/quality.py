"""An authored ODCS quality rule becomes a check. One that cannot run as written is skipped, with its reason."""

from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from typing import Any

from dqops.messages.errors import Refusal, refusal
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check, Comparator, Threshold
from dqops.quality.contracts.odcs import Element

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

_OLDER_METRICS = {
    "duplicateCount": "duplicateValues",
    "validValues": "invalidValues",
    "nullCheck": "nullValues",
    "nullCount": "nullValues",
}
_ARGUMENTS = {
    "nullValues": {"properties"},
    "missingValues": {"properties", "missingValues"},
    "invalidValues": {"properties", "validValues", "pattern"},
    "duplicateValues": {"properties"},
    "rowCount": set(),
}
_DIMENSIONS = {
    "nullValues": "completeness",
    "missingValues": "completeness",
    "invalidValues": "conformity",
    "duplicateValues": "uniqueness",
    "rowCount": "coverage",
}
# The standard's schema for 3.0 lets any key into a rule, so a misspelt comparator would otherwise go unnoticed.
_KEYS = {
    *COMPARATORS,
    *("id", "name", "description", "type", "metric", "rule", "arguments", "validValues", "query", "engine"),
    *("implementation", "unit", "dimension", "severity", "businessImpact", "method", "schedule", "scheduler"),
    *("tags", "customProperties", "authoritativeDefinitions"),
}


def authored(rule: Element, column: str | None, columns: Mapping[str, str], origin: str = "authored") -> Check:
    """`column` is the one that the rule is written under. `columns` maps property names to column names."""
    kind = _kind(rule)
    try:
        if unknown := sorted(set(rule) - _KEYS):
            raise refusal("contracts.unknown_keys", keys=unknown)
        measured = _measured(kind, rule, column, columns)
        threshold = _threshold(rule, measured)
    except Refusal as refused:
        measured, threshold = rules.Unsupported(refused.message, column), Threshold()
    return Check(
        id=str(rule.get("id") or rule.get("name") or ""),
        kind=kind,
        rule=measured,
        threshold=threshold,
        percent=_is_percent(rule) and kind != "sql",  # a query's unit only describes what the query returns
        severity="warning" if str(rule.get("severity")).strip().lower() in WARNING_SEVERITIES else "error",
        dimension=rule.get("dimension") or _DIMENSIONS.get(kind, "accuracy"),
        origin=origin,
        description=rule.get("description"),
    )


def listed(values: Any) -> tuple[str, ...]:
    """A list of values as text. NULL is left out: it is always missing and never invalid, listed or not."""
    if not isinstance(values, list) or any(isinstance(value, list | dict) for value in values):
        raise refusal("contracts.not_a_list", value=str(values))
    return tuple(str(value).lower() if isinstance(value, bool) else str(value) for value in values if value is not None)


def _kind(rule: Element) -> str:
    kind: str = rule.get("type", "library")
    if kind == "library":
        metric = str(rule.get("metric") or rule.get("rule") or "text")
        return _OLDER_METRICS.get(metric, metric)
    implementation = rule.get("implementation")
    if kind == "custom" and rule.get("engine") == "dqops" and isinstance(implementation, dict):
        return next((form for form in ("expect", "failing_rows") if form in implementation), kind)
    return kind


def _measured(kind: str, rule: Element, column: str | None, columns: Mapping[str, str]) -> rules.Rule:
    if kind == "text":
        raise refusal("contracts.prose")
    if kind == "sql" and "query" in rule:
        return rules.Scalar(rule["query"], column)
    if rule.get("type") == "custom":
        return _custom(rule, column)
    if kind not in _ARGUMENTS:
        raise refusal("contracts.unknown_metric", metric=kind, known=list(_ARGUMENTS))
    arguments = rule.get("arguments") or {}
    if not isinstance(arguments, dict):
        raise refusal("contracts.unknown_keys", keys=str(arguments))
    if "validValues" in rule:
        arguments = arguments | {"validValues": rule["validValues"]}
    if unknown := sorted(set(arguments) - _ARGUMENTS[kind]):
        raise refusal("contracts.unknown_keys", keys=unknown)
    named = [columns.get(name, name) for name in listed(arguments.get("properties", []))]
    return _library(kind, rule, arguments, tuple(dict.fromkeys([column, *named] if column else named)))


def _custom(rule: Element, column: str | None) -> rules.Rule:
    if rule["engine"] != "dqops":
        raise refusal("contracts.other_engine", engine=rule["engine"])
    match rule["implementation"]:
        case {"expect": str(expression), **others} if not others:
            return rules.Expect(expression, column)
        case {"failing_rows": str(query), **others} if not others:
            return rules.FailingRows(query, column)
    raise refusal("contracts.unknown_form")


def _library(metric: str, rule: Element, arguments: Element, columns: tuple[str, ...]) -> rules.Rule:
    if metric == "rowCount":
        if _is_percent(rule):
            raise refusal("contracts.percent_of_rows")
        return rules.RowCount()
    if metric == "duplicateValues":
        return rules.Duplicates(columns)
    if len(columns) != 1:
        raise refusal("contracts.needs_column", metric=metric)
    if metric != "invalidValues":
        return rules.Missing(columns[0], listed(arguments.get("missingValues", [])))
    values = listed(arguments["validValues"]) if "validValues" in arguments else None
    pattern = arguments.get("pattern")
    if values is None and pattern is None:
        raise refusal("contracts.needs_values")
    return rules.Invalid(columns[0], values, None if pattern is None else str(pattern))


def _is_percent(rule: Element) -> bool:
    return str(rule.get("unit")).lower() in ("percent", "percentage", "%")


def _threshold(rule: Element, measured: rules.Rule) -> Threshold:
    given = [key for key in COMPARATORS if key in rule]
    if not given and not isinstance(measured, rules.RowCount | rules.Scalar):
        return Threshold()
    if len(given) != 1:
        raise refusal("contracts.one_comparator", count=len(given))
    comparator, written = COMPARATORS[given[0]], rule[given[0]]
    is_range = comparator.endswith("between")
    if is_range and not (isinstance(written, list) and len(written) == 2):
        raise refusal("contracts.not_a_range", value=str(written))
    bounds = written if is_range else [written]
    return Threshold(comparator, tuple(sorted(map(number, bounds))))


def number(written: Any) -> Decimal:
    try:
        value = Decimal(int(written) if isinstance(written, bool) else str(written))
    except InvalidOperation:
        value = Decimal("NaN")
    if not value.is_finite() or abs(value.adjusted()) > 100:
        raise refusal("contracts.not_a_number", value=str(written))
    return value
