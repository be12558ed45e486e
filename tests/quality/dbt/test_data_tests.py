"""`dqops dbt test`, on manifests and answers that real dbt left. `tests/system` asks real dbt again."""

import json
import os
import re
import shlex
import shutil
import time
from datetime import UTC, datetime, timedelta
from functools import partial
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dbt_cases
from dbt_shop import DATABASE, Shop
from dqops.quality.checks import rules
from dqops.quality.checks.model import Check, Suite
from dqops.quality.checks.postgres import PostgresExecutor
from dqops.quality.contracts import runs
from dqops.quality.dbt.data_tests.shapes import recognise
from dqops.quality.dbt.data_tests.shortcuts import Catalog, find_shortcut
from dqops.sql import catalog
from dqops.sql.names import Relation, literal
from dqops.stages import load_stage
from dqops.stages.runner import run_stage

SECRET = """
    apiVersion: v3.1.0
    kind: DataContract
    id: secrets
    version: 1.0.0
    status: active
    servers: [{server: main, type: postgres, host: localhost, port: 5432, database: any, schema: shop}]
    schema: [{name: orders, properties: [{name: amount, classification: restricted}]}]
"""


def run(project, *arguments, exit_code=0):
    """Each check by the name of its test."""
    document = project.json("dbt", "test", *arguments, exit_code=exit_code)
    return {check["id"].split(".")[2]: check for check in document["checks"]}


def edit_test(shop, name, config=(), **fields):
    manifest = shop.read("manifest.json")
    [node] = [node for node in manifest["nodes"].values() if node["name"] == name]
    node.update(fields)
    node["config"].update(config)
    shop.write("manifest.json", manifest)


def open_findings(db):
    rows = db.execute("select resource_id, detector from dqops.ingestion_findings where resolved_at is null")
    return sorted((row.resource_id.removeprefix("watch::analytics."), row.detector) for row in rows)


@pytest.mark.parametrize("samples", [0, 5])
def test_verdicts_and_counts_are_those_that_dbt_gave(project, db, samples):
    recorded = json.loads(dbt_cases.RECORDING.read_text().replace(DATABASE, db.info.dbname))
    Shop(project.root, db).write("manifest.json", recorded["manifest"])
    dbt_cases.load_data(db, seed=0, rows=120)
    db.execute("""
        create schema analytics;
        create view analytics.as_view as table raw.events;
        create table analytics."Aliased" as table raw.events;
        create view analytics.nothing as select * from raw.events where false;
        create table analytics.letters (letter, n) as values ('a', 1), ('b', null), ('b', 3);
        create table analytics.history as select id, n from raw.events""")
    document = project.json("dbt", "test", "--target-path", "target", "--samples", samples, exit_code=1)
    assert dbt_cases.in_dbt_terms(document) == recorded["answers"]
    assert {status for status, _ in recorded["answers"].values()} == {"pass", "warn", "fail", "error"}
    assert document["runs"][0]["without_rows"] == ["nothing"]
    with_rows = [check for check in document["checks"] if check["status"] == "fail" and check["failed_rows"]]
    assert all(bool(check["samples"]) == bool(samples) for check in with_rows)


def test_tests_are_carried_over_like_any_check(shop, project, monkeypatch):
    monkeypatch.setattr(runs, "CarryingExecutor", partial(runs.CarryingExecutor, min_pages=0))
    first, second, whole = run(project), run(project), run(project, "--whole")
    assert {name: check | {"share_read": first[name]["share_read"]} for name, check in second.items()} == first == whole
    assert {check["share_read"] for check in first.values()} == {1}
    assert 0 in {check["share_read"] for check in second.values()}


def test_a_pooler_may_know_the_database_by_another_name(shop, project, db, monkeypatch):
    monkeypatch.setattr(type(db.info), "dbname", "alias")
    db.execute("update analytics.orders set amount = -1 where order_id = 1")
    run(project, exit_code=1)
    assert open_findings(db) == [("orders", "dbt_test_failed")]


def test_the_built_in_tests_of_a_table_share_statements(shop, project, monkeypatch):
    shop.db.execute("analyze")
    batches, measure = [], PostgresExecutor.measure

    def spy(self, scope, batch):
        batches.append({type(probe.check.rule) for probe in batch})
        return measure(self, scope, batch)

    monkeypatch.setattr(PostgresExecutor, "measure", spy)
    assert len(run(project, "-s", "orders")) == 4
    assert sorted(batches, key=len) == [{rules.Orphans}, {rules.Missing, rules.Duplicates, rules.Expect, rules.NoRows}]


