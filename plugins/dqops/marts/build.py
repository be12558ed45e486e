"""Build marts in dependency order. Each build is one transaction, so a failure leaves the old data served."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import psycopg

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import Tx, jsonb, lock, reason_of, set_local
from dqops.core.progress import progress
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.core.summary import Summary, merge
from dqops.findings import Evaluation, Finding
from dqops.marts import catalog, store
from dqops.marts.definition import Mart, load_marts
from dqops.marts.inputs import capture_inputs, record_attempt, record_served, start_inputs
from dqops.marts.resolve import AUTHORED, resolve_sql
from dqops.marts.sources import LiveTables, read_columns
from dqops.messages import Message, message
from dqops.messages.errors import Refusal, failure, refusal

SQL = queries("marts/build")
RECORD_LOCK_TIMEOUT = "30s"  # once the rows are in place, waiting is cheaper than building them again


@dataclass(frozen=True)
class Build:
    id: str
    status: Literal["built", "build_failed", "refresh_failed", "planned", "not_evaluated"]
    """A failure is `refresh_failed` if an earlier build is still served. The last two occur only in a dry run."""
    rows: int | None = None
    """The rows being served, which after a failure are the earlier build's."""
    error: Message | None = None

    @property
    def failed(self) -> bool:
        return self.status.endswith("_failed")


def build_marts(ctx: Context, ids: Sequence[str] | None = None, *, allow_empty: bool = False) -> list[Build]:
    """Build the given marts, or all of them. A mart that they read is built first if it has never been built."""
    files = load_marts(ctx.root)
    if unknown := sorted(set(ids or ()) - files.marts.keys() - files.problems.keys()):
        raise failure("marts.no_file", marts=unknown, folder=str(ctx.root / "marts"))
    if ctx.persist:
        catalog.store_definitions(ctx, files)
    with ctx.warehouse.read() as tx:
        live = LiveTables(tx)
        served = {row.mart_id: row.last_row_count for row in tx.execute(SQL["served_rows"])}

    wanted = {*files.marts, *files.problems} if ids is None else set(ids)
    for mart in reversed(files.marts.values()):  # downstream first, so the marts added here add their own upstream
        if mart.id in wanted:
            wanted |= (mart.template.upstream & files.marts.keys()) - served.keys()
    builds = [
        _make_failed_build(name, served.get(name), message("marts.file_invalid", problems=problems))
        for name, problems in files.problems.items()
        if name in wanted
    ]
    for mart in files.marts.values():
        if mart.id in wanted:
            builds.append(_try_build(ctx, mart, live, served.get(mart.id), allow_empty))
            progress("marts", len(builds), len(wanted))
    return builds


def summarise(builds: Sequence[Build]) -> Summary:
    errors = [f"{build.id}: {build.error.text()}" for build in builds if build.error]
    return merge({"marts": len(builds), **Counter(build.status for build in builds), "errors": errors})


def _try_build(ctx: Context, mart: Mart, live: LiveTables, served_rows: int | None, allow_empty: bool) -> Build:
    """Build one mart, or in a dry run only EXPLAIN it. A failure is returned, so that it stops no other mart."""
    try:
        if ctx.persist:
            return _build_mart(ctx, mart, live, allow_empty)
        with ctx.warehouse.read() as tx:
            _run_query(tx, mart, "explain", _resolve_query(tx, mart, live))
        return Build(mart.id, "planned", served_rows)
    except Refusal as refused:
        reason = refused.message
    except psycopg.errors.LockNotAvailable:
        reason = message("marts.locked")
    except psycopg.Error as error:
        reason = message("marts.sql_failed", error=f"{mart.file.path}: {reason_of(error)}")
    failed = _make_failed_build(mart.id, served_rows, reason)
    if ctx.persist:
        _record_failure(ctx, failed, live.hash_inputs(mart))
    elif reason.code in ("marts.upstream_not_built", "marts.locked"):
        return Build(mart.id, "not_evaluated", served_rows, reason)
    return failed


def _build_mart(ctx: Context, mart: Mart, live: LiveTables, allow_empty: bool) -> Build:
    """Run the mart's query into a staged table, publish that, and record the build, all in one transaction."""
    resource = resource_id("mart", mart.id)
    timeout = f"{ctx.settings.build_timeout_minutes}min"
    with ctx.warehouse.write(statement_timeout=timeout, lock_timeout=timeout, stats_fetch_consistency="cache") as tx:
        lock(tx, resource)
        set_local(tx, lock_timeout=store.LOCK_TIMEOUT)
        started = time.monotonic()
        served = store.Served(*tx.execute(SQL["served"], {"mart": mart.id}).fetchone() or ())
        query = _resolve_query(tx, mart, live)
        start = start_inputs(tx, mart, live)
        staged = store.stage(tx, lambda create: _run_query(tx, mart, create, query))
        if served.rows and not staged.rows and not allow_empty:
            raise refusal("marts.would_empty", mart=mart.id, rows=served.rows)
        inputs = capture_inputs(tx, start, staged.name)
        shape_version = store.publish(tx, mart.definition, staged, served)

        set_local(tx, lock_timeout=RECORD_LOCK_TIMEOUT)
        record_attempt(tx, mart.id, inputs)
        record_served(tx, mart.id, inputs)
        outcome = {
            "mart": mart.id,
            "sql": query,
            "inputs_hash": inputs.hash,
            "unique_index": list(mart.definition.refresh.unique_index),
            "shape_version": shape_version,
            "rows": staged.rows,
            "seconds": time.monotonic() - started,
        }
        tx.execute(SQL["record_success"], outcome)
        if shape_version != served.shape_version:
            catalog.grant_readers(tx, ctx.settings.reader_roles)
        findings.record(tx, Evaluation("mart_build", [resource], []))
    return Build(mart.id, "built", staged.rows)


def _resolve_query(tx: Tx, mart: Mart, live: LiveTables) -> str:
    matches = [live.find_sources(macro) for macro in mart.template.macros]
    return resolve_sql(mart.template, matches, read_columns(tx, [table for tables in matches for table in tables]))


def _run_query(tx: Tx, mart: Mart, command: str, query: str) -> int:
    """Run `<command> <query>` and return its row count. An error in the SQL is given its line in the mart's file."""
    statement = f"{command} {query}"
    try:
        return tx.execute(statement, binary=True).rowcount
    except (psycopg.ProgrammingError, psycopg.DataError) as error:
        if not error.diag.statement_position:
            raise
        lines_before = statement.count("\n", statement.rindex(AUTHORED) + 1, int(error.diag.statement_position))
        raise refusal("marts.sql_failed", error=mart.locate_problem(lines_before + 1, reason_of(error))) from None


def _make_failed_build(mart_id: str, served_rows: int | None, reason: Message) -> Build:
    return Build(mart_id, "build_failed" if served_rows is None else "refresh_failed", served_rows, reason)


def _record_failure(ctx: Context, build: Build, inputs_hash: str) -> None:
    assert build.error
    resource = resource_id("mart", build.id)
    upstream = build.error.params.get("upstream")
    cause = resource_id("mart", upstream) if upstream else None
    finding = Finding(resource, "mart_build_failed", "warn", build.error, cause=cause)
    with ctx.warehouse.write() as tx:
        attempt = {"mart": build.id, "status": build.status, "inputs_hash": inputs_hash, "error": jsonb(build.error)}
        tx.execute(SQL["record_failure"], attempt)
        findings.record(tx, Evaluation("mart_build", [resource], [finding]))
