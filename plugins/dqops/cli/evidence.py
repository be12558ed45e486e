"""Get back the bytes that a version was parsed from."""

import shutil
from pathlib import Path

import click

from dqops.cli._invocation import Invocation, with_invocation
from dqops.loading.intake.evidence import retrieve_version, version_with_evidence

command = click.Group("evidence")


@command.command()
@click.argument("identity", metavar="PORTAL::ID")
@click.option("--version", type=int, help="By default, the latest.")
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="A new file to write. Without it, only verify."
)
@with_invocation
def get(cli: Invocation, identity: str, version: int | None, out: Path | None) -> None:
    """Verify a version's evidence against its hash, and write it out."""
    ctx = cli.context()
    stored = version_with_evidence(ctx, identity, version)
    written = out if cli.persist else None
    with retrieve_version(ctx, stored) as path, path.open("rb") as evidence:
        if written:
            with written.open("xb") as file:
                shutil.copyfileobj(evidence, file)
    document = {"resource": identity, "version": stored.version, "sha256": stored.source_file_hash, "file": written}
    text = f"The evidence of {identity} version {stored.version} is intact"
    cli.report(document, f"{text}, and written to {written}." if written else f"{text}.")
