"""What a contract already says of a table, in the terms of suggestions, so that it is not suggested again."""

import re
from collections.abc import Sequence

from dqops.quality.checks import rules
from dqops.quality.checks.model import Check
from dqops.quality.contracts.flags import STRUCTURAL_KINDS
from dqops.quality.suggest.survey import Survey

_KINDS: dict[type, str] = {
    rules.Missing: "not_null",
    rules.Duplicates: "unique",
    rules.OutOfRange: "range",
    rules.WrongLength: "length",
    rules.Orphans: "foreign_key",
    rules.RowCount: "row_count",
    rules.Age: "freshness",
}
_SIGNS_IN_SQL = {
    "not_null": r"\bis\s+(not\s+)?null\s*\)?\s*$",
    "range": r"\bbetween\b|[<>]=?\s*[-'0-9]",
    "length": r"length\s*\(",
    "values": r"\bin\s*\(\s*['0-9]",
    "pattern": r"~|\bsimilar\b",
    "foreign_key": r"\bjoin\b|\b(exists|in)\s*\(\s*select\b",
    "freshness": r"\bmax\s*\(",
    "not_future": r"\bnow\s*\(|\bcurrent_(date|timestamp)\b",
}


def kind_of(rule: rules.Rule) -> str | None:
    if isinstance(rule, rules.Invalid):
        return "pattern" if rule.values is None else "values"
    return _KINDS.get(type(rule))


def is_flag(check: Check) -> bool:
    """Whether `schema_checks: suggest` leaves this check to the queue."""
    return check.origin == "schema" and check.kind not in STRUCTURAL_KINDS


def spoken_for(survey: Survey, checks: Sequence[Check]) -> set[tuple[str, frozenset[str]]]:
    """The kinds and columns on which a contract already has its say."""
    said = set()
    for check in checks:
        rule = check.rule
        columns = {column.name for name in rules.columns_of(rule) if (column := survey.table.find(name))}
        if isinstance(rule, rules.Expect | rules.Scalar | rules.FailingRows):
            text = rule.expression if isinstance(rule, rules.Expect) else rule.query
            named = {name for name in survey.by_name if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, re.I)}
            kinds = [kind for kind, sign in _SIGNS_IN_SQL.items() if re.search(sign, text, re.I)]
            kinds = ["length"] if "length" in kinds else kinds
            said |= {(kind, frozenset(named or columns)) for kind in ("relation", *(kinds or ["expression"]))}
        elif kind := kind_of(rule):
            said.add((kind, frozenset(columns)))
    # A list of values leaves nothing for a pattern, a length or a range to say.
    closed = [columns for kind, columns in said if kind == "values"]
    return said | {(kind, columns) for columns in closed for kind in ("pattern", "length", "range")}
