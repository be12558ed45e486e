"""Run ODCS contracts now.

CONTRACT is a file, or the id or name of a contract in the project. Exits 1 when a run needs review.
"""

from dataclasses import replace
from datetime import UTC, datetime

import click

from dqops.cli._invocation import COULD_NOT_WORK, DATA_FAILED, Invocation, with_invocation
from dqops.cli._reports import Reports, with_reports
from dqops.cli._results import result_text
from dqops.cli._text import printable
from dqops.messages import Language, message
from dqops.messages.errors import DqopsError
from dqops.quality.checks.reports import Section
from dqops.quality.contracts.files import find_contract
from dqops.quality.contracts.other_schema import OWN_SCHEMA
from dqops.quality.contracts.runs import ContractRun, evaluate
from dqops.quality.contracts.schedules import Interval
from dqops.quality.contracts.store import store
from dqops.settings.contracts import MAX_SAMPLES


@click.command("check")
@click.argument("contracts", nargs=-1, required=True, metavar="CONTRACT...")
@click.option("--samples", type=click.IntRange(0, MAX_SAMPLES), help="How many failing rows to keep for each check.")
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
    objects: tuple[str, ...],
    interval: tuple[datetime, datetime] | None,
    schemas: dict[str, str],
) -> None:
    window = Interval(*map(_utc_by_default, interval)) if interval else None
    if window and window.start >= window.end:
        raise click.UsageError("The interval must start before it ends.")
    cli = replace(cli, persist=False) if schemas else cli
    ctx = cli.context(needs_schema=cli.persist)
    runs, problems = [], []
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
            )
            runs.append(store(ctx, run, "manual"))
        except DqopsError as error:
            problems.append(str(error))
            click.echo(f"Error: {error}", err=True)
    language = ctx.settings.language
    moved = {OWN_SCHEMA}.union(*(run.contract.moved_schemas for run in runs))
    if not problems and (unused := [name for name in schemas if name.lower() not in moved]):
        problems.append(message("ci.unused_schemas", schemas=unused).text(language))
        click.echo(f"Error: {problems[-1]}", err=True)
    if reports.wanted:
        reports.write([_section(run, language) for run in runs], problems)
    checks = [
        {"contract": run.contract.id} | each.document(language) for run in runs for each in run.outcomes if cli.as_json
    ]
    document: dict[str, object] = {"runs": [run.summary for run in runs], "checks": checks}
    exit_code = DATA_FAILED if any(run.needs_review for run in runs) else 0
    if problems:
        document["error"], exit_code = "\n".join(problems), COULD_NOT_WORK
    cli.report(document, "" if cli.as_json else "\n\n".join(_text(run, language) for run in runs), exit_code=exit_code)


def _read_schemas(written: tuple[str, ...]) -> dict[str, str]:
    schemas = {old: new for old, _, new in (each.rpartition("=") for each in written)}
    if len(schemas) < len(written) or not all(schemas.values()) or any(each.startswith("=") for each in written):
        raise click.BadParameter("Write TO, or FROM=TO once for each schema.")
    return schemas


def _utc_by_default(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _section(run: ContractRun, language: Language) -> Section:
    checks = [outcome.document(language) for outcome in run.outcomes]
    return Section(run.contract.id, checks, [note.text(language) for note in run.notes])


def _text(run: ContractRun, language: Language) -> str:
    lines = []
    for outcome in run.outcomes:
        result, check = outcome.result, outcome.result.check
        if result.message:
            prefix = f"{outcome.object.name}." if outcome.object else ""
            name, reason = prefix + check.id.removeprefix(prefix), result.message.text(language)
            lines.append(result_text(result.status, check.severity, name, reason, outcome.column, result.samples))
    summary = run.summary
    totals = "{passed:,} passed, {failed:,} failed, {errors:,} not evaluated, {skipped:,} skipped.".format_map(summary)
    if summary["score"] is not None:
        dimensions = ", ".join(f"{name} {score:g}" for name, score in summary["dimensions"].items())
        totals += f" Score {summary['score']:g} ({dimensions})."
    lines.append(printable(f"{run.contract.name}: {totals}"))
    lines += [printable(note.text(language)) for note in run.notes]
    if run.review_id:
        owner = run.contract.owner or "anyone: there is no owner"
        lines.append(printable(f"Review {run.review_id} is open for {owner}."))
    return "\n".join(lines)
