"""Write the JSON schemas with which an editor completes and checks the project's files."""

import json
from pathlib import Path

import click

from dqops.cli._invocation import Invocation, with_invocation
from dqops.stages.editor_schemas import build_schemas


@click.command("schemas")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="The folder. By default .dqops/schemas.")
@with_invocation
def command(cli: Invocation, out: Path | None) -> None:
    folder = out or cli.root / ".dqops" / "schemas"
    files = {folder / f"{name}.schema.json": schema for name, schema in build_schemas().items()}
    if cli.persist:
        folder.mkdir(parents=True, exist_ok=True)
        for path, schema in files.items():
            path.write_text(json.dumps(schema, indent=2) + "\n", encoding="utf-8")
    cli.confirm(f"Wrote {len(files)} schemas to {folder}.", files=list(map(str, files)))
