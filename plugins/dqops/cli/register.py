"""Register tables that your own loader made."""

from datetime import datetime

import click

from dqops.cli._invocation import Invocation, invoked
from dqops.registry.register import Load, loads_from_query, register, split_name


@click.command("register")
@click.argument("table", required=False, metavar="[SCHEMA.TABLE]")
@click.option("--as", "identity", metavar="PORTAL::ID", help="The resource that the table is a version of.")
@click.option("--loaded-at", type=datetime.fromisoformat, metavar="TIME", help="When it was loaded, if not just now.")
@click.option("--query", metavar="SQL", help="Register each row: resource_identity, schema_name, table_name, ...")
@invoked
def command(
    cli: Invocation, table: str | None, identity: str | None, loaded_at: datetime | None, query: str | None
) -> None:
    if query and not table:
        ctx = cli.context()
        results = register(ctx, loads_from_query(ctx, query))
        new = sum(result.new for result in results)
        cli.report({"tables": len(results), "new_versions": new}, f"{len(results):,} tables, {new:,} new versions.")
    elif table and identity and not query:
        ctx = cli.context()
        with ctx.warehouse.read() as tx:
            load = Load(identity, *split_name(tx, table), loaded_at=loaded_at)
        [result] = register(ctx, [load])
        cli.report(
            vars(result), f"{table} is {'' if result.new else 'already '}version {result.version} of {identity}."
        )
    else:
        raise click.UsageError("Give SCHEMA.TABLE with --as, or --query.")
