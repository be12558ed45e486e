"""Try each draft on the whole table, in the form in which it would be enforced, before a person sees it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from dqops.messages import Message, message
from dqops.quality.checks import rules
from dqops.quality.checks.model import Result, Suite
from dqops.quality.checks.postgres import PostgresExecutor
from dqops.quality.contracts import quality
from dqops.quality.suggest.model import Draft, Suggestion, max_exceptions
from dqops.quality.suggest.odcs_forms import property_flags, quality_rule
from dqops.quality.suggest.survey import Survey

PILOT_PAGES = 300
MIN_PAGES_FOR_PILOT = 10 * PILOT_PAGES  # on a smaller table, the pilot costs more than it saves


def try_drafts(
    engine: PostgresExecutor, suite: Suite, survey: Survey, drafts: Sequence[Draft]
) -> Iterator[Suggestion | Message]:
    """Yield the drafts that hold, as suggestions. Drafts come in order of preference; `suite` says what to mask."""
    if survey.table.addressable and (survey.table.pages or 0) > MIN_PAGES_FOR_PILOT:
        drafts = _run_pilot(engine, suite, survey, drafts)
    kept: dict[tuple[str, ...], tuple[Draft, Result]] = {}
    for draft, result in zip(drafts, _run_drafts(engine, suite, survey, drafts), strict=True):
        if result.status == "error":
            yield message("suggest.not_tried", rule=result.check.id, reason=result.message)
        elif _survives(draft, result, survey.rows):
            kept.setdefault(draft.topic, (draft, result))
    needed = _drop_needless([draft for draft, _ in kept.values()])
    positions: dict[tuple[str, ...], int] = {(column.name,): position for position, column in enumerate(survey.columns)}
    for draft in sorted(needed, key=lambda draft: positions.get(draft.columns, len(positions))):
        yield _make_suggestion(survey, *kept[draft.topic])


def _run_drafts(engine: PostgresExecutor, suite: Suite, survey: Survey, drafts: Sequence[Draft]) -> list[Result]:
    """Return each draft's result. Drafts that come to the same rule share one check."""
    checks = []
    for draft in drafts:
        column = draft.columns[0] if len(draft.columns) == 1 else None
        checks.append(quality.read_rule(quality_rule(survey, draft), column, {}, schema=survey.table.relation.schema))
    [results] = engine.run([replace(suite, checks=tuple(dict.fromkeys(checks)))])
    by_check = {result.check: result for result in results}
    return [by_check[check] for check in checks]


def _run_pilot(engine: PostgresExecutor, suite: Suite, survey: Survey, drafts: Sequence[Draft]) -> list[Draft]:
    """Drop the templates that already fail on the first pages, because counting millions of failures is slow."""
    guesses = [draft for draft in drafts if draft.template and not isinstance(draft.rule, rules.Duplicates)]
    first_pages = replace(suite, row_filter=f"ctid < '({PILOT_PAGES},0)'")
    results = _run_drafts(replace(engine, samples=0), first_pages, survey, guesses)
    tried = zip(guesses, results, strict=True)
    wrong = [draft for draft, result in tried if result.status == "fail" and not _survives(draft, result, survey.rows)]
    return [draft for draft in drafts if draft not in wrong]


def _survives(draft: Draft, result: Result, rows: int) -> bool:
    if result.status == "pass" or draft.exceptions == "any":
        return True
    # Of rows that share a key, it is the repeated keys that are counted.
    is_few = result.failed_rows is not None and result.value is not None and result.value <= max_exceptions(rows)
    return draft.exceptions == "few" and is_few


def _drop_needless(drafts: Sequence[Draft]) -> list[Draft]:
    """Drop each draft that another one implies. Of two that say the same, the earlier stays."""
    rivals: dict[frozenset[str], list[Draft]] = defaultdict(list)
    for draft in drafts:
        rivals[frozenset(draft.columns)].append(draft)
    for draft in reversed(drafts):
        alike = rivals[frozenset(draft.columns)]
        if any(_makes_needless(other, draft) for other in alike if other is not draft):
            alike.remove(draft)
    return [draft for draft in drafts if draft in rivals[frozenset(draft.columns)]]


def _makes_needless(other: Draft, draft: Draft) -> bool:
    if draft.source == "schema":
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
    """Whether one range lies within another. Both are numeric, since a column of dates gets one range at most."""
    is_above = float(inner.minimum or "-inf") >= float(outer.minimum or "-inf")
    return is_above and float(inner.maximum or "inf") <= float(outer.maximum or "inf")


def _make_suggestion(survey: Survey, draft: Draft, result: Result) -> Suggestion:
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
