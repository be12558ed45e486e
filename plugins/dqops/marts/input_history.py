"""Judge the tables and views that a build read against what the mart's published builds read."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from dqops.core.context import Context
from dqops.core.database import Tx
from dqops.core.queries import queries
from dqops.marts.column_use import uses_column
from dqops.marts.definition import Mart
from dqops.marts.input_growth import find_added_units
from dqops.marts.input_units import find_rescaled
from dqops.marts.inputs import Inputs, InputTable
from dqops.marts.looks import LOOK, Look
from dqops.messages import Message, message
from dqops.quality.candidates.copies import check_copies
from dqops.quality.candidates.history_checks import EMPTY_BELOW, FILLED_BELOW, Delivery, check_against_history
from dqops.quality.profile.model import Profile

SQL = queries("marts/input_checks")
NAMED = {f"holds.{key}": f"inputs.{key}" for key in ("collapsed", "shrank", "emptied", "copied", "added_rows_rescaled")}

History = dict[str, list[tuple[Look, bool]]]  # each resource's published looks, and whether a person overruled a hold


def check_history(
    ctx: Context, tx: Tx, mart: Mart, inputs: Inputs, changed: Sequence[InputTable], drifted: Collection[str]
) -> Iterator[tuple[str, Message]]:
    """Find the inputs whose rows collapsed or repeat, or in which a used column emptied, became 0 or changed its unit.

    Drift has spoken of the units of those in `drifted`. A view whose query is the same is left alone if it may only
    be passing on what has been judged already: a table's fault, a checked load, a person's decision, or another mart.
    """
    if not changed:
        return
    history = _read_history(tx, mart, changed)
    vouched = {row.id: row for row in tx.execute(SQL["vouched"], {"versions": [each.version_id for each in changed]})}
    resources = {"resources": [table.resource_id for table in changed]}
    accepted = {row.resource_id: row for row in tx.execute(SQL["accepted"], resources)}
    earlier = _read_before_history(tx, mart, [each.resource_id for each in changed if not history[each.resource_id]])
    is_explained = bool(inputs.upstream or drifted)
    for table in sorted(changed, key=lambda each: each.kind == "view"):
        assert table.look
        looks, published = history[table.resource_id], earlier.get(table.resource_id, [])
        follows_its_tables = table.kind == "view" and not (looks and looks[-1][0].definition != table.definition)
        if follows_its_tables and is_explained:
            continue
        if version := vouched.get(table.version_id):  # only what happened to it after its load is in question
            looks = [(look, overruled) for look, overruled in looks if look.version_id == version.id]
            published = [Delivery(version.registered_at, version.row_count)] if version.row_count else []
        published += [Delivery(look.at, look.rows, look.null_shares, overruled) for look, overruled in looks]
        snapshot = accepted.get(table.resource_id)
        was_accepted = bool(published and snapshot and snapshot.taken_at > published[-1].at)
        if snapshot and was_accepted:
            published.append(_from_profile(snapshot.taken_at, snapshot.profile, published[-1].rows))
        reasons = _find_collapse(ctx, mart, inputs, table, published)
        if ctx.settings.checks.semantic_drift.enabled and not (
            was_accepted or follows_its_tables or table.resource_id in drifted
        ):
            reasons += _find_new_units(ctx, tx, mart, inputs, table, [look for look, _ in looks])
        served = history[table.resource_id]  # of earlier versions too: a load may pass with a column of zeros
        if version and version.overruled:
            served = looks
        if served and not was_accepted:
            reasons += _find_zeroed(ctx, mart, inputs, table, served)
            last = served[-1][0]
            is_counted = table.kind != "foreign" and not (last.is_partial or table.look.is_partial)
            if ctx.settings.checks.volume.enabled and is_counted:
                reasons += check_copies(tx, table.relation, table.look.rows, last.rows)
        is_explained |= table.kind != "view" and bool(reasons or version or was_accepted)
        yield from ((table.resource_id, name_subject(reason, _name(table))) for reason in reasons)


def name_subject(reason: Message, table: str) -> Message:
    """Reword a reason about "its" rows or columns so that it says whose they are."""
    return Message(NAMED[reason.code], {**reason.params, "table": table}) if reason.code in NAMED else reason


def is_used(mart: Mart, inputs: Inputs, table: InputTable | None, column: str) -> bool:
    """Whether the mart may read the column: in its SQL, through a view, or in a function, which could use any."""
    return (
        bool(inputs.functions)
        or (table is not None and column in table.view_columns)
        or uses_column(mart.template, column)
    )


def _name(table: InputTable) -> str:
    return table.resource_id if table.version_id else str(table.relation)


def _find_collapse(
    ctx: Context, mart: Mart, inputs: Inputs, table: InputTable, published: Sequence[Delivery]
) -> list[Message]:
    assert table.look
    if not published:
        return []
    empty = {name: share for name, share in table.look.null_shares.items() if share > FILLED_BELOW}
    used = {name: share for name, share in empty.items() if is_used(mart, inputs, table, name)}
    now = Delivery(table.look.at, table.look.rows, used)
    if table.look.is_partial:  # it may have as many rows as ever
        now = replace(now, rows=max(each.rows for each in (now, *published)))
    return check_against_history(now, published, ctx.settings.checks)


def _find_zeroed(
    ctx: Context, mart: Mart, inputs: Inputs, table: InputTable, served: Sequence[tuple[Look, bool]]
) -> list[Message]:
    """Find the used columns that have emptied if a zero counts as no value. NULLs alone are `_find_collapse`'s."""
    assert table.look

    def without_zeros(look: Look, overruled: bool = False) -> Delivery:
        shares = {name: min(1, share + look.null_shares[name]) for name, share in look.zero_shares.items()}
        return Delivery(look.at, look.rows, shares, overruled)

    reasons = check_against_history(
        without_zeros(table.look), [without_zeros(*each) for each in served], ctx.settings.checks
    )
    zeroed = [
        name
        for reason in reasons
        for name in reason.params.get("columns", ())
        if table.look.null_shares[name] <= 1 - EMPTY_BELOW and is_used(mart, inputs, table, name)
    ]
    return [message("inputs.zeroed", table=_name(table), columns=zeroed)] if zeroed else []


