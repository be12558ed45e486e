"""Describe a failed check in a report: its label, its severity, its message and the expected value."""

from collections.abc import Mapping

from dqops.messages import Language, Message, message
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check, Result, RuleSeverity

_FORMAT_KINDS = ("pattern", "format", "enum", "range", "multipleOf")
_BUILT_IN_LABELS = {"required": "required", "length": "length"} | dict.fromkeys(_FORMAT_KINDS, "format")


def rule_label(check: Check) -> str:
    return _BUILT_IN_LABELS.get(check.kind, check.id) if check.origin == "schema" else check.id


def rule_severity(check: Check, length: RuleSeverity) -> RuleSeverity:
    return length if check.origin == "schema" and check.kind == "length" else check.severity


def explain_failure(result: Result) -> Message:
    check = result.check
    if check.description:
        return _verbatim(check.description.strip())
    match check.rule:
        case _ if not result.failed_rows and result.message:
            return result.message
        case rules.Missing():
            return message("submissions.required")
        case rules.WrongLength():
            return message("submissions.wrong_length")
        case rules.Invalid(pattern=None):
            return message("submissions.not_listed")
        case rules.Invalid() | rules.WrongDateFormat():
            return message("submissions.wrong_format")
        case rules.OutOfRange() | rules.NotMultiple() | rules.Expired():
            return message("submissions.out_of_range")
        case rules.Duplicates():
            return message("submissions.repeated_key")
        case rules.Orphans(parent=parent, parent_columns=columns):
            return message("submissions.orphan", table=parent.name, columns=list(columns))
        case rules.Expect(expression=expression):
            return message("submissions.not_true", expression=" ".join(expression.split()))
    return message("submissions.rule_failed", label=check.id)


def describe_expected(check: Check) -> Message | None:
    match check.rule:
        case rules.WrongLength(minimum=least, maximum=most):
            return _verbatim(_format_bounds({"min": least, "max": most}))
        case rules.OutOfRange() as rule:
            limits = {"min": rule.minimum, ">": rule.exclusive_minimum, "max": rule.maximum}
            return _verbatim(_format_bounds(limits | {"<": rule.exclusive_maximum}))
        case rules.NotMultiple(factor=factor):
            return message("submissions.multiple_of", factor=factor)
        case rules.WrongDateFormat(format=date_format):
            return _verbatim(date_format.written)
        case rules.Invalid(values=tuple(values)):
            return _verbatim(list(values))
        case rules.Invalid(pattern=str(pattern)) if check.kind != "format":  # a named format's pattern helps nobody
            return _verbatim(pattern)
    return None


def explain(reason: Message | None, language: Language) -> str | None:
    """The message's text, followed by its remedy."""
    return f"{reason.text(language)} {reason.remedy(language)}".strip() if reason else None


def _format_bounds(limits: Mapping[str, object]) -> str:
    return ", ".join(f"{name} {limit}" for name, limit in limits.items() if limit is not None)


def _verbatim(text: object) -> Message:
    return message("submissions.as_written", text=text)
