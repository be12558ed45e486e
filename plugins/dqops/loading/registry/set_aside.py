"""Set a version's bad rows aside: those of a new load, of a repair, and of a file that is read again."""

import hashlib
from dataclasses import replace

from dqops.core.context import Context
from dqops.core.database import Tx, scalar
from dqops.core.queries import queries
from dqops.loading.registry.versions import Version, get_version
from dqops.messages.errors import DqopsError
from dqops.quality.candidates import quarantine
from dqops.quality.candidates.bad_rows import list_row_checks, move_bad_rows
from dqops.quality.candidates.contract_checks import bind_named_contract
from dqops.quality.candidates.quarantine import Quarantine
from dqops.quality.candidates.row_faults import RowFaults
from dqops.quality.checks.model import Suite
from dqops.sql.names import Relation

SQL = queries("loading/registry/set_aside")

_ANY_TABLE = Relation("raw", "candidate")


def move_rows(ctx: Context, tx: Tx, table: Relation, contract: str | None, mistyped: RowFaults) -> Relation:
    return move_bad_rows(ctx, tx, table, _list_suites(ctx, contract, table) or [], mistyped.copy_to_table(tx))


def keep_rows(
    ctx: Context, tx: Tx, identity: str, aside: Relation, contract: str | None, max_share: float, input_rows: int
) -> Quarantine:
    """Count the rows that were moved and, unless this is a dry run, store them."""
    counted = replace(quarantine.count_rows(tx, aside, max_share, input_rows), rules=hash_rules(ctx, contract))
    if ctx.persist:
        quarantine.keep_rows(tx, identity, counted.batch, aside)
    return counted


def set_aside_in_repair(ctx: Context, tx: Tx, broken_id: int, table: Relation, rows: int) -> Quarantine | None:
    """Check a repair's rows, if its file was loaded under quarantine. What was set aside from that stays aside."""
    broken = get_version(tx, broken_id)
    if (earlier := Quarantine.of(broken.quarantine)) is None:
        return None
    aside = move_rows(ctx, tx, table, broken.contract, RowFaults())
    tx.execute(f"insert into {aside.sql} {quarantine.SQL['stored']}", _name_batch(broken, earlier))
    return keep_rows(ctx, tx, broken.resource_identity, aside, broken.contract, earlier.max_share, rows + earlier.rows)


def move_same_rows(ctx: Context, tx: Tx, version: Version, table: Relation, mistyped: RowFaults) -> Relation:
    """Set aside the rows that the version did. Its checks may read the clock or other tables, so are not rerun."""
    faults = mistyped.copy_to_table(tx)
    if stored := Quarantine.of(version.quarantine):
        tx.execute(SQL["repeat_faults"].format(faults=faults.sql), _name_batch(version, stored))
    return move_bad_rows(ctx, tx, table, [], faults)


def has_same_rows(tx: Tx, version: Version, aside: Relation) -> bool:
    """Whether these rows and their reasons are what was set aside from the version."""
    params = _name_batch(version, Quarantine.of(version.quarantine))
    return bool(scalar(tx, SQL["has_same_rows"].format(stored=quarantine.SQL["stored"], aside=aside.sql), params))


def hash_rules(ctx: Context, contract: str | None) -> str | None:
    """Return a digest of the contract's row checks, or None if it cannot be read."""
    if (suites := _list_suites(ctx, contract, _ANY_TABLE)) is None:
        return None
    rules = [(suite.row_filter, [(check.id, check.rule) for check in list_row_checks(suite)]) for suite in suites]
    return hashlib.sha256(repr(rules).encode()).hexdigest()[:16]


def _list_suites(ctx: Context, contract: str | None, table: Relation) -> list[Suite] | None:
    try:
        return [bind_named_contract(ctx, contract, table).suite] if contract else []
    except DqopsError:  # the version's own checks hold it for that
        return None


def _name_batch(version: Version, stored: Quarantine | None) -> dict[str, str | None]:
    return {"resource": version.resource_identity, "batch": stored.batch if stored else None}
