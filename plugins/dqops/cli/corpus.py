"""Try a parser on the files that broke before."""

from contextlib import ExitStack
from pathlib import Path

import click

from dqops.cli._invocation import DATA_FAILED, Invocation, with_invocation
from dqops.cli._text import printable, printable_lines, table
from dqops.loading.intake.parsers import load_parser
from dqops.loading.repair import corpus, drafts

command = click.Group("corpus")
FOLDER = click.Path(file_okay=False, path_type=Path)
signature_option = click.option("--signature", help="Only the files that broke this way.")


@command.command()
@click.argument("folder", type=FOLDER)
@signature_option
@with_invocation
def export(cli: Invocation, folder: Path, signature: str | None) -> None:
    """Write the file of each applied repair to a new folder, with the columns expected of it."""
    written, skipped = corpus.export(cli.context(), folder, signature)
    lines = [f"{len(written)} examples are in {folder}.", *(f"Left out {printable(each)}" for each in skipped)]
    cli.confirm("\n".join(lines), examples=written, skipped=skipped)


@command.command()
@click.argument("parser", metavar="[MODULE:FUNCTION]", required=False)
@click.option("--draft", "draft_id", type=int, help="Run this draft instead. Read it first: it is a model's code.")
@click.option("--from", "folder", type=FOLDER, help="An exported corpus, instead of the warehouse's.")
@signature_option
@with_invocation
def replay(
    cli: Invocation, parser: str | None, draft_id: int | None, folder: Path | None, signature: str | None
) -> None:
    """Run a parser, by default the built-in reader, over the corpus. Exits with 1 unless every example passes."""
    if parser and draft_id is not None:
        raise click.UsageError("Give a parser or --draft, not both.")
    ctx = cli.context(needs_schema=folder is None or draft_id is not None)
    with ExitStack() as stack:
        if draft_id is None:
            candidate = load_parser(ctx.root, parser)
        else:
            candidate = stack.enter_context(drafts.load_draft_parser(ctx.root, drafts.list_drafts(ctx, draft_id)[0]))
        results = corpus.replay(ctx, candidate, signature, folder)
    rows = ((each.repair_id, each.resource, each.status, each.reason or ", ".join(each.columns)) for each in results)
    text = table(("repair", "resource", "status", "columns"), rows, "The corpus has no example, so nothing was tried.")
    passed = bool(results) and all(each.status == "pass" for each in results)
    cli.report({"results": results}, text, exit_code=0 if passed else DATA_FAILED)


@command.command()
@click.argument("signature")
@click.argument("parser", metavar="MODULE:FUNCTION")
@with_invocation
def draft(cli: Invocation, signature: str, parser: str) -> None:
    """Have the model draft a change to a parser. It is stored as text, and neither run nor written to the project."""
    parser_draft = drafts.draft_parser(cli.context(), cli.user, signature, parser)
    cli.report(vars(parser_draft), _text(parser_draft))


@command.command("drafts")
@with_invocation
def list_(cli: Invocation) -> None:
    """The stored drafts, as diffs."""
    stored = drafts.list_drafts(cli.context())
    cli.report({"drafts": stored}, "\n\n".join(map(_text, stored)) or "No drafts.")


def _text(parser_draft: drafts.ParserDraft) -> str:
    return printable_lines(f"Draft {parser_draft.id}, for {parser_draft.signature}:\n{parser_draft.diff.expandtabs()}")
