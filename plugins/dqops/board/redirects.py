"""Redirect the links in alerts and tasks to a board page, through Airflow's login if needed.

Airflow puts its navigation around a plugin's page only for users who may list the plugins. Under the FAB auth manager
the roles Viewer and User may not, so they get the page by itself.
"""

from urllib.parse import quote, urlencode

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.models.resource_details import AccessView
from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from dqops.board.rendering import airflow_url, page_of
from dqops.integrations.links import board_path

router = APIRouter()


@router.get("/open/{page:path}")
def open_page(request: Request, page: str) -> Response:
    address = _with_query(board_path(quote(page)), request)
    if get_auth_manager().is_authorized_view(access_view=AccessView.PLUGINS, user=request.state.visitor.user):
        address = airflow_url("plugin", "dqops") + address  # Airflow takes the rest as the whole path of its frame
    return RedirectResponse(address, 303)


def is_followed_link(request: Request) -> bool:
    return page_of(request).startswith("open/") and "text/html" in request.headers.get("accept", "")


def to_login(request: Request) -> Response:
    back = _with_query(board_path(page_of(request)), request)
    return RedirectResponse(f"{airflow_url('api', 'v2', 'auth', 'login')}?{urlencode({'next': back})}", 303)


def _with_query(path: str, request: Request) -> str:
    return f"{path}?{request.url.query}" if request.url.query else path
