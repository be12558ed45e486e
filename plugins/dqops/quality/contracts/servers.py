"""Choose which of a contract's servers to check. A server only names a database and a schema: it is never dialled."""

import re
from collections.abc import Callable, Sequence

from dqops.messages.errors import refusal
from dqops.quality.contracts.odcs import Element
from dqops.settings.contracts import Contracts

FILE_KEYS = {"local": "path", "s3": "location"}
"""The types of server that are data files, and the key that says where those are."""
DIALECTS = {
    **dict.fromkeys([*FILE_KEYS, "duckdb"], "duckdb"),
    **dict.fromkeys(["trino", "presto", "athena"], "trino"),
    **dict.fromkeys(["databricks", "hive", "glue", "custom"], "spark"),
}
"""What `lint` takes a server's SQL for. In a run, the server's connection decides."""


def is_postgres(server: Element) -> bool:
    return server["type"] in ("postgres", "postgresql")


def fill_name(address: str, name: str) -> str:
    """Put a table's name into the address of a server's files."""
    return re.sub(r"\{(model|object|table)\}", lambda _: name, address)


def in_environment(server: Element, environment: str | None) -> bool:
    return environment in (server["server"], server.get("environment", ""))


def find_our_servers(
    servers: Sequence[Element], settings: Contracts, warehouse_name: Callable[[], str], *, only_postgres: bool
) -> list[Element]:
    """Return our servers; the first is checked. Raises a `Refusal` rather than let another database pass for ours."""
    if settings.environment:
        servers = _filter_environment(servers, settings.environment)
    candidates = [server for server in servers if is_postgres(server)]
    if not only_postgres and (other := _find_other_engine(servers, candidates, settings)):
        return [other]
    if not candidates:
        raise refusal(
            "contracts.no_postgres_server", servers=[f"{each['server']} ({each['type']})" for each in servers]
        )
    ours = candidates
    if _are_in_several_databases(candidates, settings):
        name = warehouse_name()
        ours = [each for each in candidates if each["server"] in settings.servers or each.get("database") == name]
    if not ours or _are_in_several_databases(ours, settings):
        raise refusal("contracts.several_databases", servers=[server["server"] for server in candidates])
    return ours


def describe_other_engine(server: Element, settings: Contracts) -> Element:
    """Keep what says where the tables are: a `schema`, and a `connection`, data `files` or a `database` file."""
    kind, named = server["type"], {key: server[key] for key in ("server", "type", "catalog", "format") if key in server}
    if server["server"] in settings.servers:
        schema = server.get("schema") or server.get("database") or "default"
        return named | {"connection": settings.servers[server["server"]], "schema": schema}
    if kind == "duckdb" or str(server.get("format")).lower() == "duckdb":
        path = server.get(FILE_KEYS.get(kind, "database"))
        return named | {"database": path, "schema": server.get("schema", "main")}
    return named | {"files": server[FILE_KEYS[kind]], "schema": "main"}


def _find_other_engine(servers: Sequence[Element], postgres: Sequence[Element], settings: Contracts) -> Element | None:
    """A server that dqops.yaml maps wins over the warehouse, which wins over files."""
    if any(server["server"] in settings.servers for server in postgres):
        return None
    found = [server for server in servers if server["server"] in settings.servers]
    if not found and not postgres:
        found = [server for server in servers if DIALECTS.get(server["type"]) == "duckdb"]
    if len(found) > 1:
        raise refusal("contracts.several_databases", servers=[server["server"] for server in found])
    return found[0] if found else None


def _filter_environment(servers: Sequence[Element], environment: str) -> Sequence[Element]:
    """Keep the environment's servers. A contract's only server serves every environment, unless it names one."""
    if matching := [server for server in servers if in_environment(server, environment)]:
        return matching
    if len(servers) == 1 and "environment" not in servers[0]:
        return servers
    known = dict.fromkeys(server.get("environment", server["server"]) for server in servers)
    raise refusal("contracts.no_such_environment", environment=environment, servers=list(known))


def _are_in_several_databases(servers: Sequence[Element], settings: Contracts) -> bool:
    """Whether the servers are several databases, and the choice among them changes what is checked."""
    addresses = {(server.get("host"), server.get("port"), server.get("database")) for server in servers}
    places = {(settings.servers.get(each["server"]), each.get("database"), each.get("schema")) for each in servers}
    return len(addresses) > 1 and len(places) > 1
