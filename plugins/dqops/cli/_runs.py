"""Report runs of checks, a contract's or a dbt project's: as text or JSON, in files, and by the exit code."""

from collections.abc import Sequence

import click

from dqops.cli._invocation import COULD_NOT_WORK, DATA_FAILED, Invocation
from dqops.cli._reports import Reports
from dqops.cli._results import result_text
from dqops.cli._text import printable
from dqops.messages import Language
from dqops.quality.checks.reports import Section
from dqops.quality.checks.results import explain_share
from dqops.quality.contracts.runs import ContractRun
from dqops.settings.contracts import MAX_SAMPLES

samples_option = click.option(
    "--samples", type=click.IntRange(0, MAX_SAMPLES), help="How many failing rows to keep for each check."
)
whole_option = click.option("--whole", is_flag=True, help="Read every row, and carry nothing over from the last look.")


def report_runs(
    cli: Invocation, reports: Reports, runs: Sequence[ContractRun], language: Language, problems: Sequence[str] = ()
) -> None:
    """`problems` say what could not be run at all."""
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
            if result.share_read is not None and result.share_read < 1:
                reason += f" {explain_share(result.share_read).text(language)}"
            lines.append(result_text(result.status, check.severity, name, reason, outcome.column, result.samples))
    summary = run.summary
    totals = "{passed:,} passed, {failed:,} failed, {errors:,} not evaluated, {skipped:,} skipped.".format_map(summary)
    if summary["score"] is not None:
        dimensions = ", ".join(f"{name} {score:g}" for name, score in summary["dimensions"].items())
        totals += f" Score {summary['score']:g} ({dimensions})."
    lines.append(printable(f"{run.contract.name}: {totals}"))
    lines += [printable(note.text(language)) for note in filter(None, [*run.notes, run.carried])]
    if run.review_id and run.triage:
        lines.append(f"Review {run.review_id} has no new failure, so it stays {run.triage}.")
    elif run.review_id:
        owner = run.contract.owner or "anyone: there is no owner"
        lines.append(printable(f"Review {run.review_id} is open for {owner}."))
    return "\n".join(lines)
