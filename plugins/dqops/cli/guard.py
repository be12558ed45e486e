"""Say whether a query may run. With - as SQL, it is read from standard input."""

import sys

import click

from dqops.cli._invocation import DATA_FAILED, Invocation, invoked
from dqops.marts.guard import guard


@click.command("guard", context_settings={"ignore_unknown_options": True})  # SQL may open with a -- comment
@click.argument("sql")
@click.option("--record", is_flag=True, help="Count an allowed query as traffic for the marts that it reads.")
@invoked
def command(cli: Invocation, sql: str, record: bool) -> None:
    ctx = cli.context()
    verdict = guard(ctx.warehouse, sys.stdin.read() if sql == "-" else sql, ctx.settings, record=record)
    text = (
        f"Allowed. {click.style(verdict.notice or '', dim=True)}" if verdict.allowed else f"Refused. {verdict.reason}"
    )
    cli.report(vars(verdict), text, exit_code=0 if verdict.allowed else DATA_FAILED)
