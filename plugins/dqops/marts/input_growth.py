"""Find the faults in the rows that an input has gained: they repeat its other rows, or are in another unit.

A table is read only if its looks give a reason to, so ordinary growth costs nothing.
"""

from collections.abc import Collection

from dqops.core.database import Tx, scalar
from dqops.core.queries import queries
from dqops.files.reader.names import ROW
from dqops.marts.looks import Look, within_limit
from dqops.messages import Message, message
from dqops.quality.candidates.added_rows import END_ROWS, Baseline, check_added_rows
from dqops.quality.monitors.derived import MIN_ROWS
from dqops.settings import Checks
from dqops.sql.names import Relation, identifiers

SQL = queries("marts/input_checks")

TIMEOUT = "60s"
SUSPECT_GROWTH = 1.45  # about one and a half times: the rows of a large table are an estimate
GROUPED_ROWS = 200_000  # of a larger table, only the rows with certain hashes are grouped, each with all its copies
COPIED_SHARE = 0.6  # of the rows. Where rows are equal by chance, under 40% have any one number of copies
DISTINCT_SHARE = 0.75  # of the earlier rows; a table with fewer different ones had repeats already
SUSPECT_STRETCH = 3  # times that the largest numbers must have grown, or the smallest shrunk


def find_copies(tx: Tx, table: Relation, subject: str, before: Look, now: Look) -> list[Message]:
    """Return a reason if the table grew by being loaded again: most of its rows are there equally often."""
    if not before.rows or now.rows < SUSPECT_GROWTH * before.rows or before.is_partial or now.is_partial:
        return []
    one_in, groups = now.rows // GROUPED_ROWS + 1, {}
    with within_limit(tx, table, TIMEOUT):
        numbered = scalar(tx, SQL["numbered_columns"], {"table": table.sql})
        if columns := [name for name in now.null_shares if name not in (ROW, *numbered)]:
            groups = _count_by_copies(tx, table, columns, one_in)
    if not groups or sum(groups.values()) * one_in < DISTINCT_SHARE * before.rows:
        return []
    rows = {copies: copies * count for copies, count in groups.items()}
    copies = max(rows, key=rows.__getitem__)
    needed = COPIED_SHARE if groups[copies] >= MIN_ROWS else 1
    if copies == 1 or groups[copies] == 1 or rows[copies] < needed * sum(rows.values()):
        return []
    return [message("inputs.copied", table=subject, before=before.rows, rows=now.rows, copies=copies)]


def _count_by_copies(tx: Tx, table: Relation, columns: list[str], one_in: int) -> dict[int, int]:
    """Count the different rows that are there once, those that are there twice, and so on."""
    found = tx.execute(f"""
        select copies, count(*) as different from (
            select count(*) as copies
            from (select hashtextextended(row({identifiers(columns)})::text, 0) as hash from {table.sql}) as hashed
            where mod(hash, {one_in}) = 0 group by hash
        ) as grouped
        group by copies
    """)
    return dict(found.fetchall())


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
