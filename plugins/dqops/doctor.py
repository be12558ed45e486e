"""Is dqops set up to do its work? Each diagnosis that is not well says how to fix it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dqops.core import schema
from dqops.core.context import Context
from dqops.core.database import scalar
from dqops.core.errors import DqopsError
from dqops.core.queries import queries
from dqops.lint import lint_files, project_files

SQL = queries("doctor/doctor")
OLDEST_POSTGRES = 15
TEST_MESSAGE = "dqops: this is a test, sent by `dqops doctor`. Alerts will arrive here."


@dataclass(frozen=True)
class Diagnosis:
    subject: str
    status: Literal["ok", "warn", "fail"]
    detail: str
    fix: str = ""


def project(root: Path) -> Iterator[Diagnosis]:
    files = project_files(root)
    problems = lint_files(files)
    for problem in problems:
        yield Diagnosis("project", "fail", problem, "Correct the file.")
    if not files:
        yield Diagnosis(
            "project", "warn", f"{root.resolve()} has no dqops files.", "Set DQOPS_PROJECT, or run `dqops init`."
        )
    elif not problems:
        yield Diagnosis("project", "ok", f"{len(files)} valid files in {root.resolve()}")


def warehouse(ctx: Context) -> Iterator[Diagnosis]:
    with ctx.warehouse.read() as tx:
        major, login = tx.info.server_version // 10_000, f"{tx.info.user}@{tx.info.host}/{tx.info.dbname}"
        params = {"ours": list(schema.SCHEMAS), "watch": list(ctx.settings.watch)}
        lacking = tx.execute(SQL["lacking_privileges"], params).fetchall()
        unknown_roles = scalar(
            tx, queries("marts/catalog")["unknown_roles"], {"roles": list(ctx.settings.reader_roles)}
        )
    if major < OLDEST_POSTGRES:
        yield Diagnosis("warehouse", "fail", f"PostgreSQL {major} is too old.", f"Use {OLDEST_POSTGRES} or later.")
    else:
        yield Diagnosis("warehouse", "ok", f"PostgreSQL {major}, as {login}")
    yield from (Diagnosis("privileges", "fail", row.problem, row.fix) for row in lacking)
    for role in unknown_roles:
        yield Diagnosis(
            "privileges", "fail", f"The reader role {role} does not exist.", "Create it, or correct reader_roles."
        )
    if not lacking and not unknown_roles:
        yield Diagnosis("privileges", "ok", "It can create its tables, and read the watched schemas.")
    try:
        schema.require_current(ctx.warehouse)
        yield Diagnosis("schema", "ok", f"version {schema.latest_version()}")
    except DqopsError as error:
        yield Diagnosis("schema", "fail", str(error))


def channels(ctx: Context, *, send_test: bool) -> Iterator[Diagnosis]:
    reachable = False
    for name, destination in ctx.settings.alerts.destinations.items():
        try:
            channel = ctx.clients.channel(destination)
            if channel and send_test:
                channel.send(TEST_MESSAGE)
        except DqopsError as error:
            yield Diagnosis(
                f"channel {name}", "fail", str(error), "Correct its connection, or its entry in dqops.yaml."
            )
            continue
        if channel:
            reachable = True
            detail = "It accepted a test message." if send_test else "It is set up. --send-test tries it."
            yield Diagnosis(f"channel {name}", "ok", detail)
    if not reachable:
        fix = "Add the connection dqops_telegram, or a notifier under alerts.channels in dqops.yaml."
        yield Diagnosis("alerts", "warn", "Alerts go only to the log and the board.", fix)
