"""Starting beside a dbt project, and living beside it."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from dqops.quality.dbt.sweep import evaluate
from dqops.stages import load_stage
from dqops.stages.runner import run_stage
from local_aws import local_aws


def diagnose(project, exit_code=0):
    checks = project.json("doctor", exit_code=exit_code)["checks"]
    return [(each["status"], each["detail"]) for each in checks if each["subject"] == "dbt"]


def test_init_finds_the_target_folder(project, shop):
    (project.root / "dqops.yaml").unlink()
    assert "no dbt_project.yml" in project.json("init", "--dbt", project.root, exit_code=2)["error"]
    project.json("init", "--dbt", shop.folder)
    assert project.context().settings.dbt.target == "shop/target"

    project.root = shop.folder
    project.write("dbt_project.yml", "name: shop\ntarget-path: 'out'  # compiled files\n")
    assert project.json("init")["created"] == ["dqops.yaml", ".dqops/.gitignore"]
    assert project.context().settings.dbt.target == "out"


@pytest.mark.parametrize(
    ("target", "words"),
    [("shop", "give shop/target"), ("shop/target/manifest.json", "the folder that holds"), ("gs://a/b", "s3://")],
)
def test_lint_knows_what_a_target_is(project, shop, target, words):
    project.write("dqops.yaml", f"dbt: {{target: '{target}'}}")
    [problem] = project.json("lint", exit_code=1)["problems"]
    assert "dqops.yaml:1: dbt.target" in problem
    assert words in problem


def test_the_doctor_reads_the_artifacts(project, shop):
    shop.leave("fresh", "sources.json")
    assert diagnose(project) == [("ok", "Project shop, dbt 1.11.17: models 5, snapshots 1, sources 2, tests 8")]
    (shop.target / "manifest.json").unlink()
    [(status, detail)] = diagnose(project, exit_code=2)
    assert status == "fail"
    assert "Run `dbt build`" in detail


def test_a_long_look_steps_aside_for_dbt_and_is_taken_again(project, shop, db):
    db.execute("create table shop.pause as select 60 as seconds")
    db.execute("create function shop.slow() returns int language sql as 'select 1 from shop.pause, pg_sleep(seconds)'")
    db.execute("drop view analytics.stg_customers")
    db.execute("create view analytics.stg_customers as select id, shop.slow() from shop.customers")
    ctx, stage = project.context(), load_stage("expectations")
    stage.units(ctx)
    with ThreadPoolExecutor(1) as pool:
        looking = pool.submit(run_stage, stage, ctx, ["watch::analytics.stg_customers"])
        sleepers = "select from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()"
        while not looking.done() and not db.execute(sleepers).rowcount:
            time.sleep(0.02)
        with db.transaction():  # as dbt swaps a view
            db.execute("set local lock_timeout = '5s'")
            db.execute("alter table analytics.stg_customers rename to stg_customers__dbt_backup")
            db.execute("create view analytics.stg_customers as select id from shop.customers")
        summary = looking.result()
    assert (summary["evaluated"], summary["not_evaluated"]) == (1, 0)


def test_the_artifacts_may_be_in_s3(project, shop):
    shop.leave("build_with_failed_tests", "run_results.json")
    project.write("dqops.yaml", "dbt: {target: 's3://builds/shop/target'}")
    with local_aws() as project.clients.aws_endpoint:
        s3 = project.clients.aws("s3")
        s3.create_bucket(Bucket="builds")
        assert "no s3://builds/shop/target/manifest.json" in evaluate(project.context()).findings[0].message.text()
        for path in shop.target.iterdir():
            s3.upload_file(str(path), "builds", f"shop/target/{path.name}")
        assert evaluate(project.context()).summary["by_check"]["dbt_test_failed"] == 2


def test_results_that_were_read_outlive_their_file(project, shop):
    shop.leave("build_with_failed_tests", "run_results.json")
    before = project.state()
    assert project.json("dbt", "read", "--no-persist")["results"] == 15
    assert project.state() == before
    project.json("dbt", "read")
    shop.leave("docs", "run_results.json")
    assert evaluate(project.context()).summary["by_check"]["dbt_test_failed"] == 2
    (shop.target / "manifest.json").unlink()
    assert "There is no" in project.json("dbt", "read", exit_code=2)["error"]


def test_a_model_edited_since_dbt_ran_is_a_finding(project, shop):
    shop.leave("fresh", "sources.json")
    shop.leave("manifest", "manifest.json", datetime.now(UTC) - timedelta(seconds=1))
    project.write("shop/models/marts/orders.sql", "select 1")
    [finding] = evaluate(project.context()).findings
    assert finding.message.text().endswith("manifest.json: models/marts/orders.sql.")


def test_dbts_own_mark_masks_the_failing_rows_of_its_tests(project, shop, db):
    db.execute("update analytics.orders set amount = -4711 where order_id = 8")
    assert "4711" in project.cli("dbt", "test", "--json").stdout
    manifest = shop.read("manifest.json")
    manifest["sources"]["source.shop.webshop.orders"]["columns"]["amount"] = {"name": "amount", "tags": ["pii"]}
    shop.write("manifest.json", manifest)
    assert "4711" not in str(project.json("dbt", "test", exit_code=1)["checks"])
