"""Run a data migration of the project.

It attempts the records that are new or that failed last time. `dqops ledger` tells what became of each.
"""

import click

from dqops.cli._invocation import Invocation, with_invocation
from dqops.cli._text import printable, summary_line, table
from dqops.migrate.definition import read_migration
from dqops.migrate.run import migrate


@click.command("migrate")
@click.argument("name")
@click.option("--tag", help="Attempt only the records that last failed with this tag.")
@with_invocation
def command(cli: Invocation, name: str, tag: str | None) -> None:
    migration = read_migration(cli.root, name)
    summary = migrate(cli.context(), name, migration, tag=tag)
    lines = [printable(f"{name}{'' if cli.persist else ' (dry run)'}: {summary_line(summary)}")]
    if summary["failed"]:
        lines.append(table(["tag", "failed"], summary["failures_by_tag"].items()))
    cli.report(summary, "\n".join(lines))
