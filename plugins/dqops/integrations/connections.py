"""Build the clients that jobs use from Airflow's connections."""

import json
from typing import Any, cast

from airflow.sdk import BaseHook, Connection
from airflow.sdk.exceptions import AirflowNotFoundException

from dqops.core.context import Address, Channel, Login
from dqops.core.database import CONNECTION_DEFAULTS, Tx, Warehouse
from dqops.core.language_model import LanguageModel
from dqops.integrations.links import base_url, board_url
from dqops.integrations.notifier import NotifierChannel
from dqops.messages.errors import failure
from dqops.settings.alerts import Destination

WAREHOUSE = "dqops_warehouse"
TELEGRAM = "dqops_telegram"
AWS = "dqops_aws"
LLM = "dqops_llm"
# In the extra of an HTTP connection, Airflow takes every other key for a header.
NOT_HEADERS = frozenset(
    {"timeout", "allow_redirects", "max_redirects", "proxies", "proxy", "stream", "cert", "verify", "verify_ssl"}
    | {"trust_env", "check_response", "headers"}
)


def optional_connection(conn_id: str) -> Connection | None:
    try:
        return BaseHook.get_connection(conn_id)
    except AirflowNotFoundException:
        return None


class AirflowClients:
    """The `Clients` under Airflow. Each provider is imported on first use, because together they take seconds."""

    def warehouse(self, conn_id: str = WAREHOUSE, *, writable: bool) -> Warehouse:
        from airflow.providers.postgres.hooks.postgres import PostgresHook

        connection = optional_connection(conn_id)
        if connection is None:
            raise failure("setup.no_connection", conn_id=conn_id)
        connection.extra = json.dumps(CONNECTION_DEFAULTS | connection.extra_dejson)
        # A hook keeps the last connection that it made, so threads cannot share one.
        return Warehouse(lambda: cast(Tx, PostgresHook(conn_id, connection=connection).get_conn()), writable=writable)

    def database(self, conn_id: str) -> Warehouse:
        return self.warehouse(conn_id, writable=False)

    def address(self, conn_id: str) -> Address:
        connection = optional_connection(conn_id)
        if connection is None:
            raise failure("engines.no_connection", conn_id=conn_id)
        login = connection.login or "", connection.password or ""
        kind = (connection.conn_type or "").replace("-", "_")
        return Address(kind, connection.host or "", connection.port, *login, connection.extra_dejson)

    def channel(self, destination: Destination) -> Channel | None:
        if destination.notifier:
            return NotifierChannel(destination.notifier, destination)
        connection = optional_connection(TELEGRAM)
        if connection is None:
            return None
        from dqops.integrations.telegram import TelegramChannel

        return TelegramChannel(connection)

    def aws(self, service: str) -> Any:
        from airflow.providers.amazon.aws.hooks.base_aws import AwsBaseHook

        return AwsBaseHook(AWS if optional_connection(AWS) else None, client_type=service).get_conn()

    def login(self, conn_id: str) -> Login:
        connection = optional_connection(conn_id)
        if connection is None:
            raise failure("portals.no_connection", conn_id=conn_id)
        if connection.conn_type not in ("http", "https", "generic"):  # a database's password must not go to a portal
            raise failure("portals.not_http_connection", conn_id=conn_id)
        host, extra = connection.host or "", connection.extra_dejson
        if host and "://" not in host and "https" in (connection.schema, connection.conn_type):
            host = f"https://{host}"
        headers = {name: value for name, value in extra.items() if name not in NOT_HEADERS}
        headers |= extra["headers"] if isinstance(extra.get("headers"), dict) else {}
        as_text = {name: str(value) for name, value in headers.items()}
        return Login(host, connection.login or "", connection.password or "", as_text)

    def model(self) -> LanguageModel | None:
        from dqops.integrations.llm import ProviderLLM

        connection = optional_connection(LLM)
        return ProviderLLM(connection) if connection else None

    def link(self, page: str) -> str | None:
        return board_url(page) if base_url().startswith("http") else None
