"""Start a project in the project folder. Files that exist are left alone."""

import shlex

import click

from dqops.cli._invocation import Invocation, with_invocation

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


@click.command("init")
@with_invocation
def command(cli: Invocation) -> None:
    new = [name for name in FILES if not (cli.root / name).exists()]
    for name in new if cli.persist else ():
        (cli.root / name).parent.mkdir(parents=True, exist_ok=True)
        (cli.root / name).write_text(FILES[name], encoding="utf-8")
    root = shlex.quote(str(cli.root.resolve()))
    cli.confirm(f"Created {', '.join(new) or 'nothing'} in {root}.{NEXT.format(root=root)}", created=new)
