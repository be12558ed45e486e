"""Run a dbt project's data tests, or keep the results of dbt's last command."""

import click

from dqops.cli._invocation import Invocation, with_invocation
from dqops.cli._reports import Reports, with_reports
from dqops.cli._runs import report_runs, samples_option, whole_option
from dqops.messages.errors import DqopsError
from dqops.quality.dbt.data_tests.runs import run_tests
from dqops.quality.dbt.data_tests.store import store_tests
from dqops.quality.dbt.state import read_artifacts, store_state

command = click.Group("dbt")


@command.command("test")
@click.option(
    "-s",
    "--select",
    multiple=True,
    metavar="SELECTOR",
    help="Only the tests of this model, source:NAME or tag:NAME, or this test. Repeatable.",
)
@click.option("--exclude", multiple=True, metavar="SELECTOR", help="Leave these tests out. Repeatable.")
@click.option("--target-path", metavar="DIR", help="Where manifest.json is, if not where dqops.yaml says.")
@samples_option
@whole_option
@with_invocation
@with_reports
def test(
    cli: Invocation,
    reports: Reports,
    select: tuple[str, ...],
    exclude: tuple[str, ...],
    target_path: str | None,
    samples: int | None,
    whole: bool,
) -> None:
    """Run the compiled tests, with dbt's verdicts and counts. Exits 1 when one fails or cannot run."""
    ctx = cli.context(needs_schema=cli.persist)
    run = run_tests(ctx, target=target_path, select=select, exclude=exclude, samples=samples, whole=whole)
    report_runs(cli, reports, [store_tests(ctx, run, "manual")], ctx.settings.language)


@command.command("read")
@click.option("--moved", is_flag=True, help="Accept that the models are now in other schemas.")
@with_invocation
def read(cli: Invocation, moved: bool) -> None:
    """Keep the results of dbt's last command, before another overwrites them. The next audit reports them."""
    ctx = cli.context()
    artifacts = read_artifacts(ctx, has_moved=moved)
    if cli.persist and artifacts.manifest:
        store_state(ctx, artifacts)
    for problem in artifacts.problems.values():
        raise DqopsError(problem)
    results = sum(len(run.results) for run in artifacts.runs.values())
    cli.confirm(f"Read {results:,} results of dbt.", results=results)
