"""Create or upgrade the dqops schema."""

import click
from psycopg.errors import InsufficientPrivilege

from dqops.cli._invocation import Invocation, with_invocation
from dqops.core import schema
from dqops.messages.errors import describe, failure

command = click.Group("db")


@command.command()
@with_invocation
def upgrade(cli: Invocation) -> None:
    """Bring the dqops schema to the version that this code needs. Safe to run again, or twice at once."""
    try:
        before, latest = schema.upgrade(cli.context(needs_schema=False).warehouse), schema.latest_version()
    except InsufficientPrivilege as error:
        raise failure("setup.upgrade_denied", error=describe(error)) from None
    changed = "is now" if cli.persist else "would then be"
    verb = "is" if before == latest else changed
    cli.report({"from": before, "to": latest}, f"The dqops schema {verb} at version {latest}.")
