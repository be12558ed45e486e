"""See submissions, fetch their reports, and run those that wait."""

import click

from dqops.cli._invocation import COULD_NOT_WORK, Invocation, with_invocation
from dqops.cli._submissions import report
from dqops.cli._text import summary_line, table
from dqops.submissions import desk, queue, runner
from dqops.submissions.jobs import Submission
from dqops.submissions.summary import build_document

out_option = click.option("--out", metavar="DIR", help="A folder or s3:// prefix for the reports.")


command = click.Group("submission")


@command.command("list")
@click.option("--contract", metavar="ID", help="Only this contract's.")
@click.option("--limit", type=click.IntRange(min=1), default=20, show_default=True)
@with_invocation
def list_latest(cli: Invocation, contract: str | None, limit: int) -> None:
    """The latest submissions."""
    ctx = cli.context()
    latest = desk.list_submissions(ctx, contract=contract, limit=limit)
    header = ("id", "contract", "by", "updated", "status", "errors", "warnings")
    documents = [build_document(each, ctx.settings.language) for each in latest]
    cli.report({"submissions": documents}, table(header, map(_row, latest), "Nothing has been submitted."))


@command.command("show")
@click.argument("job_id", type=int, metavar="ID")
@out_option
@with_invocation
def show(cli: Invocation, job_id: int, out: str | None) -> None:
    """A submission's jobs, with their findings counted by rule."""
    ctx = cli.context()
    report(cli, ctx, desk.get_submission(ctx, job_id), out, set_exit=False)


@command.command("run")
@click.argument("job_id", type=int, metavar="ID")
@out_option
@with_invocation
def run(cli: Invocation, job_id: int, out: str | None) -> None:
    """Do the jobs of a submission that are ready, failed or were cut short."""
    ctx = cli.context()
    report(cli, ctx, runner.run(ctx, job_id), out)


@command.command("drain")
@with_invocation
def drain(cli: Invocation) -> None:
    """Work through the SQS queue until it is empty."""
    summary = queue.drain(cli.context())
    cli.report(summary, cli.mark_dry(summary_line(summary)), exit_code=COULD_NOT_WORK if summary.get("error") else 0)


def _row(submission: Submission) -> tuple[object, ...]:
    counts = f"{submission.errors:,}", f"{submission.warnings:,}"
    return (
        submission.id,
        submission.contract_id,
        submission.last_sent_by or submission.submitted_by,
        f"{submission.updated_at:%F %R}",
        submission.status,
        *counts,
    )
