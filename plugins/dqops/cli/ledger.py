"""Read the ledger of attempts.

A job is `ingest`, `migration:NAME`, or whatever else `dqops ledger runs` lists.
"""

from typing import Any

import click

from dqops.cli._invocation import Invocation, with_invocation
from dqops.cli._text import printable, table
from dqops.ledger.reports import failures_by_tag, record_history, success_ratios
from dqops.messages.errors import failure

command = click.Group("ledger")


@command.command()
@click.argument("job", required=False)
@click.option("--run", "run_id", help="Show this run, batch by batch.")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True)
@with_invocation
def runs(cli: Invocation, job: str | None, run_id: str | None, limit: int) -> None:
    """The success ratio of each run, latest first."""
    ratios = success_ratios(cli.context(), job, run_id, by_batch=bool(run_id), limit=limit)
    columns = ["job", "batch" if run_id else "run_id", "succeeded", "failed", "skipped"]
    rows = [[*(ratio[name] for name in columns), f"{ratio['success_ratio']:.2%}"] for ratio in ratios]
    cli.report({"runs": ratios}, table([*columns, "success"], rows, "No attempts."))


@command.command()
@click.argument("job", required=False)
@click.option("--run", "run_id", help="The failures of this run, instead of those that still stand.")
@with_invocation
def failures(cli: Invocation, job: str | None, run_id: str | None) -> None:
    """Failures by tag, with an example of each."""
    by_tag = failures_by_tag(cli.context(), job, run_id)
    columns = ["job", "tag", "records", "example_key", "example_detail"]
    cli.report(
        {"failures": by_tag}, table(columns, [[row[name] for name in columns] for row in by_tag], "No failures.")
    )


@command.command()
@click.argument("job")
@click.argument("key")
@with_invocation
def history(cli: Invocation, job: str, key: str) -> None:
    """Every attempt at one record, with its errors and changes."""
    attempts = record_history(cli.context(), job, key)
    if not attempts:
        raise failure("ledger.no_attempt", key=key, job=job)
    cli.report({"attempts": attempts}, "\n".join(printable(line) for attempt in attempts for line in _lines(attempt)))


def _lines(attempt: dict[str, Any]) -> list[str]:
    target = " ".join(filter(None, (attempt["target_table"], attempt["target_id"])))
    lines = [f"{attempt['attempted_at']:%Y-%m-%d %H:%M:%S}  {attempt['status']}  {target}".rstrip()]
    lines += [f"  {error['tag']} ({error['exception_class']}): {error['detail']}" for error in attempt["errors"]]
    for change in attempt["changes"]:
        functions = ", ".join(change["functions"])
        if change["examples"]:
            rows = ", ".join(str(example["row"]) for example in change["examples"][:5])
            lines.append(f"  {change['field'] or 'rows'}: {functions}, {change['count']:,} times (rows {rows})")
        else:
            sources = ", ".join(f"{source['column']}={source['value']!r}" for source in change["sources"])
            lines.append(f"  {change['field']} = {change['value']!r}, by {functions} from {sources or 'nothing'}")
    return lines
