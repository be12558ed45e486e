"""Every test gets its own database on a real PostgreSQL, cloned from a migrated template.

The server is the embedded one, or the one that DQOPS_TEST_DSN names (as a superuser).
"""

import json
import os
import textwrap
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from uuid import uuid4

import psycopg
import pytest
import yaml
from click.testing import CliRunner
from hypothesis import HealthCheck, settings
from psycopg.rows import namedtuple_row

from dqops.cli import main
from dqops.core import schema
from dqops.core.context import Context
from dqops.core.database import Warehouse
from dqops.integrations.local.postgres import embedded_postgres
from dqops.loading.registry.register import Load, register
from dqops.messages.errors import failure
from dqops.settings import load_settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The tests that need a scheduler go to one worker, which starts it once."""
    for item in items:
        if "airflow" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("airflow"))


@pytest.fixture(scope="session", autouse=True)
def _isolated_environment(tmp_path_factory):
    """No test sees the developer's own Airflow, warehouse or AWS account."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("AIRFLOW", "AWS_", "DQOPS_")) and name != "DQOPS_TEST_DSN":
                patch.delenv(name)
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("AWS_ACCESS_KEY_ID", "testing")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "testing")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of outside test files, beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("../shared is absent")
    return SHARED


@pytest.fixture(scope="session")
def server_dsn():
    if dsn := os.environ.get("DQOPS_TEST_DSN"):
        yield dsn
    else:
        with embedded_postgres() as server:
            yield server.dsn()


@pytest.fixture(scope="session")
def new_database(server_dsn):
    @contextmanager
    def database(template="template0", name=None):
        name = name or f"dqops_test_{uuid4().hex[:12]}"
        with psycopg.connect(server_dsn, autocommit=True) as admin:
            admin.execute(f"create database {name} template {template}")
        yield f"{server_dsn.rpartition('/')[0]}/{name}"
        with psycopg.connect(server_dsn, autocommit=True) as admin:
            admin.execute(f"drop database {name} with (force)")

    return database


@pytest.fixture(scope="session")
def template(new_database):
    with new_database() as dsn:
        warehouse = Warehouse.from_dsn(dsn)
        schema.upgrade(warehouse)
        warehouse.close()
        yield dsn.rpartition("/")[2]


@pytest.fixture
def dsn(new_database, template):
    with new_database(template) as dsn:
        yield dsn


@pytest.fixture
def bare_dsn(new_database):
    """A database that dqops has never seen."""
    with new_database() as dsn:
        yield dsn


@pytest.fixture
def db(dsn):
    """Another client of the warehouse: autocommit, named-tuple rows."""
    with psycopg.connect(dsn, autocommit=True, row_factory=namedtuple_row) as connection:
        yield connection


@dataclass
class Inbox:
    """A channel that keeps what it is sent."""

    messages: list = field(default_factory=list)

    def send(self, text):
        self.messages.append(text)


@dataclass
class LocalClients:
    inbox: object = field(default_factory=Inbox)
    databases: dict = field(default_factory=dict)
    aws_endpoint: str | None = None
    language_model: object = None
    logins: dict = field(default_factory=dict)

    def database(self, conn_id):
        return Warehouse.from_dsn(self.databases[conn_id], writable=False)

    def address(self, conn_id):
        return self.databases[conn_id]

    def channel(self, destination):
        if destination.notifier:
            from dqops.integrations.notifier import NotifierChannel

            return NotifierChannel(destination.notifier, destination)
        return self.inbox

    def aws(self, service):
        import boto3

        assert self.aws_endpoint, "set project.clients.aws_endpoint to a local moto server"
        return boto3.client(service, endpoint_url=self.aws_endpoint)

    def login(self, conn_id):
        if conn_id not in self.logins:
            raise failure("portals.no_connection", conn_id=conn_id)
        return self.logins[conn_id]

    def model(self):
        return self.language_model

    def link(self, page):
        return None


@dataclass
class Project:
    """A project folder with its warehouse."""

    root: Path
    dsn: str
    clients: LocalClients = field(default_factory=LocalClients)
    warehouses: list = field(default_factory=list)

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def context(self, persist=True):
        """A context with dqops.yaml as it stands now."""
        self.warehouses.append(Warehouse.from_dsn(self.dsn, writable=persist))
        return Context(self.warehouses[-1], self.root, load_settings(self.root), self.clients)

    def cli(self, *arguments):
        """Run a command, and return click's result."""
        command = ["--project", self.root, "--dsn", self.dsn, *arguments]
        return CliRunner().invoke(main, [str(part) for part in command], catch_exceptions=False)

    def json(self, *arguments, exit_code=0):
        """Run a command with --json, check its exit code, and return the document."""
        result = self.cli(*arguments, "--json")
        assert result.exit_code == exit_code, result.output
        return json.loads(result.stdout)

    def state(self):
        """Every relation's shape and every table's contents, to show that something left no trace."""
        with psycopg.connect(self.dsn) as db:
            relations = db.execute(
                "select c.oid::regclass::text, c.relkind, c.oid, c.relnatts from pg_class c"
                " join pg_namespace n on n.oid = relnamespace where nspname !~ '^(pg_|information_schema)'"
            ).fetchall()
            digest = "select md5(string_agg(t::text, '' order by t::text)) from {} as t"
            return {
                name: (*shape, db.execute(digest.format(name)).fetchone() if kind in "r" else None)
                for name, kind, *shape in relations
            }


@pytest.fixture
def project_root(tmp_path):
    return tmp_path / "project"


@pytest.fixture
def project(project_root, dsn):
    project = Project(project_root, dsn)
    project.root.mkdir()
    yield project
    for warehouse in project.warehouses:
        warehouse.close()


@pytest.fixture
def ctx(project):
    return project.context()


@pytest.fixture
def mart(project):
    """Write a mart's file."""

    def write(name, sql, **keys):
        return project.write(f"marts/{name}.yaml", yaml.safe_dump({"id": name, "sql": sql, **keys}))

    return write


@pytest.fixture
def source(ctx, db):
    """Load a table as the user's own loader would, and register it."""

    def load(identity, table, query, **provenance):
        db.execute(f'create table raw."{table}" as {query}')
        db.execute("select pg_stat_force_next_flush()")  # or its rows could count later as a write
        register(ctx, [Load(identity, "raw", table, **provenance)])

    return load


@pytest.fixture
def build(project):
    """Run `dqops build`, and return each mart's result."""

    def run(*arguments, exit_code=0):
        return {each["id"]: each for each in project.json("build", *arguments, exit_code=exit_code)["marts"]}

    return run


@pytest.fixture
def role(db):
    """A role that is dropped afterwards: roles belong to the server, not to the test's database."""
    name = f"reader_{db.info.dbname}"
    db.execute(f"create role {name}")
    yield name
    db.execute(f"reset role; drop owned by {name}; drop role {name}")
