"""Check the set-up, and say how to fix what is wrong.

Looks at the project's files, the warehouse, privileges, the schema version, other engines, the alert channels and,
where Airflow is set up, its DAGs, project, pool, assets and connection.
"""

from collections.abc import Iterator

import click
import psycopg

from dqops.cli._clients import airflow_is_set_up, load_airflow
from dqops.cli._invocation import COULD_NOT_WORK, Invocation, with_invocation
from dqops.cli._text import printable
from dqops.messages.errors import DqopsError, describe
from dqops.settings import load_settings
from dqops.settings.yaml_file import FileError
from dqops.stages import doctor
from dqops.stages.doctor import Diagnosis

COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


@click.command("doctor")
@click.option("--send-test", is_flag=True, help="Send a test message to each alert channel.")
@with_invocation
def command(cli: Invocation, send_test: bool) -> None:
    results = list(_run_checks(cli, send_test and cli.persist))
    failed = any(each.status == "fail" for each in results)
    cli.report({"checks": results}, "\n".join(map(_text, results)), exit_code=COULD_NOT_WORK if failed else 0)


def _text(diagnosis: Diagnosis) -> str:
    status = click.style(diagnosis.status.ljust(5), fg=COLOURS[diagnosis.status])
    fix = f"\n{'':<23}→ {printable(diagnosis.fix)}" if diagnosis.fix else ""
    return f"{status}{diagnosis.subject:<17} {printable(diagnosis.detail)}{fix}"


def _run_checks(cli: Invocation, send_test: bool) -> Iterator[Diagnosis]:
    yield from doctor.check_project(cli.root)
    try:
        settings = load_settings(cli.root)
    except FileError:
        yield Diagnosis("the rest", "warn", "Not checked, because dqops.yaml is not valid.")
        return
    if airflow_is_set_up():
        load_airflow()
        from dqops.operators.doctor import check_airflow

        yield from check_airflow(cli.root, settings.schedule.assets)
    else:
        yield Diagnosis("airflow", "warn", "No Airflow is set up here.", "Set AIRFLOW_HOME to check its DAGs too.")
    try:
        ctx = cli.context(needs_schema=False)
        yield from doctor.check_channels(ctx, send_test=send_test)
        yield from doctor.check_engines(ctx)
        yield from doctor.check_warehouse(ctx)
    except (DqopsError, psycopg.Error) as error:
        source = "--dsn or DQOPS_DSN" if cli.dsn else "the connection dqops_warehouse"
        fix = f"Check {source}, and that its login has CONNECT on the database."
        yield Diagnosis("warehouse", "fail", describe(error), fix)
