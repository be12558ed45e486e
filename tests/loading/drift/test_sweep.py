"""The drift stage on watched and registered tables, and the hold on their marts."""

import psycopg
import pytest

from dqops.marts.due import marts_to_retry
from dqops.stages import load_stage
from dqops.stages.runner import run_stage

SALES = "select i as id, 'region ' || chr(97 + i % 7) as region, (i * 37 % 1000 + 500.25) * {} as amount"
SALES += " from generate_series(1, {}) as i"


@pytest.fixture
def watched(project, db):
    project.write("dqops.yaml", "watch: [dbt]")
    db.execute(f"create schema dbt; create table dbt.sales as {SALES.format(1, 40000)}; analyze dbt.sales")


@pytest.fixture
def sweep(project, db):
    def run(persist=True):
        db.execute("select pg_stat_force_next_flush()")
        return run_stage(load_stage("drift"), project.context(persist))

    return run


def open_findings(project):
    return {(each["resource_id"], each["check"]) for each in project.json("findings")["findings"]}


def test_an_unchanged_table_adds_no_row_and_noise_is_no_change(watched, sweep, db):
    db.execute("create view dbt.recent as select * from dbt.sales; create table dbt.empty (a int)")
    first = sweep()
    assert (first["snapshots"], first["no_statistics"]) == (3, 1)
    assert sweep()["snapshots"] == 0
    db.execute(f"insert into dbt.sales {SALES.format(1, 500)}; analyze dbt.sales")
    assert sweep()["snapshots"] == 0


def test_a_replaced_table_is_a_new_version_whose_change_is_a_finding(project, watched, sweep, db, mart, build):
    mart("totals", "select region, sum(amount) as amount from dbt.sales group by 1")
    mart("regions", "select count(distinct region) as n from dbt.sales")
    build()
    sweep()
    db.execute(f"drop table dbt.sales; create table dbt.sales as {SALES.format(0.001, 41000)}")
    db.execute("select pg_stat_force_next_flush()")
    assert project.json("run", "retry")["stages"]["retry"]["held"] == 1  # even before drift has looked
    assert marts_to_retry(project.context()) == []

    state = project.state()
    assert sweep(persist=False)["unattributable"] == 1
    assert project.state() == state
    sweep()
    [verdict] = project.json("drift")["verdicts"]
    assert (verdict["version"], verdict["signature"], verdict["marts"]) == (2, "semantic:unit", ["regions", "totals"])
    assert "0.001 times" in verdict["reason"]
    assert open_findings(project) == {("watch::dbt.sales", "semantic_drift"), ("mart::totals", "mart_held")}
    assert run_stage(load_stage("repair"), project.context())["cases"] == 0

    project.json("drift", "accept", "watch::dbt.sales")
    assert marts_to_retry(project.context()) == ["totals"]
    build("totals")
    assert open_findings(project) == set()


@pytest.mark.parametrize(
    "change",
    [
        "update dbt.sales set amount = amount * 1000",
        f"truncate dbt.sales; insert into dbt.sales {SALES.format(1000, 900)}",
    ],
)
def test_stale_statistics_are_not_believed(project, watched, sweep, db, change):
    sweep()
    db.execute(change)
    sweep()
    assert project.json("drift")["verdicts"][0]["signature"] == "semantic:unit"


def test_a_finding_ends_when_the_column_is_back_or_the_table_is_gone(project, watched, sweep, db):
    sweep()
    db.execute("alter table dbt.sales drop column region")
    sweep()
    assert open_findings(project) == {("watch::dbt.sales", "schema_drift")}
    db.execute("alter table dbt.sales add column region text")
    sweep()
    assert open_findings(project) == set()
    db.execute("alter table dbt.sales drop column amount")
    assert sweep()["opened"] == 1
    db.execute("drop table dbt.sales")
    assert sweep()["resolved"] == 1


def test_a_locked_table_or_a_spent_budget_is_said_and_made_up_for(project, sweep, db, source):
    source("p::a", "a", SALES.format(1, 30))
    source("p::b", "b", SALES.format(1, 30))
    project.write("dqops.yaml", "drift: {sample_seconds: 0}")
    assert sweep()["no_statistics"] == 2
    project.write("dqops.yaml", "")
    with psycopg.connect(project.dsn) as other:
        other.execute("lock table raw.a")
        assert sweep()["not_evaluated"] == 1
    sweep()
    assert db.execute("select source from dqops.schema_snapshots").fetchall() == [("sample",)] * 2


