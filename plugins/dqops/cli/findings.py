"""List the open findings, most used first."""

import click

from dqops.cli._invocation import Invocation, invoked
from dqops.cli._text import findings_text
from dqops.findings.triage import open_findings


@click.command("findings")
@click.option("--muted", is_flag=True, help="Include the muted ones.")
@invoked
def command(cli: Invocation, muted: bool) -> None:
    found = open_findings(cli.context(), muted=muted)
    cli.report({"findings": found}, findings_text(found))
