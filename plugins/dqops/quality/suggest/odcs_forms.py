"""Write a draft in ODCS: as a quality rule, which is tried and accepted, and as a property's flags.

`contracts.quality` reads each quality rule back into the draft's own check. A check that the standard has no metric
for is a custom rule of the dqops engine.
"""

import hashlib
import re
from contextlib import suppress
from decimal import Decimal
from typing import Any

from dqops.core.name_matching import words
from dqops.quality.checks import rules
from dqops.quality.contracts.odcs import Element
from dqops.quality.contracts.quality import COMPARATORS
from dqops.quality.suggest.model import Draft
from dqops.quality.suggest.survey import Survey
from dqops.sql import types

_DIMENSIONS = {"relation": "consistency", "foreign_key": "consistency", "freshness": "timeliness"}


def rule_id(table: str, draft: Draft) -> str:
    """Build the rule's id from its topic. Names with other characters than an id allows get a digest, to stay apart."""
    parts = (table, *draft.topic)
    if all(re.fullmatch(r"[A-Za-z0-9_]+", part) for part in parts):
        return "-".join(parts)
    spelled = "-".join(re.sub(r"[^a-z0-9_]", "", "_".join(words(part))) for part in parts)
    return f"{spelled}-{hashlib.sha256(repr(parts).encode()).hexdigest()[:6]}"


def quality_rule(survey: Survey, draft: Draft) -> Element:
    return {"id": rule_id(survey.table.relation.name, draft), **_write_check(survey, draft)}


def property_flags(survey: Survey, draft: Draft) -> Element:
    """Return the keys of a property that say the same as the draft, or none if the standard has none."""
    match rule := draft.rule:
        case rules.Missing(markers=()):
            return {"required": True}
        case rules.Duplicates(columns=[_]):
            return {"unique": True}
        case rules.Invalid(values=None) if survey.by_name[draft.columns[0]].is_text:
            return {"logicalTypeOptions": {"pattern": rule.pattern}}
        case rules.WrongLength() | rules.OutOfRange(exclusive_minimum=None, exclusive_maximum=None):
            return {"logicalTypeOptions": _write_implementation(survey, draft)}
        case rules.Orphans(parent=parent, parent_columns=[column]) if not re.search("[./]", parent.name + column):
            return {"relationships": [{"to": f"{parent.name}.{column}"}]}
    return {}


def describe_rule(rule: Element) -> str:
    """Describe a quality rule in one line."""
    limits = [f"{sign} {rule[key]}" for key, sign in COMPARATORS.items() if key in rule]
    match rule:
        case {"implementation": dict(implementation)}:
            return _describe_implementation(implementation)
        case {"arguments": {"validValues": values}}:
            return f"one of {', '.join(map(str, values))}"
        case {"arguments": {"pattern": pattern}}:
            return f"matches {pattern}"
        case {"metric": "nullValues" | "duplicateValues" as metric} if limits == ["= 0"]:
            return "not null" if metric == "nullValues" else "unique"
    return " ".join([str(rule.get("name") or rule.get("metric") or rule.get("query")), *limits])


def _describe_implementation(implementation: Element) -> str:
    match implementation:
        case {"expect": sql} | {"failing_rows": sql}:
            return str(sql)
        case {"references": {"table": table, "column": column}}:
            return f"references {table}.{column}"
        case {"maxAgeDays": days}:
            return f"age in days <= {days}"
        case {"minimum": low, "maximum": high, **others} if not others:
            return f"between {low} and {high}"
    return ", ".join(f"{name} {value}" for name, value in implementation.items())


def _write_check(survey: Survey, draft: Draft) -> Element:
    match rule := draft.rule:
        case rules.Missing():
            return {"metric": "nullValues", "mustBe": 0}
        case rules.Duplicates():
            key = {"arguments": {"properties": list(draft.columns)}} if len(draft.columns) > 1 else {}
            return {"metric": "duplicateValues", **key, "mustBe": 0}
        case rules.Invalid(values=None):
            return {"metric": "invalidValues", "arguments": {"pattern": rule.pattern}, "mustBe": 0}
        case rules.Invalid(values=tuple(values)):
            is_integer = survey.by_name[draft.columns[0]].base in types.INTEGER
            valid = [int(value) if is_integer and re.fullmatch(r"-?[0-9]+", value) else value for value in values]
            return {"metric": "invalidValues", "arguments": {"validValues": valid}, "mustBe": 0}
        case rules.RowCount():
            return {"metric": "rowCount", "mustBeGreaterOrEqualTo": int(draft.threshold.bounds[0])}
    dimension, implementation = _DIMENSIONS.get(draft.kind, "conformity"), _write_implementation(survey, draft)
    return {"type": "custom", "engine": "dqops", "dimension": dimension, "implementation": implementation}


def _write_implementation(survey: Survey, draft: Draft) -> Element:
    """Write the body of a custom rule. Where `logicalTypeOptions` has a key for something, it is that key."""
    keys: dict[str, Any]
    match rule := draft.rule:
        case rules.OutOfRange():
            keys = {"minimum": rule.minimum, "exclusiveMinimum": rule.exclusive_minimum}
            keys |= {"maximum": rule.maximum, "exclusiveMaximum": rule.exclusive_maximum}
            if survey.by_name[draft.columns[0]].base in types.NUMBER:
                keys = {name: _write_number(bound) for name, bound in keys.items() if bound}
            keys["defaultTimezone"] = None if rule.zone == "UTC" else rule.zone
        case rules.WrongLength():
            keys = {"minLength": rule.minimum, "maxLength": rule.maximum}
        case rules.NotMultiple():
            keys = {"multipleOf": _write_number(rule.factor)}
        case rules.WrongItems():
            keys = {"minItems": rule.minimum, "maxItems": rule.maximum, "uniqueItems": rule.unique}
        case rules.WrongKeys():
            keys = {"minProperties": rule.minimum, "maxProperties": rule.maximum, "required": list(rule.required)}
        case rules.Orphans(parent=parent, parent_columns=[column]):
            keys = {"references": {"table": parent.name, "column": column}}
        case rules.Age():
            keys = {"maxAgeDays": int(draft.threshold.bounds[0])}
        case _:
            assert isinstance(rule, rules.Expect)
            keys = {"expect": rule.expression}
    return {name: value for name, value in keys.items() if value is not None}


def _write_number(text: str) -> int | float | str:
    """Convert the text to a JSON number, unless it is not a number or a float would change it."""
    with suppress(ArithmeticError, ValueError):
        exact = Decimal(text)
        number = int(exact) if exact == exact.to_integral_value() else float(exact)
        if Decimal(str(number)) == exact:
            return number
    return text
