"""Import an adapter only when it is used: each needs an extra, and sqlglot, which is slow to import."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dqops.core.context import Context
from dqops.messages.errors import describe, failure

if TYPE_CHECKING:
    from dqops.sql.engines.adapter import Adapter

ADAPTERS = {"trino": "Trino", "spark_connect": "Spark"}
"""The class for each type of Airflow connection. Its module and its extra have its name in lower case."""


def connect(ctx: Context, conn_id: str, catalog: str | None = None) -> "Adapter":
    """Open the engine of an Airflow connection, in `catalog` or the connection's own. The caller closes it."""
    address = ctx.clients.address(conn_id)
    if address.kind not in ADAPTERS:
        raise failure("engines.other_connection", conn_id=conn_id, kind=address.kind, kinds=list(ADAPTERS))
    if not address.host:
        raise failure("engines.no_host", conn_id=conn_id)
    engine: Adapter = import_adapter(ADAPTERS[address.kind])(address, catalog, ctx.settings.schedule.timezone)
    return engine


def import_adapter(name: str) -> Any:
    try:
        return getattr(import_module(f"dqops.sql.engines.{name.lower()}"), name)
    except ImportError as error:
        raise failure("engines.not_installed", extra=name.lower(), reason=describe(error)) from None