def test_a_faster_rule_finds_the_rows_of_the_plain_pattern(ctx, db):
    words = ["", "a", "A", "ab", "b1", "a.b", "a\n", "\na", "é", "aé", "1", "٢", "a-1", "a b", "_", "aaa", "B", "😀"]
    db.execute("create table t as select unnest(%s::text[]) as word", [[*words, None]])
    known = Catalog(db.info.dbname, catalog.describe(db, [Relation("public", "t")]), ())
    atoms = st.sampled_from(["a", "b", "1", "-", " ", "_", r"\.", "[a-z]", "[A-Za-z0-9._]", "[.]", "[0-9-]"])
    terms = st.lists(
        st.tuples(atoms, st.sampled_from(["", "", "*", "+", "?", "{2}", "{1,}", "{0,2}"])), min_size=1, max_size=3
    )

    @given(st.sampled_from(["", "^"]), terms, st.sampled_from(["", "$"]))
    def check(start, middle, end):
        pattern = start + "".join(map("".join, middle)) + end
        sql = f'select * from "{db.info.dbname}"."public"."t" where word !~ {literal(pattern).removeprefix("E")}'
        sql = sql.replace("\\\\", "\\")
        shortcut = find_shortcut(recognise(sql), known)
        assert shortcut.rule == rules.Invalid("word", pattern=pattern)
        [[result]] = PostgresExecutor(ctx.warehouse.read).run(
            [Suite(shortcut.relation, (Check("", "", shortcut.rule),))]
        )
        assert sorted(row["word"] for row in result.samples) == sorted(row.word for row in db.execute(sql))

    check()


def test_a_failure_is_a_finding_until_that_very_test_passes(shop, project, db):
    assert {check["status"] for check in run(project).values()} == {"pass"}
    db.execute("update analytics.orders set amount = -1 where order_id in (1, 2)")
    failed = run(project, exit_code=1)["positive_orders_amount"]
    assert (failed["value"], failed["table"], failed["column"]) == (2, "orders", "amount")
    assert sorted(row["order_id"] for row in failed["samples"]) == ["1", "2"]
    assert len(db.execute(failed["query"]).fetchall()) == 2
    expected = [("orders", "dbt_test_failed")]
    assert open_findings(db) == expected
    owner = db.execute("select owner from dqops.ingestion_findings ").fetchone()
    assert owner == ("finance@example.com",)

    db.execute("update analytics.orders set amount = 1")
    run(project, "-s", "test_name:unique")
    assert open_findings(db) == expected
    run(project, "-s", "positive_orders_amount")
    assert open_findings(db) == []
    assert [each["failed"] for each in project.json("contracts", "history", "dbt.shop")["runs"]] == [0, 0, 1, 0]


def end_in_dbt(shop, status, failures=0, **more):
    """Leave the results of a build in which the test of positive amounts ends so."""
    results = shop.leave("build", "run_results.json")
    [result] = [each for each in results["results"] if "positive_orders_amount" in each["unique_id"]]
    result.update(status=status, failures=failures, **more)
    shop.write("run_results.json", results)


def night(project):
    """Return the open findings of tests, and what was alerted."""
    project.clients.inbox.messages.clear()
    for stage in ("mart_audit", "alert"):
        run_stage(load_stage(stage), project.context())
    found = project.json("findings")["findings"]
    tests = {each["id"]: each["message"] for each in found if each["check"].startswith(("dbt_test", "contract"))}
    return tests, "\n".join(project.clients.inbox.messages)


def test_a_test_has_one_finding_that_follows_the_newest_result(shop, project, db):
    db.execute("update analytics.orders set amount = -1 where order_id in (1, 2)")
    end_in_dbt(shop, "fail", 1)
    found, alert = night(project)
    [first] = found
    assert "positive_orders_amount" in alert
    run(project, exit_code=1)
    found, alert = night(project)
    assert (list(found), alert) == ([first], "") and "Failures: 2." in found[first]
    end_in_dbt(shop, "fail", 3)
    found, alert = night(project)
    assert (list(found), alert) == ([first], "") and "Failures: 3." in found[first]
    end_in_dbt(shop, "fail", 422)
    assert "Failures: 422." in night(project)[1], "much worse is news"
    run(project, exit_code=1)
    end_in_dbt(shop, "pass")
    assert night(project) == ({}, "") and project.json("review", "list")["reviews"] == []
    end_in_dbt(shop, "fail", 2)
    assert "Failures: 2." in night(project)[1]
    db.execute("update analytics.orders set amount = 1")
    run(project)
    assert night(project) == ({}, "")


def test_an_error_in_both_is_one_finding_and_ends_when_the_test_is_removed(shop, project):
    edit_test(shop, "positive_orders_amount", compiled_code="select 1 / 0")
    end_in_dbt(shop, "error", message="division by zero")
    found, _ = night(project)
    run(project, exit_code=1)
    again, alert = night(project)
    assert (len(found), again.keys(), alert) == (1, found.keys(), "")
    manifest = shop.read("manifest.json")
    manifest["nodes"] = {name: node for name, node in manifest["nodes"].items() if "positive" not in name}
    shop.write("manifest.json", manifest)
    assert night(project) == ({}, "")


