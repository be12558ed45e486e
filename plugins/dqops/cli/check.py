"""Run ODCS contracts now.

CONTRACT is a file, or the id or name of a contract in the project. Exits 1 when a run needs review.
"""

from dataclasses import replace
from datetime import UTC, datetime

import click

from dqops.cli._invocation import Invocation, with_invocation
from dqops.cli._reports import Reports, with_reports
from dqops.cli._runs import report_runs, samples_option, whole_option
from dqops.cli._text import print_error
from dqops.messages import message
from dqops.messages.errors import DqopsError, failure
from dqops.quality.contracts.files import find_contract
from dqops.quality.contracts.other_schema import OWN_SCHEMA
from dqops.quality.contracts.runs import evaluate
from dqops.quality.contracts.schedules import Interval
from dqops.quality.contracts.store import store


@click.command("check")
@click.argument("contracts", nargs=-1, required=True, metavar="CONTRACT...")
@samples_option
@whole_option
@click.option("--object", "objects", multiple=True, metavar="NAME", help="Check only this object. Repeatable.")
@click.option(
    "--interval",
    nargs=2,
    type=datetime.fromisoformat,
    metavar="START END",
    help="The data interval for row filters; UTC unless it says otherwise.",
)
@click.option(
    "--schema",
    "schemas",
    multiple=True,
    metavar="[FROM=]TO",
    callback=lambda ctx, option, written: _read_schemas(written),
    help="Check the tables of another schema, and store nothing. Repeatable.",
)
@with_invocation
@with_reports
def command(
    cli: Invocation,
    reports: Reports,
    contracts: tuple[str, ...],
    samples: int | None,
    whole: bool,
    objects: tuple[str, ...],
    interval: tuple[datetime, datetime] | None,
    schemas: dict[str, str],
) -> None:
    window = Interval(_utc_by_default(interval[0]), _utc_by_default(interval[1])) if interval else None
    if window and window.start >= window.end:
        raise click.UsageError("The interval must start before it ends.")
    cli = replace(cli, persist=False) if schemas else cli
    ctx = cli.context(needs_schema=cli.persist)
    runs, problems, language = [], [], ctx.settings.language
    in_models: frozenset[str] = frozenset()
    if targets := {schema.lower() for schema in schemas.values()}:
        from dqops.quality.dbt.data_tests.sensitive import find_sensitive_in_models  # most checks need none of dbt

        in_models = find_sensitive_in_models(ctx, lambda relation: relation.schema in targets)
    for name in contracts:
        try:
            contract = find_contract(ctx, name)
            run = evaluate(
                ctx,
                contract,
                objects=objects,
                intervals=contract.same_interval_for_all(window),
                samples=samples,
                schemas=schemas,
                whole=whole,
                also_sensitive=in_models,
            )
            runs.append(store(ctx, run, "manual"))
            if schemas and run.summary["errors"] and not (run.summary["passed"] or run.summary["failed"]):
                raise failure("ci.nothing_evaluated", contract=contract.id, schemas=run.schemas)
        except DqopsError as error:
            problems.append(error.message.text(language))
    moved = {OWN_SCHEMA}.union(*(run.contract.moved_schemas for run in runs))
    if not problems and (unused := [name for name in schemas if name.lower() not in moved]):
        problems.append(message("ci.unused_schemas", schemas=unused).text(language))
    for problem in problems:
        print_error(problem)
    report_runs(cli, reports, runs, language, problems)


def _read_schemas(written: tuple[str, ...]) -> dict[str, str]:
    schemas = {old: new for old, _, new in (each.rpartition("=") for each in written)}
    if len(schemas) < len(written) or not all(schemas.values()) or any(each.startswith("=") for each in written):
        raise click.BadParameter("Write TO, or FROM=TO once for each schema.")
    return schemas


def _utc_by_default(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
