"""Register tables that the user's own loader made, one at a time or thousands from a query."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from typing import NamedTuple

from dqops.core.context import Context
from dqops.core.database import Tx, fetch, jsonb, lock
from dqops.core.queries import queries
from dqops.core.resources import kind_of
from dqops.ledger.attempts import Attempt, Failure, record_attempts
from dqops.loading.registry.admission import rejections_of_registered
from dqops.loading.registry.publishing import Candidate, find_reasons_to_hold, publish_or_hold
from dqops.loading.registry.versions import Version
from dqops.messages import Message, message
from dqops.messages.errors import failure
from dqops.quality.candidates.holds import clear_hold, describe_hold
from dqops.sql.names import Relation

SQL = queries("loading/registry/register")

IDENTITY = re.compile(r"[^\s:]{1,100}::[^\x00-\x1f]{1,400}")
REQUIRED = ("resource_identity", "schema_name", "table_name")
TELL_LOADS_APART = ("loaded_at", "source_file_hash", "parser_version", "normalization_version")


@dataclass(frozen=True)
class Load:
    """One load of a resource into a table. All fields but the last two are columns that a query may return."""

    resource_identity: str
    schema_name: str
    table_name: str
    version: int | None = None
    loaded_at: datetime | None = None
    source_file_hash: str | None = None
    parser_version: str | None = None
    normalization_version: str | None = None
    evidence_address: str | None = None
    libraries: Mapping[str, str] | None = None
    contract: str | None = None

    @property
    def relation(self) -> Relation:
        return Relation(self.schema_name, self.table_name)


@dataclass(frozen=True)
class Registered:
    resource_identity: str
    version: int
    new: bool
    status: str
    rejection: Message | None
    """Why it is rejected or held."""


class _Table(NamedTuple):
    schema_name: str
    table_name: str
    storage: str
    column_names: list[str]


@dataclass
class _Recorded:
    """A version that is on record, or is about to be."""

    load: Load | Version
    number: int
    storage: str | None
    status: str = "accepted"
    rejection: Message | None = None


def loads_from_query(ctx: Context, query: str) -> list[Load]:
    from dqops.sql.user_sql import parse_query  # sqlglot is slow to import, and ingest needs none of it

    parse_query(query)
    optional = [field.name for field in fields(Load) if field.name not in (*REQUIRED, "libraries", "contract")]
    with ctx.warehouse.read() as tx:
        cursor = tx.execute(query, binary=True)
        names = {column.name for column in cursor.description or ()}
        if not names.issuperset(REQUIRED) or not names.issubset([*REQUIRED, *optional]):
            raise failure("registry.query_columns", required=REQUIRED, optional=optional, names=sorted(names))
        return [Load(**row._asdict()) for row in cursor]


def register(ctx: Context, loads: Sequence[Load]) -> list[Registered]:
    """Record the loads that are not yet known, all or none. A version that is admitted is published or held."""
    loads = sorted(map(_validate, loads), key=_age)
    with ctx.warehouse.change(lock_timeout="60s") as tx:
        if ctx.persist:
            lock(tx, "registry")
        tables, history = _find_tables(tx, loads), _read_history(tx, loads)
        results, added = [], []
        for load in loads:
            versions = history[load.resource_identity]
            storage = tables[load.relation].storage if load.relation in tables else None
            recorded = _find_recorded(load, storage, versions)
            is_new = recorded is None
            if recorded is None:
                number = load.version or max((each.number for each in versions), default=0) + 1
                recorded = _Recorded(load, number, storage)
                versions.append(recorded)
                added.append(recorded)
            results.append((recorded, is_new))

        _admit_or_reject(tx, added, tables)
        candidates = _pick_candidates(tx, added, history)
        if ctx.persist:
            _store(ctx, tx, added, candidates)
        else:
            _rehearse(ctx, tx, candidates)
    return [
        Registered(each.load.resource_identity, each.number, new, each.status, each.rejection) for each, new in results
    ]


def _validate(load: Load) -> Load:
    """Check the identity, and read a time that has no zone as UTC."""
    if not IDENTITY.fullmatch(str(load.resource_identity)):
        raise failure("registry.bad_identity", identity=repr(load.resource_identity))
    if load.loaded_at is None or getattr(load.loaded_at, "tzinfo", None):
        return load
    return replace(load, loaded_at=datetime.fromisoformat(str(load.loaded_at)).replace(tzinfo=UTC))


def _age(load: Load) -> tuple[int, float]:
    return load.version or 0, load.loaded_at.timestamp() if load.loaded_at else 0


def _find_tables(tx: Tx, loads: Sequence[Load]) -> dict[Relation, _Table]:
    """Look the loads' tables up. Those of earlier versions may be gone, but not that of a resource's latest."""
    rows = fetch(tx, _Table, SQL["storage"], {"tables": jsonb(loads)})
    tables = {Relation(row.schema_name, row.table_name): row for row in rows}
    for latest in {load.resource_identity: load for load in loads}.values():
        if latest.relation not in tables:
            raise failure("registry.no_table", identity=latest.resource_identity, table=str(latest.relation))
    return tables


def _read_history(tx: Tx, loads: Sequence[Load]) -> dict[str, list[_Recorded]]:
    history = defaultdict(list)
    for version in fetch(tx, Version, SQL["versions"], {"identities": [load.resource_identity for load in loads]}):
        rejection = version.rejection_message if version.status == "rejected" else None
        if version.status == "held":
            rejection = message("holds.not_served")
        history[version.resource_identity].append(
            _Recorded(version, version.version, version.storage, version.status, rejection)
        )
    return history


def _find_recorded(load: Load, storage: str | None, versions: Sequence[_Recorded]) -> _Recorded | None:
    """Find the version that already records this load. Registering twice adds nothing; a reloaded table is new."""
    for recorded in reversed(versions):
        same_table = recorded.load.relation == load.relation
        if load.version == recorded.number:
            if not same_table:
                taken = {"identity": load.resource_identity, "table": str(recorded.load.relation)}
                raise failure("registry.version_taken", version=load.version, **taken)
            return recorded
        if same_table and not load.version:
            same_rows = load.loaded_at or storage in (None, recorded.storage)
            if same_rows and all(getattr(load, key) in (None, getattr(recorded.load, key)) for key in TELL_LOADS_APART):
                return recorded
    return None


def _admit_or_reject(tx: Tx, added: Sequence[_Recorded], tables: Mapping[Relation, _Table]) -> None:
    """Set each new version's status. A table that is gone cannot be judged, and is taken on trust."""
    present = {each.load.relation: tables[each.load.relation].column_names for each in added if each.storage}
    rejections = rejections_of_registered(tx, present)
    for each in added:
        if rejection := rejections.get(each.load.relation):
            each.status, each.rejection = "rejected", rejection


