"""Each way of installing, into a clean environment outside the checkout. The first two take what is committed."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from dqops.core.paths import DAGS, SHIPPED
from installing import UV, environment_with, run

BUNDLES = [{"name": "dqops", "classpath": "dqops.operators.bundle.DqopsBundle", "kwargs": {}}]


def assert_airflow_has_the_suite(programs, home, dsn, **settings):
    env = os.environ | {"AIRFLOW_HOME": str(home), "AIRFLOW__CORE__LOAD_EXAMPLES": "false", **settings}

    def airflow(*arguments):
        return json.loads(run(programs / "airflow", *arguments, "--output", "json", env=env).splitlines()[-1])

    run(programs / "airflow", "db", "migrate", env=env)
    run(programs / "airflow", "dags", "reserialize", env=env)
    assert {dag["dag_id"] for dag in airflow("dags", "list")} == {path.stem for path in DAGS.glob("*.py")}
    assert [plugin["name"] for plugin in airflow("plugins")].count("dqops") == 1

    env |= {"AIRFLOW_CONN_DQOPS_WAREHOUSE": dsn}
    run(programs / "python", "-m", "dqops", "db", "upgrade", env=env | {"PYTHONPATH": str(home / "plugins")}, cwd=home)
    assert "state=success" in run(programs / "airflow", "dags", "test", "dqops_mart_audit", env=env, cwd=home)


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_package_runs_the_demo_and_loads_into_airflow(way, tmp_path, bare_dsn):
    requirement = f"airflow-dqops[demo] @ git+{SHIPPED.as_uri()}"
    if way == "wheel":
        run("git", "clone", SHIPPED, tmp_path / "clone")
        run(*UV, "build", "--out-dir", tmp_path, tmp_path / "clone")
        requirement = f"{next(tmp_path.glob('*.whl'))}[demo]"
    programs = environment_with(tmp_path / "venv", requirement)

    demo = json.loads(run(programs / "dqops", "demo", "--once", "--json", cwd=tmp_path))
    assert set(demo["dags"].values()) == {"success"}
    bundles = {"AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST": json.dumps(BUNDLES)}
    assert_airflow_has_the_suite(programs, tmp_path / "airflow", bare_dsn, **bundles)


def test_three_copied_folders_load_into_airflow(tmp_path, bare_dsn):
    for folder in ("dags", "plugins", "include"):
        shutil.copytree(SHIPPED / folder, tmp_path / "airflow" / folder)
    programs = environment_with(tmp_path / "venv", "--requirement", SHIPPED / "requirements.txt")
    assert_airflow_has_the_suite(programs, tmp_path / "airflow", bare_dsn)


def test_init_and_up_run_a_new_project_on_an_existing_database(project, bare_dsn):
    dqops = [Path(sys.executable).with_name("dqops"), "--project", project.root, "--dsn", bare_dsn]
    run(*dqops, "init")
    project.write("marts/sales.yaml", "{id: sales, sql: \"select '1,5' as amount\"}")
    result = json.loads(run(*dqops, "up", "--once", "--json"))
    assert set(result["dags"].values()) == {"success"}
    assert [finding["check"] for finding in result["findings"]] == ["mart_amount_column_is_text"]
    assert len(result["alerts"]) == 1
