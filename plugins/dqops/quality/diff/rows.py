"""Compare two tables row by row, in the database. Only counts and samples come back."""

from collections.abc import Sequence

from dqops.core.database import Tx, set_local
from dqops.messages.errors import failure
from dqops.quality.diff.columns import Pairing, pair_columns
from dqops.quality.diff.model import Both, ChangedRow, Comparison, Diff, ExtraRow
from dqops.quality.diff.statement import Statement
from dqops.quality.diff.survey import fetch_rows, survey

Values = Sequence[str | None]


def compare_rows(tx: Tx, comparison: Comparison) -> Diff:
    """Compare the sides. It takes several statements, so run it with a `Comparer`."""
    pairing = pair_columns(comparison)
    if comparison.options.tolerance and not pairing.key:
        raise failure("diff.tolerance_needs_key")
    a, b = survey(tx, comparison, pairing)
    if not (a.rows or b.rows) and (comparison.a.condition or comparison.b.condition):
        raise failure("diff.nothing_selected")
    statement = Statement(comparison, pairing, a.null_keys | b.null_keys, bool(a.repeated_keys or b.repeated_keys))
    if a.has_key_index and b.has_key_index and not statement.null_keys:
        set_local(tx, enable_hashjoin="off")  # merging two indexes takes half the time, which the planner does not see
    [((only_in_a, only_in_b, changed), by_column, extra_a, extra_b, changes)] = fetch_rows(tx, statement.sql)
    names = [pair.name for pair in pairing.pairs]
    return Diff(
        a=str(comparison.a.table.relation),
        b=str(comparison.b.table.relation),
        key=[pair.name for pair in pairing.key],
        rows=Both(a.rows, b.rows),
        repeated_keys=Both(a.repeated_keys, b.repeated_keys),
        totals={name: Both(total, b.totals[name]) for name, total in a.totals.items()},
        columns_only_in_a=pairing.only_in_a,
        columns_only_in_b=pairing.only_in_b,
        retyped={p.name: (p.a.declared, p.b.declared) for p in pairing.pairs if p.a.declared != p.b.declared},
        unchanged=a.rows - only_in_a - changed,
        only_in_a=only_in_a,
        only_in_b=only_in_b,
        changed=changed,
        changed_by_column={pair.name: n for pair, n in zip(pairing.values, by_column, strict=True) if n},
        samples_only_in_a=[ExtraRow(dict(zip(names, cells, strict=True)), times) for times, cells in extra_a],
        samples_only_in_b=[ExtraRow(dict(zip(names, cells, strict=True)), times) for times, cells in extra_b],
        samples_changed=[_read_change(pairing, *change) for change in changes],
        query=statement.listing,
    )


def _read_change(pairing: Pairing, cells_a: Values, cells_b: Values, has_changed: Sequence[bool]) -> ChangedRow:
    a, b = (dict(zip((pair.name for pair in pairing.pairs), cells, strict=True)) for cells in (cells_a, cells_b))
    changed = [pair.name for pair, flag in zip(pairing.values, has_changed, strict=True) if flag]
    key = {pair.name: a[pair.name] for pair in pairing.key}
    return ChangedRow(key, {name: a[name] for name in changed}, {name: b[name] for name in changed})
