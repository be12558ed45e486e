"""Clear what has grown old, such as staging tables."""

import click

from dqops.cli._invocation import COULD_NOT_WORK, Invocation, with_invocation
from dqops.cli._text import printable, summary_line
from dqops.stages.maintenance.retention import failures, maintain


@click.command("maintain")
@click.argument("names", metavar="[CHORE]...", nargs=-1)
@with_invocation
def command(cli: Invocation, names: tuple[str, ...]) -> None:
    summaries = maintain(cli.context(), names)
    lines = [
        f"{name}: {printable(summary.get('error')) or summary_line(summary)}" for name, summary in summaries.items()
    ]
    if not cli.persist:
        lines.append("Dry run: nothing was changed.")
    exit_code = COULD_NOT_WORK if failures(summaries) else 0
    cli.report({"persist": cli.persist, "chores": summaries}, "\n".join(lines), exit_code=exit_code)
