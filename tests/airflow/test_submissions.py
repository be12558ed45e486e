import json
import shutil

import pytest
from moto.server import ThreadedMotoServer

from dqops.core.paths import SHIPPED
from dqops.submissions import desk, queue

FILES = {"accounts": "accounts.csv", "lines": "lines.csv"}


@pytest.fixture(autouse=True)
def _budget(project):
    shutil.copytree(SHIPPED / "submissions", project.root / "submissions")
    shutil.copytree(SHIPPED / "submissions" / "budget", project.root / ".dqops" / "inbox")


@pytest.fixture
def results(airflow, xcom):
    """What each of a run's workers returned."""

    def read(run):
        task = f"dags/{run['dag_id']}/dagRuns/{run['dag_run_id']}/taskInstances/validate/xcomEntries/return_value"
        return [airflow.get(task, map_index=index)["value"] for index in range(len(xcom(run, "enter")))]

    return read


def test_conf_makes_a_submission_corrects_it_and_reaches_nothing_else(airflow, project, db, xcom, results, task_logs):
    outside = airflow.trigger("dqops_submission", {"contract": "budget", "files": {"lines": "../../dqops.yaml"}})
    first = airflow.run("dqops_submission", {"contract": "budget", "files": FILES})
    failed, the_same = results(first)
    assert failed == the_same
    assert (first["state"], failed["status"], failed["errors"]) == ("success", "failed", 3)

    correction = {"job_id": failed["job_id"], "files": {"lines": "lines_corrected.csv"}}
    [rehearsed] = results(airflow.run("dqops_submission", correction | {"persist": False}))
    assert (rehearsed["status"], desk.get_submission(project.context(), failed["job_id"]).errors) == ("passed", 3)
    [corrected] = results(airflow.run("dqops_submission", correction))
    assert corrected == failed | {"status": "passed", "errors": 0, "warnings": 1, "rules_not_run": 0}

    refused = airflow.wait_for_run("dqops_submission", lambda run: run["dag_run_id"] == outside)
    assert refused["state"] == "failed"
    assert "is not a file in the inbox" in task_logs(refused)

    db.execute("update dqops.submissions set updated_at = now() - interval '8 days'")
    assert xcom(airflow.run("dqops_maintenance", {"persist": False}), "maintain")["staging_tables"]["kept"] == 0


def test_the_operator_gates_a_pipeline(airflow, project, xcom):
    run = airflow.run("users_submission", {"lines": "lines.csv"})
    assert (run["state"], xcom(run, "validate")["errors"]) == ("failed", 3)
    assert (project.root / "reports" / "lines_errors.csv").read_text().count("\n") == 4


@pytest.fixture
def sqs(airflow, project):
    """A queue on a local moto server, which Airflow's `dqops_aws` points at."""
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    project.clients.aws_endpoint = "http://{}:{}".format(*server.get_host_and_port())
    extra = json.dumps({"endpoint_url": project.clients.aws_endpoint, "region_name": "us-east-1"})
    connection = {"connection_id": "dqops_aws", "conn_type": "aws", "login": "test", "password": "test", "extra": extra}
    airflow.api.post("/api/v2/connections", json=connection).raise_for_status()
    yield project.clients.aws("sqs").create_queue(QueueName="submissions")["QueueUrl"]
    airflow.api.delete("/api/v2/connections/dqops_aws").raise_for_status()
    server.stop()


def test_a_run_without_conf_works_through_the_queue(airflow, project, sqs, results):
    project.write("dqops.yaml", json.dumps({"submissions": {"queue": sqs, "queue_wait_seconds": 0}}))
    ctx = project.context()
    job_id = desk.create_from_inbox(ctx, "budget", FILES, "tester").id
    for _ in range(2):
        queue.send(ctx, job_id)
    one, other = results(airflow.run("dqops_submission"))
    assert one["messages"] + other["messages"] == 2
    assert desk.get_submission(ctx, job_id).errors == 3
