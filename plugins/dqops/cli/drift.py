"""The latest verdict on each resource's change."""

import click

from dqops.cli._invocation import Invocation, with_invocation
from dqops.cli._text import printable, table
from dqops.loading.drift import drift_findings, history, routing
from dqops.loading.drift.history import StoredVerdict


@click.group("drift", invoke_without_command=True)
@click.option("--resource", help="Every verdict on this resource, the latest first.")
@with_invocation
def command(cli: Invocation, resource: str | None) -> None:
    if subcommand := click.get_current_context().invoked_subcommand:
        if resource or cli.as_json or not cli.persist:  # a dry run that was silently ignored would be a real one
            raise click.UsageError(f"Put the options after {subcommand}.")
        return
    verdicts = history.list_verdicts(cli.context(), resource)
    changed = [each for each in verdicts if resource or each.verdict != "no_change"]
    closing = f"{len(verdicts) - len(changed):,} unchanged." if verdicts else "No verdicts yet: it takes two snapshots."
    cli.report({"verdicts": verdicts}, "\n".join([*map(_text, changed), closing]))


@command.command()
@click.argument("resource")
@with_invocation
def accept(cli: Invocation, resource: str) -> None:
    """Say that a change is meant. Its finding is resolved, and its marts are built again."""
    drift_findings.accept(cli.context(), cli.user, resource)
    cli.confirm(f"{printable(resource)} is accepted as it was last seen.", resource=resource)


@command.command()
@with_invocation
def signatures(cli: Invocation) -> None:
    """In how many resources each kind of change recurs."""
    recurring = routing.recurrence(cli.context())
    rows = ((each.signature, len(each.resources), each.occurrences, each.lane) for each in recurring)
    cli.report({"signatures": recurring}, table(("signature", "resources", "occurrences", "lane"), rows))


def _text(stored: StoredVerdict) -> str:
    accepted = stored.accepted_by and f"accepted by {stored.accepted_by}"
    facts = filter(None, [f"v{stored.version}", stored.verdict, stored.gate, stored.signature, accepted])
    lines = [stored.reason, *([f"Marts downstream: {', '.join(stored.marts)}"] if stored.marts else [])]
    title = click.style(printable(stored.resource), bold=True) + "  " + printable("  ".join(facts))
    return "\n".join([title, *(f"  {printable(line)}" for line in lines)])
