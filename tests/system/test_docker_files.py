"""The Dockerfile's steps and compose.yaml's services, run without Docker.

A folder stands for each container's disk, a virtual environment for the base image, and the embedded PostgreSQL for
postgres:18. Host names become loopback addresses.
"""

import json
import os
import shutil
import subprocess
from contextlib import ExitStack

import httpx
import pytest
import yaml

from dqops.core.paths import DAGS, SHIPPED
from dqops.integrations.local.airflow import LocalAirflow, stop_with_descendants
from dqops.integrations.local.ports import free_port
from dqops.integrations.local.postgres import embedded_postgres
from dqops.stages import CHAIN
from installing import environment_with, run

HOME = "/opt/airflow"


def replaced(text, names):
    for name, value in names.items():
        text = text.replace(name, str(value))
    return text


@pytest.fixture
def image(tmp_path):
    """The environment that the Dockerfile leaves, built from what is committed."""
    run("git", "clone", SHIPPED, tmp_path / "context")
    for pattern in (SHIPPED / ".dockerignore").read_text().split():
        for path in list((tmp_path / "context").glob(pattern)):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    (tmp_path / "image" / "dags").mkdir(parents=True)
    (tmp_path / "build").mkdir()
    paths = {"/tmp/": f"{tmp_path}/build/", HOME: tmp_path / "image"}
    env = os.environ | {"AIRFLOW_HOME": str(tmp_path / "image")}
    for line in replaced((SHIPPED / "Dockerfile").read_text(), paths).splitlines():
        match line.split():
            case ["FROM", base]:
                airflow = f"apache-airflow[amazon,celery,fab,postgres]=={base.partition(':')[2]}"
                env["PATH"] = f"{environment_with(tmp_path / 'venv', 'pip', airflow)}:{env['PATH']}"
            case ["COPY", *_, source, target]:
                run("cp", "-r", source, target, cwd=tmp_path / "context")
            case ["ENV", setting]:
                env.update([setting.split("=")])
            case ["RUN", *_]:
                run("sh", "-c", line.removeprefix("RUN "), env=env)
            case other:
                assert not other or other[0] == "#", line
    run("pip", "check", env=env)
    return env


def test_the_services_run_the_chain(image, tmp_path):
    port, shared, project = free_port(), tmp_path / "image" / "shared", tmp_path / "image" / "project"
    (project / "marts").mkdir()
    (project / "marts" / "sales.yaml").write_text("{id: sales, sql: \"select '1,5' as amount\"}")
    with embedded_postgres() as postgres, ExitStack() as stack:
        names = {
            "${POSTGRES_PASSWORD}@postgres:5432": f"{postgres.password}@127.0.0.1:{postgres.port}",
            "localhost:8080": f"127.0.0.1:{port}",
            "api:8080": f"127.0.0.1:{port}",
            f"{HOME}/shared": shared,
        }
        services = yaml.safe_load(replaced((SHIPPED / "compose.yaml").read_text(), names))["services"]
        postgres.create_database(services["postgres"]["environment"]["POSTGRES_DB"])

        def container(name):
            """Each has an Airflow home of its own. Only the volumes are shared."""
            shutil.copytree(tmp_path / "image" / "dags", tmp_path / name / "dags", dirs_exist_ok=True)
            own = {"AIRFLOW_HOME": str(tmp_path / name), "AIRFLOW__CORE__DAGS_FOLDER": str(tmp_path / name / "dags")}
            loopback = {"AIRFLOW__API__HOST": "127.0.0.1", "AIRFLOW__API__PORT": str(port)}
            return image | services[name]["environment"] | own | loopback

        def start(name):
            with (tmp_path / f"{name}.log").open("wb") as log:
                process = subprocess.Popen(services[name]["command"], env=container(name), stdout=log, stderr=log)
            stack.callback(stop_with_descendants, [process])
            airflow.services[name] = process

        run(*services["setup"]["command"], env=container("setup"))
        url, dag_ids = f"http://127.0.0.1:{port}", {path.stem for path in DAGS.glob("*.py")}
        api = stack.enter_context(httpx.Client(base_url=url, timeout=60, trust_env=False))
        airflow = LocalAirflow(tmp_path, url, "", api, dag_ids, container("api"))
        start("api")
        start("dag-processor")
        healthy = services["api"]["healthcheck"]["test"][1:]
        airflow.wait("the API to be healthy", lambda: subprocess.call(healthy) == 0)
        start("scheduler")
        airflow.password = json.loads((shared / "passwords.json").read_text())["admin"]
        airflow.wait_until_ready()

        assert [stage["state"] for stage in airflow.run_chain(CHAIN)] == ["success"] * len(CHAIN)
        assert "mart::sales" in api.get("/dqops/findings").text
        secret = {"connection_id": "mail", "conn_type": "smtp", "password": "from another service"}
        api.post("/api/v2/connections", json=secret).raise_for_status()
        assert "from another service" in run(
            "airflow", "connections", "export", "-", "--file-format", "json", env=container("scheduler")
        )
