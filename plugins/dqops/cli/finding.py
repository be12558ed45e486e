"""Check one finding again, acknowledge or mute it, or take that back."""

from datetime import UTC, datetime, timedelta

import click

from dqops.cli._invocation import COULD_NOT_WORK, DATA_FAILED, Invocation, with_invocation
from dqops.cli._text import findings_text, printable
from dqops.findings import triage
from dqops.stages.places import find_places

command = click.Group("finding")
finding_id = click.argument("finding_id", metavar="ID", type=int)


@command.command()
@finding_id
@with_invocation
def check(cli: Invocation, finding_id: int) -> None:
    """Load, build or migrate its resource, and check that again now. Exits 1 if the finding stays open."""
    from dqops.stages.recheck import check_again  # it imports every job, which the other commands can do without

    if not cli.persist:
        raise click.UsageError("The answer is read from the stored findings, and --no-persist stores none.")
    ctx = cli.context()
    result = check_again(ctx, finding_id)
    lines = [f"Finding {finding_id} is {'resolved' if result.is_resolved else 'still open'}."]
    lines += [f"Not evaluated: {printable(reason)}" for reason in result.not_evaluated]
    if result.still_open:
        lines += ["", findings_text(result.still_open, find_places(ctx, [each.id for each in result.still_open]))]
    exit_code = 0 if result.is_resolved else COULD_NOT_WORK if result.not_evaluated else DATA_FAILED
    cli.report({"id": finding_id, **vars(result)}, "\n".join(lines), exit_code=exit_code)


@command.command()
@finding_id
@with_invocation
def acknowledge(cli: Invocation, finding_id: int) -> None:
    """Say that you are on it. It stays open, and is not alerted."""
    triage.acknowledge(cli.context(), cli.user, finding_id)
    cli.confirm(f"Finding {finding_id} is acknowledged.", id=finding_id)


@command.command()
@finding_id
@with_invocation
def unacknowledge(cli: Invocation, finding_id: int) -> None:
    """Say that nobody is on it after all."""
    triage.unacknowledge(cli.context(), cli.user, finding_id)
    cli.confirm(f"Finding {finding_id} is no longer acknowledged.", id=finding_id)


@command.command()
@finding_id
@click.option("--reason", required=True, help="Why it can wait.")
@click.option("--days", type=click.IntRange(1, 3650), default=30, show_default=True, help="When the mute ends.")
@with_invocation
def mute(cli: Invocation, finding_id: int, reason: str, days: int) -> None:
    """Keep it out of lists and alerts for a time."""
    until = datetime.now(UTC) + timedelta(days=days)
    triage.mute(cli.context(), cli.user, finding_id, reason, until)
    cli.confirm(f"Finding {finding_id} is muted until {until:%Y-%m-%d}.", id=finding_id, until=until)


@command.command()
@finding_id
@with_invocation
def unmute(cli: Invocation, finding_id: int) -> None:
    """End its mute now."""
    triage.unmute(cli.context(), cli.user, finding_id)
    cli.confirm(f"Finding {finding_id} is no longer muted.", id=finding_id)
