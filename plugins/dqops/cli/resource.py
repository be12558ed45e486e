"""List the loaded and registered resources, or retire or restore one."""

import click

from dqops.cli._invocation import Invocation, with_invocation
from dqops.cli._text import table
from dqops.loading import retirement
from dqops.loading.retirement import Resource

command = click.Group("resource")
identity = click.argument("identity", metavar="ID")


@command.command("list")
@with_invocation
def list_resources(cli: Invocation) -> None:
    """Show each resource's status, its table and the marts that read it."""
    resources = retirement.list_resources(cli.context())
    rows = [(each.id, each.status, each.version or "", each.table or "", ", ".join(each.marts)) for each in resources]
    text = table(("resource", "status", "version", "table", "marts"), rows, "Nothing is loaded or registered yet.")
    cli.report({"resources": [_describe(each) for each in resources]}, text)


@command.command()
@identity
@with_invocation
def retire(cli: Invocation, identity: str) -> None:
    """Take it out of every mart's macros. Its tables are kept."""
    resource = retirement.retire(cli.context(), cli.user, identity)
    cli.confirm(f"{identity} is retired. Marts leave it out from their next build.", **_describe(resource))


@command.command()
@identity
@with_invocation
def restore(cli: Invocation, identity: str) -> None:
    """Undo a retirement, or keep a resource that has left sources/ or repeats another."""
    resource = retirement.restore(cli.context(), cli.user, identity)
    cli.confirm(f"{identity} is live. Marts read it from their next build.", **_describe(resource))


def _describe(resource: Resource) -> dict[str, object]:
    return {key: getattr(resource, key) for key in ("id", "status", "version", "table", "marts")}