def _find_new_units(
    ctx: Context, tx: Tx, mart: Mart, inputs: Inputs, table: InputTable, looks: Sequence[Look]
) -> list[Message]:
    """Find the used columns that have a new unit in all of their rows, or else in those that were added."""
    assert table.look
    latest = {name: scale for look in looks for name, scale in look.scales.items()}
    used = {name: scale for name, scale in table.look.scales.items() if is_used(mart, inputs, table, name)}
    reasons = [
        message("inputs.rescaled", table=str(table.relation), column=column, factor=f"{factor:g}")
        for column, factor in find_rescaled(latest, used)
    ]
    if reasons or not looks:
        return reasons
    return find_added_units(tx, table.relation, looks[-1], table.look, used, ctx.settings.checks)


def _read_history(tx: Tx, mart: Mart, tables: Sequence[InputTable]) -> History:
    history: History = defaultdict(list)
    for row in tx.execute(SQL["history"], {"mart": mart.id, "resources": [table.resource_id for table in tables]}):
        history[row.resource_id].append((LOOK.validate_python(row.look), row.overruled))
    return history


def _read_before_history(tx: Tx, mart: Mart, resources: list[str]) -> dict[str, list[Delivery]]:
    """Find a stand-in for each look that the served build did not take, because release 0.1 built it."""
    found = {}
    for row in tx.execute(SQL["before_history"], {"mart": mart.id, "resources": resources}) if resources else ():
        rows = row.row_count or 0
        known = _from_profile(row.at, row.profile, rows) if row.profile else Delivery(row.at, rows)
        if known.rows:
            found[row.resource_id] = [known]
    return found


def _from_profile(at: datetime, stored: Any, rows_if_unknown: int) -> Delivery:
    profile = Profile.from_json(stored)
    shares = {column.name: column.values.null_share for column in profile.columns if column.values}
    return Delivery(at, rows_if_unknown if profile.rows is None else profile.rows, shares)
