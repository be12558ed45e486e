"""Tell which marts' inputs have changed since their latest build. It takes a few statements for all of them."""

import logging
from collections.abc import Collection, Mapping

import psycopg

from dqops.core.context import Context
from dqops.core.database import reason_of
from dqops.core.queries import queries
from dqops.marts.input_functions import list_replaced, read_functions
from dqops.marts.inputs import Inputs, InputTable, Signature, read_signatures
from dqops.marts.looks import TABLES_PER_STATEMENT, InputScan, count_rows

log = logging.getLogger(__name__)
SQL = queries("marts/due")
MAX_RECOUNTED_ROWS = 2_000_000  # in all, smallest table first. A write to the others is seen once its counter moves.

Recount = tuple[InputScan, int]  # how to read a table as it was measured, and the rows that it had


def find_changed(ctx: Context, last_read: Mapping[str, Inputs], builds: Mapping[str, str | None]) -> set[str]:
    """Return the marts whose inputs have changed, or may have. `builds` says when each mart was last built."""
    tables = [table for inputs in last_read.values() for table in inputs.tables if table.kind != "mart"]
    unread = [source for inputs in last_read.values() for source, _ in inputs.unread]
    with ctx.warehouse.read() as tx:
        [counters] = tx.execute(SQL["counters"])
        signatures, functions = read_signatures(tx, [*tables, *unread]), read_functions(tx)
    definitions = {relation: signature.definition for relation, signature in signatures.items()}

    def has_changed(inputs: Inputs) -> bool:
        return (
            inputs.is_blind
            or any(builds.get(name) != build for name, build in inputs.upstream.items())
            or any(list_replaced(inputs.functions, functions))
            or any(definitions.get(source.relation) != definition for source, definition in inputs.unread)
            or any(
                _has_moved(table, signatures.get(table.relation), inputs.counters_started != counters.started)
                for table in inputs.tables
                if table.kind != "mart"
            )
        )

    changed = {name for name, inputs in last_read.items() if has_changed(inputs)}
    in_doubt = [
        (name, table, (InputScan(table.relation, look.share_read, look.snapshot), look.rows))
        for name in last_read.keys() - changed
        for table in last_read[name].tables
        if table.kind == "table" and (look := table.look)
        if (table.signature != signatures[table.relation].signature if table.owned else counters.may_lag)
    ]
    is_same = _recount(ctx, {recount for _, _, recount in in_doubt})
    return changed | {name for name, table, recount in in_doubt if _has_other_rows(table, is_same.get(recount))}


def _has_moved(table: InputTable, now: Signature | None, counters_were_reset: bool) -> bool:
    """Whether the catalog shows a change. The counters of a table that dqops loaded may only be catching up."""
    if now is None or now.definition != table.definition:
        return True
    return table.kind == "table" and not table.owned and (counters_were_reset or now.signature != table.signature)


def _has_other_rows(table: InputTable, is_same: bool | None) -> bool:
    """Where the counters of a table that dqops loaded have moved, only a recount of all its rows clears it."""
    if table.owned and table.signature and table.look:
        return not (is_same and table.look.share_read == 1)
    return is_same is False


def _recount(ctx: Context, wanted: Collection[Recount]) -> dict[Recount, bool]:
    """Tell whether each table has the rows that were measured. One that could not be counted is left out."""
    chosen, rows_read = [], 0.0
    for scan, rows in sorted(wanted, key=lambda recount: recount[1]):
        rows_read += rows * (scan.share or 1)
        if rows_read <= MAX_RECOUNTED_ROWS:
            chosen.append((scan, rows))

    is_same = {}
    for start in range(0, len(chosen), TABLES_PER_STATEMENT):
        batch = chosen[start : start + TABLES_PER_STATEMENT]
        try:
            with ctx.warehouse.read(lock_timeout="400ms") as tx:
                counts = count_rows(tx, [scan for scan, _ in batch])
        except psycopg.Error as error:  # a loader has one of them, and its write will move the counters
            log.info("Some sources could not be recounted: %s", reason_of(error))
            continue
        for (scan, rows), count in zip(batch, counts, strict=True):
            is_same[scan, rows] = (count.rows, count.new_rows) == (rows, 0)
    return is_same
