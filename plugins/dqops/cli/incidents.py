"""List the findings that share a cause, and what they affect."""

from typing import Any

import click

from dqops.cli._invocation import Invocation, with_invocation
from dqops.cli._text import findings_text, printable
from dqops.findings.lineage.impact import Impact, find_impact
from dqops.findings.lineage.incidents import Incident, Incidents
from dqops.findings.triage import OpenFinding
from dqops.messages import Language
from dqops.messages.errors import failure


@click.command("incidents")
@click.argument("finding_id", metavar="[FINDING]", type=int, required=False)
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True, help="The newest so many.")
@with_invocation
def command(cli: Invocation, finding_id: int | None, limit: int) -> None:
    """List the findings that share a cause, and what they affect. With FINDING, show the incident of that one."""
    ctx = cli.context()
    incidents = Incidents(ctx.warehouse, around=None if finding_id is None else [finding_id])
    language = ctx.settings.language
    if finding_id is not None and finding_id not in incidents.by_finding:
        raise failure("incidents.unknown", id=finding_id)
    listed = incidents.list_spread() if finding_id is None else [incidents.by_finding[finding_id]]
    shown = [(each, find_impact(incidents, each.members)) for each in listed[:limit]]
    texts = [_write_text(*each, language) for each in shown]
    if len(listed) > limit:
        texts.append(f"And {len(listed) - limit:,} more: raise --limit.")
    document = {"incidents": [_write_document(*each, language) for each in shown], "total": len(listed)}
    cli.report(document, "\n\n\n".join(texts) or "No open findings share a cause.")


def _write_document(incident: Incident, impact: Impact, language: Language) -> dict[str, Any]:
    findings = [
        vars(OpenFinding.from_row(each.row, language)) | {"caused_by": each.cause and each.cause.row.id}
        for each in incident.members
    ]
    return {
        "id": incident.root.row.id,
        "name": incident.name,
        "severity": incident.severity,
        "findings": findings,
        "affected": impact.affected,
        "dashboards": [each._asdict() for each in impact.dashboards],
        "owners": impact.owners,
        "changes": [each._asdict() for each in impact.changes],
    }


def _write_text(incident: Incident, impact: Impact, language: Language) -> str:
    title = click.style(f"Incident #{incident.root.row.id}: {printable(incident.name)}", bold=True)
    lines = [title, *(printable(line.text(language)) for line in impact.describe())]
    findings = findings_text([OpenFinding.from_row(each.row, language) for each in incident.members])
    return "\n".join([*lines, "", findings])
