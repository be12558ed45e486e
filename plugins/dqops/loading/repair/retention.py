"""Drop the tables of old versions that dqops made, unless a mart, a repair or a revert still needs them."""

import psycopg

from dqops.core.context import Context
from dqops.core.database import reason_of
from dqops.core.queries import queries
from dqops.core.summary import Summary, merge
from dqops.loading.registry.versions import lock_resource
from dqops.quality.candidates.quarantine import forget_unused_rows
from dqops.sql.names import Relation

SQL = queries("loading/repair/retention")


def prune_versions(ctx: Context) -> Summary:
    """Drop the tables beyond `keep_raw_versions`. Their registry rows and drift snapshots stay."""
    keep = ctx.settings.keep_raw_versions
    if keep is None:
        return {"tables": 0}
    with ctx.warehouse.read() as tx:
        old = tx.execute(SQL["prunable"], {"keep": keep, "resource": None}).fetchall()
    if not ctx.persist:
        return {"tables": len(old)}
    dropped, kept = 0, []
    for version in old:
        table, resource = Relation(version.schema_name, version.table_name), version.resource_identity
        try:  # one transaction for each table, to stay far from PostgreSQL's limit on locks
            with ctx.warehouse.write(lock_timeout="500ms") as tx:
                lock_resource(tx, resource)
                if version not in tx.execute(SQL["prunable"], {"keep": keep, "resource": resource}).fetchall():
                    continue
                tx.execute(f"drop table {table.sql}")
                tx.execute(SQL["forget_storage"], {"id": version.id})
                forget_unused_rows(tx, resource)
            dropped += 1
        except psycopg.Error as error:  # someone's view depends on it, or someone is reading it
            kept.append(f"{table.sql}: {reason_of(error)}")
    return merge({"tables": dropped, "kept": len(kept), "kept_reasons": kept})
