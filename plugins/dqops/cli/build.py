"""Build and check marts, each after those that it reads.

With MART, also builds those after it that are not `manual`. With none, builds all.
Either way, the serving blocks in every mart's file take effect first.
"""

from collections.abc import Sequence

import click

from dqops.cli._invocation import DATA_FAILED, Invocation, with_invocation
from dqops.cli._text import printable, table
from dqops.marts.build import Build, rebuild
from dqops.messages import Language


@click.command("build")
@click.argument("marts", nargs=-1, metavar="[MART]...")
@click.option("--allow-empty", is_flag=True, help="Let a build with no rows replace one that has some.")
@with_invocation
def command(cli: Invocation, marts: tuple[str, ...], allow_empty: bool) -> None:
    ctx = cli.context()
    builds = rebuild(ctx, marts or None, allow_empty=allow_empty)
    results, text = describe_builds(builds, ctx.settings.language, f"There are no mart files in {ctx.root / 'marts'}.")
    cli.report({"marts": results}, text, exit_code=DATA_FAILED if any(build.failed for build in builds) else 0)


def describe_builds(builds: Sequence[Build], language: Language, empty: str) -> tuple[list[dict[str, object]], str]:
    """Return the builds for JSON, and as text."""
    errors = {
        build.id: f"{build.error.text(language)} {build.error.remedy(language)}" for build in builds if build.error
    }
    results: list[dict[str, object]] = [
        {"id": build.id, "status": build.status, "rows": build.rows, "error": errors.get(build.id), "hold": build.hold}
        | ({"set_aside": build.set_aside} if build.set_aside else {})
        for build in builds
    ]
    listing = table(
        ["mart", "status", "rows"],
        ([build.id, build.status, None if build.rows is None else f"{build.rows:,}"] for build in builds),
        empty=empty,
    )
    notes = [printable(f"{name}: {error}") for name, error in errors.items()]
    notes += [
        f"{b.id}: {b.set_aside:,} rows are set aside. See `dqops quarantine list`." for b in builds if b.set_aside
    ]
    return results, "\n\n".join([listing, *notes])
