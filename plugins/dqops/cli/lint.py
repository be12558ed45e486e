"""Check the project's files, or the given ones, without a database."""

from pathlib import Path

import click

from dqops.cli._invocation import DATA_FAILED, Invocation, with_invocation
from dqops.cli._text import printable
from dqops.stages.lint import lint_files, project_files


@click.command("lint")
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path), metavar="[FILE]...")
@with_invocation
def command(cli: Invocation, files: tuple[Path, ...]) -> None:
    paths = list(files) or project_files(cli.root)
    problems = lint_files(paths)
    text = "\n".join(map(printable, problems)) or f"No problems in {len(paths)} files."
    cli.report({"files": len(paths), "problems": problems}, text, exit_code=DATA_FAILED if problems else 0)
