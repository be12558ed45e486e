"""Build marts, each after those that it reads.

With no MART, builds all. Either way, the serving blocks in every mart's file take effect first.
"""

import click

from dqops.cli._invocation import DATA_FAILED, Invocation, invoked
from dqops.cli._text import printable, table
from dqops.marts.build import build_marts


@click.command("build")
@click.argument("marts", nargs=-1, metavar="[MART]...")
@click.option("--allow-empty", is_flag=True, help="Let a build with no rows replace one that has some.")
@invoked
def command(cli: Invocation, marts: tuple[str, ...], allow_empty: bool) -> None:
    ctx = cli.context()
    builds = build_marts(ctx, marts or None, allow_empty=allow_empty)
    language = ctx.settings.language
    errors = {each.id: f"{each.error.text(language)} {each.error.remedy(language)}" for each in builds if each.error}
    results = [
        {"id": each.id, "status": each.status, "rows": each.rows, "error": errors.get(each.id)} for each in builds
    ]
    listing = table(
        ["mart", "status", "rows"],
        ([each.id, each.status, None if each.rows is None else f"{each.rows:,}"] for each in builds),
        empty=f"There are no mart files in {ctx.root / 'marts'}.",
    )
    text = "\n\n".join([listing, *(printable(f"{name}: {error}") for name, error in errors.items())])
    cli.report({"marts": results}, text, exit_code=DATA_FAILED if any(each.failed for each in builds) else 0)
