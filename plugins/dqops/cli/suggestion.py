"""Review suggested rules: accept, edit, reject, undo and export them."""

from collections.abc import Sequence
from typing import TextIO, get_args

import click

from dqops.cli._invocation import COULD_NOT_WORK, Invocation, with_invocation
from dqops.cli._suggestions import evidence_text, suggestions_text
from dqops.cli._text import printable, printable_lines, table
from dqops.core.context import Context
from dqops.quality.contracts.files import find_project_contract
from dqops.quality.suggest import editing, export, framework, queue
from dqops.quality.suggest.model import Suggestion, SuggestionStatus
from dqops.quality.suggest.target import valid_contracts
from dqops.quality.suggest.yaml_edits import dump_yaml
from dqops.sql.names import parse_table_name

ID = click.IntRange(1)


command = click.Group("suggestion")


@command.command("list")
@click.argument("name", required=False, metavar="[SCHEMA.TABLE]")
@click.option("--status", type=click.Choice([*get_args(SuggestionStatus), "all"]), default="pending", show_default=True)
@with_invocation
def list_waiting(cli: Invocation, name: str | None, status: SuggestionStatus) -> None:
    """The suggestions that wait for a person."""
    ctx = cli.context()
    wanted = status if status in get_args(SuggestionStatus) else None  # None for `all`
    suggestions = queue.list_suggestions(ctx, parse_table_name(name) if name else None, wanted)
    documents = [each.document(ctx.settings.language) for each in suggestions]
    cli.report({"suggestions": documents}, suggestions_text(suggestions, status))


@command.command("show")
@click.argument("suggestion_id", type=ID, metavar="ID")
@with_invocation
def show(cli: Invocation, suggestion_id: int) -> None:
    """A suggestion's rule, its reason, and the rows that break it."""
    ctx = cli.context()
    cli.report(*_describe(ctx, queue.get_suggestion(ctx, suggestion_id)))


@command.command("accept")
@click.argument("ids", type=ID, nargs=-1, metavar="ID...")
@click.option("--passing", metavar="SCHEMA.TABLE", help="Also all of this table's that no row breaks today.")
@with_invocation
def accept(cli: Invocation, ids: tuple[int, ...], passing: str | None) -> None:
    """Enforce suggestions from the next run of their table's contract, or daily if it has none."""
    if not ids and not passing:
        raise click.UsageError("Give the ids of some suggestions, or --passing.")
    ctx = cli.context()
    waiting = queue.list_suggestions(ctx, parse_table_name(passing)) if passing else []
    accepted = queue.accept(ctx, [*ids, *(each.id for each in waiting if each.id and each.holds)], cli.user)
    contracts = ", ".join(sorted({each.contract_id for each in accepted if each.contract_id}))
    _confirm(cli, ctx, accepted, "Accepted", f" They run with the contract {contracts}." if contracts else "")


@command.command("reject")
@click.argument("ids", type=ID, nargs=-1, required=True, metavar="ID...")
@click.option("--note", help="Why.")
@with_invocation
def reject(cli: Invocation, ids: tuple[int, ...], note: str | None) -> None:
    """Turn suggestions down. They are not made again."""
    ctx = cli.context()
    _confirm(cli, ctx, queue.reject(ctx, ids, cli.user, note), "Rejected")


@command.command("undo")
@click.argument("ids", type=ID, nargs=-1, required=True, metavar="ID...")
@with_invocation
def undo(cli: Invocation, ids: tuple[int, ...]) -> None:
    """Put decided suggestions back in the queue. A rule that was exported stays in its file until you delete it."""
    ctx = cli.context()
    _confirm(cli, ctx, queue.undo(ctx, ids, cli.user), "Back in the queue:")


@command.command("edit")
@click.argument("suggestion_id", type=ID, metavar="ID")
@click.option(
    "--rule",
    "file",
    type=click.File(encoding="utf-8"),
    help="The new ODCS quality rule; - reads it from standard input.",
)
@click.option("--set", "changes", multiple=True, metavar="'KEY: VALUE'", help="Change one key of the rule. Repeatable.")
@with_invocation
def edit(cli: Invocation, suggestion_id: int, file: TextIO | None, changes: tuple[str, ...]) -> None:
    """Change a waiting suggestion's rule, and try it again. With no option, your editor opens."""
    ctx = cli.context()
    rule = dict(queue.get_suggestion(ctx, suggestion_id).rule)
    if file:
        rule = editing.rule_from_yaml(file.read())
    elif not changes:
        rule = editing.rule_from_yaml(click.edit(dump_yaml(rule), extension=".yaml") or dump_yaml(rule))
    for change in changes:
        rule = editing.apply_changes(rule, editing.rule_from_yaml(change))
    document, text = _describe(ctx, editing.edit(ctx, suggestion_id, rule, cli.user))
    cli.report(document, cli.mark_dry(text))


@command.command("export")
@click.argument("names", nargs=-1, metavar="[CONTRACT...]")
@with_invocation
def export_accepted(cli: Invocation, names: tuple[str, ...]) -> None:
    """Copy accepted rules into their contracts' files. What is in the files stays as it was typed."""
    ctx = cli.context()
    contracts = [find_project_contract(ctx, name) for name in names] or valid_contracts(ctx)
    exports, problems = export.export_each(ctx, contracts, cli.user)
    blocks = [f"Added {len(each.rules)} to {each.path}.\n{printable_lines(each.diff)}" for each in exports]
    if error := "\n".join(each.text(ctx.settings.language) for each in problems):
        document = {"persist": cli.persist, "exports": exports, "error": error}
        cli.report(document, cli.mark_dry("\n\n".join([*blocks, printable_lines(error)])), exit_code=COULD_NOT_WORK)
    else:
        cli.confirm("\n\n".join(blocks) or "No accepted rule is waiting to be exported.", exports=exports)


@command.command("runs")
@with_invocation
def runs(cli: Invocation) -> None:
    """The latest runs, and how each ended."""
    ctx = cli.context()
    latest, language = framework.list_runs(ctx), ctx.settings.language
    documents, rows = [], []
    for run in latest:
        warnings = [each.text(language) for each in run.warnings]
        documents.append(vars(run) | {"warnings": warnings})
        notes = run.error or " ".join(warnings)
        rows.append((run.id, run.target, f"{run.started_at:%F %R}", run.state, run.suggested, notes))
    cli.report({"runs": documents}, table(("id", "table", "started", "state", "suggested", "notes"), rows))


def _describe(ctx: Context, suggestion: Suggestion) -> tuple[dict[str, object], str]:
    document = suggestion.document(ctx.settings.language)
    heading = f"Suggestion {suggestion.id} for {suggestion.relation}, from {suggestion.source}: {suggestion.status}."
    rule = printable_lines(dump_yaml(dict(suggestion.rule)))
    paragraphs = [f"{printable(heading)}\n{printable(document['rationale'])}", rule, evidence_text(suggestion)]
    return {"suggestion": document}, "\n\n".join(paragraphs)


def _confirm(cli: Invocation, ctx: Context, suggestions: Sequence[Suggestion], verb: str, more: str = "") -> None:
    ids = ", ".join(str(each.id) for each in suggestions) or "none"
    documents = [each.document(ctx.settings.language) for each in suggestions]
    cli.confirm(printable(f"{verb} {ids}.{more}"), suggestions=documents)
