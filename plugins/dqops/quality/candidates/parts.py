"""Check the amounts in each part of a one-table bundle. Among the rows of the other parts, a fault would not show."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from dqops.core.database import Tx
from dqops.core.own_columns import PART
from dqops.files.reader.names import ROW
from dqops.messages import Message, message
from dqops.quality.candidates.added_faults import profile_columns
from dqops.quality.candidates.added_rows import pair_columns, split_by_part
from dqops.quality.candidates.baseline import Baseline
from dqops.quality.candidates.bounded_reads import try_comparing
from dqops.quality.candidates.history_checks import find_zeroed_in_sample
from dqops.quality.candidates.stored_rows import StoredTable
from dqops.quality.candidates.units import deciles_of, find_unit_change, has_amounts
from dqops.quality.profile.model import Profile
from dqops.quality.profile.sample import MAX_CELLS, PAGES_READ
from dqops.settings import Checks
from dqops.sql.names import Relation, literal

MOST_ROWS, FEWEST_ROWS = 500, 50  # of a part's sample, which is smaller the more parts there are
COMPARED = 12  # parts, for one that has no earlier version; one that agrees is enough

Samples = Mapping[str, Profile]


def check_part_values(
    tx: Tx, baseline: Baseline | None, new: Relation, checks: Checks, renames: Mapping[str, str]
) -> list[Message]:
    """Return a reason for each part with a column that is zero or in another unit, while it is right in another part.

    A part is compared with its earlier version, or else with the other parts. A change of all parts is drift.
    """

    def compare() -> list[Message]:
        after = StoredTable.describe(tx, new)
        before = StoredTable.describe(tx, baseline.relation) if baseline else after
        names = pair_columns(after, before, baseline.wrong_columns if baseline else (), renames)
        if PART not in names or not (before.pages and after.pages):
            return []
        now = _sample_parts(tx, after, names)
        earlier = _sample_parts(tx, before, {was: was for was in names.values()}) if baseline else {}
        columns = [was for was in names.values() if was != PART]
        return [reason for column in columns for reason in _check_column(column, now, earlier, checks)]

    return try_comparing(tx, baseline.relation if baseline else new, compare) or []


def _check_column(column: str, now: Samples, earlier: Samples, checks: Checks) -> Iterator[Message]:
    now, earlier = _narrow(now, column), _narrow(earlier, column)
    with_amounts = {part: sample for part, sample in (earlier or now).items() if has_amounts(sample.columns[0])}
    faults, is_right_somewhere = {}, False
    for part, sample in now.items():
        others = [each for other, each in with_amounts.items() if other != part][-COMPARED:]
        own = [earlier[part]] if part in earlier else []
        usual = own or [each for other, each in (earlier or now).items() if other != part][-COMPARED:]
        # Of two parts that differ, nothing says which is right.
        units = _list_deciles(own) or (_list_deciles(others) if earlier or len(others) > 1 else [])
        powers = [find_unit_change(each, deciles_of(sample.columns[0])) for each in units]
        if checks.null_share.enabled and find_zeroed_in_sample(sample, usual):
            faults[part] = message("holds.part_zeroed", part=part, column=column)
        elif powers and all(powers) and (power := powers[0]):
            faults[part] = message("holds.part_rescaled", part=part, column=column, factor=f"{10.0**power:g}")
        else:
            is_right_somewhere |= bool(deciles_of(sample.columns[0]))
    if is_right_somewhere:
        yield from faults.values()


def _narrow(samples: Samples, column: str) -> Samples:
    return {
        part: replace(sample, columns=tuple(each for each in sample.columns if each.name == column))
        for part, sample in samples.items()
    }


def _list_deciles(samples: Sequence[Profile]) -> list[Sequence[float]]:
    return [deciles for sample in samples if (deciles := deciles_of(sample.columns[0]))]


def _sample_parts(tx: Tx, table: StoredTable, names: Mapping[str, str]) -> Samples:
    """Profile each part from a sample of its own, with the columns under their earlier names."""
    pages = f"tablesample system ({100 * min(1, PAGES_READ / (table.pages or 1))}) repeatable (0)"
    sizes = dict(tx.execute(f"select {PART}, count(*) as rows from {table.relation.sql} {pages} group by 1").fetchall())
    if not sizes or None in sizes:  # a file of only one part
        return {}
    size = max(FEWEST_ROWS, min(MOST_ROWS, MAX_CELLS // (len(names) * len(sizes))))
    one_in = " ".join(f"when {literal(part)} then {(rows - 1) // size + 1}" for part, rows in sizes.items())
    rows = table.read(tx, names, f"{pages} where mod(hashtext({ROW}::text), case {PART} {one_in} end) = 0")
    columns = {column.name: column for column in table.columns}
    renamed = [replace(columns[name], name=was) for name, was in names.items()]
    return {str(part): profile_columns(renamed, each) for (part,), each in split_by_part(names, rows).items()}
