"""Every rule is tried on the whole table, in the form in which it would be enforced, before a person sees it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from dqops.checks import rules
from dqops.checks.model import Check, Result, Suite
from dqops.checks.postgres import PostgresExecutor
from dqops.contracts import quality
from dqops.contracts.flags import STRUCTURAL_KINDS
from dqops.core.messages import Message, message
from dqops.suggest.model import Draft, Suggestion, few
from dqops.suggest.odcs_forms import property_flags, quality_rule
from dqops.suggest.survey import Survey

PILOT_PAGES = 300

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


def tried(
    engine: PostgresExecutor, suite: Suite, survey: Survey, drafts: Sequence[Draft]
) -> Iterator[Suggestion | Message]:
    """`suite` gives the table, and what to mask. Drafts come in order of preference."""
    if survey.table.addressable and (survey.table.pages or 0) > 10 * PILOT_PAGES:
        drafts = _past_pilot(engine, suite, survey, drafts)
    kept: dict[tuple[str, ...], tuple[Draft, Result]] = {}
    for draft, result in zip(drafts, _results(engine, suite, survey, drafts), strict=True):
        if result.status == "error":
            yield message("suggest.not_tried", rule=result.check.id, reason=result.message)
        elif _survives(draft, result, survey.rows):
            kept.setdefault(draft.topic, (draft, result))
    for topic, (draft, _) in reversed(list(kept.items())):
        if any(_makes_needless(other, draft) for other, _ in kept.values() if other is not draft):
            del kept[topic]
    positions: dict[tuple[str, ...], int] = {(column.name,): position for position, column in enumerate(survey.columns)}
    for draft, result in sorted(kept.values(), key=lambda pair: positions.get(pair[0].columns, len(positions))):
        yield _suggestion(survey, draft, result)


def _results(engine: PostgresExecutor, suite: Suite, survey: Survey, drafts: Sequence[Draft]) -> list[Result]:
    """Drafts that come to the same rule share one check."""
    checks = [
        quality.authored(quality_rule(survey, each), each.columns[0] if len(each.columns) == 1 else None, {})
        for each in drafts
    ]
    [results] = engine.run([replace(suite, checks=tuple(dict.fromkeys(checks)))])
    by_check = {result.check: result for result in results}
    return [by_check[check] for check in checks]


def _past_pilot(engine: PostgresExecutor, suite: Suite, survey: Survey, drafts: Sequence[Draft]) -> list[Draft]:
    """Counting millions of failures is slow, so a template that is wrong for this table is found out on a few pages."""
    guesses = [draft for draft in drafts if draft.template and not isinstance(draft.rule, rules.Duplicates)]
    first_pages = replace(suite, row_filter=f"ctid < '({PILOT_PAGES},0)'")
    results = _results(replace(engine, samples=0), first_pages, survey, guesses)
    wrong = [
        draft
        for draft, result in zip(guesses, results, strict=True)
        if result.status == "fail" and not _survives(draft, result, survey.rows)
    ]
    return [draft for draft in drafts if draft not in wrong]


def _survives(draft: Draft, result: Result, rows: int) -> bool:
    if result.status == "pass" or draft.exceptions == "any":
        return True
    # Of rows that share a key, it is the repeated keys that are counted.
    is_few = result.failed_rows is not None and result.value is not None and result.value <= few(rows)
    return draft.exceptions == "few" and is_few


def _makes_needless(other: Draft, draft: Draft) -> bool:
    if set(other.columns) != set(draft.columns) or draft.source == "schema":
        return False
    if other.rule == draft.rule:
        return True
    match other.rule, draft.rule:
        case rules.Invalid(values=tuple()), rules.WrongLength() | rules.OutOfRange() | rules.Invalid(values=None):
            return True
        case rules.Invalid(values=tuple(narrow)), rules.Invalid(values=tuple(wide)):
            return set(narrow) <= set(wide)
        case rules.OutOfRange() as inner, rules.OutOfRange() as outer if other.source != "schema":
            return _is_inside(inner, outer)
    return False


def _is_inside(inner: rules.OutOfRange, outer: rules.OutOfRange) -> bool:
    """Both are of numbers: a column of dates gets one range at most."""
    is_above = float(inner.minimum or "-inf") >= float(outer.minimum or "-inf")
    return is_above and float(inner.maximum or "inf") <= float(outer.maximum or "inf")


def _suggestion(survey: Survey, draft: Draft, result: Result) -> Suggestion:
    return Suggestion(
        schema=survey.table.relation.schema,
        table=survey.table.relation.name,
        columns=list(draft.columns),
        kind=draft.kind,
        topic=list(draft.topic),
        source=draft.source,
        template=draft.template,
        rationale=draft.rationale,
        rule=quality_rule(survey, draft),
        flags=property_flags(survey, draft),
        rows=survey.rows,
        holds=result.status == "pass",
        failing_rows=result.failed_rows,
        samples=list(result.samples),
    )
