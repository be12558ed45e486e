"""Acknowledge or mute one finding, or take that back."""

from datetime import UTC, datetime, timedelta

import click

from dqops.cli._invocation import Invocation, with_invocation
from dqops.findings import triage

command = click.Group("finding")
finding_id = click.argument("finding_id", metavar="ID", type=int)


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
