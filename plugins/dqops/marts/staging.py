"""Run a mart's query into a table of its own, beside the served one, or in a dry run only EXPLAIN it."""

from concurrent.futures import ThreadPoolExecutor

import psycopg

from dqops.core.context import Context
from dqops.core.database import Tx, reason_of
from dqops.core.giving_way import give_way
from dqops.marts import locks, store
from dqops.marts.bad_rows import set_aside_in_build
from dqops.marts.copies import MartCopy
from dqops.marts.definition import Mart
from dqops.marts.input_contracts import BuildContracts
from dqops.marts.inputs import capture_inputs, start_inputs
from dqops.marts.numbers.expressions import explain_error
from dqops.marts.numbers.marks import expand_numbers
from dqops.marts.resolve import AUTHORED, find_stacks, resolve_sql
from dqops.marts.sources import LiveTables
from dqops.messages.errors import refusal


def stage(ctx: Context, watcher: Tx, mart: Mart, live: LiveTables, contracts: BuildContracts) -> MartCopy:
    """Fill and commit the table, which frees the sources, and then index and scan it.

    `watcher` is an idle transaction. It looks out for anyone who waits for the sources, and later does the scan.
    """
    table, unique_index = store.name_table(mart.id), list(mart.definition.refresh.unique_index)
    timeout = f"{ctx.settings.build_timeout_minutes}min"
    # The wait for a lock is shorter than PostgreSQL's deadlock_timeout.
    with ctx.warehouse.write(statement_timeout=timeout, lock_timeout="400ms") as tx:
        with locks.cancelled_if_in_the_way(tx, watcher):
            start = start_inputs(tx, mart, live)
            query = give_way(tx, lambda: _resolve_query(tx, mart, live, scan=True))
            rows = give_way(tx, lambda: _run_query(tx, mart, f"create table {table.sql} as", query))
            inputs = capture_inputs(tx, start, table.name, contracts.classified_names)
        store.count_filling(tx, mart.id)
    quarantine = set_aside_in_build(ctx, mart, table, rows, contracts)
    rows -= quarantine.rows if quarantine else 0
    with ThreadPoolExecutor(1) as pool, ctx.warehouse.write(statement_timeout=timeout) as tx:
        scanning = pool.submit(store.scan, watcher, table)
        store.finish_table(tx, table, unique_index)
    digest, null_shares = scanning.result()
    return MartCopy(mart.id, table.name, rows, digest, null_shares, query, unique_index, inputs, quarantine=quarantine)


def explain(ctx: Context, mart: Mart, live: LiveTables) -> None:
    with ctx.warehouse.read() as tx:
        _run_query(tx, mart, "explain", _resolve_query(tx, mart, live, scan=False))


def _resolve_query(tx: Tx, mart: Mart, live: LiveTables, *, scan: bool) -> str:
    stacks = find_stacks(tx, mart.template, live)
    text, rewrites = expand_numbers(tx, mart.template, stacks, scan=scan)
    return resolve_sql(text, stacks, rewrites)


def _run_query(tx: Tx, mart: Mart, command: str, query: str) -> int:
    """Run `<command> <query>` and return its row count. An error in the SQL is given its line in the mart's file."""
    statement = f"{command} {query}"
    try:
        return tx.execute(statement, binary=True).rowcount
    except (psycopg.ProgrammingError, psycopg.DataError) as error:
        if refused := explain_error(error):
            raise refused from None
        if not error.diag.statement_position:
            raise
        lines_before = statement.count("\n", statement.rindex(AUTHORED) + 1, int(error.diag.statement_position))
        raise refusal("marts.sql_failed", error=mart.locate_problem(lines_before + 1, reason_of(error))) from None
