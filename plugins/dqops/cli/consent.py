"""Say what may be sent to a language model, and see what was."""

import click

from dqops.cli._invocation import Invocation, with_invocation
from dqops.cli._text import printable, table
from dqops.llm import consent, port
from dqops.llm.consent import PURPOSES, Purpose

command = click.Group("consent")
purpose_argument = click.argument("purpose", type=click.Choice(PURPOSES))


@command.command("list")
@with_invocation
def list_(cli: Invocation) -> None:
    """Each purpose, what it sends, and who has consented."""
    ctx = cli.context()
    consents = [vars(each) | {"sends": each.sends.text(ctx.settings.language)} for each in consent.list_consents(ctx)]
    blocks = []
    for each in consents:
        given = "granted by {granted_by} on {granted_at:%Y-%m-%d}, for {model}" if each["granted"] else "not granted"
        blocks.append(f"{each['purpose']}: {printable(given.format(**each))}\n  {each['sends']}")
    cli.report({"consents": consents}, "\n".join(blocks))


@command.command()
@purpose_argument
@click.option("--yes", is_flag=True, help="Do not ask.")
@with_invocation
def grant(cli: Invocation, purpose: Purpose, yes: bool) -> None:
    """Allow calls to the model of the connection dqops_llm, for one purpose."""
    ctx = cli.context()
    sends = consent.describe_what_is_sent(purpose).text(ctx.settings.language)
    if (llm := ctx.clients.model()) and cli.persist and not yes:
        click.confirm(f"This is sent to {printable(llm.name)}:\n  {sends}\nDo you consent?", abort=True, err=True)
    given = consent.grant(ctx, cli.user, purpose)
    text = f"For {purpose}, this may be sent to {printable(given.model)}:\n  {sends}"
    cli.confirm(text, purpose=purpose, model=given.model, sends=sends)


@command.command()
@purpose_argument
@with_invocation
def revoke(cli: Invocation, purpose: Purpose) -> None:
    """Stop all calls for one purpose."""
    consent.revoke(cli.context(), cli.user, purpose)
    cli.confirm(f"Nothing more is sent for {purpose}.", purpose=purpose)


@command.command()
@click.option("--days", type=click.IntRange(1, 3650), default=30, show_default=True)
@with_invocation
def usage(cli: Invocation, days: int) -> None:
    """Calls and tokens, by purpose and model."""
    spent = port.list_usage(cli.context(), days)
    header = ("purpose", "model", "calls", "failed", "tokens in", "tokens out")
    cli.report({"usage": spent}, table(header, (list(vars(each).values()) for each in spent), "No calls were made."))
