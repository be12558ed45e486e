"""List the loaded and registered resources, or retire or restore one."""

import click

from dqops.cli._invocation import Invocation, with_invocation
from dqops.cli._text import table
from dqops.loading import retirement
from dqops.loading.intake.catalogues.entry import PassedOver
from dqops.loading.intake.catalogues.store import read_passed_over
from dqops.loading.intake.source_files import load_source_files
from dqops.loading.retirement import Resource

command = click.Group("resource")
identity = click.argument("identity", metavar="ID")


@command.command("list")
@with_invocation
def list_resources(cli: Invocation) -> None:
    """Show each resource's status, its table and the marts that read it, and the files that catalogues passed over."""
    ctx = cli.context()
    resources, passed_over = retirement.list_resources(ctx), read_passed_over(ctx, load_source_files(ctx.root))
    rows = [(each.id, each.status, each.version or "", each.table or "", ", ".join(each.marts)) for each in resources]
    text = table(("resource", "status", "version", "table", "marts"), rows, "Nothing is loaded or registered yet.")
    if passed_over:
        files = [(each.location, _explain(each)) for each in passed_over]
        text += "\n\n" + table(("passed over", "because"), files, "")
    described = [_describe(each) for each in resources]
    cli.report({"resources": described, "passed_over": [each._asdict() for each in passed_over]}, text)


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


def _explain(file: PassedOver) -> str:
    return f"the same data as {file.same_as}" if file.same_as else f"its format is {file.format or 'unknown'}"


def _describe(resource: Resource) -> dict[str, object]:
    return {key: getattr(resource, key) for key in ("id", "status", "version", "table", "marts")}
