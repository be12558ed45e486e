"""The checks of `dqops doctor` on the project, the warehouse and the channels. Each problem comes with its fix."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from psycopg.errors import InsufficientPrivilege

from dqops.core import schema
from dqops.core.context import Context
from dqops.core.database import Tx, scalar
from dqops.core.queries import queries
from dqops.core.resources import name_of
from dqops.messages.errors import DqopsError, describe
from dqops.quality.contracts.files import contract_files
from dqops.quality.dbt.problems import check_artifacts
from dqops.quality.dbt.state import Artifacts, State, merge_state, read_artifacts, read_state
from dqops.quality.monitors import servers
from dqops.sql.names import Relation
from dqops.stages.lint import lint_files, project_files

SQL = queries("stages/doctor")
OLDEST_POSTGRES = 15
TEST_MESSAGE = "dqops: this is a test, sent by `dqops doctor`. Alerts will arrive here."


@dataclass(frozen=True)
class Diagnosis:
    subject: str
    status: Literal["ok", "warn", "fail"]
    detail: str
    fix: str = ""


def check_project(root: Path) -> Iterator[Diagnosis]:
    files = project_files(root)
    problems = lint_files(files)
    for problem in problems:
        yield Diagnosis("project", "fail", problem, "Correct the file.")
    if not files:
        fix = "Set DQOPS_PROJECT, or run `dqops init`."
        yield Diagnosis("project", "warn", f"{root.resolve()} has no dqops files.", fix)
    elif not problems:
        yield Diagnosis("project", "ok", f"Every file in {root.resolve()} is valid ({len(files)}).")


def check_warehouse(ctx: Context) -> Iterator[Diagnosis]:
    with ctx.warehouse.read() as tx:
        major, login = tx.info.server_version // 10_000, f"{tx.info.user}@{tx.info.host}/{tx.info.dbname}"
    if major < OLDEST_POSTGRES:
        yield Diagnosis("warehouse", "fail", f"PostgreSQL {major} is too old.", f"Use {OLDEST_POSTGRES} or later.")
        return
    yield Diagnosis("warehouse", "ok", f"PostgreSQL {major}, as {login}")
    version = _check_schema_version(ctx)
    artifacts = read_artifacts(ctx) if ctx.settings.dbt else Artifacts()
    with ctx.warehouse.read() as tx:
        registered = [Relation(*row) for row in tx.execute(SQL["live_tables"])] if version.status == "ok" else []
        tables = registered + _contract_tables(ctx) + _dbt_tables(artifacts)
        problems = [
            *_check_login(tx),
            *_check_write_access(tx),
            *_check_read_access(tx, ["raw", *ctx.settings.watch], tables),
        ]
        fine = Diagnosis("privileges", "ok", "It can create its tables, and read those that it checks.")
        yield from problems or [fine]
        yield from _check_configured_names(tx, ctx)
    yield version
    if ctx.settings.dbt:
        yield from _check_dbt(ctx, artifacts, ctx.settings.dbt.max_age_hours, has_state=version.status == "ok")


def check_engines(ctx: Context) -> Iterator[Diagnosis]:
    """Open the engine of each watched server and each contract that is not on PostgreSQL, and look for its tables."""
    resources = list(servers.list_resources(ctx))
    with servers.open_sources(ctx, resources) as opened:
        yield from (Diagnosis("watch", "fail", f"{name_of(each)}: {why}") for each, why in opened.problems.items())
        if resources and not opened.problems:
            yield Diagnosis("watch", "ok", f"Every relation of watch_servers can be read ({len(resources)}).")
    for contract in (each for each in contract_files(ctx)[0] if each.other_engine):
        from dqops.quality.contracts.other_engines import find_problems  # sqlglot is slow to import

        problems = [str(problem) for problem in find_problems(ctx, contract)]
        yield from (Diagnosis("engine", "fail", f"{contract.id}: {problem}") for problem in problems)
        if not problems:
            yield Diagnosis("engine", "ok", f"{contract.id}: every table of the server {contract.server} is there.")


def check_channels(ctx: Context, *, send_test: bool) -> Iterator[Diagnosis]:
    diagnoses = list(_check_each_channel(ctx, send_test))
    fix = "Add the connection dqops_telegram, or a notifier under alerts.channels in dqops.yaml."
    yield from diagnoses or [Diagnosis("alerts", "warn", "Alerts go only to the log and the board.", fix)]


def _check_each_channel(ctx: Context, send_test: bool) -> Iterator[Diagnosis]:
    for name, destination in ctx.settings.alerts.destinations.items():
        subject = f"channel {name}"
        try:
            channel = ctx.clients.channel(destination)
            if channel and send_test:
                channel.send(TEST_MESSAGE)
                yield Diagnosis(subject, "ok", "It accepted a test message.")
            elif channel:
                yield Diagnosis(subject, "ok", "It is declared. --send-test tries it.")
        except DqopsError as error:
            yield Diagnosis(subject, "fail", str(error), "Correct its connection, or its entry in dqops.yaml.")


def _check_schema_version(ctx: Context) -> Diagnosis:
    try:
        schema.require_current(ctx.warehouse)
    except DqopsError as error:
        return Diagnosis("schema", "fail", str(error))
    except InsufficientPrivilege as error:
        return Diagnosis("schema", "fail", describe(error), "Use the login that ran `dqops db upgrade`.")
    return Diagnosis("schema", "ok", f"version {schema.latest_version()}")


def _check_dbt(
    ctx: Context, artifacts: Artifacts, max_age_hours: float | None, *, has_state: bool
) -> Iterator[Diagnosis]:
    with ctx.warehouse.read() as tx:
        state = merge_state(tx, read_state(tx) if has_state else State({}, {}), artifacts)
    if manifest := artifacts.manifest:
        counts = ", ".join(f"{kind}s {len(manifest.of_kind(kind))}" for kind in ("model", "snapshot", "source", "test"))
        yield Diagnosis("dbt", "ok", f"Project {manifest.project}, dbt {manifest.dbt_version}: {counts}")
    for problem in check_artifacts(artifacts, state, max_age_hours, datetime.now(UTC)):
        reason = problem.message
        yield Diagnosis("dbt", "fail" if problem.severity == "critical" else "warn", reason.text(), reason.remedy())


def _dbt_tables(artifacts: Artifacts) -> list[Relation]:
    nodes = artifacts.manifest.of_kind("model", "snapshot", "source") if artifacts.manifest else []
    return [node.relation for node in nodes if node.relation]


def _contract_tables(ctx: Context) -> list[Relation]:
    """The tables that contracts check through the warehouse's connection."""
    contracts, _ = contract_files(ctx)
    here = [contract for contract in contracts if contract.is_in_warehouse(ctx.settings.contracts)]
    return [each.relation for contract in here for each in contract.objects]


