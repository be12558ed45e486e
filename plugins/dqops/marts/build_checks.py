"""Check a staged build of a mart, and hold it if it fails."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

from dqops.core.context import Context
from dqops.core.database import Tx, fetch, jsonb
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.loading.drift.holds import find_losses
from dqops.marts import store
from dqops.marts.copies import MartCopy, Role, have_same_data
from dqops.marts.definition import Mart
from dqops.marts.expectations import declared
from dqops.marts.gross_breaks import find_gross_breaks
from dqops.marts.input_checks import check_inputs, explain_loss
from dqops.marts.input_contracts import BuildContracts
from dqops.marts.input_history import name_subject
from dqops.marts.numbers.expressions import shorten
from dqops.marts.resolve import AUTHORED
from dqops.marts.sources import LiveTables
from dqops.messages import Message, message
from dqops.quality.candidates.history_checks import FILLED_BELOW, HISTORY, Delivery, check_against_history
from dqops.quality.candidates.holds import Hold, hold_candidate, list_holds
from dqops.quality.candidates.quarantine import check_share
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check, Suite
from dqops.quality.checks.postgres import PostgresExecutor
from dqops.quality.contracts.sensitive import sensitive_in
from dqops.quality.profile.measure import measure_table
from dqops.sql.names import Relation

SQL = queries("marts/build_checks")


@dataclass(frozen=True)
class BuildCheck:
    reasons: list[Message]
    """Why the build is held. It is empty if the build may be served."""
    overruled: bool = False
    """It may be served only because of what a person decided."""
    cause: str | None = None


def check_build(
    ctx: Context,
    tx: Tx,
    mart: Mart,
    staged: MartCopy,
    kept: dict[Role, MartCopy],
    contracts: BuildContracts,
    allow_empty: bool,
) -> BuildCheck:
    served, faults = kept.get("served"), check_inputs(ctx, tx, mart, staged.inputs, contracts)
    if served and served.overruled and have_same_data(tx, staged, served):  # a person has seen just this
        return BuildCheck([], overruled=True)
    too_many = check_share(staged.quarantine, resource_id("mart", mart.id))
    broken = [*too_many, *_check_expectations(ctx, mart, staged), *contracts.check(mart.id, staged.table)]
    unusual = _check_history(ctx, tx, staged, served)
    if allow_empty and not staged.row_count:
        return BuildCheck(broken, overruled=bool(unusual or faults.reasons))
    is_excused = bool(unusual and served and _follows_a_decision(tx, staged, served))
    if faults.reasons:
        unusual = [name_subject(reason, f"mart.{mart.id}") for reason in unusual]
    reasons = [*_check_not_withdrawn(tx, staged, kept), *faults.reasons, *broken, *([] if is_excused else unusual)]
    return BuildCheck(reasons, is_excused, faults.cause)


def hold_build(ctx: Context, tx: Tx, candidate: MartCopy, served: MartCopy | None, verdict: BuildCheck) -> int:
    assert candidate.build_id
    return hold_candidate(
        tx,
        resource_id("mart", candidate.mart_id),
        candidate.build_id,
        verdict.reasons,
        measure_table(tx, served.table) if served else None,
        measure_table(tx, candidate.table),
        sensitive=sensitive_in(ctx, Relation("mart", candidate.mart_id), query=candidate.sql_definition),
        cause=verdict.cause,
    )


def find_same_hold(tx: Tx, staged: MartCopy, held: MartCopy | None, verdict: BuildCheck) -> int | None:
    """Return the id of the mart's hold, if it is for the same data and the same reasons."""
    for hold in list_holds(tx, resource_id("mart", staged.mart_id)):
        same_reasons = [each.text() for each in hold.reasons] == [each.text() for each in verdict.reasons]
        if held and same_reasons and have_same_data(tx, staged, held):
            return hold.id
    return None


def explain_by_lost_columns(ctx: Context, mart: Mart, live: LiveTables, error: Message) -> Message | None:
    """If a query failed on a column that a source has lost, say so."""
    cause = error.text().rpartition(".yaml")[2].lower()  # without the file's path
    for loss in find_losses(ctx, mart.id, [source.resource_identity for source in live.list_sources(mart)]):
        if loss.columns is None or any(column.lower() in cause for column in loss.columns):
            return message(
                "marts.source_changed", mart=mart.id, resource=loss.resource_id, loss=explain_loss(ctx, loss), why=error
            )
    return None


