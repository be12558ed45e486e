"""Run a contract's `reconcile` rule. Its value is the number of rows, or of groups, that differ."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial

from dqops.core.database import Tx
from dqops.messages import Message, message
from dqops.messages.errors import DqopsError, failure
from dqops.quality.checks import rules
from dqops.quality.checks.comparer import Comparer
from dqops.quality.checks.model import Check, Result, Sample, Suite
from dqops.quality.checks.results import measured_result
from dqops.quality.checks.samples import MASK, MAX_CHARACTERS, MAX_LEADING_COLUMNS
from dqops.quality.diff.groups import Group, GroupDifference, Totals, find_differing_groups, groups_sql, measure_groups
from dqops.quality.diff.model import Comparison, Diff
from dqops.quality.diff.rows import compare_rows
from dqops.sql.catalog import Table

# The columns that a sample has beside the table's. In brackets, so that they are not taken for its own.
SIDE, ROWS = "(side)", "(rows)"
HERE, THERE = "here", "there"


def reconcile(comparer: Comparer, suite: Suite, check: Check) -> Result:
    rule = check.rule
    assert isinstance(rule, rules.Reconcile)
    other = rule.find_other(suite.objects)
    work = partial(_reconcile_rows, check) if rule.compare == "rows" else partial(_reconcile_groups, check, rule)
    try:
        refuse_same_table(rule, suite)
        return comparer.run(work, suite.relation, other, rule.options)
    except DqopsError as error:
        return Result(check, "error", message=error.message)


def refuse_same_table(rule: rules.Reconcile, suite: Suite) -> None:
    other = rule.find_other(suite.objects)
    if other == suite.relation and rule.options.where_a == rule.options.where_b and not rule.options.renamed:
        raise failure("diff.same_table", table=str(other))


def pair_columns(rule: rules.Reconcile, table: Table) -> dict[str, str]:
    """The other table's name for each column that is grouped by or added up."""
    renamed = {table.column(own).name: name for own, name in rule.options.renamed}
    return {name: renamed.get(table.column(name).name, name) for name in (*rule.by, *rule.options.columns)}


def _reconcile_rows(check: Check, tx: Tx, comparison: Comparison) -> Result:
    diff = compare_rows(tx, comparison)
    if lone := [*diff.columns_only_in_a, *diff.columns_only_in_b]:
        raise failure("diff.columns_differ", table=diff.b, columns=lone)
    reason = message("diff.rows_differ", table=diff.b, here=diff.only_in_a, there=diff.only_in_b, changed=diff.changed)
    samples = tuple(_sample_rows(diff))[: max(comparison.samples, 2)]
    return _judge(check, diff.differing_rows, diff.differing_rows + diff.unchanged, reason, samples, diff.query)


def _reconcile_groups(check: Check, rule: rules.Reconcile, tx: Tx, comparison: Comparison) -> Result:
    sums, partners = rule.options.columns, pair_columns(rule, comparison.a.table)
    queries = (
        groups_sql(comparison.a, rule.by, sums),
        groups_sql(comparison.b, [partners[name] for name in rule.by], [partners[name] for name in sums]),
    )
    totals = measure_groups(tx, comparison.a, queries[0]), measure_groups(tx, comparison.b, queries[1])
    return judge_groups(check, rule, comparison, totals, queries)


def judge_groups(
    check: Check,
    rule: rules.Reconcile,
    comparison: Comparison,
    totals: Sequence[Mapping[Group, Totals]],
    queries: Sequence[str],
) -> Result:
    """Compare what the two sides' queries gave."""
    (here, there), sums, partners = totals, rule.options.columns, pair_columns(rule, comparison.a.table)
    other = f"{comparison.b.table.relation}{f' ({rule.server})' if rule.server else ''}"
    if not here and not there and (comparison.a.condition or comparison.b.condition):
        raise failure("diff.nothing_selected")
    differing = find_differing_groups(here, there, rule.options.tolerance)
    groups = len(here.keys() | there.keys())
    if rule.by:
        reason = message("diff.groups_differ", columns=rule.by, table=other, differing=len(differing), groups=groups)
    elif sums:
        reason = message("diff.sums_differ", columns=sums, table=other)
    else:
        reason = message("diff.counts_differ", here=_count_rows(here), there=_count_rows(there), table=other)
    masked = {own for own, partner in partners.items() if {own.lower(), partner.lower()} & comparison.sensitive}
    shown = differing[: (comparison.samples + 1) // 2]
    samples = tuple(sample for difference in shown for sample in _sample_group(rule, difference, masked))
    return _judge(check, len(differing), groups, reason, samples, ";\n".join(queries))


def _judge(
    check: Check, differing: int, total: int, reason: Message, samples: tuple[Sample, ...], query: str
) -> Result:
    result = measured_result(check, str(differing), differing, total, samples, query)
    return replace(result, message=reason) if result.status == "fail" else result


def _count_rows(groups: Mapping[Group, Totals]) -> int:
    return sum(totals.rows for totals in groups.values())


def _sample_rows(diff: Diff) -> Iterator[Sample]:
    """Rows with the same columns, the changed ones early. A changed row is two, whose unchanged cells are blank."""
    rows: list[Sample] = []
    for change in diff.samples_changed:
        rows += [{SIDE: HERE, **change.key, **change.a}, {SIDE: THERE, **change.key, **change.b}]
    for side, extra in ((HERE, diff.samples_only_in_a), (THERE, diff.samples_only_in_b)):
        rows += [{SIDE: f"only {side}", **row.values} for row in extra]
    names = list(dict.fromkeys(name for row in rows for name in row))[:MAX_LEADING_COLUMNS]
    return ({name: row.get(name, "") for name in names} for row in rows)


def _sample_group(rule: rules.Reconcile, difference: GroupDifference, masked: set[str]) -> Iterator[Sample]:
    def cell(name: str, value: Decimal | str | None) -> str | None:
        if value is None:
            return None
        return MASK if name in masked else (value if isinstance(value, str) else f"{value:f}")[:MAX_CHARACTERS]

    sums = rule.options.columns
    group = {name: cell(name, value) for name, value in zip(rule.by, difference.group, strict=True)}
    for side, found in ((HERE, difference.a), (THERE, difference.b)):
        totals = found or Totals(0, (None,) * len(sums))
        summed = {f"sum({name})": cell(name, value) for name, value in zip(sums, totals.sums, strict=True)}
        yield {SIDE: side, **group, ROWS: str(totals.rows), **summed}