def _check_login(tx: Tx) -> Iterator[Diagnosis]:
    if fix := scalar(tx, SQL["one_connection"]):
        yield Diagnosis("privileges", "fail", "The login may open one connection, and alerts need two.", fix)


def _check_write_access(tx: Tx) -> Iterator[Diagnosis]:
    for row in tx.execute(SQL["lacking_privileges"], {"ours": list(schema.SCHEMAS)}):
        yield Diagnosis("privileges", "fail", row.problem, row.fix)


def _check_read_access(tx: Tx, whole_schemas: list[str], relations: list[Relation]) -> Iterator[Diagnosis]:
    named = {
        "schemas": [relation.schema for relation in relations],
        "tables": [relation.name for relation in relations],
    }
    for row in tx.execute(SQL["owners"], {"whole": whole_schemas, **named}):
        if row.unreadable:
            problem = f"The login cannot read {row.unreadable} of the relations in schema {row.schema_name}."
            yield Diagnosis("privileges", "fail", problem, f"{row.grant_now} {row.grant_later}")
        elif not row.reads_new_tables:
            problem = f"The login will lose its access to a table in {row.schema_name} when {row.owner} replaces it."
            yield Diagnosis("privileges", "warn", problem, row.grant_later)


def _check_configured_names(tx: Tx, ctx: Context) -> Iterator[Diagnosis]:
    """Report the schemas and roles that dqops.yaml names but the warehouse lacks."""
    for (name,) in tx.execute(queries("marts/audit/facts")["missing_schemas"], {"watch": list(ctx.settings.watch)}):
        yield Diagnosis("watch", "warn", f"The watched schema {name} does not exist.", "Create it, or correct watch.")
    for role in scalar(tx, queries("marts/catalog")["unknown_roles"], {"roles": list(ctx.settings.reader_roles)}):
        fix = "Create it, or correct reader_roles."
        yield Diagnosis("privileges", "fail", f"The reader role {role} does not exist.", fix)
