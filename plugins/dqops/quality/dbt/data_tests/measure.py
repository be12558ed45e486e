"""Measure tests in three rounds, of which most need only the first.

1. Find each test's failing rows: in a shared scan if it has a shortcut, and else with its own SQL.
2. Where those do not settle the verdict, or could not be found, run the very query that dbt runs.
3. Fetch the samples that a test which did not pass still lacks.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from dqops.messages import Message, message
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check, Result, Suite
from dqops.quality.checks.samples import MASK
from dqops.quality.contracts.runs import TRANSIENT
from dqops.quality.dbt.data_tests.shortcuts import Shortcut
from dqops.quality.dbt.data_tests.verdicts import Criteria, Verdict
from dqops.sql.names import Relation


@dataclass(frozen=True)
class Plan:
    """A compiled test. `relation` is one that exists, which the engine needs even for a query of its own."""

    check: Check
    sql: str
    criteria: Criteria
    relation: Relation
    shortcut: Shortcut | None


@dataclass(frozen=True)
class Question:
    """A rule to run, and where. Equal questions are asked once."""

    relation: Relation
    rule: rules.Rule
    row_filter: str | None = None


Answers = Mapping[Question, Result]


@dataclass(frozen=True)
class Measurer:
    run_suites: Callable[[Sequence[Suite]], list[list[Result]]]
    sensitive: frozenset[str]
    wants_samples: bool

    def measure(self, plans: Sequence[Plan], tables: Sequence[Relation]) -> tuple[list[Result], set[Relation]]:
        """Return each plan's result, and those of the tables that have no rows."""
        has_no_rows = [Question(table, rules.NoRows()) for table in tables]
        answers = self._ask([*(question for plan in plans for question in _first_questions(plan)), *has_no_rows])
        answers |= self._ask([_exact(plan) for plan in plans if _settle(plan, answers) is None])
        settled = [(plan, _settle(plan, answers)) for plan in plans]
        not_passed = [plan for plan, verdict in settled if isinstance(verdict, Verdict) and verdict.status != "pass"]
        if self.wants_samples:
            lacking = [plan for plan in not_passed if not _find_rows(plan, answers)]
            answers |= self._ask([_own_rows(plan) for plan in lacking if _own_rows(plan) not in answers])
        results = [self._build_result(plan, verdict, _find_rows(plan, answers)) for plan, verdict in settled]
        results = [_note_share_read(*each, answers) for each in zip(results, plans, strict=True)]
        return results, {question.relation for question in has_no_rows if answers[question].status == "fail"}

    def _ask(self, questions: Sequence[Question]) -> dict[Question, Result]:
        grouped: dict[tuple[Relation, str | None], list[Question]] = defaultdict(list)
        for question in dict.fromkeys(questions):
            grouped[question.relation, question.row_filter].append(question)
        suites = [
            Suite(relation, tuple(Check("", "", each.rule) for each in group), (), self.sensitive, row_filter)
            for (relation, row_filter), group in grouped.items()
        ]
        answered = zip(grouped.values(), self.run_suites(suites) if suites else [], strict=True)
        return {
            question: result for group, results in answered for question, result in zip(group, results, strict=True)
        }

    def _build_result(self, plan: Plan, verdict: Verdict | Message | None, rows: Result | None) -> Result:
        query = rows.query if rows else plan.criteria.rows_sql(plan.sql)
        if not isinstance(verdict, Verdict):  # as in dbt, an error stops the pipeline whatever the severity
            return Result(replace(plan.check, severity="error"), "error", message=verdict, query=query)
        failed_rows = rows.failed_rows if rows else None
        check = replace(plan.check, threshold=plan.criteria.threshold(verdict.status))
        if verdict.status == "pass":
            return Result(check, "pass", Decimal(0), failed_rows, query=query)
        check = replace(check, severity="error" if verdict.status == "fail" else "warning")
        value: Decimal | None = Decimal(verdict.failures)
        threshold = str(check.threshold)
        is_sensitive = plan.criteria.reveals(plan.sql, self.sensitive)
        if verdict.failures == failed_rows and not is_sensitive:
            reason = message("checks.rows_failed", rows=failed_rows, threshold=threshold)
        elif plan.criteria.counts_results and failed_rows:
            reason = message("dbt_tests.failed", failures=verdict.failures, rows=failed_rows, threshold=threshold)
        else:
            value, failed_rows = None if is_sensitive else value, None
            reason = message("checks.value_failed", value=MASK if value is None else f"{value}", threshold=threshold)
        return Result(check, "fail", value, failed_rows, reason, rows.samples if rows else (), query)


def _note_share_read(result: Result, plan: Plan, answers: Answers) -> Result:
    """A test has read as much as the question of its own that read most."""
    asked = filter(None, map(answers.get, [*_first_questions(plan), _exact(plan), _own_rows(plan)]))
    shares = [each.share_read for each in asked if each.share_read is not None]
    return result if result.status == "error" else replace(result, share_read=max(shares, default=None))


def _exact(plan: Plan) -> Question:
    return Question(plan.relation, rules.Scalar(plan.criteria.verdict_sql(plan.sql), as_written=True))


def _own_rows(plan: Plan) -> Question:
    return Question(plan.relation, rules.FailingRows(plan.criteria.rows_sql(plan.sql), as_written=True))


def _first_questions(plan: Plan) -> list[Question]:
    criteria, shortcut = plan.criteria, plan.shortcut
    if not criteria.is_simple:
        return [_exact(plan)]
    if shortcut and (criteria.counts_results or (criteria.sums_n_records and shortcut.has_n_records)):
        asked = filter(None, (shortcut.rule, shortcut.overlooked))
        return [Question(shortcut.relation, rule, shortcut.row_filter) for rule in asked]
    return [_own_rows(plan) if criteria.counts_results else _exact(plan)]


def _settle(plan: Plan, answers: Answers) -> Verdict | Message | None:
    """The test's verdict, the reason that it has none, or None if dbt's own query has to decide."""
    if exact := answers.get(_exact(plan)):
        if exact.value is not None:
            return plan.criteria.unpack(exact.value)
        is_not_whole = exact.message is not None and exact.message.code == "checks.no_value"
        return message("dbt_tests.not_whole") if is_not_whole else exact.message
    found, *overlooked = first = [answers[question] for question in _first_questions(plan)]
    for each in first:
        if each.message and each.message.code in TRANSIENT:  # it would only wait again
            return each.message
    if found.value is None or any(each.value is None or each.value > 1 for each in overlooked):
        return None
    if plan.criteria.sums_n_records:
        return plan.criteria.judge(found.failed_rows or 0)
    if plan.shortcut and plan.shortcut.counts_values and found.value > 1:
        return None
    return plan.criteria.judge(int(found.value))


def _find_rows(plan: Plan, answers: Answers) -> Result | None:
    """The answer that holds all of the test's failing rows, if there is one."""
    first, *overlooked = _first_questions(plan)
    is_whole = first != _exact(plan) and not any((answers[each].value or 0) > 1 for each in overlooked)
    candidates = [answers.get(question) for question in ([first] if is_whole else []) + [_own_rows(plan)]]
    return next((each for each in candidates if each and each.value is not None), None)
