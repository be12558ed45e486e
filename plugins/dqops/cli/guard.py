"""Say whether a query may run. With - as SQL, it is read from standard input."""

import sys

import click

from dqops.cli._invocation import DATA_FAILED, Invocation, with_invocation
from dqops.cli._text import printable
from dqops.marts.guard import guard


@click.command("guard", context_settings={"ignore_unknown_options": True})  # SQL may open with a -- comment
@click.argument("sql")
@click.option("--record", is_flag=True, help="Count an allowed query as traffic for the marts that it reads.")
@with_invocation
def command(cli: Invocation, sql: str, record: bool) -> None:
    ctx = cli.context()
    answer = guard(ctx.warehouse, sys.stdin.read() if sql == "-" else sql, ctx.settings, record=record)
    notice = click.style(printable(answer.notice), dim=True)
    text = f"Allowed. {notice}" if answer.allowed else f"Refused. {printable(answer.reason)}"
    cli.report(vars(answer), text, exit_code=0 if answer.allowed else DATA_FAILED)
