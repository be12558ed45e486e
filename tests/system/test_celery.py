"""dqops on CeleryExecutor, with two workers that share nothing but the warehouse, Redis, S3 and SQS."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import boto3
import psutil
import psycopg
import pytest

from dqops.core.paths import SHIPPED
from dqops.demo.story import demo_context, prepare
from dqops.integrations.local.airflow import LocalAirflow, local_airflow
from dqops.integrations.local.connection import warehouse_variable
from dqops.integrations.local.ports import free_port
from dqops.stages import CHAIN
from local_aws import aws_connection, local_aws

SETTINGS = """
scale: {{units_per_task: 3, max_tasks: 2}}
intake: {{evidence: "s3://dqops/evidence"}}
submissions: {{inbox: "s3://dqops/inbox", reports: "s3://dqops/reports", queue: "{queue}", queue_wait_seconds: 0}}
"""
FINDINGS = "select resource_id, detector, finding_key, severity from dqops.open_findings order by 1, 2, 3"
JOBS = "select name, state, errors, warnings from dqops.submission_jobs where submission_id = %s order by name"
FILES = {"accounts": "accounts.csv", "lines": "lines.csv"}
WORKERS = ("one", "two")
POOL = "dqops"


@dataclass
class Cluster:
    airflow: LocalAirflow
    folder: Path
    s3: object
    alone: psycopg.Connection
    """A copy of the warehouse, in which single processes did the same work."""
    shared: psycopg.Connection
    queued: list

    def pools(self, run, task_id):
        """The pool of each of a task's mapped instances."""
        tasks = self.airflow.get(f"dags/{run['dag_id']}/dagRuns/{run['dag_run_id']}/taskInstances", task_id=task_id)
        return [task["pool"] for task in tasks["task_instances"] if task["map_index"] >= 0]

    def keys(self, prefix):
        return [each["Key"] for each in self.s3.list_objects_v2(Bucket="dqops", Prefix=prefix).get("Contents", [])]

    def jobs(self, submission):
        return self.shared.execute(JOBS, [submission]).fetchall()

    def jobs_alone(self):
        """The demo's first submission has the same files."""
        [(first,)] = self.alone.execute("select min(id) from dqops.submissions")
        return self.alone.execute(JOBS, [first]).fetchall()


def dqops(root, dsn, *arguments, environment=None):
    command = [sys.executable, "-m", "dqops", "--dsn", dsn, *arguments, "--json"]
    return json.loads(subprocess.run(command, cwd=root, env=environment, check=True, stdout=subprocess.PIPE).stdout)


def background(stack, command, **options):
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT, **options)

    @stack.callback
    def stop():
        for each in (*process.children(recursive=True), process):
            with suppress(psutil.NoSuchProcess):
                each.kill()


def start_worker(stack, airflow, home, project):
    shutil.copytree(project, home / "project", ignore=shutil.ignore_patterns(".dqops"))
    own = {"AIRFLOW_HOME": str(home), "DQOPS_PROJECT": str(home / "project"), "TMPDIR": str(home)}
    worker = ["celery", "worker", "--concurrency=1", "--skip-serve-logs", f"--celery-hostname={home.name}"]
    background(stack, [sys.executable, "-m", "airflow", *worker], env={**airflow.environment, **own})


