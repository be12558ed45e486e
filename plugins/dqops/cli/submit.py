"""Validate files against a contract, and write row-level error and warning reports.

Each OBJECT is one of the contract's, and each FILE a path or an s3:// address.
"""

import click

from dqops.cli._invocation import Invocation, with_invocation
from dqops.cli._submissions import report
from dqops.submissions import desk, inbox, queue


def _files(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    files = {}
    for pair in given:
        name, _sign, file = pair.partition("=")
        if not name or not file:
            raise click.BadParameter(f"{pair} is not written as OBJECT=FILE.")
        if name in files:
            raise click.BadParameter(f"{name} is given twice.")
        files[name] = file
    return files


@click.command("submit")
@click.argument("files", metavar="OBJECT=FILE...", nargs=-1, callback=_files)
@click.option("--contract", metavar="FILE", help="A contract file, or the id of one in the project's submissions/.")
@click.option("--out", metavar="DIR", help="A folder or s3:// prefix for the reports.")
@click.option("--correct", "job_id", type=int, metavar="ID", help="Replace these files in an earlier submission.")
@click.option("--queue", "queued", is_flag=True, help="Send the job to the SQS queue, and do not wait for it.")
@with_invocation
def command(
    cli: Invocation, files: dict[str, str], contract: str | None, out: str | None, job_id: int | None, queued: bool
) -> None:
    if queued and out:
        raise click.UsageError("With --queue there are no reports yet. Fetch them with `dqops submission show --out`.")
    ctx = cli.context(needs_schema=cli.persist or job_id is not None)
    if queued:
        queue.get_queue_url(ctx)
    kind = inbox.find_type(ctx, desk.contract_name(ctx, contract, job_id))
    submission = desk.create(ctx, kind, files, cli.user, job_id=job_id)
    if not queued:
        submission = desk.validate(ctx, kind, submission)
    elif cli.persist and submission.id:
        queue.send(ctx, submission.id)
    report(cli, ctx, submission, out)
