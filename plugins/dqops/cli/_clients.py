"""The command line's clients. They use Airflow's connections, and import Airflow only when one is needed."""

import os
import sys
from contextlib import redirect_stdout
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dqops.core.context import Address, Channel, Login
from dqops.core.database import Warehouse
from dqops.core.language_model import LanguageModel
from dqops.messages.errors import failure
from dqops.settings.alerts import Destination

if TYPE_CHECKING:
    from dqops.integrations.connections import AirflowClients


def airflow_is_set_up() -> bool:
    """Check for Airflow without importing it, which would take seconds and create its home folder."""
    return any(name.startswith("AIRFLOW_") for name in os.environ) or Path("~/airflow").expanduser().is_dir()


def load_airflow() -> "AirflowClients":
    # As `airflow connections` does. Otherwise the SDK leaves out the connections in Airflow's own database.
    os.environ.setdefault("_AIRFLOW_PROCESS_CONTEXT", "server")
    with redirect_stdout(sys.stderr):  # Airflow's log binds to standard output, which is for the result
        from dqops.integrations.connections import AirflowClients
    return AirflowClients()


class CommandClients:
    @cached_property
    def _airflow(self) -> "AirflowClients":
        return load_airflow()

    def warehouse(self, *, writable: bool) -> Warehouse:
        if not airflow_is_set_up():
            raise failure("setup.no_warehouse")
        return self._airflow.warehouse(writable=writable)

    def database(self, conn_id: str) -> Warehouse:
        return self._airflow.database(conn_id)

    def address(self, conn_id: str) -> Address:
        if not airflow_is_set_up():
            raise failure("engines.no_connection", conn_id=conn_id)
        return self._airflow.address(conn_id)

    def channel(self, destination: Destination) -> Channel | None:
        return self._airflow.channel(destination) if destination.notifier or airflow_is_set_up() else None

    def aws(self, service: str) -> Any:
        return self._airflow.aws(service)

    def login(self, conn_id: str) -> Login:
        if not airflow_is_set_up():
            raise failure("portals.no_connection", conn_id=conn_id)
        return self._airflow.login(conn_id)

    def model(self) -> LanguageModel | None:
        return self._airflow.model() if airflow_is_set_up() else None

    def link(self, page: str) -> str | None:
        return self._airflow.link(page) if airflow_is_set_up() else None
