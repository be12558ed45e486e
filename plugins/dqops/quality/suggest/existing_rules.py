"""Find what a table's contract already checks, so that it is not suggested again."""

from collections.abc import Sequence

from sqlglot import TokenError, TokenType, tokenize

from dqops.quality.checks import rules
from dqops.quality.checks.model import Check
from dqops.quality.suggest.model import Draft
from dqops.quality.suggest.odcs_forms import rule_id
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


def kind_of(rule: rules.Rule) -> str | None:
    if isinstance(rule, rules.Invalid):
        return "pattern" if rule.values is None else "values"
    return _KINDS.get(type(rule))


def find_covered(survey: Survey, checks: Sequence[Check], drafts: Sequence[Draft]) -> set[tuple[str, frozenset[str]]]:
    """Return each kind of rule that the checks already hold, with its columns.

    A check with a draft's id came from that suggestion, so it is of the draft's kind even if it is written in SQL.
    """
    drafts_by_id = {rule_id(survey.table.relation.name, draft): draft for draft in drafts}
    covered = set()
    for check in checks:
        rule = check.rule
        columns = frozenset(column.name for name in rules.columns_of(rule) if (column := survey.table.find(name)))
        if draft := drafts_by_id.get(check.id):
            covered.add((draft.kind, frozenset(draft.columns)))
        elif isinstance(rule, rules.Expect | rules.Scalar | rules.FailingRows):
            named = _find_columns(survey, rule.expression if isinstance(rule, rules.Expect) else rule.query)
            covered |= {("relation", named or columns), ("expression", named or columns)}
        if kind := kind_of(rule):
            covered.add((kind, columns))
    # A list of valid values leaves nothing for a pattern, a length or a range to check.
    listed = [columns for kind, columns in covered if kind == "values"]
    return covered | {(kind, columns) for columns in listed for kind in ("pattern", "length", "range")}


def _find_columns(survey: Survey, sql: str) -> frozenset[str]:
    try:
        names = {token.text.lower() for token in tokenize(sql, "postgres") if token.token_type != TokenType.STRING}
    except TokenError:
        return frozenset()
    return frozenset(name for name in survey.by_name if name.lower() in names)
