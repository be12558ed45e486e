"""Run the chain and the contracts that are due, or some of these steps, without Airflow."""

import logging

import click

from dqops.cli._invocation import COULD_NOT_WORK, DATA_FAILED, Invocation, with_invocation
from dqops.cli._text import findings_text, printable, summary_line
from dqops.core.summary import Summary
from dqops.findings import Severity
from dqops.findings.triage import SEVERITIES, open_findings
from dqops.messages.errors import describe
from dqops.stages import CHAIN, load_stage
from dqops.stages.runner import run_stage

log = logging.getLogger(__name__)

CONTRACTS = "contracts"
STEPS = (*CHAIN[:-1], CONTRACTS, CHAIN[-1])  # the alert comes last, and tells of the contracts too


@click.command("run")
@click.argument("stages", nargs=-1, type=click.Choice(STEPS), metavar="[STAGE]...")
@click.option(
    "--fail-on",
    type=click.Choice(SEVERITIES),
    help="Exit 1 if a finding of this severity, or worse, is open afterwards, and 2 if something was not evaluated.",
)
@with_invocation
def command(cli: Invocation, stages: tuple[str, ...], fail_on: Severity | None) -> None:
    if fail_on and not cli.persist:
        raise click.UsageError("--fail-on reads the findings that the run stores, and --no-persist stores none.")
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
    failing = [finding for finding in open_findings(ctx) if finding.is_at_least(fail_on)] if fail_on else []
    gaps = _list_gaps(summaries) if fail_on else []
    if failing:
        closing = f"\n{findings_text(failing)}\n\nOpen findings that are {fail_on} or worse: {len(failing):,}."
    closing = "\n".join([*(f"Not evaluated: {printable(gap)}" for gap in gaps), closing])
    contracts = summaries.pop(CONTRACTS, None)
    document: dict[str, object] = {"persist": cli.persist, "stages": summaries, CONTRACTS: contracts}
    document |= {"failing": failing} if fail_on else {}
    exit_code = COULD_NOT_WORK if crashed or (gaps and not failing) else DATA_FAILED if failing else 0
    cli.report(document, closing, exit_code=exit_code)


def _list_gaps(summaries: dict[str, Summary]) -> list[str]:
    """What the steps could not evaluate. It takes several runs to become a finding, and a CI job may have only one."""
    return [
        f"{name}: {reason}"
        for name, summary in summaries.items()
        if summary.get("not_evaluated")
        for reason in summary.get("not_evaluated_reasons") or [summary["not_evaluated"]]
    ]
