"""The latest verdict on each resource's change."""

import click

from dqops.cli._invocation import Invocation, with_invocation
from dqops.cli._text import printable, table
from dqops.loading.drift import history, routing
from dqops.loading.drift.history import StoredVerdict
from dqops.loading.drift.snapshot import version_name
from dqops.loading.repair.decisions import accept_change, undo_acceptance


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
@click.option("--version", help="The version that you saw, such as 3 or 3.1. It is refused if newer data has come.")
@with_invocation
def accept(cli: Invocation, resource: str, version: str | None) -> None:
    """Say that a change is meant. Its finding is resolved, and its marts are built again."""
    accepted = accept_change(cli.context(), cli.user, resource, version and version.removeprefix("v"))
    cli.confirm(f"Version {accepted} of {printable(resource)} is accepted.", resource=resource, version=accepted)


@command.command()
@click.argument("resource")
@click.option("--version", required=True, help="The version that was accepted.")
@with_invocation
def unaccept(cli: Invocation, resource: str, version: str) -> None:
    """Take an acceptance back. It is refused once newer data has come."""
    name = version.removeprefix("v")
    undo_acceptance(cli.context(), cli.user, resource, name)
    cli.confirm(printable(f"Version {name} of {resource} is not accepted."), resource=resource, version=name)


@command.command()
@with_invocation
def signatures(cli: Invocation) -> None:
    """In how many resources each kind of change recurs."""
    recurring = routing.recurrence(cli.context())
    rows = ((each.signature, len(each.resources), each.occurrences, each.lane) for each in recurring)
    cli.report({"signatures": recurring}, table(("signature", "resources", "occurrences", "lane"), rows))


def _text(stored: StoredVerdict) -> str:
    accepted = stored.accepted_by and f"accepted by {stored.accepted_by}"
    version = version_name(stored.version, stored.revision)
    facts = filter(None, [f"v{version}", stored.verdict, stored.gate, stored.signature, accepted])
    lines = [stored.reason, *([f"Marts downstream: {', '.join(stored.marts)}"] if stored.marts else [])]
    title = click.style(printable(stored.resource), bold=True) + "  " + printable("  ".join(facts))
    return "\n".join([title, *(f"  {printable(line)}" for line in lines)])
