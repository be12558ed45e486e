"""Record that a person wants a hold published or a mart restored, and carry that out later.

Both can take long, so the board leaves them to a DAG run. The run's conf names a request, and grants nothing itself.
"""

from typing import Any, Literal

from dqops.core.context import Context
from dqops.core.database import Tx, jsonb, scalar
from dqops.core.queries import queries
from dqops.core.resources import name_of, resource_id
from dqops.core.summary import Summary
from dqops.marts.build import restore_mart
from dqops.marts.build_checks import is_withdrawal
from dqops.marts.copies import read_copies
from dqops.messages import Message
from dqops.messages.errors import DqopsError, failure
from dqops.quality.candidates.holds import get_hold, list_holds
from dqops.stages import holds

SQL = queries("stages/hold_requests")


def request_publication(ctx: Context, user: str, hold_id: int) -> int | None:
    """Return the request's id, or None if the hold is published already. It is refused if newer data has come."""
    with ctx.warehouse.write() as tx:
        hold = get_hold(tx, hold_id)
        if hold.status == "published":
            return None
        if hold.status != "held":
            raise failure(f"holds.{hold.status}", id=hold_id, resource=hold.resource_id)
        return _add(tx, user, "publish", hold.resource_id, hold_id)


def request_restore(ctx: Context, user: str, mart_id: str, build_id: int) -> int | None:
    """Return the request's id, or None if that build is restored already. It is refused if newer data has come."""
    with ctx.warehouse.write() as tx:
        if _needs_restoring(tx, mart_id, build_id):
            return _add(tx, user, "restore", resource_id("mart", mart_id), build_id)
    return None


def carry_out(ctx: Context, request_id: int) -> Summary:
    """Do what was requested, in the name of the person who asked. If that is refused, keep the reason for the board."""
    with ctx.warehouse.read() as tx:
        request = tx.execute(SQL["one"], {"id": request_id}).fetchone()
    if request is None:
        raise failure("holds.unknown_request", id=request_id)
    if request.finished_at is None:
        try:
            _decide(ctx, request)
        except DqopsError as error:
            _finish(ctx, request_id, error.message)
            raise
        _finish(ctx, request_id, None)
    return {"request": request_id, "repeated": request.finished_at is not None}


def _add(tx: Tx, user: str, action: Literal["publish", "restore"], resource: str, target: int) -> int:
    return int(scalar(tx, SQL["add"], {"user": user, "action": action, "resource": resource, "target": target}))


def _decide(ctx: Context, request: Any) -> None:
    if request.action == "publish":
        holds.publish(ctx, request.requested_by, request.target_id)
    else:
        restore_mart(ctx, request.requested_by, name_of(request.resource_id), request.target_id)


def _needs_restoring(tx: Tx, mart_id: str, build_id: int) -> bool:
    """Whether the build is still the previous one, and not served again already. Raises if it is neither."""
    builds = {role: copy.build_id or 0 for role, copy in read_copies(tx, mart_id).items()}
    if builds.get("previous") == build_id:
        return True
    if "previous" not in builds and any(map(is_withdrawal, list_holds(tx, resource_id("mart", mart_id)))):
        return False
    raise failure("holds.restore_outdated", mart=mart_id)


def _finish(ctx: Context, request_id: int, error: Message | None) -> None:
    if ctx.persist:
        with ctx.warehouse.write() as tx:
            tx.execute(SQL["finish"], {"id": request_id, "error": error and jsonb(error)})
