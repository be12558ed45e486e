"""Checking again resolves only what is fixed, and a fix excuses only what was advised."""

import pytest


def test_a_finding_that_is_not_fixed_stays_open_and_no_stage_run_is_recorded(project, mart, db):
    mart("m", "select '2024' as year")
    project.json("run", "retry", "mart_audit")
    [finding] = project.json("findings")["findings"]
    answer = project.cli("finding", "check", finding["id"])
    assert (answer.exit_code, "still open" in answer.output, "marts/m.yaml:2" in answer.output) == (1, True, True)
    mart("m", "select yaer")  # the earlier build is still served
    assert not project.json("finding", "check", finding["id"], exit_code=1)["is_resolved"]
    assert db.execute("select count(*) from dqops.stage_runs").fetchone() == (2,)
    assert "99" in project.json("finding", "check", 99, exit_code=2)["error"]


@pytest.mark.parametrize(
    ("cast", "check"),
    [
        ("price type numeric using price::numeric * 1000", "semantic_drift"),
        ("code type integer using 1", "schema_drift"),
    ],
)
def test_a_cast_that_was_not_advised_is_still_drift(project, db, cast, check):
    project.write("dqops.yaml", "watch: [shop]")
    rows = "select (n * 1.25)::text as price, n::text as code from generate_series(1, 100) as n"
    db.execute(f"create schema shop; create table shop.t as {rows}")
    project.json("run", "drift", "mart_audit")
    db.execute(f"alter table shop.t alter {cast}")
    project.json("run", "drift")
    assert check in {each["check"] for each in project.json("findings")["findings"]}
