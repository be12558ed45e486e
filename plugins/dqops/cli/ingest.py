"""Load one file as a new version of a resource.

What sources/*.yaml declares for that resource applies, under the options given here.
"""

from pathlib import Path
from typing import Any

import click

from dqops.cli._invocation import COULD_NOT_WORK, DATA_FAILED, Invocation, with_invocation
from dqops.cli._text import printable
from dqops.loading.ingestion import ingest_file
from dqops.loading.intake.ingest import Ingested
from dqops.messages import Language

_SHOWN = ("resource", "status", "version", "table", "rows", "columns")


@click.command("ingest")
@click.argument("location", metavar="FILE_OR_URL")
@click.option(
    "--as", "identity", required=True, metavar="PORTAL::ID", help="The resource that the file is a version of."
)
@click.option("--connection", help="The Airflow connection that has the login for a URL.")
@click.option("--parser", metavar="MODULE:FUNCTION", help="Your own parser, instead of the built-in reader.")
@click.option("--encoding", help="Such as cp1251.")
@click.option("--separator", help="One character, or tab.")
@click.option("--quotes", type=click.Choice(["double", "backslash", "none"]), help="How a value holds a quote.")
@click.option("--sheet", help="The sheet of a workbook.")
@click.option("--members", metavar="PATTERN", help="The members of a zip, such as '*.csv'.")
@click.option("--records", metavar="PATH", help="The keys that lead to a JSON file's records, such as result.records.")
@click.option("--bundle", type=click.Choice(["resources", "table"]), help="What several members or sheets become.")
@click.option("--header-row", type=int, help="The row that holds the names, counted from 1.")
@click.option("--header-rows", type=int, help="How many rows the header spans; 0 if there is none.")
@click.option("--footnotes", type=click.Choice(["drop", "keep"]), help="Notes below the table.")
@click.option("--totals", type=click.Choice(["keep", "drop"]), help="Keep all totals, or drop the doubtful ones too.")
@click.option("--long-rows", type=click.Choice(["reject", "drop"]), help="Rows with more fields than the header.")
@click.option("--type", "types", multiple=True, metavar="COLUMN=TYPE", help="Such as amount=number. May be repeated.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark of typed columns.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How typed columns write 01/02/2024.")
@click.option("--timezone", help="Of timestamps that name none.")
@click.option("--contract", metavar="NAME[#OBJECT]", help="A contract of the project that the file must pass.")
@with_invocation
def command(cli: Invocation, location: str, identity: str, types: tuple[str, ...], **settings: Any) -> None:
    ctx = cli.context()
    location = location if "://" in location else str(Path(location).absolute())
    declared = {column: kind for column, _, kind in (each.rpartition("=") for each in types)}
    result = ingest_file(ctx, identity, location, types=declared or None, **settings)
    language = ctx.settings.language
    document = {name: getattr(result, name) for name in _SHOWN}
    document |= {"hold": result.hold} if result.status == "held" else {}
    document["reason"] = result.reason and result.reason.text(language)
    document["remedy"] = result.reason and result.reason.remedy(language)
    document["warnings"] = _list_warnings(result, language)
    if result.quarantine:
        document["set_aside"] = result.quarantine.rows
    if result.parts:
        document["parts"] = [{name: getattr(part, name) for name in _SHOWN} for part in result.parts]
    lines = [_headline(part, persist=cli.persist) for part in result.parts or [result]]
    lines += [document["reason"], document["remedy"], *document["warnings"]]
    exit_code = {"held": DATA_FAILED, "rejected": DATA_FAILED, "failed": COULD_NOT_WORK}.get(result.status, 0)
    if exit_code and cli.as_json:
        click.echo(printable(f"{document['reason']} {document['remedy']}"), err=True)
    cli.report(document, "\n".join(printable(line) for line in lines if line), exit_code=exit_code)


def _list_warnings(result: Ingested, language: Language) -> list[str]:
    warnings = [f"{doubt.text(language)} {doubt.remedy(language)}" for doubt in result.doubts]
    if result.quarantine and result.quarantine.rows and not result.reason:
        warnings.append(result.quarantine.describe("quarantine.set_aside").text(language))
    return warnings + [f"{part.resource}: {each}" for part in result.parts for each in _list_warnings(part, language)]


def _headline(result: Ingested, *, persist: bool) -> str:
    version = f"version {result.version} of {result.resource}"
    match result.status:
        case "loaded":
            size = f"{result.rows:,} rows and {len(result.columns) - 1} columns"
            return f"{'Loaded' if persist else 'Would load'} {size} into {result.table}, as {version}."
        case "unchanged":
            return f"Unchanged: {version} is live in {result.table}."
        case "held":
            return f"{'Held' if persist else 'Would hold'} {version}. What was live stays live."
        case "rejected":
            return f"{'Rejected' if persist else 'Would reject'} {version}. What was live stays live."
        case "failed":
            return f"Could not load {result.resource}."
