"""See the bad rows that were set aside from sources and marts."""

from typing import Any

import click

from dqops.cli._invocation import Invocation, with_invocation
from dqops.cli._text import printable, table, truncate
from dqops.stages import quarantine

CELL_WIDTH = 40
REASONS_WIDTH = 70

command = click.Group("quarantine")


@command.command("list")
@click.option("--all", "everything", is_flag=True, help="Also the earlier versions and builds that are still kept.")
@with_invocation
def list_entries(cli: Invocation, everything: bool) -> None:
    """The served and held data from which rows were set aside."""
    entries = quarantine.list_entries(cli.context(), everything=everything)
    rows = [(e.resource, e.version, e.role, *_describe_counts(e)) for e in entries]
    text = table(("resource", "version", "role", "good", "set aside", "reasons"), rows, "No rows are set aside.")
    cli.report({"quarantines": [_document(entry) for entry in entries]}, text)


@command.command()
@click.argument("resource")
@click.option("--version", type=int, help="As `list` gives it. By default the held one, or else the served one.")
@click.option("--reason", help="Only the rows with this reason.")
@click.option("--limit", type=click.IntRange(1, 10**9), default=50, show_default=True)
@with_invocation
def show(cli: Invocation, resource: str, version: int | None, reason: str | None, limit: int) -> None:
    """The rows, each with its reasons. RESOURCE is PORTAL::ID or mart::ID."""
    ctx = cli.context()
    entry = quarantine.find_entry(ctx, resource, version)
    page = quarantine.read_rows(ctx, entry, reason=reason, limit=limit)
    columns = page.columns
    rows = [
        (each.row, ", ".join(each.reasons), *(truncate(each.cells.get(name) or "", CELL_WIDTH) for name in columns))
        for each in page.rows
    ]
    counts = entry.quarantine.describe("quarantine.set_aside").text(ctx.settings.language)
    lines = [
        printable(f"Version {entry.version} of {entry.resource}: {entry.role}. {counts}"),
        table(("row", "reasons", *columns), rows, "No row has that reason."),
        *([f"{page.total - len(rows):,} more. Raise --limit to see them."] if page.total > len(rows) else []),
    ]
    cli.report(_document(entry) | {"rows": page.rows}, "\n".join(lines))


def _document(entry: quarantine.QuarantineEntry) -> dict[str, Any]:
    counted = entry.quarantine
    counts = {name: getattr(counted, name) for name in ("input_rows", "good_rows", "max_share", "reasons")}
    return {
        "resource": entry.resource,
        "version": entry.version,
        "role": entry.role,
        "set_aside": counted.rows,
    } | counts


def _describe_counts(entry: quarantine.QuarantineEntry) -> tuple[str, str, str]:
    counted = entry.quarantine
    reasons = ", ".join(f"{reason} ({rows:,})" for reason, rows in counted.reasons.items())
    return f"{counted.good_rows:,}", f"{counted.rows:,}", truncate(reasons, REASONS_WIDTH)
