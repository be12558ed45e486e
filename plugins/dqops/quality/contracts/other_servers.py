"""Open the server that a `reconcile` rule names: one of the contract's, one of `contracts.servers`, or `warehouse`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import psycopg

from dqops.core.context import Context
from dqops.messages.errors import Refusal, describe, failure
from dqops.quality.checks import rules
from dqops.quality.checks.model import Families
from dqops.quality.contracts.model import Contract
from dqops.quality.contracts.odcs import Element
from dqops.quality.contracts.servers import DIALECTS, describe_other_engine, is_postgres
from dqops.quality.contracts.variables import Variables
from dqops.sql.engines import Engine
from dqops.sql.engines.postgres import PostgresEngine
from dqops.sql.names import Relation

WAREHOUSE = "warehouse"


@contextmanager
def open_server(
    ctx: Context, contract: Contract, rule: rules.Reconcile, families: Families
) -> Iterator[tuple[Engine, Relation]]:
    """Yield the server's engine, and the rule's other table there. `families` say how to read it if it is text."""
    server = _find_server(ctx, contract, str(rule.server))
    is_bare = "files" in server or "." not in rule.name
    relation = Relation(server.get("schema", rule.other.schema), rule.name) if is_bare else rule.other
    if not is_postgres(server):
        from dqops.quality.contracts.other_engines import open_adapter  # sqlglot is slow to import

        with open_adapter(ctx, server, {relation: families}) as engine:
            yield engine, relation
    elif conn_id := ctx.settings.contracts.servers.get(server["server"]):
        with closing(ctx.clients.database(conn_id)) as database:
            database.timezone = ctx.warehouse.timezone
            try:
                yield PostgresEngine(database.read), relation
            except psycopg.OperationalError as error:
                raise failure("engines.unreachable", engine=conn_id, reason=describe(error)) from None
    else:
        yield PostgresEngine(ctx.warehouse.read), relation


def _find_server(ctx: Context, contract: Contract, name: str) -> Element:
    settings = ctx.settings.contracts
    if name == contract.server:  # the rule could compare a table with itself
        raise failure("engines.own_server", server=name)
    written = next((server for server in contract.all_servers if server["server"] == name), None)
    if written is None and name in settings.servers:
        kind = ctx.clients.address(settings.servers[name]).kind
        return {"server": name, "type": kind, "connection": settings.servers[name]}
    if written is None and name == WAREHOUSE and not contract.is_in_warehouse(settings):
        return {"server": name, "type": "postgres", "schema": "public"}
    # A postgres server without a connection is the warehouse, unless the contract's own server is.
    is_warehouse = written and is_postgres(written) and not contract.is_in_warehouse(settings)
    if not written or not (is_warehouse or name in settings.servers or DIALECTS.get(written["type"]) == "duckdb"):
        raise failure("engines.no_server", server=name)
    variables = Variables(settings.variables)
    postgres = {"server": name, "type": "postgres", "schema": written.get("schema", "public")}
    server: Element = variables.fill(postgres if is_postgres(written) else describe_other_engine(written, settings))
    for problem in variables.unfilled.values():
        raise Refusal(problem)
    return server
