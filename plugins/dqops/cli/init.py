"""Start a project in the project folder. Files that exist are left alone.

In the folder of a dbt project, or with --dbt, it starts one that follows that project.
"""

import json
import os
import shlex
from pathlib import Path

import click
import yaml

from dqops.cli._invocation import Invocation, with_invocation
from dqops.messages.errors import failure
from dqops.settings import load_settings

DBT_PROJECT = "dbt_project.yml"
SETTINGS = """\
# Every key is optional.

# Schemas that other tools build. Their tables and views are audited and watched, with no rule written.
watch: []

# Roles that may read the marts.
reader_roles: []

# The language of findings and alerts: en or es.
language: en

# What starts the chain. To follow your dbt run instead: assets: [its_asset_name]
schedule:
  cron: "0 6 * * *"
  timezone: UTC
"""
MART = """\
# Save this as marts/sales_by_day.yaml, and run `dqops build`.
id: sales_by_day
description: Sales for each day
sql: |
  select sold_on::date as day, sum(amount::numeric) as amount
  from {{ live_table('shop::sales') }} as sales
  group by 1
refresh:
  unique_index: [day]
"""
FILES = {
    "dqops.yaml": SETTINGS,
    "marts/sales_by_day.yaml.example": MART,
    "contracts/.gitkeep": "",
    "sources/.gitkeep": "",
    ".dqops/.gitignore": "*\n",
}
NEXT = """
Next, name your schemas under `watch:` in dqops.yaml. Then, to start an Airflow for it:
  dqops --project {root} --dsn postgresql://user:password@host/database up
Or, for an Airflow of your own, set DQOPS_PROJECT={root} there and run `dqops doctor`."""
DBT_SECTION = """\
# Where dbt leaves its artifacts: a folder, or s3://bucket/prefix. Its models, snapshots and sources are watched.
dbt:
  target: {target}
"""
NEXT_WITH_DBT = """
Next, after `dbt build`:
  export DQOPS_PROJECT={root} DQOPS_DSN=postgresql://user:password@host/database
  dqops db upgrade
  dqops run
  dqops findings"""


@click.command("init")
@click.option("--dbt", type=click.Path(path_type=Path), metavar="DIR", help="The folder of a dbt project to follow.")
@with_invocation
def command(cli: Invocation, dbt: Path | None) -> None:
    files, next_steps = FILES, NEXT
    if dbt or (cli.root / DBT_PROJECT).exists():
        section = DBT_SECTION.format(target=json.dumps(_find_target(dbt or cli.root, cli.root), ensure_ascii=False))
        files = {"dqops.yaml": SETTINGS.replace("\n\n", f"\n\n{section}\n", 1), ".dqops/.gitignore": "*\n"}
        next_steps = NEXT_WITH_DBT
    new = [name for name in files if not (cli.root / name).exists()]
    if next_steps is NEXT_WITH_DBT and "dqops.yaml" not in new and not load_settings(cli.root).dbt:
        raise failure("dbt.not_set")
    for name in new if cli.persist else ():
        (cli.root / name).parent.mkdir(parents=True, exist_ok=True)
        (cli.root / name).write_text(files[name], encoding="utf-8")
    root = shlex.quote(str(cli.root.resolve()))
    cli.confirm(f"Created {', '.join(new) or 'nothing'} in {root}.{next_steps.format(root=root)}", created=new)


def _find_target(dbt: Path, root: Path) -> str:
    """Return the dbt project's target folder, as seen from ours."""
    if not (dbt / DBT_PROJECT).is_file():
        raise failure("dbt.no_project", path=str(dbt))
    declared = str((yaml.safe_load((dbt / DBT_PROJECT).read_bytes()) or {}).get("target-path", "target"))
    return os.path.relpath(dbt.resolve() / ("target" if "{{" in declared else declared), root.resolve())
