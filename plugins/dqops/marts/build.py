"""Build marts in dependency order. Each build is staged and checked, and then published or held."""

import re
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import psycopg

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import Tx, jsonb, lock, reason_of, reason_without_values, scalar, set_local
from dqops.core.giving_way import LOCKED
from dqops.core.progress import progress
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.core.summary import Summary, merge
from dqops.findings import Evaluation, Finding
from dqops.findings.redaction import without_values
from dqops.loading.drift.holds import judge_new_versions
from dqops.marts import catalog, copies, overrule, staging, store
from dqops.marts.build_checks import BuildCheck, check_build, explain_by_lost_columns, find_same_hold, hold_build
from dqops.marts.copies import MartCopy, Role
from dqops.marts.definition import Mart, load_marts
from dqops.marts.input_contracts import BuildContracts
from dqops.marts.inputs import record_attempt
from dqops.marts.order import order_marts
from dqops.marts.sources import LiveTables
from dqops.messages import Message, message
from dqops.messages.errors import Refusal, failure
from dqops.quality.candidates.comparison import compare
from dqops.quality.candidates.holds import get_hold
from dqops.quality.contracts.sensitive import classified_names, sensitive_columns

SQL = queries("marts/build")
POSTPONEMENTS_BEFORE_FINDING = 3
BLOCKED = re.compile(r"mart\.(\S+) is blocked")  # how the function dqops.serves refuses a query


@dataclass(frozen=True)
class Build:
    id: str
    status: Literal["built", "held", "postponed", "build_failed", "refresh_failed", "planned", "not_evaluated"]
    """A failure is `refresh_failed` if an earlier build is still served. The last two occur only in a dry run."""
    rows: int | None = None
    """The rows being served, which are the earlier build's unless this one was published."""
    error: Message | None = None
    hold: int | None = None
    set_aside: int = 0

    @property
    def failed(self) -> bool:
        return self.status in ("held", "postponed", "build_failed", "refresh_failed")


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
        order = order_marts(tx, files.marts)

    wanted = {*files.marts, *files.problems} if ids is None else set(ids)
    for mart in reversed(files.marts.values()):  # downstream first, so the marts added here add their own upstream
        if mart.id in wanted:
            wanted |= (mart.template.upstream & files.marts.keys()) - served.keys()
    builds = [
        _make_failed_build(name, served.get(name), message("marts.file_invalid", problems=problems))
        for name, problems in files.problems.items()
        if name in wanted
    ]
    sources = (source for name in wanted & files.marts.keys() for source in live.list_sources(files.marts[name]))
    judge_new_versions(ctx, {source.version_id for source in sources if source.version_id})
    contracts = BuildContracts(ctx)
    for name in order:
        if name in wanted:
            builds.append(_try_build(ctx, files.marts[name], live, contracts, served.get(name), allow_empty))
            progress("marts", len(builds), len(wanted))
    return builds


def rebuild(ctx: Context, ids: Sequence[str] | None, *, allow_empty: bool = False) -> list[Build]:
    """Build the marts that a person asks for, and then those after them, which would else go on serving old rows."""
    builds = {build.id: build for build in build_marts(ctx, ids, allow_empty=allow_empty)}
    later = _list_downstream(ctx, [name for name in builds.keys() & set(ids or ()) if builds[name].status == "built"])
    if not builds.keys() >= set(later):
        builds |= {build.id: build for build in build_marts(ctx, later)}
    return list(builds.values())


def publish_held(ctx: Context, user: str, hold_id: int) -> list[Build]:
    """Publish the build that this hold kept back. Then build the marts after it, and return those builds."""
    return _build_downstream(ctx, overrule.publish_held_build(ctx, user, hold_id))


def restore_mart(ctx: Context, user: str, mart_id: str, build_id: int | None = None) -> list[Build]:
    """Serve a mart's previous build again. Then build the marts after it, and return those builds."""
    overrule.restore_previous_build(ctx, user, mart_id, build_id)
    return _build_downstream(ctx, mart_id)


def summarise(builds: Sequence[Build]) -> Summary:
    errors = [f"{build.id}: {_describe(build, build.error).text()}" for build in builds if build.error]
    return merge({"marts": len(builds), **Counter(build.status for build in builds), "errors": errors})


def _describe(build: Build, error: Message) -> Message:
    """The reasons for a hold may quote the data, so a summary has only its id."""
    return message("marts.held_briefly", id=build.hold) if build.hold else error


def _build_downstream(ctx: Context, mart_id: str) -> list[Build]:
    due = _list_downstream(ctx, [mart_id])
    return build_marts(ctx, due) if due else []


def _list_downstream(ctx: Context, mart_ids: Sequence[str]) -> list[str]:
    """List the marts that read these, or read one that does, less the `manual` ones."""
    if not ctx.persist or not mart_ids:
        return []
    with ctx.warehouse.read() as tx:
        downstream = {name for each in mart_ids for name in scalar(tx, SQL["downstream"], {"mart": each})}
    marts = load_marts(ctx.root).marts.values()
    for mart in marts:  # one that was never built has no recorded sources
        if mart.template.upstream & {*mart_ids, *downstream}:
            downstream.add(mart.id)
    return [mart.id for mart in marts if mart.id in downstream and mart.definition.refresh.policy != "manual"]


