"""The Airflow plugin: the "Quality" entry of the navigation, and the pages behind it."""

from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from airflow.plugins_manager import AirflowPlugin

from dqops.integrations.links import board_path

if TYPE_CHECKING:
    from starlette.types import Receive, Scope, Send

# Airflow does not recolour a plugin's icon, so this one reads on a light, a dark and a selected entry alike.
SHIELD = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24">'
    '<path d="M12 1l9 3.5v7c0 5.5-4 9.8-9 11.5-5-1.7-9-6-9-11.5v-7z" fill="#6f9bd8"/>'
    '<path d="M8 12l3 3 5-6" fill="none" stroke="#fff" stroke-width="2.4" stroke-linecap="round"/></svg>'
)


class LazyBoard:
    """Imports the board on its first request. Every Airflow process loads plugins, but only the API server needs it."""

    async def __call__(self, scope: "Scope", receive: "Receive", send: "Send") -> None:
        from dqops.board.app import app

        await app(scope, receive, send)


class DqopsPlugin(AirflowPlugin):
    name = "dqops"
    fastapi_apps: list[Any] = [{"name": "dqops", "app": LazyBoard(), "url_prefix": "/dqops"}]  # noqa: RUF012
    external_views: list[Any] = [  # noqa: RUF012
        {
            "name": "Quality",  # the navigation cuts off anything longer
            "href": board_path(),
            "destination": "nav",
            "url_route": "dqops",
            "nav_top_level": True,
            "icon": f"data:image/svg+xml,{quote(SHIELD)}",
        }
    ]
