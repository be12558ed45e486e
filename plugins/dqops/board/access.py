"""Authenticate the board's users, check their Airflow permissions, and protect forms against CSRF."""

import hashlib
import hmac
from dataclasses import dataclass

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.base_auth_manager import ResourceMethod
from airflow.api_fastapi.auth.managers.models.base_user import BaseUser
from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity, DagDetails
from airflow.api_fastapi.core_api.security import bearer_scheme, get_user
from airflow.configuration import conf
from airflow.models.dag import DagModel
from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from dqops.messages import Message, message
from dqops.messages.errors import DqopsError
from dqops.settings.yaml_file import FileError
from dqops.stages import CHAIN

FIRST_DAG = f"dqops_{CHAIN[0]}"


class Denied(HTTPException):
    """An HTTP error, with the message to show in place of the page."""

    def __init__(self, status: int, reason: Message, title: str | None = None) -> None:
        super().__init__(status)
        self.reason = reason
        self.title = title


def unavailable(error: DqopsError) -> Denied:
    """The answer when the warehouse or the project cannot be opened. Only `dqops.yaml` has been read by then."""
    return Denied(503, error.message, "settings" if isinstance(error, FileError) else None)


@dataclass(frozen=True)
class Visitor:
    """A logged-in user who may see the chain's first DAG. One who may also run it is an editor.

    Only editors make decisions and see values from the data.
    """

    user: BaseUser
    is_editor: bool

    @property
    def name(self) -> str:
        return self.user.get_name()

    @property
    def token(self) -> str:
        """The CSRF token of this user's forms. Another site can make the browser post, but cannot read this."""
        secret = conf.get_mandatory_value("api", "secret_key")
        return hmac.new(secret.encode(), f"dqops form:{self.user.get_id()}".encode(), hashlib.sha256).hexdigest()

    def require_editor(self) -> None:
        if not self.is_editor:
            raise Denied(403, message("board.editors_only", dag=FIRST_DAG))


async def authenticate(request: Request) -> Visitor:
    """Identify the user, or deny the request. It runs before routing and before the body is read, for every route."""
    try:
        user = await get_user(request, None, await bearer_scheme(request))
    except HTTPException:
        raise Denied(401, message("board.log_in")) from None
    visitor = await run_in_threadpool(_authorize, user)
    if request.method != "GET":
        visitor.require_editor()
        if request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
            raise Denied(403, message("board.foreign_form"))
    return visitor


async def require_token(request: Request) -> None:
    if request.method != "GET":
        sent = str((await request.form()).get("token", ""))
        if not hmac.compare_digest(sent.encode(), request.state.visitor.token.encode()):
            raise Denied(403, message("board.foreign_form"))


def is_allowed(user: BaseUser, method: ResourceMethod, dag_id: str, entity: DagAccessEntity | None = None) -> bool:
    details = DagDetails(id=dag_id, team_name=DagModel.get_team_name(dag_id))
    return get_auth_manager().is_authorized_dag(method=method, access_entity=entity, details=details, user=user)


def _authorize(user: BaseUser) -> Visitor:
    if not is_allowed(user, "GET", FIRST_DAG):
        raise Denied(403, message("board.readers_only", dag=FIRST_DAG))
    return Visitor(user, is_editor=is_allowed(user, "POST", FIRST_DAG, DagAccessEntity.RUN))
