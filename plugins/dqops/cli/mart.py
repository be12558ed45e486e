"""List the marts, restore one's previous build, or drop one whose file is gone."""

import click

from dqops.cli._invocation import Invocation, with_invocation
from dqops.cli._text import table
from dqops.cli.build import describe_builds
from dqops.marts.build import restore_mart
from dqops.marts.catalog import drop_mart, list_marts

command = click.Group("mart")


@command.command("list")
@with_invocation
def list_(cli: Invocation) -> None:
    """Every mart, with its rows, the age of its data and its block."""
    marts = list_marts(cli.context())
    rows = ([m.id, m.status, m.rows, m.policy, m.data_age_days, m.blocked_reason] for m in marts)
    header = ["mart", "status", "rows", "policy", "data age (days)", "blocked"]
    cli.report({"marts": [m._asdict() for m in marts]}, table(header, rows, empty="No marts yet. Run `dqops build`."))


@command.command()
@click.argument("mart_id", metavar="MART")
@with_invocation
def restore(cli: Invocation, mart_id: str) -> None:
    """Serve a mart's previous build again, hold the one it replaces, and rebuild the marts after it."""
    ctx = cli.context()
    results, text = describe_builds(restore_mart(ctx, cli.user, mart_id), ctx.settings.language, "")
    cli.confirm(f"mart.{mart_id} serves its previous build.\n\n{text}".strip(), id=mart_id, marts=results)


@command.command()
@click.argument("mart_id", metavar="MART")
@with_invocation
def drop(cli: Invocation, mart_id: str) -> None:
    """Drop a mart's view and data. Delete its file first."""
    drop_mart(cli.context(), cli.user, mart_id)
    cli.confirm(f"mart.{mart_id} is dropped.", id=mart_id)
