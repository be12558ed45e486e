"""Drop the tables of old versions that dqops made, unless a mart, a repair or a revert still needs them."""

from typing import Any

import psycopg
from psycopg import sql

from dqops.core.context import Context
from dqops.core.database import reason_of
from dqops.core.queries import queries
from dqops.core.summary import Summary, merge
from dqops.loading.registry.versions import lock_resource
from dqops.sql.names import Relation

SQL = queries("loading/repair/retention")


def prune_versions(ctx: Context) -> Summary:
    """The registry keeps their rows, and drift their snapshots."""
    keep = ctx.settings.keep_raw_versions
    if keep is None:
        return {"tables": 0}
    with ctx.warehouse.read() as tx:
        old = tx.execute(SQL["prunable"], {"keep": keep, "resource": None}).fetchall()
    if not ctx.persist:
        return {"tables": len(old)}
    dropped, kept = 0, []
    for version in old:
        try:
            dropped += _drop(ctx, version, keep)
        except psycopg.Error as error:  # someone's view stands on it, or someone is reading it
            kept.append(f"{Relation(version.schema_name, version.table_name).sql}: {reason_of(error)}")
    return merge({"tables": dropped, "kept": len(kept), "kept_reasons": kept})


def _drop(ctx: Context, version: Any, keep: int) -> bool:
    """One table to a transaction, which stays far from the limit on locks."""
    with ctx.warehouse.write(lock_timeout="500ms") as tx:
        lock_resource(tx, version.resource_identity)
        if version not in tx.execute(SQL["prunable"], {"keep": keep, "resource": version.resource_identity}).fetchall():
            return False
        tx.execute(sql.SQL("drop table {}").format(sql.Identifier(version.schema_name, version.table_name)))
        tx.execute(SQL["forget_storage"], {"id": version.id})
    return True
