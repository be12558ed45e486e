"""`dqops dbt test` gives each test the verdict and the count that real dbt gives it.

DQOPS_TEST_DBT names a dbt program to use in place of installing one, and DQOPS_TEST_SEED draws other data and tests.
"""

import os

import pytest

from dbt_cases import (
    BUILT_IN,
    ODD,
    OVERRIDES,
    UTILS,
    ask_dbt,
    draw_cases,
    in_dbt_terms,
    list_odd_cases,
    load_data,
    write_project,
)
from dbt_shop import run_dbt
from dqops.quality.dbt.data_tests.shapes import recognise
from dqops.quality.dbt.manifest import read_manifest
from installing import environment_with

GIVEN = os.environ.get("DQOPS_TEST_DBT")
SEED = int(os.environ.get("DQOPS_TEST_SEED", "1"))


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return (
        GIVEN or environment_with(tmp_path_factory.mktemp("dbt"), "dbt-core==1.11.17", "dbt-postgres==1.11.0") / "dbt"
    )


@pytest.fixture
def compare(program, project, db):
    def compare(cases, rows, files=None):
        load_data(db, SEED, rows)
        write_project(project.root, cases, {"dqops.yaml": "dbt: {target: target}", **(files or {})})
        if files and "packages.yml" in files:
            assert run_dbt(program, project.root, project.dsn, "deps").returncode == 0
        answers = ask_dbt(program, project.root, project.dsn)
        assert {"pass", "warn", "fail", "error"} == {status for status, _ in answers.values()}
        assert in_dbt_terms(project.json("dbt", "test", exit_code=1)) == answers
        db.execute("analyze")  # small tables then take another path through the engine
        assert in_dbt_terms(project.json("dbt", "test", exit_code=1)) == answers

    return compare


def test_odd_and_random_tests(compare):
    compare(list_odd_cases() + draw_cases(SEED, 100, BUILT_IN * 5 + ODD), rows=300)


def test_dbt_utils(compare, shared, project):
    if not (package := shared / "data/dbt_utils").is_dir():
        pytest.skip("../shared has no dbt_utils")
    cases = [("events", *case, {}) for case in UTILS] + draw_cases(SEED, 50, UTILS)
    compare(cases, rows=300, files={"packages.yml": f"packages: [{{local: '{package}'}}]"})
    tests = {test.name: test for test in read_manifest(project.context()).of_kind("test")}
    alone = {test[0] for index, (_, test) in enumerate(UTILS) if not recognise(tests[f"case_{index}"].compiled_code)}
    assert alone == {"dbt_utils.not_null_proportion", "dbt_utils.not_constant", "dbt_utils.equal_rowcount"}


def test_overridden_built_in_tests(compare, program, project):
    cases = [("events", column, (test, {}), {}) for column in ("word", "n", "id") for test in ("not_null", "unique")]
    compare(cases + draw_cases(SEED, 20, BUILT_IN), rows=60, files=OVERRIDES)

    project.write("tests/singular_0.sql", "select 1")
    assert "tests/singular_0.sql. Run `dbt compile`" in project.json("dbt", "test", exit_code=2)["error"]
    run_dbt(program, project.root, project.dsn, "parse")
    assert "not compiled" in project.json("dbt", "test", exit_code=2)["error"]
    run_dbt(program, project.root, project.dsn, "compile", "--select", "singular_0")
    assert project.json("dbt", "test", "--select", "singular_0", exit_code=1)["checks"][0]["value"] == 1
