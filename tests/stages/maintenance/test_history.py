import board_example


def test_old_runs_go_but_not_the_latest_or_any_finding_or_decision(project, mart, build, db):
    mart("m", "select '1' as amount")
    build()
    for _ in range(3):
        project.json("run", "mart_audit", "alert")
    project.json("finding", "acknowledge", 1)
    db.execute("""
        update dqops.stage_runs set finished_at = '2001-01-01';
        update dqops.alert_messages set sent_at = '2001-01-01';
        update dqops.ingestion_findings set first_seen_at = '2001-01-01', last_seen_at = '2001-01-01';
        update dqops.decisions set decided_at = '2001-01-01';
        insert into dqops.query_analytics values ('2001-01-01', 'mart.m'), (now(), 'mart.m');
        insert into dqops.suggestion_runs (target, run_id, started_by, started_at) values ('t', 'r', 'u', '2001-01-01');
        insert into dqops.mart_build_history (mart_id, status, built_at)
        select 'm', 'built', '2001-01-01' from generate_series(1, 110)""")
    before = project.state()
    planned = project.json("maintain", "runs", "--no-persist")["chores"]["runs"]
    assert project.state() == before

    expected = {"stage_runs": 4, "mart_build_history": 10}
    expected |= dict.fromkeys(["alert_messages", "query_analytics", "suggestion_runs"], 1)
    assert planned == project.json("maintain", "runs")["chores"]["runs"]
    assert {table: count for table, count in planned.items() if count} == expected
    assert {table for table, state in project.state().items() if state != before[table]} == {
        f"dqops.{table}" for table in expected
    }
    assert project.json("run", "alert")["stages"]["alert"]["sent"] == 0


def test_old_samples_and_results_go_and_their_run_review_and_finding_stay(project, db):
    board_example.failing_contract(project, db)
    assert not any(project.json("maintain", "runs")["chores"]["runs"].values())
    db.execute(
        "update dqops.check_samples set expires_at = now(); update dqops.contract_runs set started_at = '2001-01-01'"
    )
    before, found = project.state(), project.json("findings")

    planned = project.json("maintain", "runs", "--no-persist")["chores"]["runs"]
    assert planned == project.json("maintain", "runs")["chores"]["runs"]
    assert {table for table, count in planned.items() if count} == {"check_samples", "check_results"}
    changed = {table for table, state in project.state().items() if state != before[table]}
    assert changed == {"dqops.check_samples", "dqops.check_results", "dqops.contract_runs"}
    assert db.execute("select has_results from dqops.contract_runs").fetchall() == [(False,)]
    assert project.json("findings") == found != {"findings": []}
