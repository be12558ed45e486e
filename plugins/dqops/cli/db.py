"""Create or upgrade the dqops schema."""

import click

from dqops.cli._invocation import Invocation, invoked
from dqops.core import schema

command = click.Group("db")


@command.command()
@invoked
def upgrade(cli: Invocation) -> None:
    """Bring the dqops schema to the version that this code needs. Safe to run again, or twice at once."""
    before, latest = schema.upgrade(cli.context(needs_schema=False).warehouse), schema.latest_version()
    verb = "is" if before == latest else "is now" if cli.persist else "would be brought"
    cli.report({"from": before, "to": latest}, f"The dqops schema {verb} at version {latest}.")