def is_withdrawal(hold: Hold) -> bool:
    """Whether it holds a build that was served until a person restored the one before."""
    return any(reason.code == "marts.withdrawn" for reason in hold.reasons)


def _check_expectations(ctx: Context, mart: Mart, staged: MartCopy) -> Iterator[Message]:
    checks = declared.make_checks(mart.definition.expectations, staged.row_count, ctx.settings.checks)
    if blocking := tuple(check for check in checks if check.severity == "error" and not _is_proved(check, staged)):
        limits = ctx.settings.contracts
        executor = PostgresExecutor(ctx.warehouse.read, 0, limits.connections, limits.timeout_seconds)
        for result in executor.run([Suite(staged.table, blocking)])[0]:
            if reason := declared.explain_failure(replace(result, query=None)):
                yield reason
            elif result.status != "pass":
                yield message("marts.check_not_run", check=result.check.kind, why=result.message)


def _is_proved(check: Check, staged: MartCopy) -> bool:
    """Whether the counts that staging took show that the check passes, which saves reading the table again."""
    if isinstance(check.rule, rules.Missing):
        return staged.null_shares.get(check.rule.column) == 0
    return isinstance(check.rule, rules.RowCount) and check.threshold.holds(Decimal(staged.row_count))


def _check_history(ctx: Context, tx: Tx, staged: MartCopy, served: MartCopy | None) -> list[Message]:
    if served is None:
        return []
    if served.row_count and not staged.row_count:  # whatever the settings say
        return [message("marts.no_rows", mart=staged.mart_id)]
    zone = ZoneInfo(ctx.settings.schedule.timezone)
    builds = fetch(tx, Delivery, SQL["published"], {"mart": staged.mart_id, "limit": HISTORY})
    published = [replace(build, at=build.at.astimezone(zone)) for build in builds]
    if published and served.digest is None:  # built by a release that did not measure it
        published[-1] = replace(published[-1], null_shares=store.scan(tx, served.table).null_shares)
    candidate = Delivery(datetime.now(zone), staged.row_count, staged.null_shares)
    shrunk = check_against_history(candidate, published, ctx.settings.checks)
    return shrunk or _find_all_null(ctx, candidate, published) or find_gross_breaks(ctx, tx, staged, served)


def _find_all_null(ctx: Context, candidate: Delivery, published: list[Delivery]) -> list[Message]:
    """Find the columns that were always filled and now have no value. A total is one row, and is not NULL by chance."""
    if not published or not ctx.settings.checks.null_share.enabled:
        return []
    usual = [each.null_shares for each in published if not each.overruled]
    emptied = [
        name
        for name, share in candidate.null_shares.items()
        if share == 1 and published[-1].null_shares.get(name, 1) < FILLED_BELOW
        if all(shares.get(name, 0) < FILLED_BELOW for shares in usual)
    ]
    return [message("holds.emptied", columns=emptied)] if emptied else []


def _follows_a_decision(tx: Tx, staged: MartCopy, served: MartCopy) -> bool:
    """Whether the same query now reads data that a person has let through since the served build, and nothing else new.

    The other members of a stack may be new as well: they only add rows, and each was checked by itself.
    """
    if len({shorten(copy.sql_definition.rpartition(AUTHORED)[2]) for copy in (staged, served)}) > 1:
        return False
    params = {"mart": staged.mart_id, "tables": jsonb(staged.inputs.tables), "served": served.build_id}
    decided = {Relation(*row) for row in tx.execute(SQL["decided_tables"], params)}
    versions = {table.version_id for table in staged.inputs.tables if table.relation in decided}
    siblings = {version for stack in staged.inputs.stacks if versions.intersection(stack) for version in stack}
    changed = staged.inputs.changed_since(served.inputs)
    return bool(decided) and all(table.relation in decided or table.version_id in siblings for table in changed)


def _check_not_withdrawn(tx: Tx, staged: MartCopy, kept: dict[Role, MartCopy]) -> Iterator[Message]:
    """A build that a person took back stays held, until other data is published."""
    held, holds = kept.get("held"), list_holds(tx, resource_id("mart", staged.mart_id))
    is_still_held = any(map(is_withdrawal, holds))
    for build in tx.execute(SQL["withdrawn"], {"mart": staged.mart_id}).fetchall():
        if staged.digest == build.digest or (held and is_still_held and have_same_data(tx, staged, held)):
            yield message("marts.withdrawn", user=build.withdrawn_by)
