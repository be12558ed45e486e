"""Fixtures: one real Airflow, with its scheduler, for many tests. Each gets its project and warehouse anew."""

import shutil
from pathlib import Path
from uuid import uuid4

import pytest

from bot_api import bot_api
from dqops.core.paths import DAGS
from dqops.integrations.local.airflow import local_airflow
from dqops.integrations.local.connection import warehouse_variable

WAREHOUSE = f"dqops_test_{uuid4().hex[:12]}"


@pytest.fixture(scope="session")
def airflow_home(tmp_path_factory):
    return tmp_path_factory.mktemp("airflow")


@pytest.fixture(scope="session")
def bot():
    with bot_api() as api:
        yield api


@pytest.fixture(scope="session")
def running_airflow(airflow_home, server_dsn, new_database, bot):
    """It has the suite's DAGs, and those of tests/airflow/dags."""
    for folder in (DAGS, Path(__file__).with_name("airflow") / "dags"):
        shutil.copytree(folder, airflow_home / "dags", dirs_exist_ok=True)
    with new_database() as metadata:
        environment = warehouse_variable(f"{server_dsn.rpartition('/')[0]}/{WAREHOUSE}") | {
            "DQOPS_PROJECT": str(airflow_home / "project"),
            "AIRFLOW__CORE__DAGS_FOLDER": str(airflow_home / "dags"),
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": "admin:admin,editor:user,viewer:viewer",
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": metadata.replace("postgresql:", "postgresql+psycopg:"),
            "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "3600",
            "AIRFLOW_CONN_DQOPS_TELEGRAM": bot.connection(),
        }
        (airflow_home / "project").mkdir(exist_ok=True)
        with local_airflow(airflow_home, environment, port=0) as started:
            started.wait_until_ready()
            started.metadata_dsn = metadata
            yield started


@pytest.fixture
def airflow(running_airflow, project, bot):
    bot.messages.clear()
    dags = running_airflow.get("dags", limit=100)["dags"]
    yield running_airflow
    for dag in dags:
        if dag["scheduling_state"] != "active":  # or its schedule could run into a later test
            running_airflow.set_paused(dag["dag_id"], True)


@pytest.fixture
def project_root(airflow_home):
    shutil.rmtree(airflow_home / "project", ignore_errors=True)
    return airflow_home / "project"


@pytest.fixture
def dsn(new_database, template):
    with new_database(template, name=WAREHOUSE) as dsn:
        yield dsn


@pytest.fixture
def xcom(airflow):
    """A task's return value in a run."""

    def read(run, task_id):
        task = f"dags/{run['dag_id']}/dagRuns/{run['dag_run_id']}/taskInstances/{task_id}"
        return airflow.get(f"{task}/xcomEntries/return_value")["value"]

    return read


@pytest.fixture
def task_logs(airflow):
    """Everything that the tasks of a run logged."""

    def read(run):
        folder = airflow.home / "logs" / f"dag_id={run['dag_id']}" / f"run_id={run['dag_run_id']}"
        return "".join(path.read_text() for path in folder.rglob("*.log"))

    return read
