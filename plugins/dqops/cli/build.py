"""Build marts, each after those that it reads.

With no MART, builds all. Either way, the serving blocks in every mart's file take effect first.
"""

import click

from dqops.cli._invocation import DATA_FAILED, Invocation, with_invocation
from dqops.cli._text import printable, table
from dqops.marts.build import build_marts


@click.command("build")
@click.argument("marts", nargs=-1, metavar="[MART]...")
@click.option("--allow-empty", is_flag=True, help="Let a build with no rows replace one that has some.")
@with_invocation
def command(cli: Invocation, marts: tuple[str, ...], allow_empty: bool) -> None:
    ctx = cli.context()
    builds = build_marts(ctx, marts or None, allow_empty=allow_empty)
    language = ctx.settings.language
    errors = {
        build.id: f"{build.error.text(language)} {build.error.remedy(language)}" for build in builds if build.error
    }
    results = [
        {"id": build.id, "status": build.status, "rows": build.rows, "error": errors.get(build.id)} for build in builds
    ]
    listing = table(
        ["mart", "status", "rows"],
        ([build.id, build.status, None if build.rows is None else f"{build.rows:,}"] for build in builds),
        empty=f"There are no mart files in {ctx.root / 'marts'}.",
    )
    text = "\n\n".join([listing, *(printable(f"{name}: {error}") for name, error in errors.items())])
    cli.report({"marts": results}, text, exit_code=DATA_FAILED if any(build.failed for build in builds) else 0)
