"""Turn a mart's `expectations:` into checks, and the results of those checks into findings."""

from collections.abc import Iterator
from decimal import Decimal

from dqops.findings import Finding, Unevaluated
from dqops.marts.definition import Expectations
from dqops.messages import Message, message
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check, Result, Threshold
from dqops.quality.monitors.derived import MIN_ROWS
from dqops.settings import Checks

NO_SUCH_COLUMN = "checks.no_column"


def make_checks(declared: Expectations, rows: int, settings: Checks) -> tuple[Check, ...]:
    """Make the enabled checks. A check's kind becomes its finding's check, and its id the finding's key."""
    checks = [Check(column, "not_null", rules.Missing(column)) for column in dict.fromkeys(declared.not_null)]
    if declared.min_rows is not None:
        checks.append(Check("", "min_rows", rules.RowCount(), Threshold(">=", (Decimal(declared.min_rows),))))
    if declared.business_key:
        checks.append(Check("", "business_key", rules.Duplicates(tuple(declared.business_key))))
    if rows >= MIN_ROWS:
        at_most = Threshold("<=", (100 * Decimal(str(settings.duplicate_rows.share_above)),))
        checks.append(Check("", "duplicate_rows", rules.Duplicates(()), at_most, percent=True, severity="warning"))
    return tuple(check for check in checks if settings.enabled(check.kind))


def explain_failure(result: Result) -> Message | None:
    """Say how the mart fails the check. It is None if the check passed, or could not be run."""
    check = result.check
    if result.status == "fail":
        facts = {"value": float(result.value or 0), "rows": result.failed_rows, "limit": int(check.threshold.bounds[0])}
        columns = list(rules.columns_of(check.rule))
        return message(f"expectations.{check.kind}", columns=columns, query=result.query, **facts)
    if result.message and result.message.code == NO_SUCH_COLUMN:  # a failure, as a later run would fail too
        return message("expectations.no_column", check=check.kind, column=result.message.params["column"])
    return None


def report_result(resource: str, result: Result) -> Iterator[Finding | Unevaluated]:
    check = result.check
    if reason := explain_failure(result):
        yield Finding(resource, check.kind, "critical" if check.severity == "error" else "warn", reason, check.id)
    elif result.message:
        yield Unevaluated(resource, result.message, check.kind, check.id)
