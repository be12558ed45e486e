"""List the open findings, most used first."""

import click

from dqops.cli._invocation import Invocation, with_invocation
from dqops.cli._text import findings_text
from dqops.core.resources import matches
from dqops.findings import Severity
from dqops.findings.triage import SEVERITIES, open_findings
from dqops.stages.places import find_places


@click.command("findings")
@click.option("--muted", is_flag=True, help="Include the muted ones.")
@click.option("--severity", type=click.Choice(SEVERITIES), default="info", help="Only this severity, or worse.")
@click.option("--resource", "resources", multiple=True, metavar="ID", help="As mart::sales or shop.*. Repeatable.")
@click.option("--check", "checks", multiple=True, metavar="NAME", help="As anomaly or contract_*. Repeatable.")
@click.option("--owner", "owners", multiple=True, metavar="NAME", help="Only this owner's. Repeatable.")
@with_invocation
def command(
    cli: Invocation,
    muted: bool,
    severity: Severity,
    resources: tuple[str, ...],
    checks: tuple[str, ...],
    owners: tuple[str, ...],
) -> None:
    ctx = cli.context()
    everything = open_findings(ctx, muted=muted)
    findings = [
        finding
        for finding in everything
        if finding.is_at_least(severity)
        if not resources or any(map(finding.is_about, resources))
        if not checks or any(matches(pattern, finding.check) for pattern in checks)
        if not owners or (finding.owner or "").lower() in map(str.lower, owners)
    ]
    hidden = len(everything) - len(findings)
    places = find_places(ctx, [finding.id for finding in findings])
    blocks = [findings_text(findings, places)] if findings or not hidden else []
    blocks += [f"{len(findings):,} of {len(everything):,} open findings match."] if hidden else []
    listed = [vars(finding) | {"place": places[finding.id]} for finding in findings]
    cli.report({"findings": listed, "filtered_out": hidden}, "\n\n".join(blocks))
