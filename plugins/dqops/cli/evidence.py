"""Get back the bytes that a version was parsed from."""

import shutil
from pathlib import Path

import click

from dqops.cli._invocation import Invocation, invoked
from dqops.loading.intake.evidence import retrieved, version_with_evidence

command = click.Group("evidence")


@command.command()
@click.argument("identity", metavar="PORTAL::ID")
@click.option("--version", type=int, help="By default, the latest.")
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="A new file to write. Without it, only verify."
)
@invoked
def get(cli: Invocation, identity: str, version: int | None, out: Path | None) -> None:
    """Verify a version's evidence against its hash, and write it out."""
    ctx = cli.context()
    found = version_with_evidence(ctx, identity, version)
    written = out if cli.persist else None
    with retrieved(ctx, found.source_file_hash, found.evidence_address) as path, path.open("rb") as evidence:
        if written:
            with written.open("xb") as file:
                shutil.copyfileobj(evidence, file)
    document = {"resource": identity, "version": found.version, "sha256": found.source_file_hash, "file": written}
    text = f"The evidence of {identity} version {found.version} is intact"
    cli.report(document, f"{text}, and written to {written}." if written else f"{text}.")
