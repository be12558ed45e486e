"""Run your project on a local Airflow, against your own database.

Upgrades the dqops schema and runs the chain once. Airflow then stays up, on loopback, and keeps to the project's
schedule. Its files are in the project's .dqops folder. Connections given as AIRFLOW_CONN_* variables are passed on.
"""

import math
import os

import click

from dqops.cli import _local
from dqops.cli._invocation import Invocation, with_invocation
from dqops.core import schema
from dqops.integrations.local.airflow import local_airflow
from dqops.integrations.local.connection import warehouse_variable
from dqops.messages.errors import failure
from dqops.stages import contracts
from dqops.stages.runner import run_stage


@click.command("up")
@_local.once
@_local.port
@with_invocation
def command(cli: Invocation, once: bool, port: int) -> None:
    if not cli.dsn:
        raise failure("local.needs_dsn")
    if not cli.persist:
        raise failure("local.no_dry_run")
    ctx = cli.context(needs_schema=False)
    schema.upgrade(ctx.warehouse)
    connections = {name: value for name, value in os.environ.items() if name.startswith("AIRFLOW_CONN_")}
    environment = connections | warehouse_variable(cli.dsn) | {"DQOPS_PROJECT": str(ctx.root.resolve())}
    run_stage(contracts.STAGE, ctx)  # so that the findings printed below include those of the contracts that are due
    _local.print_status("Starting Airflow.")
    _local.take_over_terminal()
    with local_airflow(ctx.root.resolve() / ".dqops/airflow", environment, port) as airflow:
        airflow.longest_run_seconds = math.inf  # the tasks have timeouts of their own
        airflow.wait_until_ready()
        states = _local.run_chain(airflow, persist=True)
        if not once:
            airflow.unpause_all()
        _local.report_and_wait(cli, ctx, airflow, states, once=once)