def _try_build(
    ctx: Context, mart: Mart, live: LiveTables, contracts: BuildContracts, served_rows: int | None, allow_empty: bool
) -> Build:
    """Build one mart, or in a dry run only EXPLAIN it. A failure is returned, so that it stops no other mart."""
    try:
        if ctx.persist:
            return _build_mart(ctx, mart, live, contracts, allow_empty)
        staging.explain(ctx, mart, live)
        return Build(mart.id, "planned", served_rows)
    except Refusal as refused:
        reason = refused.message
        if "value" in reason.params and _has_sensitive_columns(ctx):
            reason = without_values(reason)
    except LOCKED:
        reason = message("marts.locked")
    except psycopg.Error as error:
        reason = _explain_error(ctx, mart, error)
    failed = _make_failed_build(mart.id, served_rows, reason)
    if not ctx.persist:
        is_unknown = reason.code in ("marts.upstream_not_built", "marts.locked")
        return replace(failed, status="not_evaluated") if is_unknown else failed
    if reason.code == "marts.gave_way":
        _record_postponement(ctx, mart.id)
        return replace(failed, status="postponed")
    if reason.code == "marts.sql_failed" and (loss := explain_by_lost_columns(ctx, mart, live, reason)):
        failed = replace(failed, status="held", error=loss)
    _record_failure(ctx, failed, live.hash_inputs(mart))
    store.drop_unused_tables(ctx, mart.id)
    return failed


def _explain_error(ctx: Context, mart: Mart, error: psycopg.Error) -> Message:
    if isinstance(error, psycopg.errors.InsufficientPrivilege) and (blocked := BLOCKED.match(str(error))):
        return message("blocks.behind_view", upstream=blocked[1])
    cause = reason_without_values(error) if _has_sensitive_columns(ctx) else reason_of(error)
    return message("marts.sql_failed", error=f"{mart.file.path}: {cause}")


def _has_sensitive_columns(ctx: Context) -> bool:
    """An error does not say which table the value that it quotes is from, so any such column has it hidden."""
    return bool(classified_names(ctx) or sensitive_columns(ctx))


def _build_mart(ctx: Context, mart: Mart, live: LiveTables, contracts: BuildContracts, allow_empty: bool) -> Build:
    """Stage the build in a transaction of its own. This one holds the lock on the mart, and publishes or holds it."""
    timeout = f"{ctx.settings.build_timeout_minutes}min"
    with ctx.warehouse.write(statement_timeout=timeout, lock_timeout=timeout) as tx:
        lock(tx, resource_id("mart", mart.id))
        set_local(tx, lock_timeout=store.WRITE_LOCK_TIMEOUT)
        started = time.monotonic()
        staged = staging.stage(ctx, tx, mart, live, contracts)
        kept = copies.read_copies(tx, mart.id)
        verdict = check_build(ctx, tx, mart, staged, kept, contracts, allow_empty)
        seconds = time.monotonic() - started
        record_attempt(tx, mart.id, staged.inputs)
        if verdict.reasons:
            build = _hold(ctx, tx, staged, kept, verdict, seconds)
        else:
            copies.publish(ctx, tx, replace(staged, overruled=verdict.overruled), kept.get("served"), seconds)
            build = Build(mart.id, "built", staged.row_count)
    store.drop_unused_tables(ctx, mart.id)
    return replace(build, set_aside=staged.quarantine.rows) if staged.quarantine else build


def _hold(
    ctx: Context, tx: Tx, staged: MartCopy, kept: dict[Role, MartCopy], verdict: BuildCheck, seconds: float
) -> Build:
    served = kept.get("served")
    hold_id = find_same_hold(tx, staged, kept.get("held"), verdict)
    staged = copies.add_to_history(tx, staged, "held", seconds)
    hold_id = hold_id or hold_build(ctx, tx, staged, served, verdict)
    copies.keep(tx, "held", staged)
    hold = get_hold(tx, hold_id)
    reason = message(
        "holds.mart_held", id=hold_id, reasons=hold.reasons, comparison=compare(hold.served, hold.candidate)
    )
    return Build(staged.mart_id, "held", served.row_count if served else None, reason, hold_id)


def _record_postponement(ctx: Context, mart_id: str) -> None:
    """Giving way is no attempt, so the mart stays due. It is a finding only once it keeps happening."""
    resource = resource_id("mart", mart_id)
    with ctx.warehouse.write() as tx:
        times = scalar(tx, SQL["count_postponement"], {"mart": mart_id})
        if times >= POSTPONEMENTS_BEFORE_FINDING:
            finding = Finding(resource, "mart_build_failed", "warn", message("marts.keeps_giving_way", times=times))
            findings.record(tx, Evaluation("mart_build", [resource], [finding]))


def _make_failed_build(mart_id: str, served_rows: int | None, reason: Message) -> Build:
    return Build(mart_id, "build_failed" if served_rows is None else "refresh_failed", served_rows, reason)


def _record_failure(ctx: Context, build: Build, inputs_hash: str) -> None:
    assert build.error
    resource = resource_id("mart", build.id)
    upstream = build.error.params.get("upstream")
    cause = resource_id("mart", upstream) if upstream else None
    finding = Finding(resource, "mart_build_failed", "warn", build.error, cause=cause)
    if build.status == "held":  # by a source's lost column, so there is no build that a person could publish
        finding = Finding(resource, "mart_held", "critical", build.error, "query", cause=build.error.params["resource"])
    with ctx.warehouse.write() as tx:
        copies.drop_outdated_hold(tx, build.id, inputs_hash)
        attempt = {"mart": build.id, "status": build.status, "inputs_hash": inputs_hash, "error": jsonb(build.error)}
        tx.execute(SQL["record_failure"], attempt)
        findings.record(tx, Evaluation("mart_build", [resource], [finding]))
