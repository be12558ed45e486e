"""Remember the intervals in which an object failed, since a pass in another interval says nothing of their rows."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from dqops.core.database import Tx, jsonb
from dqops.core.queries import queries
from dqops.core.resources import resource_id
from dqops.findings import Unevaluated
from dqops.quality.contracts.schedules import Interval

SQL = queries("quality/contracts/failed_intervals")

Identity = tuple[str, str]
"""A finding's check and key."""


def recall(tx: Tx, contract_id: str) -> dict[str, list[Interval]]:
    """List each object's failed intervals, newest first. One that keeps no finding open comes last."""
    found: dict[str, list[Interval]] = {}
    for row in tx.execute(SQL["recall"], {"contract": contract_id}):
        start, end = map(datetime.fromisoformat, row.written)
        found.setdefault(row.object_name, []).append(Interval(start, end, row.is_past))
    return found


def note(
    tx: Tx,
    contract_id: str,
    looked_at: Mapping[str, Sequence[Interval]],
    failed: Mapping[str, tuple[Interval, Collection[Identity]]],
) -> None:
    """Replace what is known of the intervals that were looked at. An object with none was checked whole."""
    looks = [{"object_name": name, "written": each.written} for name, seen in looked_at.items() for each in seen]
    looks += [{"object_name": name} for name, seen in looked_at.items() if not seen]
    failures = [
        {"object_name": name, "written": interval.written, "is_past": interval.is_past, "keeps_open": sorted(kept)}
        for name, (interval, kept) in failed.items()
    ]
    params = {"contract": contract_id, "looks": jsonb(looks), "failures": jsonb(failures)}
    for step in ("forget", "mark_past", "add"):
        tx.execute(SQL[step], params)


def list_kept_open(tx: Tx, contract_id: str, objects: Sequence[str]) -> dict[str, list[Unevaluated]]:
    """List, for each object, the findings that no other interval may resolve."""
    kept: dict[str, list[Unevaluated]] = {}
    for name, check, key in tx.execute(SQL["kept_open"], {"contract": contract_id, "objects": list(objects)}):
        resource = resource_id("contract", contract_id, name)
        kept.setdefault(name, []).append(Unevaluated(resource, "failed in an interval", check, key))
    return kept


def forget_approved(tx: Tx, contract_id: str) -> None:
    """Forget the intervals of objects whose review is approved: a person has taken their rows as they are."""
    tx.execute(SQL["forget_approved"], {"contract": contract_id})