def test_versions_that_arrive_between_sweeps_are_each_classified(project, sweep, source):
    source("p::a", "a1", SALES.format(1, 90), parser_version="x")
    source("p::a", "a2", SALES.format(1, 95), parser_version="x")
    source("p::a", "a3", f"select id from ({SALES.format(1, 99)}) as s", parser_version="y")
    summary = sweep()
    assert (summary["no_change"], summary["exonerated"], summary["by_gate"]) == (1, 1, {"G1": 1})
    assert [each["version"] for each in project.json("drift", "--resource", "p::a")["verdicts"]] == [3, 2]


def test_no_value_of_a_sensitive_column_is_stored(project, watched, sweep, db):
    project.write(
        "contracts/sales.yaml",
        """
        {apiVersion: v3.1.0, kind: DataContract, id: sales, version: "1", status: active,
         servers: [{server: w, type: postgres, host: h, port: 5432, database: d, schema: dbt}],
         schema: [{name: sales, properties: [{name: region, classification: restricted}]}]}
        """,
    )
    sweep()
    db.execute("alter table dbt.sales rename column region to area")
    assert sweep()["snapshots"] == 1
    assert "region a" not in str(db.execute("table dqops.schema_snapshots").fetchall())


def test_a_view_that_cannot_be_sampled_does_not_hold_its_mart(project, watched, sweep, db, mart, build):
    project.write("dqops.yaml", "{watch: [dbt], drift: {sample_seconds: 0}}")
    db.execute("create view dbt.slow as table dbt.sales")
    mart("m", "select * from dbt.slow")
    sweep()
    build()
    db.execute(f"insert into dbt.sales {SALES.format(1, 5)}; select pg_stat_force_next_flush()")
    db.execute("analyze dbt.sales")
    assert marts_to_retry(project.context()) == ["m"]


def test_a_dry_run_in_the_wrong_place_is_not_a_real_one(project, watched, sweep, db):
    sweep()
    assert project.cli("drift", "--no-persist", "accept", "watch::dbt.sales").exit_code == 2
    assert db.execute("select from dqops.decisions").rowcount == 0


def test_registering_snapshots_at_once_so_two_replacements_lose_nothing(project, sweep, db):
    for columns in ("1 as a, 2 as b", "1 as a"):
        db.execute(f"drop table if exists t; create table t as select {columns}")
        project.json("register", "public.t", "--as", "p::t")
    assert (sweep()["unattributable"], sweep().get("unattributable")) == (1, None)


def test_a_watched_fault_stays_through_further_loads(project, watched, sweep, db):
    sweep()
    for factor, expected in ((1000, 1), (1000, 1), (1, 0)):
        db.execute(f"drop table dbt.sales; create table dbt.sales as {SALES.format(factor, 900)}")
        sweep()
        assert len(open_findings(project)) == expected


def test_slow_growth_is_never_a_new_unit(project, sweep, db, mart, build):
    project.write("dqops.yaml", "watch: [dbt]")
    db.execute(f"create schema dbt; create table dbt.sales as {SALES.format(1, 300)}")
    mart("totals", "select sum(amount) as amount from dbt.sales")
    build()
    sweep()
    for _ in range(6):
        db.execute("update dbt.sales set amount = amount * 2")
        sweep()
    assert marts_to_retry(project.context()) == ["totals"]
    assert open_findings(project) == set()


@pytest.mark.parametrize("counters", ["select", "begin; delete from dbt.t; rollback"])
@pytest.mark.parametrize("first_look", ["select", "analyze dbt.t"])
def test_another_look_at_the_same_data_is_no_revision(project, sweep, db, first_look, counters):
    project.write("dqops.yaml", "watch: [dbt]")
    db.execute("create schema dbt")
    for factor in (1, 100):
        db.execute(
            "drop table if exists dbt.t; create table dbt.t with (autovacuum_enabled = off) as"
            f" select i::text as id, (i * i)::text as area, i % 97 * {factor} as amount"
            " from generate_series(1, 1100) as i"
        )
        db.execute("select pg_stat_force_next_flush()")
        db.execute(first_look)
        sweep()
    for step in (counters, "analyze dbt.t", f"{counters}; analyze dbt.t"):
        db.execute(step)
        assert sweep()["snapshots"] == 0
    project.json("drift", "accept", "watch::dbt.t", "--version", "2")
    assert open_findings(project) == set()