def test_each_owner_gets_an_item_whose_remedy_works_without_the_setting(shop, project, db):
    project.write("dqops.yaml", "{}")
    db.execute("update analytics.orders set amount = -1 where order_id = 1; update analytics.revenue set amount = -1")
    run(project, "--target-path", "shop/target", exit_code=1)
    found, alert = night(project)
    assert len(found) == 2
    assert "orders · for finance@example.com\n" in alert and "revenue · for reporting@example.com\n" in alert
    commands = re.findall(r"`dqops dbt test (.*?)`", alert)
    checks = [check for each in commands for check in run(project, *shlex.split(each), exit_code=1).values()]
    assert [bool(check["samples"]) for check in checks] == [True, True]


def test_a_number_made_from_a_sensitive_column_is_masked_in_dbts_result_too(shop, project, db):
    edit_test(shop, "positive_orders_amount", {"fail_calc": "max(amount)"})
    end_in_dbt(shop, "fail", 98765)
    assert "98,765" in night(project)[1]
    project.write("contracts/secrets.odcs.yaml", SECRET)
    end_in_dbt(shop, "fail", 87654)
    [text] = night(project)[0].values()
    assert re.search(r"The value is (\*\*\*|\[hidden\])", text)
    stored = db.execute(
        "select params::text from dqops.ingestion_findings union select measure::text from dqops.dbt_results"
    )
    assert not re.search("98765|87654", str(stored.fetchall()))


def test_a_manifest_without_the_models_sql_masks_no_more_or_says_why(shop, project, db):
    def look():
        document = project.json("dbt", "test", "-s", "revenue_is_not_negative", exit_code=1)
        [sample, *_] = document["checks"][0]["samples"]
        return {name for name, value in sample.items() if value == "***"}, str(document["runs"][0]["notes"])

    project.write("contracts/secrets.odcs.yaml", SECRET)
    db.execute("update analytics.revenue set amount = -1")
    plain = "{{ config(alias='revenue') }} select ordered_at::date as day, amount from {{ ref('orders') }}"
    edit_test(shop, "daily_revenue", compiled_code=None, raw_code=plain)
    assert look()[0] == {"amount"}
    edit_test(shop, "daily_revenue", raw_code="{{ some_macro() }}")
    masked, notes = look()
    assert masked == {"day", "amount"} and "daily_revenue. Run `dbt compile`" in notes
    shop.leave("manifest", "manifest.json")
    night(project)
    edit_test(shop, "daily_revenue", compiled_code=None, raw_code="{{ some_macro() }}")
    assert look()[0] == {"amount"}


def test_a_test_that_cannot_run_stays_a_finding_while_it_is_left_out(shop, project, db):
    edit_test(shop, "unique_orders_order_id", {"severity": "warn"}, compiled_code=None)
    assert "Run `dbt compile`" in run(project, exit_code=1)["unique_orders_order_id"]["message"]
    run(project, "--exclude", "unique_orders_order_id")
    assert open_findings(db) == [("orders", "dbt_test_failed")]
    shop.leave("manifest", "manifest.json")
    run(project)
    assert open_findings(db) == []


def test_a_test_that_only_dbt_can_run_is_no_pass_and_may_be_excluded(shop, project, db):
    edit_test(shop, "revenue_is_not_negative", raw_code="{% if flags.WHICH == 'test' %} select 1 {% endif %}")
    assert run(project, exit_code=1)["revenue_is_not_negative"]["status"] == "error"
    run(project, "--exclude", "revenue_is_not_negative")
    assert open_findings(db) == []


@pytest.mark.parametrize(
    "sql",
    [
        "select set_config('a.b', 'c', false)",
        "select 1 as begin fetch first (length(set_config('a.b', 'c', false))) rows only",
    ],
)
def test_a_test_may_have_no_side_effects(shop, project, sql):
    edit_test(shop, "revenue_is_not_negative", compiled_code=sql)
    assert "set_config" in run(project, exit_code=1)["revenue_is_not_negative"]["message"]


def test_a_slow_test_times_out_once(shop, project):
    project.write("dqops.yaml", "{dbt: {target: shop/target}, contracts: {timeout_seconds: 1}}")
    edit_test(shop, "revenue_is_not_negative", compiled_code="select pg_sleep(30)")
    checks = run(project, exit_code=1)
    assert "limit of 1 seconds" in checks.pop("revenue_is_not_negative")["message"]
    assert {check["status"] for check in checks.values()} == {"pass"}


