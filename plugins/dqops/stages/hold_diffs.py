"""Compare a held candidate with what is served, row by row. It is computed when someone asks, never when it is held."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from dqops.core.context import Context
from dqops.core.database import Tx
from dqops.core.own_columns import PART, PART_ROW
from dqops.core.queries import queries
from dqops.core.resources import kind_of, name_of
from dqops.files.reader.names import ROW
from dqops.marts.copies import read_copies
from dqops.messages.errors import DqopsError, failure
from dqops.quality.candidates.contract_checks import find_contract_object
from dqops.quality.candidates.holds import Hold, get_hold
from dqops.quality.contracts.sensitive import sensitive_columns, sensitive_in
from dqops.quality.diff.model import Diff
from dqops.quality.diff.options import Options
from dqops.sql import catalog
from dqops.sql.names import Relation
from dqops.stages.diffs import diff_tables

SQL = queries("stages/hold_diffs")


class Sides(NamedTuple):
    """`keys` are those that the project declares, the best first."""

    served: Relation
    candidate: Relation
    keys: list[tuple[str, ...]]
    sensitive: frozenset[str]


def diff_hold(
    ctx: Context, hold_id: int, options: Options, *, samples: int | None = None, timeout_seconds: int | None = None
) -> Diff:
    """A is what is served, and B the candidate. Without a key in `options`, it is the mart's or the contract's."""
    with ctx.warehouse.read() as tx:
        hold = _get_waiting(tx, hold_id)
        sides = (_find_builds if kind_of(hold.resource_id) == "mart" else _find_versions)(ctx, tx, hold)
        served, candidate = (set(catalog.column_names(tx, table)) for table in (sides.served, sides.candidate))
    options = replace(options, exclude=(*options.exclude, *{ROW, PART, PART_ROW} & (served | candidate)))
    if options.key is None:
        usable = {name.lower() for name in served & candidate} - {name.lower() for name in options.exclude}
        keys = (key for key in sides.keys if key and usable.issuperset(map(str.lower, key)))
        options = replace(options, key=next(keys, None))
    limits = {"samples": samples, "timeout_seconds": timeout_seconds}
    diff = diff_tables(ctx, sides.served, sides.candidate, options, also_sensitive=sides.sensitive, **limits)
    with ctx.warehouse.read() as tx:
        _get_waiting(tx, hold_id)  # or the tables may have come to hold other data meanwhile
    return diff


def _get_waiting(tx: Tx, hold_id: int) -> Hold:
    hold = get_hold(tx, hold_id)
    if hold.status != "held":
        raise failure("diff.hold_ended", id=hold_id)
    return hold


def _find_builds(ctx: Context, tx: Tx, hold: Hold) -> Sides:
    mart = name_of(hold.resource_id)
    copies = read_copies(tx, mart)
    served, held = copies.get("served"), copies.get("held")
    if not held or held.build_id != hold.candidate_id:
        raise failure("diff.candidate_gone", id=hold.id)
    if not served:
        raise failure("diff.nothing_served", id=hold.id, resource=hold.resource_id)
    business_keys = [tuple(row.key) for row in tx.execute(SQL["business_key"], {"mart": mart})]
    sensitive = sensitive_in(ctx, Relation("mart", mart), query=held.sql_definition)
    return Sides(served.table, held.table, [tuple(held.unique_index), *business_keys], sensitive)


def _find_versions(ctx: Context, tx: Tx, hold: Hold) -> Sides:
    row = tx.execute(SQL["versions"], {"id": hold.candidate_id}).fetchone()
    if not row:
        raise failure("diff.candidate_gone", id=hold.id)
    if not row.live_table:
        raise failure("diff.nothing_served", id=hold.id, resource=hold.resource_id)
    served, candidate = Relation(row.live_schema, row.live_table), Relation(row.schema_name, row.table_name)
    if served == candidate:
        raise failure("diff.replaced_in_place", table=str(served))
    keys = []
    with suppress(DqopsError):  # a contract that is missing may be the very reason for the hold
        keys = [find_contract_object(ctx, row.contract)[1].key] if row.contract else []
    # A version's table has a name of its own, so a column is sensitive here if any contract says so of its name.
    return Sides(served, candidate, keys, frozenset().union(*sensitive_columns(ctx).values()))