@pytest.fixture(scope="module")
def cluster(new_database, tmp_path_factory):
    assert shutil.which("redis-server"), "this test needs Redis"
    folder = tmp_path_factory.mktemp("celery")
    root = folder / "project"
    with ExitStack() as stack:
        evening, metadata = stack.enter_context(new_database()), stack.enter_context(new_database())
        with demo_context(evening, root) as ctx:
            prepare(ctx, stack)
        shop = (root / "contracts" / "shop.odcs.yaml").read_text()
        (root / "contracts" / "outlet.odcs.yaml").write_text(shop.replace("\nid: shop\n", "\nid: outlet\n"))
        alone, shared = (stack.enter_context(new_database(evening.rpartition("/")[2])) for _ in range(2))
        dqops(root, alone, "contracts", "dispatch")
        dqops(root, alone, "run")

        endpoint, redis = stack.enter_context(local_aws()), free_port()
        background(stack, ["redis-server", "--bind", "127.0.0.1", "--port", str(redis), "--save", ""], cwd=folder)
        s3, sqs = (boto3.client(service, endpoint_url=endpoint) for service in ("s3", "sqs"))
        s3.create_bucket(Bucket="dqops")
        for file in (SHIPPED / "submissions" / "budget").iterdir():
            s3.upload_file(str(file), "dqops", f"inbox/{file.name}")
        with (root / "dqops.yaml").open("a") as settings:
            settings.write(SETTINGS.format(queue=sqs.create_queue(QueueName="submissions")["QueueUrl"]))

        environment = warehouse_variable(shared) | {
            "DQOPS_PROJECT": str(root),
            "AIRFLOW__CORE__EXECUTOR": "CeleryExecutor",
            "AIRFLOW__CELERY__BROKER_URL": f"redis://127.0.0.1:{redis}/0",
            "AIRFLOW__CELERY__RESULT_BACKEND": f"redis://127.0.0.1:{redis}/1",
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": metadata.replace("postgresql:", "postgresql+psycopg:"),
            "AIRFLOW__DQOPS__POOL": POOL,
            "AIRFLOW_CONN_DQOPS_AWS": aws_connection(endpoint),
        }
        airflow = stack.enter_context(local_airflow(folder / "airflow", environment, port=0))
        for name in WORKERS:
            start_worker(stack, airflow, folder / name, root)
        send = ["submit", "--contract=budget", "--queue", *(f"{k}=s3://dqops/inbox/{v}" for k, v in FILES.items())]
        queued = [dqops(root, shared, *send, environment=airflow.environment)["job_id"] for _ in range(2)]
        airflow.wait_until_ready()
        # Until now the first scheduled run has waited, so it finds both messages.
        airflow.api.post("/api/v2/pools", json={"name": POOL, "slots": 2}).raise_for_status()
        warehouses = (stack.enter_context(psycopg.connect(dsn, autocommit=True)) for dsn in (alone, shared))
        yield Cluster(airflow, folder, s3, *warehouses, queued)


def test_the_schedule_takes_submissions_from_the_queue(cluster):
    def is_first(run):
        return run["run_type"] == "scheduled" and len(cluster.pools(run, "validate")) > 1

    run = cluster.airflow.wait_for_run("dqops_submission", is_first)
    cluster.airflow.set_paused("dqops_submission", True)  # its polls would take turns from the other tests
    assert (run["state"], cluster.pools(run, "validate")) == ("success", [POOL, POOL])
    assert [cluster.jobs(each) for each in cluster.queued] == [cluster.jobs_alone()] * 2


def test_workers_share_a_submissions_files_from_the_inbox_and_report_to_s3(cluster):
    before = cluster.keys("reports/")
    run = cluster.airflow.run("dqops_submission", {"contract": "budget", "files": FILES})
    assert (run["state"], cluster.pools(run, "validate")) == ("success", [POOL, POOL])
    [(latest,)] = cluster.shared.execute("select max(id) from dqops.submissions")
    assert cluster.jobs(latest) == cluster.jobs_alone()
    reports = [cluster.s3.get_object(Bucket="dqops", Key=key) for key in cluster.keys("reports/") if key not in before]
    assert b"2026-02-30" in b"".join(report["Body"].read() for report in reports)


def test_contracts_and_the_chain_fan_out_and_find_what_one_process_does(cluster):
    contracts = cluster.airflow.run("dqops_contracts")
    runs = dict(zip(CHAIN, cluster.airflow.run_chain(CHAIN), strict=True))
    assert {run["state"] for run in (contracts, *runs.values())} == {"success"}
    assert cluster.pools(contracts, "dispatch") == [POOL, POOL]
    for stage in ("ingest", "expectations"):
        assert cluster.pools(runs[stage], stage) == [POOL, POOL]

    for name in WORKERS:
        assert list((cluster.folder / name / "logs").glob("dag_id=dqops_*")), f"worker {name} ran nothing"
        assert not (cluster.folder / name / "project" / ".dqops").exists()
    assert cluster.keys("evidence/")
    assert cluster.shared.execute(FINDINGS).fetchall() == cluster.alone.execute(FINDINGS).fetchall() != []
