"""Choose which of a contract's servers to check. A server only names a database and a schema: it is never dialled."""

from collections.abc import Callable, Sequence

from dqops.messages.errors import refusal
from dqops.quality.contracts.odcs import Element
from dqops.settings.contracts import Contracts


def is_postgres(server: Element) -> bool:
    return server["type"] in ("postgres", "postgresql")


def in_environment(server: Element, environment: str | None) -> bool:
    return environment in (server["server"], server.get("environment", ""))


def find_our_servers(
    servers: Sequence[Element], settings: Contracts, warehouse_name: Callable[[], str]
) -> list[Element]:
    """Return our servers; the first is checked. Raises a `Refusal` rather than let another database pass for ours."""
    if settings.environment:
        servers = _filter_environment(servers, settings.environment)
    candidates = [server for server in servers if is_postgres(server)]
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
