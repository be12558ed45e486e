"""Accept a breaking change, in the very version that a person saw. That version becomes the reference."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from dqops.core.context import Context
from dqops.core.database import Tx
from dqops.core.decisions import Decision, deciding
from dqops.loading.drift import drift_findings, sweep
from dqops.loading.drift.changes import Change
from dqops.loading.drift.history import SQL
from dqops.loading.drift.snapshot import version_name
from dqops.messages import Message, message
from dqops.messages.errors import failure


@dataclass(frozen=True)
class _Seen:
    """A snapshot, as a person is shown it."""

    version: int
    revision: int
    changes: Sequence[Change] = ()
    reason: Message | None = None
    status: str = "accepted"
    accepted_by: str | None = None
    is_reported: bool = False
    is_open: bool = False

    @classmethod
    def from_row(cls, row: Any) -> Self:
        read: Mapping[str, Any] = {
            "changes": [Change(**change) for change in row.changes or ()],
            "reason": row.reason and Message(**row.reason),
        }
        return cls(**row._asdict() | read)

    @property
    def name(self) -> str:
        return version_name(self.version, self.revision)

    @property
    def breaking_changes(self) -> set[str]:
        return {json.dumps(vars(change), sort_keys=True) for change in self.changes if change.breaking}


def accept(ctx: Context, user: str, resource: str, version: str | None = None) -> str:
    """Say that the table is meant to be as it is in this version, and return the version's name.

    Without a version, it is the latest one, provided that it breaks just what was last reported.
    """
    look = sweep.plan(ctx, [resource])  # newer data may have come since drift last ran
    if ctx.persist:
        sweep.store_unreported(ctx, look)
    with deciding(ctx, user, lock_timeout="60s") as decision:
        decision.lock(f"findings:{drift_findings.MODE}")
        history = _read_history(decision.tx, resource)
        chosen = _choose(resource, history if ctx.persist else [*_planned(look), *history], version)
        if chosen.accepted_by is None:
            place = {"version": chosen.version, "revision": chosen.revision}
            decision.record("accept_drift", resource, **place)
            decision.tx.execute(SQL["accept"], {"resource": resource, "user": user, **place})
            drift_findings.report(ctx, decision.tx, [resource])
    return chosen.name


def withdraw(ctx: Context, decision: Decision, resource: str, version: str) -> None:
    """Take an acceptance back, unless something has been judged against that version."""
    decision.lock(f"findings:{drift_findings.MODE}")
    named = next((each for each in _read_history(decision.tx, resource) if each.name == version), None)
    if named is None:
        raise failure("drift.no_snapshot", resource=resource)
    if named.accepted_by:
        if not can_withdraw(decision.tx, resource, named.version, named.revision):
            raise failure("decisions.acceptance_stands", resource=resource, version=version)
        place = {"version": named.version, "revision": named.revision}
        decision.record("unaccept_drift", resource, **place)
        decision.tx.execute(SQL["accept"], {"resource": resource, "user": None, **place})
        drift_findings.report(ctx, decision.tx, [resource])


def can_withdraw(tx: Tx, resource: str, version: int, revision: int) -> bool:
    return bool(
        tx.execute(SQL["withdrawable"], {"resource": resource, "version": version, "revision": revision}).rowcount
    )


def _read_history(tx: Tx, resource: str) -> list[_Seen]:
    return [_Seen.from_row(row) for row in tx.execute(SQL["seen"], {"resource": resource})]


def _planned(look: sweep.Sweep) -> list[_Seen]:
    """Return what a dry run would have stored of the versions that went live, the latest first."""
    return [
        _Seen(*each.snapshot.place, each.verdict.changes, each.verdict.reason, is_open=True)
        for each in reversed(look.verdicts)
        if each.snapshot.version_id not in look.not_served
    ]


def _choose(resource: str, history: Sequence[_Seen], version: str | None) -> _Seen:
    """Return the snapshot to accept, or refuse. `history` has the latest first."""
    if not history:
        raise failure("drift.no_snapshot", resource=resource)
    served = [each for each in history if each.status == "accepted"]
    current = next((each for each in served if each.is_open), served[0] if served else history[0])
    if version is None:
        named = current if current.breaking_changes else history[0]
    elif (found := next((each for each in history if each.name == version), None)) is None:
        raise failure("drift.no_such_version", resource=resource, version=version, latest=current.name)
    else:
        named = found
    if named.accepted_by:
        return named
    if named.status != "accepted":
        code = "drift.held" if named.status == "held" else "drift.rejected"
        raise failure(code, resource=resource, version=named.version)
    shown = {"resource": resource, "version": current.name, "reason": current.reason or message("drift.no_change")}
    if named is not current:
        raise failure("drift.outdated", named=version, **shown)
    if version is None and current.breaking_changes and not current.is_reported:
        reported = next((each for each in served if each.is_reported), None)
        if reported is None or reported.breaking_changes != current.breaking_changes:
            raise failure("drift.unseen", **shown)
    return current
