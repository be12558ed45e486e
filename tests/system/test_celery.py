"""The chain on CeleryExecutor, with two workers that share nothing but the warehouse, Redis and S3."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack

import boto3
import psutil
import psycopg
from moto.server import ThreadedMotoServer

from dqops.demo.story import demo_context, prepare
from dqops.local.airflow import local_airflow
from dqops.local.connection import warehouse_variable
from dqops.local.ports import free_port
from dqops.stages import CHAIN

SETTINGS = """
scale: {units_per_task: 2, max_tasks: 4}
intake: {evidence: "s3://dqops/evidence"}
"""
FINDINGS = "select resource_id, detector, finding_key, severity from dqops.open_findings order by 1, 2, 3"


def background(stack, command, **options):
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT, **options)
    stack.callback(lambda: [each.kill() for each in (*process.children(recursive=True), process)])


def test_two_workers_find_what_one_process_does(new_database, tmp_path):
    assert shutil.which("redis-server"), "this test needs Redis"
    with ExitStack() as stack:
        evening, metadata = stack.enter_context(new_database()), stack.enter_context(new_database())
        with demo_context(evening, tmp_path / "project") as ctx:
            prepare(ctx, stack)
        alone, shared = (stack.enter_context(new_database(evening.rpartition("/")[2])) for _ in range(2))
        subprocess.run([sys.executable, "-m", "dqops", "--dsn", alone, "run"], cwd=ctx.root, check=True)

        redis, s3_port = free_port(), free_port()
        background(stack, ["redis-server", "--bind", "127.0.0.1", "--port", str(redis), "--save", ""], cwd=tmp_path)
        moto = ThreadedMotoServer("127.0.0.1", s3_port, verbose=False)
        moto.start()
        stack.callback(moto.stop)
        s3 = boto3.client("s3", endpoint_url=f"http://127.0.0.1:{s3_port}")
        s3.create_bucket(Bucket="dqops")
        with (ctx.root / "dqops.yaml").open("a") as settings:
            settings.write(SETTINGS)

        environment = warehouse_variable(shared) | {
            "DQOPS_PROJECT": str(ctx.root),
            "AIRFLOW__CORE__EXECUTOR": "CeleryExecutor",
            "AIRFLOW__CELERY__BROKER_URL": f"redis://127.0.0.1:{redis}/0",
            "AIRFLOW__CELERY__RESULT_BACKEND": f"redis://127.0.0.1:{redis}/1",
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": metadata.replace("postgresql:", "postgresql+psycopg:"),
            "AIRFLOW__DQOPS__POOL": "dqops",
            "AIRFLOW_CONN_DQOPS_AWS": json.dumps({"conn_type": "aws", "extra": {"endpoint_url": s3.meta.endpoint_url}}),
        }
        airflow = stack.enter_context(local_airflow(tmp_path / "airflow", environment, port=0))
        for name in ("one", "two"):
            home = tmp_path / name
            shutil.copytree(ctx.root, home / "project", ignore=shutil.ignore_patterns(".dqops"))
            own = {"AIRFLOW_HOME": str(home), "DQOPS_PROJECT": str(home / "project"), "TMPDIR": str(home)}
            worker = ["celery", "worker", "--concurrency=1", "--skip-serve-logs", f"--celery-hostname={name}"]
            background(stack, [sys.executable, "-m", "airflow", *worker], env={**airflow.environment, **own})
        airflow.wait_until_ready()
        airflow.api.post("/api/v2/pools", json={"name": "dqops", "slots": 2}).raise_for_status()

        runs = list(airflow.run_chain(CHAIN))
        assert {run["state"] for run in runs} == {"success"}
        tasks = airflow.get(f"dags/dqops_ingest/dagRuns/{runs[0]['dag_run_id']}/taskInstances", task_id="ingest")
        assert [task["pool"] for task in tasks["task_instances"]].count("dqops") > 1
        for name in ("one", "two"):
            assert list((tmp_path / name / "logs").glob("dag_id=dqops_*")), f"worker {name} ran nothing"
            assert not (tmp_path / name / "project" / ".dqops").exists()
        assert s3.list_objects_v2(Bucket="dqops")["KeyCount"]
        with psycopg.connect(alone) as one, psycopg.connect(shared) as two:
            assert one.execute(FINDINGS).fetchall() == two.execute(FINDINGS).fetchall() != []
