"""A private Airflow on loopback: its API server, DAG processor and scheduler, driven through the REST API."""

import json
import os
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import httpx
import psutil

from dqops.core.paths import DAGS
from dqops.integrations.local.ports import free_port
from dqops.messages import Message, message
from dqops.messages.errors import failure

T = TypeVar("T")
USER, VIEWER = "admin", "viewer"
PASSWORDS = "simple_auth_manager_passwords.json.generated"  # Airflow adds one for each user that lacks it
# Not `standalone`: its log servers listen on every interface, and it takes twice as long to start.
SERVICES = (("api-server",), ("dag-processor",), ("scheduler", "--skip-serve-logs"))


@dataclass
class LocalAirflow:
    home: Path
    url: str
    password: str
    api: httpx.Client
    dag_ids: set[str]
    environment: Mapping[str, str]
    """The environment variables that point an `airflow` or `dqops` command at this Airflow."""
    services: dict[str, subprocess.Popen[bytes]] = field(default_factory=dict)
    longest_run_seconds: float = 600
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))

    def read_password(self, user: str) -> str:
        return str(json.loads((self.home / PASSWORDS).read_text())[user])

    def get(self, path: str, **params: Any) -> Any:
        return self.api.get(f"/api/v2/{path}", params=params).raise_for_status().json()

    def set_paused(self, dag_id: str, paused: bool) -> None:
        self.api.patch(f"/api/v2/dags/{dag_id}", json={"is_paused": paused}).raise_for_status()

    def unpause_all(self) -> None:
        for dag_id in self.dag_ids:
            self.set_paused(dag_id, False)

    def trigger(self, dag_id: str, conf: Mapping[str, Any] | None = None) -> str:
        """Start a run and return its id. A paused DAG runs once and pauses again, so its schedule starts no other."""
        drain = self.get(f"dags/{dag_id}")["scheduling_state"] != "active"
        run = {"logical_date": None, "conf": conf or {}, "drain_dag": drain}
        started = self.api.post(f"/api/v2/dags/{dag_id}/dagRuns", json=run)
        return str(started.raise_for_status().json()["dag_run_id"])

    def run(self, dag_id: str, conf: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """Trigger a DAG, and return its run once that has ended."""
        run_id = self.trigger(dag_id, conf)
        return self.wait_for_run(dag_id, lambda run: run["dag_run_id"] == run_id)

    def run_chain(self, stages: tuple[str, ...], conf: Mapping[str, Any] | None = None) -> Iterator[dict[str, Any]]:
        """Trigger the first stage, and yield each stage's run as the scheduler ends it."""
        run = self.run(f"dqops_{stages[0]}", conf)
        yield run
        for stage in stages[1:]:
            run = self._wait_for_next_run(run, f"dqops_{stage}")
            yield run

    def wait_for_run(self, dag_id: str, wanted: Callable[[dict[str, Any]], bool]) -> dict[str, Any]:
        def find_ended_run() -> dict[str, Any] | None:
            runs = self.get(f"dags/{dag_id}/dagRuns", state=["success", "failed"], order_by="-id")["dag_runs"]
            return next(filter(wanted, runs), None)

        return self.wait(message("local.dag_run", dag=dag_id), find_ended_run, seconds=self.longest_run_seconds)

    def wait(self, what: Message | str, result: Callable[[], T | None], seconds: float = 300) -> T:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self.check_services()
            with suppress(httpx.TransportError):
                if found := result():
                    return found
            time.sleep(0.5)
        raise failure("local.timed_out", what=what, path=self.home)

    def check_services(self) -> None:
        for name, process in self.services.items():
            if process.poll() is not None:
                raise failure("local.service_stopped", service=name, log=_last_lines(self.home / f"{name}.log"))

    def wait_until_ready(self) -> None:
        self.wait(message("local.api_server"), self._log_in)
        self.wait(message("local.dag_parsing"), self._has_parsed_dags)

    def _wait_for_next_run(self, previous: dict[str, Any], dag_id: str) -> dict[str, Any]:
        def follows(run: dict[str, Any]) -> bool:
            events = self.get(f"dags/{dag_id}/dagRuns/{run['dag_run_id']}/upstreamAssetEvents")["asset_events"]
            return any(event["source_run_id"] == previous["dag_run_id"] for event in events)

        source = {"source_dag_id": previous["dag_id"], "source_run_id": previous["dag_run_id"]}
        if not self.get("assets/events", **source)["asset_events"]:
            raise failure("local.chain_stopped", previous=previous["dag_id"], dag=dag_id, path=self.home)
        return self.wait_for_run(dag_id, follows)

    def _log_in(self) -> bool:
        answer = self.api.post("/auth/token", json={"username": USER, "password": self.password})
        if answer.is_success:
            self.api.headers["Authorization"] = f"Bearer {answer.json()['access_token']}"
        return answer.is_success

    def _has_parsed_dags(self) -> bool:
        if errors := self.get("importErrors")["import_errors"]:
            raise failure("local.dag_broken", file=errors[0]["filename"], error=errors[0]["stack_trace"])
        parsed = {dag["dag_id"] for dag in self.get("dags", limit=100)["dags"]}
        return parsed >= self.dag_ids


@contextmanager
def local_airflow(home: Path, environment: Mapping[str, str], port: int = 8080) -> Iterator[LocalAirflow]:
    """Start Airflow, without waiting for it, and stop it on exit. `environment` adds to its settings."""
    home.mkdir(parents=True, exist_ok=True, mode=0o700)
    passwords = home / PASSWORDS
    if not passwords.exists():
        passwords.write_text(json.dumps({USER: secrets.token_urlsafe(9)}))
    url = f"http://127.0.0.1:{free_port(port)}"
    # Another Airflow's database and connections must not leak in.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("AIRFLOW", "_AIRFLOW"))}
    env = inherited | _settings(home, url) | dict(environment)

    processes: list[subprocess.Popen[bytes]] = []
    with ExitStack() as stack:
        stack.callback(stop_with_descendants, processes)

        def start(*command: str) -> subprocess.Popen[bytes]:
            with (home / f"{command[0]}.log").open("wb") as log:
                process = subprocess.Popen(
                    [sys.executable, "-m", "airflow", *command], env=env, stdout=log, stderr=log, start_new_session=True
                )
            processes.append(process)
            return process

        if start("db", "migrate").wait():
            raise failure("local.airflow_database_failed", log=_last_lines(home / "db.log"))
        api = stack.enter_context(httpx.Client(base_url=url, timeout=60, trust_env=False))
        services = {command[0]: start(*command) for command in SERVICES}
        dag_ids = {path.stem for path in Path(env["AIRFLOW__CORE__DAGS_FOLDER"]).glob("*.py")}
        yield LocalAirflow(home, url, json.loads(passwords.read_text())[USER], api, dag_ids, env, services)


def _settings(home: Path, url: str) -> dict[str, str]:
    return {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__API__HOST": "127.0.0.1",
        "AIRFLOW__API__PORT": url.rpartition(":")[2],
        "AIRFLOW__API__BASE_URL": url,
        "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{url}/execution/",
        "AIRFLOW__CORE__DAGS_FOLDER": str(DAGS),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__CORE__PARALLELISM": "4",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": f"{USER}:admin,{VIEWER}:viewer",
        "AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "300",
        "AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.2",
    }


def stop_with_descendants(processes: list[subprocess.Popen[bytes]]) -> None:
    """Stop processes and their descendants. Signalling the process group would miss task workers, which leave it."""
    running = [psutil.Process(process.pid) for process in processes if process.poll() is None]
    family = [*running, *(child for parent in running for child in parent.children(recursive=True))]
    for stop in (psutil.Process.terminate, psutil.Process.kill):
        for member in family:
            with suppress(psutil.NoSuchProcess):
                stop(member)
        _, family = psutil.wait_procs(family, timeout=3)
    for process in processes:
        process.wait()


def _last_lines(log: Path) -> str:
    return "\n".join(log.read_text(errors="replace").splitlines()[-15:])
