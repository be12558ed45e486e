import re

import pytest

from board_session import board_session
from dqops.core.paths import SHIPPED
from dqops.demo.contracts import SCENE


@pytest.fixture
def shop(project):
    project.write("contracts/shop.odcs.yaml", (SHIPPED / "contracts/shop.odcs.yaml").read_text())
    SCENE.prepare(project.context(), None)


@pytest.mark.usefixtures("shop")
def test_a_failing_check_goes_through_the_dispatcher_into_a_review_and_one_alert(airflow, project, bot):
    assert airflow.run("dqops_contracts")["state"] == "success"
    [review] = project.json("review", "list")["reviews"]
    assert (review["assignee"], review["failed"]) == ("sales-data", 2)

    airflow.run("dqops_contracts", {"contracts": ["shop"]})
    assert len(project.json("review", "list", "--all")["reviews"]) == 2
    airflow.run("dqops_alert")
    [alert] = [text for text in bot.messages if "Shop orders" in text]
    assert "total_adds_up" in alert
    assert "sales-data" in alert


@pytest.mark.usefixtures("shop")
def test_a_contract_gates_a_pipeline_without_a_retry(airflow, xcom):
    run = airflow.run("gated_pipeline")
    tasks = airflow.get(f"dags/gated_pipeline/dagRuns/{run['dag_run_id']}/taskInstances")["task_instances"]
    assert {task["task_id"]: (task["state"], task["try_number"]) for task in tasks} == {
        "check": ("failed", 1),
        "publish": ("upstream_failed", 0),
    }
    assert xcom(run, "check")["failing"] == ["total_adds_up", "most_have_email"]


def test_a_contract_on_files_is_dispatched_and_shown_on_the_board(airflow, project):
    project.write("orders.csv", "id\n1\n<twelve>\n")
    project.write(
        "contracts/exports.yaml",
        """
        {apiVersion: v3.1.0, kind: DataContract, id: exports, version: "1", status: active,
         servers: [{server: here, type: local, path: orders.csv, format: csv}],
         customProperties: [{property: schedule, value: "@daily"}],
         schema: [{name: orders, properties: [{name: id, logicalType: integer}]}]}
        """,
    )
    assert airflow.run("dqops_contracts")["state"] == "success"
    with board_session(airflow, "editor") as board:
        [link] = set(re.findall(r'href="/dqops/(contracts/runs/\d+)"', board.get("contracts/view?id=exports").text))
        page = board.get(link).text
    assert "&lt;twelve&gt;" in page
    assert "Checked in the files orders.csv." in page
