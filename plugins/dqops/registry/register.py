"""Register tables that the user's own loader made, one at a time or thousands from a query."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from typing import Any

import psycopg

from dqops.core.context import Context
from dqops.core.database import Tx, jsonb, lock, reason_of, scalar, set_local
from dqops.core.errors import DqopsError
from dqops.core.messages import Message
from dqops.core.queries import queries
from dqops.ledger.attempts import Attempt, Failure, Status, record_attempts
from dqops.reader.cells import Row
from dqops.reader.names import ROW
from dqops.registry.gate import first_rows, gate
from dqops.registry.versions import qualified

log = logging.getLogger(__name__)
SQL = queries("registry/register")
IDENTITY = re.compile(r"[^\s:]{1,100}::[^\x00-\x1f]{1,400}")
REQUIRED = ("resource_identity", "schema_name", "table_name")
EVIDENCE = ("loaded_at", "source_file_hash", "parser_version", "normalization_version")
FEW_TABLES = 100


@dataclass(frozen=True)
class Load:
    """One load of a resource into a table. The fields are the columns that a query may return."""

    resource_identity: str
    schema_name: str
    table_name: str
    version: int | None = None
    loaded_at: datetime | None = None
    source_file_hash: str | None = None
    parser_version: str | None = None
    normalization_version: str | None = None
    evidence_address: str | None = None


@dataclass(frozen=True)
class Registered:
    resource_identity: str
    version: int
    new: bool
    status: str
    rejection: Message | None


def check_identity(identity: str) -> str:
    if not IDENTITY.fullmatch(identity):
        raise DqopsError(f"{identity!r} is not a resource identity. Write it as portal::id.")
    return identity


def split_name(tx: Tx, name: str) -> tuple[str, str]:
    """Read `schema.table` as PostgreSQL does: unquoted parts are folded to lower case."""
    parts = scalar(tx, "select pg_catalog.parse_ident(%s)", [name])
    if len(parts) != 2:
        raise DqopsError(f'{name} is not SCHEMA.TABLE. Quote parts that hold dots or capitals: raw."Sales 2.0".')
    return parts[0], parts[1]


def loads_from_query(ctx: Context, query: str) -> list[Load]:
    from dqops.core.user_sql import parse_query  # sqlglot is slow to import, and ingest needs none of it

    parse_query(query)
    with ctx.warehouse.read() as tx:
        cursor = tx.execute(query, binary=True)
        names, allowed = {column.name for column in cursor.description or ()}, [field.name for field in fields(Load)]
        if not set(REQUIRED) <= names <= set(allowed):
            raise DqopsError(
                f"The query must return {', '.join(REQUIRED)}, and may return {', '.join(allowed[3:])}. "
                f"It returns {', '.join(sorted(names))}."
            )
        return [Load(**row._asdict()) for row in cursor]


def register(ctx: Context, loads: Sequence[Load]) -> list[Registered]:
    """Record the loads that are not yet known, all or none. The latest version to pass the gate becomes live."""
    ordered = sorted((_normalised(load) for load in loads), key=_age)
    with ctx.warehouse.change(lock_timeout="60s") as tx:
        if ctx.persist:
            lock(tx, "registry")
        tables = {row[:2]: row for row in tx.execute(SQL["storage"], {"tables": jsonb(ordered)})}
        history: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for row in tx.execute(SQL["versions"], {"identities": [load.resource_identity for load in ordered]}):
            history[row.resource_identity].append(row._asdict())

        for load in {load.resource_identity: load for load in ordered}.values():
            if (load.schema_name, load.table_name) not in tables:  # earlier versions may be gone, the latest not
                raise DqopsError(f"{load.resource_identity}: there is no table {load.schema_name}.{load.table_name}.")

        results, added = [], []
        for load in ordered:
            versions = history[load.resource_identity]
            table = tables.get((load.schema_name, load.table_name))
            entry: dict[str, Any] = vars(load) | {"storage": table and table.storage}
            known = _known_version(entry, versions)
            if known is None:
                entry["version"] = load.version or max((each["version"] for each in versions), default=0) + 1
                rejection = _gate(tx, table, thorough=len(ordered) <= FEW_TABLES) if table else None
                entry |= {"status": "rejected" if rejection else "accepted", "rejection": rejection and vars(rejection)}
                versions.append(entry)
                added.append(entry)
            results.append(_result(known or entry, new=known is None))

        if ctx.persist:
            ids = [row.id for row in tx.execute(SQL["insert"], {"versions": jsonb(added)})]
            tx.execute(SQL["promote"], {"ids": ids})
            record_attempts(tx, "register", ctx.run_id, [_attempt(entry) for entry in added])
    return results


def _gate(tx: Tx, table: Any, *, thorough: bool) -> Message | None:
    """Among thousands of tables, rows are read only under names that are not plain words."""
    names = [name for name in table.columns if name != ROW]
    rows: Sequence[Row] = []
    if thorough or not all(name.isidentifier() for name in names):
        try:
            with tx.transaction(force_rollback=True):  # gives the table's lock back
                set_local(tx, statement_timeout="2s")
                rows = first_rows(tx, table.schema_name, table.table_name, table.columns)
        except psycopg.Error as error:
            log.warning("%s is judged by its names alone: %s", table.table_name, reason_of(error))
    return gate(names, rows, may_be_empty=True)


def _result(entry: dict[str, Any], *, new: bool) -> Registered:
    rejection = Message(**entry["rejection"]) if entry["status"] == "rejected" and entry["rejection"] else None
    return Registered(entry["resource_identity"], entry["version"], new, entry["status"], rejection)


def _attempt(entry: dict[str, Any]) -> Attempt:
    rejection = _result(entry, new=True).rejection
    failures = [Failure.refused(rejection)] if rejection else []
    table = qualified(entry["schema_name"], entry["table_name"])
    status: Status = "failed" if failures else "succeeded"
    return Attempt(entry["resource_identity"], status, failures, (), table, str(entry["version"]))


def _normalised(load: Load) -> Load:
    check_identity(str(load.resource_identity))
    if load.loaded_at is None or getattr(load.loaded_at, "tzinfo", None):
        return load
    return replace(load, loaded_at=datetime.fromisoformat(str(load.loaded_at)).replace(tzinfo=UTC))


def _age(load: Load) -> tuple[int, float]:
    return load.version or 0, load.loaded_at.timestamp() if load.loaded_at else 0


def _known_version(entry: dict[str, Any], versions: list[dict[str, Any]]) -> dict[str, Any] | None:
    """The version that already records this load. Registering twice adds nothing; a reloaded table is new."""
    for known in reversed(versions):
        same_table = all(known[key] == entry[key] for key in REQUIRED)
        if entry["version"] == known["version"] and not same_table:
            raise DqopsError(
                f"Version {entry['version']} of {entry['resource_identity']} is already "
                f"{known['schema_name']}.{known['table_name']}."
            )
        if entry["version"]:
            same = entry["version"] == known["version"]
        else:
            same_rows = entry["loaded_at"] or entry["storage"] in (None, known["storage"])
            same = same_table and same_rows and all(entry[key] in (None, known[key]) for key in EVIDENCE)
        if same:
            return dict(known)
    return None
