"""Keep `dqops.mart_definitions` in step with the mart files, and grant the reader roles access to the marts."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import Tx, fetch, jsonb, lock, scalar
from dqops.core.decisions import deciding
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.findings import Evaluation, Finding
from dqops.marts import store
from dqops.marts.definition import Definition, MartFiles, mart_paths
from dqops.messages import message
from dqops.messages.errors import failure
from dqops.quality.candidates.holds import clear_hold

SQL = queries("marts/catalog")


class ListedMart(NamedTuple):
    id: str
    status: str
    rows: int | None
    policy: str
    last_refreshed_at: datetime | None
    source_data_oldest: datetime | None
    data_age_days: int | None
    blocked_by: str | None
    blocked_reason: str | None


def store_definitions(ctx: Context, files: MartFiles) -> None:
    """Store what the files declare. This commits before any build, so a block takes effect even if the SQL fails.

    A file that is not valid can set a block, but never lifts one.
    """
    rows = jsonb([_to_row(definition) for definition in files.definitions.values()])
    reason = message("marts.block_reason_unreadable").text(ctx.settings.language)
    with ctx.warehouse.write() as tx:
        lock(tx, "mart_definitions")
        tx.execute(SQL["declare"], {"marts": rows, "invalid": [*files.problems, *files.unreadable_blocks]})
        blocked = tx.execute(SQL["block"], {"marts": list(files.unreadable_blocks), "reason": reason})
        problems = files.problems | {row.mart_id: files.unreadable_blocks[row.mart_id] for row in blocked}
        invalid = [_report_invalid(name, errors, name in files.unreadable_blocks) for name, errors in problems.items()]
        findings.record(tx, Evaluation("mart_file", findings.resources_with_findings(tx, "mart_file"), invalid))
    with ctx.warehouse.write() as tx:
        grant_readers(tx, ctx.settings.reader_roles)


def grant_readers(tx: Tx, roles: Sequence[str]) -> None:
    """Grant each role each mart once, so that a REVOKE lasts. Take the grants back from a mart that opts out."""
    if not roles:
        return
    if unknown := scalar(tx, SQL["unknown_roles"], {"roles": list(roles)}):
        raise failure("marts.unknown_roles", roles=unknown)
    lock(tx, "mart_grants")  # two GRANTs on one object at once fail
    tx.execute(SQL["note_revoked"])
    for query in ("ended_grants", "new_grants"):
        for row in tx.execute(SQL[query], {"roles": list(roles)}).fetchall():
            tx.execute(row.statement)


def list_marts(ctx: Context) -> list[ListedMart]:
    with ctx.warehouse.read() as tx:
        return fetch(tx, ListedMart, SQL["list"])


def drop_mart(ctx: Context, user: str, mart_id: str) -> None:
    """Remove a mart whose file is gone. Its build history stays."""
    if any(path.stem == mart_id for path in mart_paths(ctx.root)):
        raise failure("marts.file_remains", mart=mart_id)
    resource = resource_id("mart", mart_id)
    with deciding(ctx, user) as decision:
        readers = scalar(decision.tx, SQL["downstream"], {"mart": mart_id})
        if readers is None:
            raise failure("marts.unknown", mart=mart_id)
        if readers:  # they would lose a block that they inherit
            raise failure("marts.has_readers", marts=readers, mart=mart_id)
        decision.lock(resource)
        decision.record("drop", resource)
        store.drop(decision.tx, mart_id)
        clear_hold(decision.tx, resource)
        decision.tx.execute(SQL["forget"], {"mart": mart_id, "resource": resource})


def _report_invalid(mart_id: str, problems: list[str], is_blocked: bool) -> Finding:
    text = message("marts.block_unreadable" if is_blocked else "marts.file_invalid", problems=problems)
    return Finding(resource_id("mart", mart_id), "mart_file_invalid", "critical" if is_blocked else "warn", text)


def _to_row(mart: Definition) -> dict[str, Any]:
    return mart.model_dump(exclude={"sql"}) | {
        "mart_id": mart.id,
        "sources": mart.sources or [],
        "refresh_policy": mart.refresh.policy,
        "serving_blocked": mart.serving.blocked,
        "serving_blocked_reason": (mart.serving.blocked_reason or "").strip() or None,
    }
