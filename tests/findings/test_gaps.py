"""What stays unevaluated becomes one finding."""

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from dqops import findings
from dqops.findings import Unevaluated
from dqops.findings.triage import open_findings
from dqops.messages import message
from dqops.stages import load_stage
from dqops.stages.runner import run_stage

LOCKED = Unevaluated("r::1", message("core.locked"))
BROKEN = Unevaluated("r::1", message("checks.database_error", reason="bad value: s3cret"))


def sweep(ctx, *gaps, mode="m"):
    findings.store(ctx, findings.evaluation(ctx, mode, ["r::1"], [], gaps))
    return [each.resource_id for each in open_findings(ctx)]


def night(project, stages=("drift", "mart_audit", "expectations", "alert")):
    ctx = project.context()
    for name in stages:
        run_stage(load_stage(name), ctx)
    ctx.warehouse.close()
    return [each.resource_id for each in open_findings(ctx) if "could not be checked" in each.message]


def test_a_lock_is_a_finding_only_in_the_third_run_in_a_row(project):
    runs = [[LOCKED], [LOCKED], [], [LOCKED], [LOCKED], [LOCKED], [LOCKED], []]
    assert [len(sweep(project.context(), *gaps)) for gaps in runs] == [0, 0, 0, 0, 0, 1, 1, 0]


def test_a_retried_task_is_the_same_run(ctx):
    assert [sweep(ctx, LOCKED) for _ in range(3)] == [[]] * 3


def test_a_spent_budget_and_what_another_finding_tells_are_no_noise(project):
    quiet = Unevaluated("r::1", message("core.budget_spent")), Unevaluated("r::1", BROKEN.reason, is_announced=True)
    assert [sweep(project.context(), *quiet) for _ in range(4)] == [[]] * 4


def test_the_finding_stays_until_every_sweep_has_evaluated_the_resource(ctx):
    assert sweep(ctx, LOCKED, BROKEN, mode="a") == sweep(ctx, BROKEN, mode="b") == ["r::1"]
    assert sweep(ctx, mode="a") == sweep(ctx, LOCKED, mode="b") == ["r::1"]
    assert sweep(ctx, mode="b") == []


def test_a_summary_does_not_quote_the_error():
    assert "s3cret" not in str(findings.Evaluation("m", ["r::1"], [], [BROKEN]).summary)


@pytest.mark.parametrize("mend", ["update shop.t set n = 1", "drop view shop.v"])
def test_a_view_that_fails_on_every_read_is_alerted_once(project, db, mend):
    project.write("dqops.yaml", "watch: [shop]")
    db.execute("create schema shop; create table shop.t as select 0 as n")
    db.execute("create view shop.v as select n from shop.t where 1 / n > 0")
    assert night(project) == night(project) == ["watch::shop.v"]
    [alert] = project.clients.inbox.messages
    assert "division by zero" in alert
    db.execute(mend)
    assert night(project) == []


@pytest.mark.parametrize("stage", ["drift", "expectations"])
def test_a_table_recreated_without_its_grant(project, db, role, stage):
    project.write("dqops.yaml", "watch: [shop]")
    create = "drop table if exists shop.t; create table shop.t as select 1 as n"
    grant = f"grant select on shop.t to {role}"
    db.execute(f"create schema shop; {create}; {grant}; grant usage on schema shop, dqops to {role}")
    db.execute(f"grant all on all tables in schema dqops to {role}")
    project.dsn = make_conninfo(project.dsn, options=f"-c role={role}")
    assert night(project, [stage]) == []
    db.execute(create)
    assert night(project, [stage]) == ["watch::shop.t"]
    db.execute(grant)
    assert night(project, [stage]) == []


def test_a_passing_lock_alerts_nobody(project, db, monkeypatch):
    monkeypatch.setattr("dqops.core.giving_way.RETRY_SECONDS", 0)
    project.write("dqops.yaml", "watch: [shop]")
    db.execute("create schema shop; create table shop.t as select 1 as n")
    with psycopg.connect(project.dsn) as loader:
        loader.execute("lock shop.t")
        assert night(project) == []
    assert project.clients.inbox.messages == []
