"""Run the chain and the contracts that are due, or some of these steps, without Airflow."""

import logging

import click

from dqops.cli._invocation import COULD_NOT_WORK, Invocation, with_invocation
from dqops.cli._text import printable, summary_line
from dqops.core.summary import Summary
from dqops.messages.errors import describe
from dqops.stages import CHAIN, load_stage
from dqops.stages.runner import run_stage

log = logging.getLogger(__name__)

CONTRACTS = "contracts"
STEPS = (*CHAIN[:-1], CONTRACTS, CHAIN[-1])  # the alert comes last, and tells of the contracts too


@click.command("run")
@click.argument("stages", nargs=-1, type=click.Choice(STEPS), metavar="[STAGE]...")
@with_invocation
def command(cli: Invocation, stages: tuple[str, ...]) -> None:
    ctx = cli.context()
    summaries: dict[str, Summary] = {}
    crashed = False
    for name in STEPS:
        if stages and name not in stages:
            continue
        try:
            summaries[name] = run_stage(load_stage(name), ctx)
        except Exception as error:  # the chain still reaches the alert
            log.info("Stage %s crashed", name, exc_info=True)
            summaries[name], crashed = {"error": describe(error)}, True
        outcome = summaries[name]
        line = f"crashed: {printable(outcome['error'])}" if "error" in outcome else summary_line(outcome)
        click.echo(f"{name:<13}{line}")
    closing = "Run `dqops findings` to see what is open." if cli.persist else "Dry run: nothing was changed or sent."
    contracts = summaries.pop(CONTRACTS, None)
    document = {"persist": cli.persist, "stages": summaries, CONTRACTS: contracts}
    cli.report(document, closing, exit_code=COULD_NOT_WORK if crashed else 0)
