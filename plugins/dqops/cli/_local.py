"""What `demo` and `up` share: run the chain on a local Airflow, show the results, and keep Airflow running."""

import logging
import signal
import time
from contextlib import suppress
from typing import Any

import click

from dqops.cli._invocation import COULD_NOT_WORK, Invocation
from dqops.cli._text import findings_text
from dqops.core.context import Context
from dqops.findings.alerts.outbox import sent_messages
from dqops.findings.triage import open_findings
from dqops.integrations.local.airflow import USER, VIEWER, LocalAirflow
from dqops.stages import CHAIN

once = click.option("--once", is_flag=True, help="Stop when the chain has run.")
port = click.option("--port", default=8080, show_default=True, help="Airflow's port. If it is taken, a free one.")


def print_status(text: str) -> None:
    click.secho(text, err=True, dim=True)


def take_over_terminal() -> None:
    """Treat a kill or a closed terminal as Ctrl-C, so that everything that was started is stopped. Log only errors."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    if not logging.getLogger("dqops").isEnabledFor(logging.INFO):
        logging.getLogger("dqops").setLevel(logging.ERROR)  # the findings are printed at the end


def run_chain(airflow: LocalAirflow, *, persist: bool) -> dict[str, str]:
    print_status("Running the chain through the scheduler:")
    states = {}
    for run in airflow.run_chain(CHAIN, {"persist": persist}):
        states[run["dag_id"]] = run["state"]
        print_status(f"  {run['dag_id']:<20}{run['state']}")
    return states


def report_and_wait(
    cli: Invocation, ctx: Context, airflow: LocalAirflow, states: dict[str, str], *, once: bool, **story: list[str]
) -> None:
    findings, alerts = open_findings(ctx), sent_messages(ctx, since=airflow.started_at)
    sections = {title: "\n".join(lines) for title, lines in story.items() if lines}
    sections |= {"Open findings": findings_text(findings), "The alert": "\n\n".join(alerts) or "Nothing new to tell."}
    document: dict[str, Any] = {"dags": states, "story": story, "findings": findings, "alerts": alerts}
    if not once:
        board = f"{airflow.url}/plugin/dqops"
        viewer = {"user": VIEWER, "password": airflow.read_password(VIEWER)}
        document |= {"url": board, "user": USER, "password": airflow.password, "viewer": viewer}
        sections["The board"] = (
            f"Log in as {USER}, password {airflow.password}. Ctrl-C stops everything.\n"
            f"To see it without values from the data, or buttons: {VIEWER}, password {viewer['password']}.\n{board}"
        )
    text = "\n".join(
        f"\n{click.style(f'── {title} '.ljust(80, '─'), bold=True)}\n{body}" for title, body in sections.items()
    )
    with suppress(KeyboardInterrupt):  # only from here on is Ctrl-C the way to end well
        cli.report(document, text, exit_code=COULD_NOT_WORK if once and "failed" in states.values() else 0)
        while not once:
            airflow.check_services()
            time.sleep(1)
