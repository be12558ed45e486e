"""See the library of rule templates, and publish your own."""

from pathlib import Path

import click

from dqops.cli._invocation import Invocation, with_invocation
from dqops.cli._text import printable, table
from dqops.messages.errors import Refusal, failure
from dqops.quality.suggest import retrieval, templates
from dqops.quality.suggest.yaml_edits import dump_yaml

command = click.Group("template")


@command.command("list")
@with_invocation
def list_library(cli: Invocation) -> None:
    """Every template: the published ones, then the built-in ones."""
    ctx = cli.context()
    listed = []
    for template in templates.library(ctx).values():
        origin = "built-in" if template is templates.built_in().get(template.id) else "published"
        listed.append({"id": template.id, "origin": origin, "description": template.describe(ctx.settings.language)})
    cli.report({"templates": listed}, table(("id", "origin", "description"), [list(each.values()) for each in listed]))


@command.command("show")
@click.argument("template_id", metavar="ID")
@with_invocation
def show(cli: Invocation, template_id: str) -> None:
    """A template, as a file that `publish` takes."""
    template = templates.library(cli.context()).get(template_id)
    if template is None:
        raise failure("suggest.no_template", id=template_id)
    document = {"templates": [template.model_dump(mode="json", exclude_defaults=True)]}
    cli.report(document, dump_yaml(document).rstrip())


@command.command("publish")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@with_invocation
def publish(cli: Invocation, file: Path) -> None:
    """Add the file's templates to the library. Each replaces the one with its id."""
    ctx, given = cli.context(), templates.read_templates(file)
    templates.publish(ctx, given, cli.user)
    try:
        if embedder := retrieval.embedder(ctx):
            retrieval.refresh(ctx, embedder, templates.library(ctx))
    except Refusal as refused:  # they are published all the same, and the next run embeds them
        click.echo(f"Warning: {printable(refused.message.text(ctx.settings.language))}", err=True)
    ids = [each.id for each in given]
    cli.confirm(f"Published {', '.join(ids)}.", templates=ids)


@command.command("withdraw")
@click.argument("template_id", metavar="ID")
@with_invocation
def withdraw(cli: Invocation, template_id: str) -> None:
    """Take a published template out of the library."""
    templates.withdraw(cli.context(), template_id, cli.user)
    cli.confirm(f"Withdrew {template_id}.", template=template_id)
