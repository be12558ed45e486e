"""Accept the breaking changes of a held version that a person published, if its hold showed every one of them."""

from collections.abc import Sequence

from dqops.core.database import Tx
from dqops.loading.drift.changes import Change
from dqops.loading.drift.history import SQL
from dqops.messages import MAX_LISTED
from dqops.quality.candidates.comparison import compare
from dqops.quality.candidates.holds import Hold, get_hold

_NEAR = 2  # a total shows a new unit if it changed by the same factor, give or take this much


def accept_what_holds_showed(tx: Tx, resources: Sequence[str]) -> None:
    for row in tx.execute(SQL["published"], {"ids": list(resources)}).fetchall():
        hold, changes = get_hold(tx, row.hold_id), [Change(**change) for change in row.changes]
        if all(_was_shown(change, hold) for change in changes if change.breaking):
            place = {"resource": hold.resource_id, "version": row.version, "revision": 0}
            tx.execute(SQL["accept"], place | {"user": hold.published_by})


def _was_shown(change: Change, hold: Hold) -> bool:
    shown = compare(hold.served, hold.candidate)
    if change.code in ("removed", "renamed", "ambiguous", "reshaped"):
        lost = [name for part in shown if part.key == "columns_lost" for name in part.params["columns"][:MAX_LISTED]]
        return set(change.columns) <= set(lost) and not any(_may_hide_a_unit(name, hold) for name in change.columns)
    totals = [part.params["column"] for part in shown if part.key == "total"]
    if change.code != "rescaled" or change.columns[0] not in totals or hold.served is None:
        return False
    before, after = (float(side.columns[change.columns[0]].sum or 0) for side in (hold.served, hold.candidate))
    return bool(before) and 1 / _NEAR < after / before / float(change.params["factor"]) < _NEAR


def _may_hide_a_unit(lost: str, hold: Hold) -> bool:
    """Whether numbers of another size came as these went. Totals are compared by name, so that was not shown."""
    served = hold.served.columns if hold.served else {}
    gained = [column for name, column in hold.candidate.columns.items() if name not in served and column.sum]
    if lost not in served or not (total := served[lost].sum) or not gained:
        return False
    ratios = (float(each.sum or 0) / each.filled / (float(total) / served[lost].filled) for each in gained)
    return not any(1 / _NEAR < ratio < _NEAR for ratio in ratios)
