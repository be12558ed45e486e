import shutil

import board_example
from dqops.core.paths import SHIPPED


def test_the_operators_in_a_users_dag(airflow, project, db, xcom):
    db.execute("create table people (id integer primary key, name text)")
    project.write("people.csv", "id;name\n1;Ana\nx;Bo\n")
    run = airflow.run("users_intake", {"file": "people.csv"})
    assert (run["state"], xcom(run, "migrate")["failures_by_tag"]) == ("success", {"ValueError": 1})
    assert db.execute("table people").fetchall() == [(1, "Ana")]


def test_a_held_load_or_build_fails_its_task_without_a_retry(airflow, project, db):
    board_example.held_load(project)
    board_example.build_stock(project, db, 100)
    db.execute("delete from stock where item > 20")
    run = airflow.run("users_holds")
    tasks = airflow.get(f"dags/users_holds/dagRuns/{run['dag_run_id']}/taskInstances")["task_instances"]
    assert [(task["state"], task["try_number"], task["max_tries"]) for task in tasks] == [("failed", 1, 2)] * 2
    held = db.execute("select resource_id from dqops.holds where status = 'held' order by 1").fetchall()
    assert held == [("mart::stock",), ("shop::sales",)]


def test_the_migration_dag_runs_what_the_project_declares(airflow, project, db, xcom):
    shutil.copytree(SHIPPED / "migrations", project.root / "migrations")
    db.execute((project.root / "migrations" / "audits.sql").read_text())
    assert xcom(airflow.run("dqops_migration", {"migration": "audits"}), "migrate")["failed"] == 36
    retried = airflow.run("dqops_migration", {"migration": "audits", "tag": "no_state", "persist": False})
    assert xcom(retried, "migrate")["attempted"] == 10
