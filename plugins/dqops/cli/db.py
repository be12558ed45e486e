"""Create or upgrade the dqops schema."""

import click
from psycopg.errors import InsufficientPrivilege

from dqops.cli._invocation import Invocation, invoked
from dqops.core import schema
from dqops.messages.errors import DqopsError, describe

command = click.Group("db")


@command.command()
@invoked
def upgrade(cli: Invocation) -> None:
    """Bring the dqops schema to the version that this code needs. Safe to run again, or twice at once."""
    try:
        before, latest = schema.upgrade(cli.context(needs_schema=False).warehouse), schema.latest_version()
    except InsufficientPrivilege as error:
        raise DqopsError(f"{describe(error)}. `dqops doctor` gives the grants that the login lacks.") from None
    verb = "is" if before == latest else "is now" if cli.persist else "would be brought"
    cli.report({"from": before, "to": latest}, f"The dqops schema {verb} at version {latest}.")
