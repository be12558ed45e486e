"""Register tables that the user's own loader made, one at a time or thousands from a query."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from typing import Any

from dqops.core.context import Context
from dqops.core.database import Tx, jsonb, lock, scalar
from dqops.core.errors import DqopsError
from dqops.core.queries import queries
from dqops.core.user_sql import parse_query

SQL = queries("registry/register")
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


@dataclass(frozen=True)
class Registered:
    resource_identity: str
    version: int
    new: bool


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
    """Record the loads that are not yet known, all or none. Each resource's latest version becomes live."""
    ordered = sorted((_normalised(load) for load in loads), key=_age)
    with ctx.warehouse.change(lock_timeout="60s") as tx:
        if ctx.persist:
            lock(tx, "registry")
        storage = {row[:2]: row.storage for row in tx.execute(SQL["storage"], {"tables": jsonb(ordered)})}
        history: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for row in tx.execute(SQL["versions"], {"identities": [load.resource_identity for load in ordered]}):
            history[row.resource_identity].append(row._asdict())

        for load in {load.resource_identity: load for load in ordered}.values():
            if (load.schema_name, load.table_name) not in storage:  # earlier versions may be gone, the latest not
                raise DqopsError(f"{load.resource_identity}: there is no table {load.schema_name}.{load.table_name}.")

        results, added = [], []
        for load in ordered:
            versions = history[load.resource_identity]
            entry: dict[str, Any] = vars(load) | {"storage": storage.get((load.schema_name, load.table_name))}
            known = _known_version(entry, versions)
            if known is None:
                entry["version"] = load.version or max((each["version"] for each in versions), default=0) + 1
                versions.append(entry)
                added.append(entry)
            results.append(Registered(load.resource_identity, known or entry["version"], new=known is None))

        if ctx.persist:
            ids = [row.id for row in tx.execute(SQL["insert"], {"versions": jsonb(added)})]
            tx.execute(SQL["promote"], {"ids": ids})
    return results


def _normalised(load: Load) -> Load:
    check_identity(str(load.resource_identity))
    if load.loaded_at is None or getattr(load.loaded_at, "tzinfo", None):
        return load
    return replace(load, loaded_at=datetime.fromisoformat(str(load.loaded_at)).replace(tzinfo=UTC))


def _age(load: Load) -> tuple[int, float]:
    return load.version or 0, load.loaded_at.timestamp() if load.loaded_at else 0


def _known_version(entry: dict[str, Any], versions: list[dict[str, Any]]) -> int | None:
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
            return int(known["version"])
    return None
