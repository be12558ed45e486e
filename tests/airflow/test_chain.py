import json
import subprocess
import sys

import psycopg
import pytest

from bot_api import TOKEN
from dqops.core.schema import latest_version
from dqops.stages import CHAIN

FROM_THE_AUDIT = CHAIN[CHAIN.index("mart_audit") :]


@pytest.fixture
def wrong_mart(mart, build):
    mart("sales", "select '1.234,56' as amount")
    build()


def traces(project, db):
    """The alert DAG's timer may tick at any moment, and keeps a record of that."""
    runs = db.execute("select * from dqops.stage_runs where stage <> 'alert_timer'").fetchall()
    return project.state() | {"dqops.stage_runs": runs}


@pytest.mark.usefixtures("wrong_mart")
def test_the_chain_runs_in_order_dry_and_then_for_real(airflow, project, db, bot, xcom, task_logs):
    before = traces(project, db)
    dry = list(airflow.run_chain(CHAIN, {"persist": False}))
    assert [(run["dag_id"], run["state"]) for run in dry] == [(f"dqops_{stage}", "success") for stage in CHAIN]
    assert xcom(dry[CHAIN.index("mart_audit")], "mart_audit")["critical"] == 1
    assert xcom(dry[-1], "alert")["persist"] is False
    assert (traces(project, db), bot.messages) == (before, [])

    real = list(airflow.run_chain(CHAIN))
    stages = db.execute("select stage from dqops.stage_runs where stage <> 'alert_timer' order by id")
    assert [row.stage for row in stages] == list(CHAIN)
    [alert] = bot.messages
    assert "mart_amount_column_is_text" in alert
    assert TOKEN not in task_logs(real[-1])
    assert max(len(json.dumps(event["extra"])) for event in airflow.get("assets/events")["asset_events"]) < 4000


def test_a_stage_that_crashes_turns_red_and_is_alerted(airflow, db, bot):
    db.execute("drop function dqops.view_definition")
    runs = list(airflow.run_chain(FROM_THE_AUDIT))
    assert [run["state"] for run in runs] == ["failed"] + ["success"] * (len(runs) - 1)
    [alert] = bot.messages
    assert "The mart_audit stage crashed" in alert
    assert "view_definition" in alert


def test_an_alert_task_that_cannot_work_says_so_once_for_each_outage(airflow, db, bot):
    def run_with_schema(version):
        db.execute("update dqops.alembic_version set version_num = %s", [version])
        return airflow.run("dqops_alert")["state"], len(bot.messages)

    current = latest_version()
    runs = [run_with_schema(version) for version in (current, "0000", "0000", current, "0000")]
    assert runs == [("success", 0), ("failed", 1), ("failed", 1), ("success", 1), ("failed", 2)]
    assert "dqops db upgrade" in bot.messages[0]


@pytest.mark.usefixtures("wrong_mart")
def test_a_misspelt_conf_key_fails_the_run_before_any_work(airflow, project, db, task_logs):
    before = traces(project, db)
    run = airflow.run("dqops_mart_audit", {"persits": False})
    assert run["state"] == "failed"
    assert "Unknown conf keys: persits" in task_logs(run)
    assert airflow.get("assets/events", source_run_id=run["dag_run_id"])["asset_events"] == []
    assert traces(project, db) == before


def test_an_event_made_by_hand_is_a_dry_run(airflow, xcom):
    [asset] = airflow.get("assets", name_pattern=f"dqops_stage_{CHAIN[-2]}")["assets"]
    event = airflow.api.post("/api/v2/assets/events", json={"asset_id": asset["id"]}).raise_for_status().json()
    run = airflow.wait_for_run(
        "dqops_alert", lambda run: run["run_type"] == "asset_triggered" and run["queued_at"] > event["timestamp"]
    )
    assert xcom(run, "alert")["persist"] is False


def test_only_the_dags_that_events_start_ship_unpaused_and_all_take_persist(airflow):
    dags = airflow.get("dags", dag_id_pattern="dqops_", limit=100)["dags"]
    assert {dag["dag_id"] for dag in dags if not dag["is_paused"]} >= {f"dqops_{stage}" for stage in CHAIN[1:]}
    assert airflow.get(f"dags/dqops_{CHAIN[0]}")["is_paused"]
    for dag in dags:
        assert airflow.get(f"dags/{dag['dag_id']}/details")["params"]["persist"]["value"] is True


def test_the_build_dag_builds_the_marts_that_it_is_given(airflow, mart, db):
    for name in ("2024", "other"):
        mart(name, "select 1 as n")
    assert airflow.run("dqops_mart_build", {"marts": ["2024"]})["state"] == "success"
    assert db.execute("select mart_id from dqops.servable_marts").fetchall() == [("2024",)]


def test_a_tick_builds_only_what_is_due_and_sends_only_what_is_urgent(airflow, project, mart, db, bot):
    mart("hourly", "select 1 as n", refresh={"policy": "hourly"})
    mart("manual", "select 1 as n", refresh={"policy": "manual"})
    project.json("run", "mart_audit")
    airflow.set_paused("one_tick", False)
    assert airflow.wait_for_run("one_tick", lambda run: True)["state"] == "success"
    assert db.execute("select mart_id from dqops.servable_marts").fetchall() == [("hourly",)]
    assert bot.messages == []


def test_the_operators_work_in_anyones_dag(airflow, mart, db, bot):
    db.execute("create table raw.sales as select '9' as amount")
    mart("sales", "select * from {{ live_table('shop::sales') }}")
    assert airflow.run("users_pipeline", {"name": "sales"})["state"] == "success"
    assert ["mart::sales" in text for text in bot.messages] == [True]


def test_the_command_line_takes_airflows_connections_and_the_doctor_sees_paused_dags(airflow, bot):
    command = [sys.executable, "-m", "dqops", "doctor", "--send-test", "--json"]
    done = subprocess.run(command, env=airflow.environment, capture_output=True, text=True, check=False)
    failures = [each["fix"] for each in json.loads(done.stdout)["checks"] if each["status"] == "fail"]
    assert (done.returncode, failures) == (2, ["airflow dags unpause dqops_ingest"])
    assert len(bot.messages) == 1


def test_airflows_own_database_audits_clean(airflow, project):
    project.dsn = airflow.metadata_dsn
    project.write("dqops.yaml", "watch: [public]")
    project.json("db", "upgrade")
    with psycopg.connect(project.dsn) as metadata:
        metadata.execute("analyze")
    summary = project.json("run", "mart_audit")["stages"]["mart_audit"]
    assert summary["evaluated"] > 40
    assert project.json("findings")["findings"] == []
