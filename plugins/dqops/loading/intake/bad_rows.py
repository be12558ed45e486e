"""Set aside the bad rows of a source that asks for it, and notice when edited rules would set aside others."""

from dataclasses import replace
from pathlib import Path

from dqops.core.context import Context
from dqops.core.database import Tx, jsonb
from dqops.core.queries import queries
from dqops.ledger.attempts import ChangeRecord
from dqops.loading.intake.combined import load_file
from dqops.loading.intake.load import Loaded, Target
from dqops.loading.intake.parsers import Parser, limits_of
from dqops.loading.intake.sources import Source
from dqops.loading.registry.history import count_rows_and_nulls
from dqops.loading.registry.versions import Version
from dqops.quality.candidates.quarantine import Quarantine
from dqops.sql.catalog import temporary_schema
from dqops.sql.names import Relation

SQL = queries("loading/registry/set_aside")

TRIAL_TABLE = "dqops_trial"


def set_aside_in_load(ctx: Context, target: Target, source: Source, loaded: Loaded) -> tuple[Loaded, Quarantine | None]:
    """Return the load as it is without its bad rows. A rejected file is left whole, for its rescue to check."""
    if source.quarantine is None:
        return loaded, None
    from dqops.loading.registry import set_aside  # the check engine is slow to import

    tx, table, max_share = target.tx, target.table, source.quarantine.max_share
    if loaded.rejection:
        return loaded, Quarantine(max_share, loaded.rows)
    if table.schema == "pg_temp":
        table = Relation(temporary_schema(tx), table.name)
    aside = set_aside.move_rows(ctx, tx, table, source.contract, loaded.mistyped)
    counted = set_aside.keep_rows(ctx, tx, source.id, aside, source.contract, max_share, loaded.rows)
    if not counted.rows:
        return loaded, counted
    measured = count_rows_and_nulls(tx, table, None)
    shares = {name: share for name, share in measured[1].items() if name in loaded.names} if measured else {}
    changes = [*loaded.changes, ChangeRecord(None, None, [], ["set_aside"], counted.rows)]
    return replace(loaded, rows=counted.good_rows, null_shares=shares, changes=changes), counted


def has_other_bad_rows(ctx: Context, tx: Tx, version: Version, file: Path, source: Source, parser: Parser) -> bool:
    """Whether the row checks were edited since this version of the file, and now set aside other rows."""
    stored = Quarantine.of(version.quarantine)
    if stored is None or version.rejection or not (stored.rows or version.status == "held"):
        return False
    from dqops.loading.registry import set_aside

    if (rules := set_aside.hash_rules(ctx, source.contract)) in (None, stored.rules):
        return False
    with tx.transaction(force_rollback=True):
        target = Target(tx, Relation("pg_temp", TRIAL_TABLE), version.renames)
        loaded = load_file(file, source, parser, limits_of(ctx.settings), target)
        table = Relation(temporary_schema(tx), TRIAL_TABLE)
        aside = set_aside.move_rows(ctx, tx, table, source.contract, loaded.mistyped)
        is_same = set_aside.has_same_rows(tx, version, aside)
    if is_same and ctx.persist:
        _update(tx, version, {"rules": rules})
    return not is_same


def apply_share(ctx: Context, tx: Tx, held: Version, source: Source) -> Version:
    """Give a held version the share that its source allows now."""
    if not (held.quarantine and source.quarantine) or held.quarantine["max_share"] == source.quarantine.max_share:
        return held
    change = {"max_share": source.quarantine.max_share}
    if ctx.persist:
        _update(tx, held, change)
    return replace(held, quarantine=held.quarantine | change)


def _update(tx: Tx, version: Version, changes: object) -> None:
    tx.execute(SQL["update"], {"id": version.id, "changes": jsonb(changes)})