def test_what_a_contract_calls_sensitive_in_a_source_is_masked_in_its_models(shop, project, db):
    project.write("contracts/secrets.odcs.yaml", SECRET)
    db.execute("update analytics.orders set amount = -98765 where order_id = 1")
    db.execute("alter table analytics.revenue rename amount to total; update analytics.revenue set total = -98765")
    edit_test(shop, "daily_revenue", compiled_code="select sum(amount) as total from analytics.orders")
    edit_test(shop, "revenue_is_not_negative", compiled_code="select * from analytics.revenue")
    for config in ({}, {"fail_calc": "min(amount)"}, {"fail_calc": "count(('x' || amount)::int)"}):
        edit_test(shop, "positive_orders_amount", config)
        checks = run(project, exit_code=1)
        assert checks["positive_orders_amount"]["status"] != "pass"
        assert checks["revenue_is_not_negative"]["samples"][0]["total"] == "***"
        assert "98765" not in json.dumps(checks)


@pytest.mark.parametrize(
    ("arguments", "count"),
    [
        (["-s", "stg_orders"], 2),
        (["-s", "stg_customers"], 1),
        (["-s", "source:webshop"], 1),
        (["-s", "tag:money test_type:singular"], 5),
        (["-s", "not_null_*", "--exclude", "tag:money"], 1),
    ],
)
def test_tests_are_selected_as_in_dbt(shop, project, arguments, count):
    assert len(run(project, *arguments)) == count


def test_a_selector_that_picks_nothing_is_an_error(shop, project):
    assert "No data test matches order." in project.json("dbt", "test", "-s", "orders order", exit_code=2)["error"]


def uncompile(shop):
    manifest = shop.read("manifest.json")
    for node in manifest["nodes"].values():
        node.pop("compiled_code", None)
    shop.write("manifest.json", manifest)


def write_later(path, text):
    path.write_text(text)
    os.utime(path, (time.time() + 1,) * 2)


@pytest.mark.parametrize(
    "spoil",
    [
        uncompile,
        lambda shop: (shop.target / "manifest.json").unlink(),
        lambda shop: write_later(shop.folder / "models/marts/marts.yml", "models: []"),
        lambda shop: write_later(shop.folder / "tests/new.sql", "select 1"),
        lambda shop: write_later(shop.folder / "tests/revenue_is_not_negative.sql", "select 1"),
        lambda shop: (shop.folder / "tests/revenue_is_not_negative.sql").unlink(),
        lambda shop: shop.write(
            "manifest.json", json.loads(json.dumps(shop.read("manifest.json")).replace("dqops_test_", "other_"))
        ),
    ],
)
def test_a_missing_stale_or_uncompiled_manifest_says_what_to_run(shop, project, spoil):
    spoil(shop)
    assert "`dbt compile`" in project.json("dbt", "test", exit_code=2)["error"]


def test_a_copy_of_the_project_is_not_stale_and_a_lone_old_manifest_is_pointed_out(shop, project):
    shop.leave("manifest", "manifest.json", at=datetime.now(UTC) - timedelta(days=5))
    shutil.copytree(shop.folder, project.root / "copy", copy_function=shutil.copyfile)
    shutil.copytree(shop.target, project.root / "lone")
    notes = [project.json("dbt", "test", "--target-path", each)["runs"][0]["notes"] for each in ("copy/target", "lone")]
    assert ["dbt compile" in str(each) for each in notes] == [False, True]


def test_a_dry_run_leaves_no_trace_but_the_report_asked_for(shop, project, tmp_path):
    shop.db.execute("update shop.orders set status = 'lost' where id < 4")
    before = project.state()
    result = project.cli("dbt", "test", "--no-persist", "--junit", tmp_path / "junit.xml")
    assert (result.exit_code, project.state()) == (0, before)
    assert "dbt's count is 1; must be = 0. Failing rows: 3." in result.output
    assert "accepted_values_stg_orders_status" in (tmp_path / "junit.xml").read_text()


def test_the_operator_stops_the_pipeline(shop, project, monkeypatch):
    monkeypatch.setenv("AIRFLOW_CONN_DQOPS_WAREHOUSE", project.dsn)
    from airflow.sdk import DAG
    from airflow.sdk.exceptions import AirflowFailException

    from dqops.operators import DbtTestOperator

    xcom = {}
    context = {"params": {}, "run_id": "test", "ti": SimpleNamespace(xcom_push=xcom.__setitem__)}
    operator = DbtTestOperator(task_id="test", dag=DAG("pipeline"), project=str(project.root), select="orders")
    assert operator.execute(context)["passed"] == 4
    shop.db.execute("update analytics.orders set order_id = 1")
    with pytest.raises(AirflowFailException, match="unique_orders_order_id"):
        operator.execute(context)
    assert xcom["return_value"]["failed"] == 1
    [dataset] = operator.get_openlineage_facets_on_complete(None).inputs
    assert dataset.name.endswith(".analytics.orders")
