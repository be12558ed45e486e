"""Find the columns that are in another unit in the rows that an input has gained.

A table is read only if its looks give a reason to, so ordinary growth costs nothing.
"""

from collections.abc import Collection

from dqops.core.database import Tx, scalar
from dqops.marts.looks import Look
from dqops.messages import Message
from dqops.quality.candidates.added_faults import END_ROWS
from dqops.quality.candidates.added_rows import check_added_rows
from dqops.quality.candidates.baseline import Baseline
from dqops.quality.candidates.bounded_reads import within_limit
from dqops.quality.monitors.derived import MIN_ROWS
from dqops.settings import Checks
from dqops.sql.names import Relation, identifiers

TIMEOUT = "60s"
SUSPECT_STRETCH = 3  # times that the largest numbers must have grown, or the smallest shrunk


def find_added_units(
    tx: Tx, table: Relation, before: Look, now: Look, used: Collection[str], checks: Checks
) -> list[Message]:
    """Return a reason for each used column whose range stretched because the rows at the end have another unit.

    The earlier table is gone, so as many of the first rows stand for it, and the check of a load judges the rest.
    """
    stretched = [name for name in used if name in before.scales and _has_stretched(before, now, name)]
    if not stretched or now.rows - before.rows < MIN_ROWS or (before.share_read, now.share_read) != (1, 1):
        return []
    old_rows = min(before.rows, END_ROWS)
    rows = old_rows + min(now.rows - before.rows, END_ROWS)
    reasons = []
    with within_limit(tx, table, TIMEOUT):
        source = f"select {identifiers(stretched)} from {table.sql} order by ctid offset {before.rows - old_rows}"
        for name, count in (("dqops_before", old_rows), ("dqops_after", rows)):
            tx.execute(f"create temporary table {name} as {source} limit {count}")
        schema = scalar(tx, "select pg_my_temp_schema()::regnamespace::text")
        last, new = Relation(schema, "dqops_before"), Relation(schema, "dqops_after")
        reasons = check_added_rows(tx, Baseline(last, old_rows), new, rows, checks)
    return [reason for reason in reasons if reason.code == "holds.added_rows_rescaled"]


def _has_stretched(before: Look, now: Look, column: str) -> bool:
    old, new = ([abs(each) for each in look.scales[column].deciles if each] or [0] for look in (before, now))
    return max(new) > SUSPECT_STRETCH * max(old) or SUSPECT_STRETCH * min(new) < min(old)
