"""Register tables that your own loader made."""

from datetime import datetime
from pathlib import Path
from typing import Any

import click

from dqops.cli._invocation import DATA_FAILED, Invocation, with_invocation
from dqops.cli._text import printable
from dqops.loading.registration import register_query, register_table

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("register")
@click.argument("table", required=False, metavar="[SCHEMA.TABLE]")
@click.option("--as", "identity", metavar="PORTAL::ID", help="The resource that the table is a version of.")
@click.option("--parser", type=FILE, metavar="FILE.py", help="The code that parsed it, to be fingerprinted.")
@click.option("--source", type=FILE, help="The file that it was loaded from, to be kept as evidence.")
@click.option("--loaded-at", type=datetime.fromisoformat, metavar="TIME", help="When it was loaded, if not just now.")
@click.option("--query", metavar="SQL", help="Register each row: resource_identity, schema_name, table_name, ...")
@with_invocation
def command(cli: Invocation, table: str | None, identity: str | None, query: str | None, **provenance: Any) -> None:
    if query and not (table or identity or any(provenance.values())):
        counts = register_query(cli.context(), query)
        text = "{tables:,} tables, {new_versions:,} new versions, {rejected:,} rejected".format(**counts)
        cli.report(counts, cli.mark_dry(f"{text}, {counts['held']:,} held." if counts["held"] else f"{text}."))
    elif table and identity and not query:
        ctx = cli.context()
        result = register_table(ctx, table, identity, **provenance)
        reason = result.rejection and result.rejection.text(ctx.settings.language)
        text = f"{table} is {'' if result.new else 'already '}version {result.version} of {identity}"
        text += f", which is {result.status} and not live. {reason}" if reason else "."
        cli.report(
            vars(result) | {"rejection": reason},
            cli.mark_dry(printable(text)),
            exit_code=DATA_FAILED if result.status == "held" else 0,
        )
    else:
        raise click.UsageError("Give SCHEMA.TABLE with --as, or else --query alone.")
