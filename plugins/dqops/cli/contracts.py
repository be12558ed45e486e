"""List the project's contracts, run what is due, and see their scores."""

from datetime import UTC, datetime

import click

from dqops.cli._invocation import COULD_NOT_WORK, Invocation, with_invocation
from dqops.cli._text import printable, summary_line, table
from dqops.quality.contracts.dispatch import dispatch, list_due
from dqops.quality.contracts.files import project_contracts
from dqops.quality.contracts.reviews import list_runs

command = click.Group("contracts")


@command.command("list")
@with_invocation
def list_objects(cli: Invocation) -> None:
    """Each object, with its schedule and whether it is due."""
    ctx = cli.context()
    contracts, invalid = project_contracts(ctx)
    with ctx.warehouse.read() as tx:
        due = list_due(tx, contracts, datetime.now(UTC))
    header = ("contract", "object", "table", "checks", "schedule", "due", "owner")
    rows = []
    for contract in contracts:
        for each in contract.objects:
            schedule, is_due = str(each.schedule or "on demand"), each.name in due[contract.id]
            rows.append(
                (contract.id, each.name, str(each.relation), len(each.checks), schedule, is_due, contract.owner)
            )
    problems = [problem for error in invalid.values() for problem in error.problems]
    document = {"objects": [dict(zip(header, row, strict=True)) for row in rows], "invalid": problems}
    cli.report(document, "\n".join([table(header, rows, "The project has no contracts."), *map(printable, problems)]))


@command.command("dispatch")
@with_invocation
def run_due(cli: Invocation) -> None:
    """Run what is due, as the DAG dqops_contracts does."""
    summary = dispatch(cli.context())
    cli.report(summary, cli.mark_dry(summary_line(summary)), exit_code=COULD_NOT_WORK if summary["not_run"] else 0)


@command.command("history")
@click.argument("contract_id", required=False)
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True)
@with_invocation
def history(cli: Invocation, contract_id: str | None, limit: int) -> None:
    """One contract's runs and scores, or each object's latest run."""
    runs = list_runs(cli.context(), contract_id, limit=limit)
    header = ("run", "contract", "started", "score", "passed", "failed", "errors", "review")
    rows = [
        (run.id, run.contract_id, f"{run.started_at:%F %R}", run.score, run.passed, run.failed, run.errors, run.review)
        for run in runs
    ]
    cli.report({"runs": runs}, table(header, rows, "No runs yet."))
