"""Tell whether a load was repeated: most rows of a table are there equally often, or many added ones are copies."""

from collections.abc import Sequence
from dataclasses import dataclass

from dqops.core.database import Tx, scalar
from dqops.core.own_columns import PART_ROW
from dqops.core.queries import queries
from dqops.files.reader.names import ROW
from dqops.messages import Message, message
from dqops.quality.candidates.bounded_reads import within_limit
from dqops.quality.candidates.stored_rows import StoredTable, rank_by_variety, slice_by
from dqops.quality.monitors.derived import MIN_ROWS
from dqops.quality.profile.sample import Row
from dqops.sql.names import Relation, identifiers

SQL = queries("quality/candidates/copies")

TIMEOUT = "60s"
SUSPECT_GROWTH = 1.45  # about one and a half times: the rows of a large table are an estimate
GROUPED_ROWS = 20_000  # of a larger table, only the rows with certain hashes are grouped, each with all its copies
SAMPLE_ROWS = 200
COPIED_SHARE = 0.6  # of the rows. Where rows are equal by chance, under 40% have any one number of copies
DISTINCT_SHARE = 0.75  # of the earlier rows; a table with fewer different ones had repeats already
ADDED_COPIES = 0.1  # of the added rows: one repeated day among several
STRAY_COPIES = 0.002  # of the old rows; with more, rows are equal by chance


@dataclass(frozen=True)
class Copies:
    times: int = 1
    """How often most rows are there. It is 1 if rows repeat only by chance."""
    different_share: float = 1

    @property
    def has_repeats(self) -> bool:
        return self.different_share < DISTINCT_SHARE


def check_copies(tx: Tx, table: Relation, rows: int, before: int) -> list[Message]:
    """Return a reason if the table grew from `before` rows by being loaded again. Otherwise it is rarely read."""
    if not before or rows < SUSPECT_GROWTH * before:
        return []
    copies = count_copies(tx, table, rows)
    if copies.times == 1 or copies.different_share * rows < DISTINCT_SHARE * before:
        return []
    return [message("holds.copied", before=before, rows=rows, copies=copies.times)]


def check_added_copies(old: Sequence[Row], new: Sequence[Row], added: int) -> list[Message]:
    """Return a reason if rows repeat in the new sample, of which so many were added, and did not in the old one."""
    before, now = (len(rows) - len(set(rows)) for rows in (old, new))
    if before > STRAY_COPIES * len(old) or now - before < max(MIN_ROWS, ADDED_COPIES * added):
        return []
    return [message("holds.added_rows_copied")]


def count_copies(tx: Tx, table: Relation, rows: int) -> Copies:
    groups = {}
    with within_limit(tx, table, TIMEOUT):
        if columns := scalar(tx, SQL["copied_columns"], {"table": table.sql, "own": [ROW, PART_ROW]}):
            groups = _group_some_rows(tx, StoredTable(table, rows, (), None), columns)
    if not groups:
        return Copies()
    counted = {times: times * count for times, count in groups.items()}
    times, total = max(counted, key=counted.__getitem__), sum(counted.values())
    needed = COPIED_SHARE if groups[times] >= MIN_ROWS else 1
    is_copied = groups[times] > 1 and counted[times] >= needed * total
    return Copies(times if is_copied else 1, round(sum(groups.values()) / total, 4))


def _group_some_rows(tx: Tx, table: StoredTable, columns: Sequence[str]) -> dict[int, int]:
    """Count the different rows that are there once, those that are there twice, and so on."""
    one_in, whole_row = table.rows // GROUPED_ROWS + 1, f"hashtextextended(row({identifiers(columns)})::text, 0)"

    def group(condition: str) -> dict[int, int]:
        query = SQL["groups"].format(table=table.relation.sql, row=whole_row, condition=condition)
        return dict(tx.execute(query).fetchall())

    if one_in > 1:  # two varied columns pick the rows several times faster than all of them
        varied = rank_by_variety(table.read(tx, columns, f"limit {SAMPLE_ROWS}"))[:2]
        groups = group(slice_by([columns[at] for at in varied], one_in)) if varied else {}
        if sum(groups.values()) >= SAMPLE_ROWS:
            return groups
    return group(f"mod({whole_row}, {one_in}) = 0")
