"""Check the set-up, and say how to fix what is wrong.

Looks at the project's files, the warehouse, privileges, the schema version, the alert channels and, where Airflow is
set up, its connection, pool and DAGs.
"""

import sys
from collections.abc import Iterator
from contextlib import redirect_stdout

import click
import psycopg

from dqops import doctor
from dqops.cli._clients import airflow_is_set_up
from dqops.cli._invocation import COULD_NOT_WORK, Invocation, invoked
from dqops.cli._text import printable
from dqops.core.errors import DqopsError, describe
from dqops.core.yaml_file import FileError
from dqops.doctor import Diagnosis

COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


@click.command("doctor")
@click.option("--send-test", is_flag=True, help="Send a test message to each alert channel.")
@invoked
def command(cli: Invocation, send_test: bool) -> None:
    results = list(_diagnoses(cli, send_test and cli.persist))
    lines = []
    for each in results:
        lines.append(
            f"{click.style(each.status.ljust(5), fg=COLOURS[each.status])}{each.subject:<18}{printable(each.detail)}"
        )
        lines += [f"{'':<23}→ {printable(each.fix)}"] if each.fix else []
    failed = any(each.status == "fail" for each in results)
    cli.report({"checks": results}, "\n".join(lines), exit_code=COULD_NOT_WORK if failed else 0)


def _diagnoses(cli: Invocation, send_test: bool) -> Iterator[Diagnosis]:
    yield from doctor.project(cli.root)
    if airflow_is_set_up():
        with redirect_stdout(sys.stderr):
            from dqops.operators.doctor import airflow
        yield from airflow()
    else:
        yield Diagnosis("airflow", "warn", "No Airflow is set up here.", "Set AIRFLOW_HOME to check its DAGs too.")
    try:
        ctx = cli.context(needs_schema=False)
        yield from doctor.channels(ctx, send_test=send_test)
        yield from doctor.warehouse(ctx)
    except FileError:
        yield Diagnosis("warehouse", "warn", "Not checked, because dqops.yaml is not valid.")
    except (DqopsError, psycopg.Error) as error:
        yield Diagnosis(
            "warehouse", "fail", describe(error), "Check --dsn, DQOPS_DSN or the connection dqops_warehouse."
        )
