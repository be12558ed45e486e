"""List the open findings, most used first."""

import click

from dqops.cli._invocation import Invocation, with_invocation
from dqops.cli._text import findings_text
from dqops.findings.triage import open_findings


@click.command("findings")
@click.option("--muted", is_flag=True, help="Include the muted ones.")
@with_invocation
def command(cli: Invocation, muted: bool) -> None:
    findings = open_findings(cli.context(), muted=muted)
    cli.report({"findings": findings}, findings_text(findings))
