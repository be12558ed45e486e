"""Check that an object's table exists and has rows, so that checks which looked at nothing never pass."""

from collections.abc import Sequence
from dataclasses import dataclass

from dqops.messages import Message, message
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check, Result
from dqops.quality.contracts import scores
from dqops.quality.contracts.flags import schema_check
from dqops.quality.contracts.model import ContractObject

_NEED_NO_ROWS = rules.Absent | rules.WrongType | rules.RowCount


@dataclass(frozen=True)
class Covered:
    """An object's results, and whether its table, or its row filter, gave no rows."""

    results: list[Result]
    is_empty: bool = False


def with_coverage_checks(table: ContractObject, checks: Sequence[Check]) -> tuple[Check, ...]:
    """Add the two checks that `apply_coverage` reads, and then removes from the results."""
    exists = schema_check("present", rules.NoTable(), f"{table.name}.present")
    return (*checks, exists, schema_check("rows", rules.NoRows()))


def apply_coverage(table: ContractObject, measured: Sequence[Result]) -> Covered:
    *results, exists, no_rows = measured
    results = _skip_computed_columns(table, results)
    is_empty = no_rows.status == "fail"
    if no_rows.status != "pass":
        empty = "contracts.filter_matches_nothing" if table.row_filter else "contracts.table_is_empty"
        reason = message(empty, table=str(table.relation)) if is_empty else no_rows.message
        is_judged = is_empty and any(map(_judges_no_rows, results))
        results = [
            Result(result.check, "skipped" if is_judged else "error", message=reason) if _needs_rows(result) else result
            for result in results
        ]
    if not results or (exists.status != "pass" and not any(map(scores.blocks, results))):
        results.insert(0, exists)
    return Covered(results, is_empty)


def nothing_ran(results: Sequence[Result], reason: Message | None) -> Result | None:
    """An error for a run that evaluated no check, unless one of its errors already stops it from passing."""
    if any(result.status in ("pass", "fail") or scores.blocks(result) for result in results):
        return None
    reason = reason or message("contracts.nothing_ran")
    check = Check("contract.evaluated", "evaluated", rules.Unsupported(reason), dimension="coverage", origin="schema")
    return Result(check, "error", message=reason)


def _judges_no_rows(result: Result) -> bool:
    """Whether a rule says what an empty table means: it fails the run, or its bound is 0 or 1. A ceiling does not."""
    threshold = result.check.threshold
    bounds = [*threshold.bounds, *(threshold.also.bounds if threshold.also else ())]
    return isinstance(result.check.rule, rules.RowCount) and (scores.blocks(result) or min(bounds) <= 1)


def _needs_rows(result: Result) -> bool:
    """Whether the result is a verdict on rows. A percentage of no rows is one that the engine has skipped."""
    is_share_of_nothing = result.message is not None and result.message.code == "checks.no_rows"
    return is_share_of_nothing or (result.status == "pass" and not isinstance(result.check.rule, _NEED_NO_ROWS))


def _skip_computed_columns(table: ContractObject, results: Sequence[Result]) -> list[Result]:
    """Skip the checks of a measure, or of a computed dimension, that the table does not store as a column."""

    def lacks_computed_column(result: Result) -> bool:
        if result.message is None or result.message.code not in ("checks.absent", "checks.no_column"):
            return False
        return result.message.params["column"] in table.computed

    skipped = message("contracts.computed")
    return [Result(each.check, "skipped", message=skipped) if lacks_computed_column(each) else each for each in results]
