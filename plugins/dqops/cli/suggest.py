"""Suggest rules for a table, and queue them for review.

Each rule is tried on the whole table first. `dqops suggestion` accepts, edits and rejects them.
"""

from pathlib import Path

import click

from dqops.cli._invocation import Invocation, with_invocation
from dqops.cli._suggestions import suggestions_text
from dqops.cli._text import printable
from dqops.quality.suggest import export, new_contract
from dqops.quality.suggest.run import suggest_table
from dqops.sql.names import parse_table_name


@click.command("suggest")
@click.argument("table", metavar="SCHEMA.TABLE")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="CONTRACT",
    help="Also write the suggestions as an ODCS contract, for a table that has none.",
)
@with_invocation
def command(cli: Invocation, table: str, out: Path | None) -> None:
    relation, ctx = parse_table_name(table), cli.context()
    if out:
        new_contract.require_none(ctx, relation, out)  # before the work, which may take a minute
    outcome = suggest_table(ctx, relation, cli.user)
    language = ctx.settings.language
    warnings = [each.text(language) for each in outcome.warnings]
    lines = [suggestions_text(outcome.items), "", *(f"Warning: {printable(each)}" for each in warnings)]
    if not cli.persist:
        lines.append("Dry run: nothing was queued or written, and no model was used.")
    elif out:
        export.first_contract(ctx, relation, outcome.items, out, cli.user)
        lines.append(f"Wrote {out}. Run it with: dqops check {out}")
    elif outcome.items:
        lines.append(f"{len(outcome.items)} are waiting. Next: dqops suggestion show|accept|edit|reject ID")
    document = {
        "run": outcome.run,
        "suggestions": [each.document(language) for each in outcome.items],
        "warnings": warnings,
        "contract": out if cli.persist else None,
    }
    cli.report(document, "\n".join(lines).strip())
