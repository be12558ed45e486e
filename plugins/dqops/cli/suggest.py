"""Suggest rules for a table, or for every table of a schema, and queue them for review.

Each rule is tried on the whole table first. `dqops suggestion` accepts, edits and rejects them.
"""

from pathlib import Path
from shlex import quote

import click

from dqops.cli._invocation import COULD_NOT_WORK, Invocation, with_invocation
from dqops.cli._suggestions import suggestions_text
from dqops.cli._text import printable
from dqops.quality.suggest import export, new_contract
from dqops.quality.suggest.run import list_schema, suggest_each, suggest_table
from dqops.sql.names import parse_schema_name, parse_table_name


@click.command("suggest")
@click.argument("name", metavar="SCHEMA[.TABLE]")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="CONTRACT",
    help="Also write the suggestions as one ODCS contract, for the tables that have none.",
)
@with_invocation
def command(cli: Invocation, name: str, out: Path | None) -> None:
    schema = parse_schema_name(name)
    relations = [] if schema else [parse_table_name(name)]
    ctx = cli.context()
    language, warnings = ctx.settings.language, []
    if schema:
        relations = list_schema(ctx, schema)
        schema = relations[0].schema
    if out:  # before the work, which may take minutes
        if schema:
            relations, left_out = new_contract.pick_uncovered(ctx, relations)
            warnings += [reason.text(language) for reason in left_out]
        new_contract.require_none(ctx, relations, out, schema)
    if schema:
        outcomes, errors = suggest_each(ctx, relations, cli.user)
    else:
        outcomes, errors = {relations[0]: suggest_table(ctx, relations[0], cli.user)}, []
    items = [each for outcome in outcomes.values() for each in outcome.items]
    for relation, outcome in outcomes.items():
        warnings += [(f"{relation}: " if schema else "") + each.text(language) for each in outcome.warnings]
    lines = [suggestions_text(items), "", *(f"Warning: {printable(each)}" for each in warnings)]
    lines += [f"Error: {printable(each)}" for each in errors]
    is_written = bool(cli.persist and out and outcomes)
    if not cli.persist:
        lines.append("Dry run: nothing was queued or written, and no model was used.")
    elif out and is_written:
        export.first_contract(ctx, {table: each.items for table, each in outcomes.items()}, out, cli.user, schema)
        partly = ", without the tables in error" if errors else ""
        lines.append(f"Wrote {out}{partly}. Run it with: dqops check {quote(str(out))}")
    elif items:
        lines.append(f"{len(items):,} are waiting. Next: dqops suggestion show|accept|edit|reject ID")
    document = {
        "run": None if schema else outcomes[relations[0]].run,
        "tables": list(map(str, outcomes)),
        "suggestions": [each.document(language) for each in items],
        "warnings": warnings,
        "errors": errors,
        "contract": out if is_written else None,
    }
    cli.report(document, "\n".join(lines).strip(), exit_code=COULD_NOT_WORK if errors else 0)
