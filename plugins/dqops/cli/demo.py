"""See it all at work on generated data, with a throwaway PostgreSQL and Airflow."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import click

from dqops.cli import _local
from dqops.cli._invocation import Invocation, with_invocation
from dqops.demo.story import SCENES, demo_context, prepare, run_scene_dags
from dqops.integrations.local.airflow import local_airflow
from dqops.integrations.local.connection import warehouse_variable
from dqops.integrations.local.postgres import embedded_postgres


@click.command("demo")
@_local.once
@_local.port
@with_invocation
def command(cli: Invocation, once: bool, port: int) -> None:
    _local.take_over_terminal()
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dqops-demo-")))
        _local.print_status(
            "Starting PostgreSQL and Airflow, and filling an example warehouse. All of its data is generated."
        )
        server = stack.enter_context(embedded_postgres())
        dsn = server.create_database("warehouse")
        ctx = stack.enter_context(demo_context(dsn, home / "project"))
        metadata = server.create_database("airflow").replace("postgresql:", "postgresql+psycopg:")
        environment = warehouse_variable(dsn) | {
            "DQOPS_PROJECT": str(ctx.root),
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": metadata,
        }
        with ThreadPoolExecutor() as pool:
            prepared = pool.submit(prepare, ctx, stack.enter_context(ExitStack()))
            airflow = stack.enter_context(local_airflow(home / "airflow", environment, port))
            prepared.result()
        airflow.wait_until_ready()
        _local.print_status(f"To use the command line on it: dqops --project {ctx.root} --dsn {dsn} findings")
        run_scene_dags(ctx, airflow)
        states = _local.run_chain(airflow, persist=cli.persist)
        story = {scene.title: scene.tell(ctx) for scene in SCENES}
        _local.report_and_wait(cli, ctx, airflow, states, once=once, **story)
