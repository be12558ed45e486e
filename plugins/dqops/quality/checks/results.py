"""Build a check's result from what was measured, with a message that explains a failure."""

from decimal import Decimal, InvalidOperation

from dqops.messages import Message, message
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check, Result, Sample, Threshold

_BOOLEANS = {"true": "1", "false": "0"}
SHOWN_DIGITS = 4
SHOWN_DECIMALS = 2


def unevaluated_result(check: Check, reason: Message | None = None) -> Result:
    """The result of a check that did not run: skipped if there is nothing for dqops to run, and else an error."""
    if isinstance(check.rule, rules.Unsupported):
        return Result(check, "error" if check.rule.is_mistake else "skipped", message=check.rule.reason)
    return Result(check, "skipped" if reason and reason.code == "checks.not_text" else "error", message=reason)


def known_result(check: Check, value: int, reason: Message | None) -> Result:
    failed_rows = value if isinstance(check.rule, rules.Duplicates) else None
    number = Decimal(value)
    if check.threshold.holds(number):
        return Result(check, "pass", number, failed_rows)
    return Result(check, "fail", number, failed_rows, reason or _explain_failure(check, number, failed_rows))


def measured_result(
    check: Check,
    text: str | None,
    failed_rows: int | None,
    all_rows: int | None,
    samples: tuple[Sample, ...],
    query: str | None,
) -> Result:
    if text is None:
        if isinstance(check.rule, rules.Age):
            return Result(check, "fail", message=message("checks.no_newest", column=check.rule.column))
        return Result(check, "error", message=message("checks.no_value"))
    value = _parse_number(text)
    if value is None:
        return Result(check, "error", message=message("checks.not_a_number"))
    if check.percent and failed_rows is not None:
        if not all_rows:
            return Result(check, "skipped", message=message("checks.no_rows"))
        value = Decimal(100 * failed_rows) / all_rows
    if check.threshold.holds(value):
        return Result(check, "pass", value, failed_rows, query=query)
    return Result(check, "fail", value, failed_rows, _explain_failure(check, value, failed_rows), samples, query)


def explain_share(share_read: float) -> Message:
    return message("carrying.check", percent=as_percent(share_read))


def as_percent(share: float) -> str:
    """A share in two digits. Only nothing is 0, and only everything is 100."""
    return f"{min(Decimal(f'{100 * share:.2g}'), Decimal(100 if share == 1 else 99)):f}"


def _parse_number(text: str) -> Decimal | None:
    try:
        value = Decimal(_BOOLEANS.get(text, text))
    except InvalidOperation:
        return None
    return None if value.is_nan() else value


def _round_for_reading(value: Decimal, threshold: Threshold) -> str:
    """A failing value in few digits, but enough that it does not seem to pass, or to equal a bound."""
    if not value.is_finite():
        return str(value)
    exact = f"{value:f}"
    for decimals in range(max(SHOWN_DECIMALS, SHOWN_DIGITS - 1 - value.adjusted()), len(exact.partition(".")[2])):
        rounded = Decimal(f"{value:.{decimals}f}")
        if not threshold.holds(rounded) and rounded not in threshold.bounds:
            exact = f"{rounded:f}"
            break
    return exact.rstrip("0").removesuffix(".") if "." in exact else exact


def _explain_failure(check: Check, value: Decimal, failed_rows: int | None) -> Message:
    threshold = check.threshold
    shown = _round_for_reading(value, threshold)
    if threshold.comparator == "between" and value in threshold.bounds:
        return message("checks.on_bound", value=shown, threshold=str(threshold))
    if check.percent:
        return message("checks.percent_failed", value=shown, threshold=str(threshold), rows=failed_rows)
    if isinstance(check.rule, rules.Duplicates):
        return message("checks.duplicates_failed", value=int(value), threshold=str(threshold), rows=failed_rows)
    if isinstance(check.rule, rules.Age):
        hours, limit = (float(age * check.rule.unit_seconds / 3600) for age in (value, threshold.bounds[0]))
        return message("checks.age_failed", hours=hours, limit=limit)
    if failed_rows is not None:
        return message("checks.rows_failed", rows=failed_rows, threshold=str(threshold))
    return message("checks.value_failed", value=shown, threshold=str(threshold))
