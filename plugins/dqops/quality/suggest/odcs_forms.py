"""A draft in the standard's words: as the quality rule that is tried and accepted, and as a property's flags."""

import hashlib
import re
from decimal import Decimal
from typing import Any

from dqops.core.name_matching import words
from dqops.quality.checks import conditions, rules
from dqops.quality.contracts.odcs import Element
from dqops.quality.contracts.quality import COMPARATORS
from dqops.quality.suggest.model import Draft
from dqops.quality.suggest.survey import Survey
from dqops.sql import types
from dqops.sql.names import identifier, literal

_DIMENSIONS = {"relation": "consistency", "foreign_key": "consistency", "freshness": "timeliness"}


def rule_id(table: str, draft: Draft) -> str:
    """The same for the same topic. Names that an id cannot spell, or that could run together, bring a digest."""
    parts = (table, *draft.topic)
    spelled = "-".join(re.sub(r"[^a-z0-9_]", "", "_".join(words(part))) for part in parts)
    if all(re.fullmatch(r"[A-Za-z0-9_]+", part) for part in parts):
        return "-".join(parts)
    return f"{spelled}-{hashlib.sha256(repr(parts).encode()).hexdigest()[:6]}"


def quality_rule(survey: Survey, draft: Draft) -> Element:
    return {"id": rule_id(survey.table.relation.name, draft), **_measure(survey, draft)}


def property_flags(survey: Survey, draft: Draft) -> Element:
    """Empty when the standard has no flag for the rule."""
    match rule := draft.rule:
        case rules.Missing(markers=()):
            return {"required": True}
        case rules.Duplicates(columns=[_]):
            return {"unique": True}
        case rules.Invalid(values=None) if survey.by_name[draft.columns[0]].is_text:
            return _options(pattern=rule.pattern)
        case rules.WrongLength():
            return _options(minLength=rule.minimum, maxLength=rule.maximum)
        case rules.OutOfRange(exclusive_minimum=None, exclusive_maximum=None):
            read = _number if survey.by_name[draft.columns[0]].base in types.NUMBER else str
            return _options(minimum=rule.minimum and read(rule.minimum), maximum=rule.maximum and read(rule.maximum))
        case rules.Orphans(parent=parent, parent_columns=[column]) if not re.search("[./]", parent.name + column):
            return {"relationships": [{"to": f"{parent.name}.{column}"}]}
    return {}


def statement(rule: Element) -> str:
    """A quality rule in one line."""
    arguments = rule.get("arguments", {})
    if isinstance(rule.get("implementation"), dict):
        return " ".join(map(str, rule["implementation"].values()))
    if "validValues" in arguments:
        return f"one of {', '.join(map(str, arguments['validValues']))}"
    if "pattern" in arguments:
        return f"matches {arguments['pattern']}"
    limits = [f"{sign} {rule[key]}" for key, sign in COMPARATORS.items() if key in rule]
    plain = {"nullValues": "not null", "duplicateValues": "unique"}
    if rule.get("metric") in plain and limits == ["= 0"]:
        return plain[rule["metric"]]
    return " ".join([str(rule.get("name") or rule.get("metric") or rule.get("query")), *limits])


def _measure(survey: Survey, draft: Draft) -> Element:
    dimension = _DIMENSIONS.get(draft.kind, "conformity")
    match rule := draft.rule:
        case rules.Missing():
            return {"metric": "nullValues", "mustBe": 0}
        case rules.Duplicates():
            several = {"arguments": {"properties": list(draft.columns)}} if len(draft.columns) > 1 else {}
            return {"metric": "duplicateValues", **several, "mustBe": 0}
        case rules.Invalid():
            given = {"pattern": rule.pattern} if rule.values is None else {"validValues": _listed(survey, draft, rule)}
            return {"metric": "invalidValues", "arguments": given, "mustBe": 0}
        case rules.RowCount():
            return {"metric": "rowCount", "mustBeGreaterOrEqualTo": int(draft.threshold.bounds[0])}
        case rules.Age():
            column = survey.by_name[rule.column]
            now = "now()" if column.base == "timestamptz" else "(now() at time zone 'UTC')"
            age = f"extract(epoch from {now} - max({column.sql})) / {rule.unit_seconds}"
            query = f"select {age} from {{object}} where {column.sql} < 'infinity'"
            limit = {"mustBeLessOrEqualTo": int(draft.threshold.bounds[0])}
            return {"name": "age in days", "type": "sql", "dimension": dimension, "query": query, **limit}
        case rules.Orphans():
            implementation = {"failing_rows": _orphans(survey, rule)}
        case _:
            implementation = {"expect": _expectation(survey, draft)}
    return {"type": "custom", "engine": "dqops", "dimension": dimension, "implementation": implementation}


def _listed(survey: Survey, draft: Draft, rule: rules.Invalid) -> list[Any]:
    is_integer = survey.by_name[draft.columns[0]].base in types.INTEGER
    return [int(each) if is_integer and re.fullmatch(r"-?[0-9]+", each) else each for each in rule.values or ()]


def _orphans(survey: Survey, rule: rules.Orphans) -> str:
    column, parent = survey.by_name[rule.columns[0]].sql, rule.parent
    found = f"select from {identifier(parent.name)} as parent where parent.{identifier(rule.parent_columns[0])}"
    return f"select * from {{object}} as child where {column} is not null and not exists ({found} = child.{column})"


def _expectation(survey: Survey, draft: Draft) -> str:
    rule, column = draft.rule, survey.by_name[draft.columns[0]]
    if isinstance(rule, rules.Expect):
        return rule.expression
    if isinstance(rule, rules.WrongLength) and column.is_text:
        return _within(f"length({column.sql})", rule.minimum, rule.maximum)
    if isinstance(rule, rules.OutOfRange) and draft.source != "schema":
        written = str if column.base in types.NUMBER else literal
        low, high = (bound and written(bound) for bound in (rule.minimum, rule.maximum))
        return _within(column.sql, low, high)
    # What a contract's flag means, down to its time zone, is for the engine to say.
    assert isinstance(rule, rules.ValueRule)
    return f"not ({conditions.failing(rule, survey.table.columns[column.name])})"


def _within(subject: str, low: object, high: object) -> str:
    if low is None or high is None:
        return f"{subject} <= {high}" if low is None else f"{subject} >= {low}"
    return f"{subject} between {low} and {high}"


def _options(**options: object) -> Element:
    return {"logicalTypeOptions": {name: value for name, value in options.items() if value is not None}}


def _number(text: str) -> int | float:
    return int(Decimal(text)) if Decimal(text) == Decimal(text).to_integral_value() else float(text)