def _pick_candidates(tx: Tx, added: Sequence[_Recorded], history: Mapping[str, Sequence[_Recorded]]) -> list[_Recorded]:
    """Pick the new versions that are checked before they go live: those that a live table can stand in for.

    A table that replaced the live one under its name is served already. A resource's first table is checked only if
    its portal had live tables before, or it has a contract: what is registered together has no earlier norm.
    """
    admitted = [each for each in added if each.status == "accepted" and each.storage]
    if not admitted:
        return []
    identities = [each.load.resource_identity for each in admitted]
    live = {row.resource_identity: row for row in tx.execute(SQL["live"], {"identities": identities})}
    portals = {row.portal for row in tx.execute(SQL["live_portals"])}

    def is_candidate(each: _Recorded) -> bool:
        identity = each.load.resource_identity
        if served := live.get(identity):
            in_place = each.load.relation == Relation(served.schema_name, served.table_name)
            return bool(each.number > served.version and served.exists and not in_place)
        return bool(each.load.contract) or kind_of(identity) in portals

    return list(filter(is_candidate, admitted))


def _rehearse(ctx: Context, tx: Tx, candidates: Sequence[_Recorded]) -> None:
    """Mark the candidates that a real run would hold."""
    for each in candidates:
        load = each.load
        candidate = Candidate(load.resource_identity, each.number, load.relation, None, load.loaded_at)
        if reasons := find_reasons_to_hold(ctx, tx, replace(candidate, contract=load.contract)):
            each.status, each.rejection = "held", message("holds.would_hold", reasons=reasons)


def _store(ctx: Context, tx: Tx, added: Sequence[_Recorded], candidates: Sequence[_Recorded]) -> None:
    rows = [
        vars(each.load)
        | {"version": each.number, "storage": each.storage, "status": each.status, "rejection": each.rejection}
        for each in added
    ]
    inserted = tx.execute(SQL["insert"], {"versions": jsonb(rows)})
    ids = {(row.resource_identity, row.version): row.id for row in inserted}
    for each in candidates:
        if hold := publish_or_hold(ctx, tx, ids.pop((each.load.resource_identity, each.number))):
            each.status, each.rejection = "held", describe_hold(hold)
    tx.execute(SQL["promote"], {"ids": list(ids.values())})
    for outdated in tx.execute(SQL["outdated_holds"], {"ids": list(ids.values())}).fetchall():
        clear_hold(tx, outdated.resource_id, outdated.status)
    attempts = []
    for each in added:
        load, rejection = each.load, each.rejection
        failures = [Failure.from_refusal(rejection)] if rejection else []
        target = load.relation.sql, str(each.number)
        attempts.append(Attempt(load.resource_identity, "failed" if rejection else "succeeded", failures, (), *target))
    record_attempts(tx, "register", ctx.run_id, attempts)
