"""Keep track of the builds whose rows are stored: the served one, the one before it, and one that is held.

Callers hold the lock on the mart.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import psycopg
from pydantic import TypeAdapter

from dqops import findings
from dqops.core.context import Context
from dqops.core.database import Tx, jsonb, scalar, try_lock
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.findings import Evaluation
from dqops.marts import catalog, store
from dqops.marts.inputs import Inputs, record_served
from dqops.marts.sources import STORE
from dqops.messages.errors import describe, refusal
from dqops.quality.candidates.holds import clear_hold
from dqops.quality.candidates.quarantine import Quarantine
from dqops.quality.candidates.quarantine import report as report_quarantine
from dqops.sql.names import Relation

SQL = queries("marts/copies")
Role = Literal["served", "previous", "held"]


@dataclass(frozen=True)
class MartCopy:
    """One build, and the table that has its rows. A row of `dqops.mart_copies`."""

    mart_id: str
    table_name: str
    row_count: int
    digest: str | None
    null_shares: dict[str, float]
    sql_definition: str
    unique_index: list[str]
    inputs: Inputs
    overruled: bool = False
    """It failed a check, and is served by a person's decision."""
    build_id: int | None = None
    quarantine: Quarantine | None = None

    @property
    def table(self) -> Relation:
        return Relation(STORE, self.table_name)


_COPY = TypeAdapter(MartCopy)


def read_copies(tx: Tx, mart_id: str) -> dict[Role, MartCopy]:
    """Return the mart's kept builds. One whose table someone has dropped is left out."""
    rows = tx.execute(SQL["select"], {"mart": mart_id}).fetchall()
    return {row.role: _COPY.validate_python(row._asdict()) for row in rows}


def have_same_data(tx: Tx, one: MartCopy, other: MartCopy) -> bool:
    """Whether two builds have the same rows or, for a query with now() in it, the same inputs and all but the times."""
    if one.digest == other.digest:
        return True
    if (one.inputs, one.row_count) != (other.inputs, other.row_count):
        return False
    return len({store.scan(tx, copy.table, with_times=False).digest for copy in (one, other)}) == 1


def add_to_history(tx: Tx, copy: MartCopy, status: Literal["built", "held"], seconds: float | None = None) -> MartCopy:
    """Record a build as the mart's latest attempt, which ends any earlier failure. Return it with its id."""
    tables = [vars(table.relation) for table in copy.inputs.tables]
    attempt = {"status": status, "seconds": seconds, "hash": copy.inputs.hash, "tables": jsonb(tables)}
    build_id = scalar(tx, SQL["add_to_history"], _to_params(copy) | attempt)
    findings.record(tx, Evaluation("mart_build", [resource_id("mart", copy.mart_id)], []))
    return replace(copy, build_id=build_id)


def keep(tx: Tx, role: Role, copy: MartCopy) -> None:
    """Give a build this role. The table of the build that had it is dropped by `store.drop_unused_tables`."""
    forget(tx, copy.mart_id, role)
    tx.execute(SQL["keep"], _to_params(copy) | {"role": role, "inputs": copy.inputs.to_json()})


def forget(tx: Tx, mart_id: str, role: Role) -> None:
    tx.execute(SQL["forget"], {"mart": mart_id, "role": role})


def drop_outdated_hold(tx: Tx, mart_id: str, inputs_hash: str) -> None:
    """End the hold of a build whose SQL or sources have changed since, when no newer build can take its place."""
    if not try_lock(tx, resource_id("mart", mart_id)):
        return  # another build is under way, and will see to it
    held = read_copies(tx, mart_id).get("held")
    if held and held.inputs.hash != inputs_hash:
        forget(tx, mart_id, "held")
        clear_hold(tx, resource_id("mart", mart_id), "replaced")


def publish(ctx: Context, tx: Tx, new: MartCopy, served: MartCopy | None, seconds: float | None = None) -> None:
    """Serve a new build, and end any hold. The served one becomes the previous one, unless its rows are the same."""
    previous = set_aside(served) if served and not have_same_data(tx, new, served) else None

    def record() -> None:
        record_serving(tx, add_to_history(tx, new, "built", seconds))
        if previous:
            keep(tx, "previous", previous)
        forget(tx, new.mart_id, "held")
        clear_hold(tx, resource_id("mart", new.mart_id))

    serve(ctx, tx, new, previous, record)


def set_aside(served: MartCopy) -> MartCopy:
    """Return the served build as it will be once `serve` has moved it to a table of its own."""
    return replace(served, table_name=store.name_table(served.mart_id).name)


def serve(ctx: Context, tx: Tx, new: MartCopy, aside: MartCopy | None, record: Callable[[], None]) -> None:
    try:
        keep_as = aside.table if aside else None
        store.publish(tx, new.mart_id, new.table, new.row_count, new.unique_index, keep_as=keep_as, record=record)
    except psycopg.errors.IntegrityError as error:
        raise refusal("marts.added_index_broken", mart=new.mart_id, error=describe(error)) from None
    if not scalar(tx, SQL["is_granted"], {"mart": new.mart_id, "roles": list(ctx.settings.reader_roles)}):
        catalog.grant_readers(tx, ctx.settings.reader_roles)


def record_serving(tx: Tx, copy: MartCopy) -> None:
    keep(tx, "served", replace(copy, table_name=copy.mart_id))
    record_served(tx, copy.mart_id, copy.inputs, overruled=copy.overruled)
    tx.execute(SQL["record_serving"], _to_params(copy))
    report_quarantine(tx, resource_id("mart", copy.mart_id))


def _to_params(copy: MartCopy) -> dict[str, object]:
    quarantine = copy.quarantine and jsonb(copy.quarantine)
    return vars(copy) | {"null_shares": jsonb(copy.null_shares), "quarantine": quarantine}
