"""Register tables that the user's own loader made, one at a time or thousands from a query."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from typing import Any

from dqops.core.context import Context
from dqops.core.database import Tx, jsonb, lock
from dqops.core.queries import queries
from dqops.ledger.attempts import Attempt, AttemptStatus, Failure, record_attempts
from dqops.loading.registry.admission import Stored, rejections_of_registered
from dqops.messages import Message
from dqops.messages.errors import failure
from dqops.sql.names import Relation

SQL = queries("loading/registry/register")
IDENTITY = re.compile(r"[^\s:]{1,100}::[^\x00-\x1f]{1,400}")
REQUIRED = ("resource_identity", "schema_name", "table_name")
EVIDENCE = ("loaded_at", "source_file_hash", "parser_version", "normalization_version")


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


def loads_from_query(ctx: Context, query: str) -> list[Load]:
    from dqops.sql.user_sql import parse_query  # sqlglot is slow to import, and ingest needs none of it

    parse_query(query)
    with ctx.warehouse.read() as tx:
        cursor = tx.execute(query, binary=True)
        names, allowed = {column.name for column in cursor.description or ()}, [field.name for field in fields(Load)]
        if not set(REQUIRED) <= names <= set(allowed):
            raise failure(
                "registry.query_columns", required=REQUIRED, optional=allowed[len(REQUIRED) :], names=sorted(names)
            )
        return [Load(**row._asdict()) for row in cursor]


def register(ctx: Context, loads: Sequence[Load]) -> list[Registered]:
    """Record the loads that are not yet known, all or none. The latest version to pass the gate becomes live."""
    ordered = sorted(map(_checked, loads), key=_age)
    with ctx.warehouse.change(lock_timeout="60s") as tx:
        if ctx.persist:
            lock(tx, "registry")
        tables = {row[:2]: row for row in tx.execute(SQL["storage"], {"tables": jsonb(ordered)})}
        history: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for row in tx.execute(SQL["versions"], {"identities": [load.resource_identity for load in ordered]}):
            history[row.resource_identity].append(row._asdict())

        for load in {load.resource_identity: load for load in ordered}.values():
            if (load.schema_name, load.table_name) not in tables:  # earlier versions may be gone, the latest not
                raise failure(
                    "registry.no_table", identity=load.resource_identity, table=f"{load.schema_name}.{load.table_name}"
                )

        found, added = [], []
        for load in ordered:
            versions, table = history[load.resource_identity], tables.get((load.schema_name, load.table_name))
            entry: dict[str, Any] = vars(load) | {"storage": table and table.storage}
            known = _known_version(entry, versions)
            if known is None:
                entry["version"] = load.version or max((each["version"] for each in versions), default=0) + 1
                versions.append(entry)
                added.append(entry)
            found.append((known or entry, known is None))
        _set_statuses(tx, added, tables)

        if ctx.persist:
            ids = [row.id for row in tx.execute(SQL["insert"], {"versions": jsonb(added)})]
            tx.execute(SQL["promote"], {"ids": ids})
            record_attempts(tx, "register", ctx.run_id, [_attempt(entry) for entry in added])
    return [_result(entry, new=new) for entry, new in found]


def _set_statuses(tx: Tx, entries: Sequence[dict[str, Any]], tables: Mapping[tuple[str, str], Any]) -> None:
    """A table that is gone cannot be judged, and is taken on trust."""
    places = [(entry["schema_name"], entry["table_name"]) for entry in entries]
    stored = {place: Stored(*place, tuple(tables[place].columns)) for place in places if place in tables}
    rejections = rejections_of_registered(tx, stored.values())
    for entry, place in zip(entries, places, strict=True):
        rejection = rejections[stored[place]] if place in stored else None
        entry |= {"status": "rejected" if rejection else "accepted", "rejection": rejection and vars(rejection)}


def _result(entry: dict[str, Any], *, new: bool) -> Registered:
    rejection = Message(**entry["rejection"]) if entry["status"] == "rejected" and entry["rejection"] else None
    return Registered(entry["resource_identity"], entry["version"], new, entry["status"], rejection)


def _attempt(entry: dict[str, Any]) -> Attempt:
    rejection = _result(entry, new=True).rejection
    failures = [Failure.refused(rejection)] if rejection else []
    table = Relation(entry["schema_name"], entry["table_name"]).sql
    status: AttemptStatus = "failed" if failures else "succeeded"
    return Attempt(entry["resource_identity"], status, failures, (), table, str(entry["version"]))


def _checked(load: Load) -> Load:
    """A time without a zone is in UTC."""
    if not IDENTITY.fullmatch(str(load.resource_identity)):
        raise failure("registry.bad_identity", identity=repr(load.resource_identity))
    if load.loaded_at is None or getattr(load.loaded_at, "tzinfo", None):
        return load
    return replace(load, loaded_at=datetime.fromisoformat(str(load.loaded_at)).replace(tzinfo=UTC))


def _age(load: Load) -> tuple[int, float]:
    return load.version or 0, load.loaded_at.timestamp() if load.loaded_at else 0


def _known_version(entry: dict[str, Any], versions: list[dict[str, Any]]) -> dict[str, Any] | None:
    """The version that already records this load. Registering twice adds nothing; a reloaded table is new."""
    for known in versions[::-1]:
        same_table = all(known[key] == entry[key] for key in REQUIRED)
        if entry["version"] == known["version"] and not same_table:
            raise failure(
                "registry.version_taken",
                version=entry["version"],
                identity=entry["resource_identity"],
                table=f"{known['schema_name']}.{known['table_name']}",
            )
        if entry["version"]:
            same = entry["version"] == known["version"]
        else:
            same_rows = entry["loaded_at"] or entry["storage"] in (None, known["storage"])
            same = same_table and same_rows and all(entry[key] in (None, known[key]) for key in EVIDENCE)
        if same:
            return known
    return None
