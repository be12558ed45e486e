"""A dbt project over several nights, from the artifacts that real dbt left."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dqops.findings.redaction import without_values
from dqops.messages import message
from dqops.quality.contracts.sensitive import sensitive_columns
from dqops.quality.dbt import artifacts
from dqops.quality.dbt.manifest import find_tested_node, read_manifest
from dqops.quality.dbt.results import Result, merge_results, summarise_error
from dqops.sql.names import Relation
from dqops.stages import load_stage
from dqops.stages.runner import run_stage

ORDERS, STAGED, SOURCE = "watch::analytics.orders", "watch::analytics.stg_orders", "watch::shop.orders"
PROJECT = "dbt::artifacts"


@pytest.fixture
def night(project, shop, monkeypatch):
    """Run some stages, and return the open findings by resource and check."""
    monkeypatch.setattr(artifacts, "PAUSES", ())
    shop.leave("fresh", "sources.json")

    def run(*stages):
        ctx = project.context()
        for stage in stages or ("mart_audit",):
            run_stage(load_stage(stage), ctx)
        return {(each["resource_id"], each["check"]): each for each in project.json("findings")["findings"]}

    return run


def edit(shop, unique_id, old=None, new=None, **fields):
    """Change a node as editing its file and compiling would."""
    manifest = shop.read("manifest.json")
    node = (manifest["nodes"] | manifest["sources"])[unique_id]
    if old:
        assert old in node["compiled_code"]
        node["compiled_code"] = node["compiled_code"].replace(old, new)
        node["checksum"]["checksum"] += new
    node |= fields
    shop.write("manifest.json", manifest)


def test_a_clean_project_is_watched_without_watch_and_has_no_findings(night, shop, db):
    db.execute("create table analytics.scratch as select '1' as amount")  # not dbt's
    for _ in range(2):
        assert night("drift", "mart_audit", "expectations") == {}
        shop.make_relations()
    relations = {"shop.orders", "shop.customers", "history.customer_history"}
    relations |= {f"analytics.{name}" for name in ("stg_orders", "stg_customers", "orders", "revenue")}
    for table in ("monitors", "schema_snapshots", "audited_resources"):
        watched = {row.resource_id for row in db.execute(f"select resource_id from dqops.{table}")}
        assert watched == {f"watch::{name}" for name in relations}, table
    times = dict(db.execute("select resource_id, state #>> '{plan,time_column}' from dqops.monitors").fetchall())
    assert (times[SOURCE], times[ORDERS]) == ("ordered_at", "ordered_at")  # and not the source's `synced_at`


def test_a_replaced_model_is_judged_by_its_history_and_its_owner_is_told(night, project, shop, db):
    db.execute("insert into shop.orders select n.* from shop.orders as n, generate_series(1, 4)")
    shop.make_relations()
    yesterday = "ordered_at::date = (now() at time zone 'UTC')::date - 2"
    db.execute(f"set timezone = 'UTC'; update shop.orders set amount = amount * 100 where {yesterday}")
    assert (ORDERS, "anomaly") not in night("expectations")
    shop.make_relations()
    assert night("expectations")[ORDERS, "anomaly"]["owner"] == "finance@example.com"

    db.execute("drop table analytics.orders")  # what is absent for a while is not resolved
    assert (ORDERS, "anomaly") in night("expectations")
    shop.make_relations()
    project.write("dqops.yaml", "{dbt: {target: shop/target}, monitors: {'tag:money': false}}")
    assert (ORDERS, "anomaly") not in night("expectations")


def test_failures_stay_open_until_dbt_runs_them_again(night, shop):
    shop.leave("build_with_failed_tests", "run_results.json")
    found = night()
    assert {key: each["severity"] for key, each in found.items()} == {
        (ORDERS, "dbt_test_failed"): "critical",
        (STAGED, "dbt_test_failed"): "warn",
        ("watch::analytics.revenue", "dbt_skipped"): "info",
    }
    failed = found[ORDERS, "dbt_test_failed"]
    assert failed["message"] == "The dbt test positive_orders_amount (models/marts/marts.yml) failed. Failures: 2."
    assert failed["owner"] == "finance@example.com"

    for recording in ("run_one", "docs"):
        shop.leave(recording, "run_results.json")
        assert night() == found
    shop.leave("build", "run_results.json", datetime.now(UTC) - timedelta(hours=1))  # an older file, put back
    assert night() == found
    empty = shop.leave("build", "run_results.json")
    shop.write("run_results.json", empty | {"args": {"which": "build", "empty": True}})
    assert night() == found

    shop.leave("build_with_failed_model", "run_results.json")  # which skips both tests
    now = night()
    assert {key for key, each in now.items() if each["severity"] != "info"} == {
        *((ORDERS, "dbt_test_failed"), (STAGED, "dbt_test_failed"), (STAGED, "dbt_model_failed"))
    }
    assert now[ORDERS, "dbt_test_failed"]["id"] == failed["id"]
    assert now[STAGED, "dbt_model_failed"]["message"].endswith('stg_orders.sql): column "amount" does not exist')
    shop.leave("build", "run_results.json")
    assert night() == {}


def test_a_skip_that_nothing_explains_becomes_a_finding(night, shop):
    results = shop.leave("build", "run_results.json")
    next(each for each in results["results"] if each["unique_id"] == "model.shop.orders")["status"] = "skipped"
    shop.write("run_results.json", results)
    assert list(night()) == list(night()) == [(ORDERS, "dbt_skipped")]
    assert (ORDERS, "not_evaluated") in night()


def test_a_stale_source_is_not_resolved_by_a_check_that_left_it_out(night, shop):
    shop.leave("stale", "sources.json")
    found = night()
    assert list(found) == [(SOURCE, "dbt_source_stale")]
    assert "72.0 hours old" in found[SOURCE, "dbt_source_stale"]["message"]
    shop.leave("freshness_error", "sources.json")
    assert night() == found
    shop.leave("fresh", "sources.json")
    assert night() == {}


def test_a_finding_ends_when_dbt_can_no_longer_run_its_node(night, shop):
    shop.leave("stale", "sources.json")
    results = shop.leave("build_with_failed_tests", "run_results.json")
    hook = "operation.shop.shop-on-run-end-0"
    results["results"].append(results["results"][0] | {"unique_id": hook, "status": "error", "message": "no"})
    shop.write("run_results.json", results)
    manifest = shop.read("manifest.json")
    manifest["nodes"][hook] = manifest["nodes"]["model.shop.paid_orders"] | {"unique_id": hook}
    manifest["nodes"][hook] |= {"resource_type": "operation", "config": {}}
    shop.write("manifest.json", manifest)
    assert {(f"dbt::{hook}", "dbt_model_failed"), (SOURCE, "dbt_source_stale"), (ORDERS, "dbt_test_failed")} < {
        *night()
    }

    shop.leave("run_one", "run_results.json")
    manifest["nodes"] = {name: node for name, node in manifest["nodes"].items() if not name.startswith("test.")}
    shop.write("manifest.json", manifest)
    edit(shop, "source.shop.webshop.orders", freshness=None)
    assert list(night()) == [("watch::analytics.revenue", "dbt_skipped")]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda path: path.unlink(), "There is no"),
        (lambda path: path.write_text(path.read_text()[:999]), "not whole JSON"),
        (lambda path: path.write_text(path.read_text().replace("dqops_test_", "dev_")), "is for the database dev_"),
    ],
)
def test_an_unusable_manifest_is_a_finding_and_resolves_nothing(night, shop, db, spoil, words):
    shop.leave("build_with_failed_tests", "run_results.json")
    before = night()
    shop.leave("build", "run_results.json")
    spoil(shop.target / "manifest.json")
    db.execute("alter table analytics.revenue alter amount type text")
    found = night()
    assert words in found.pop((PROJECT, "dbt_artifacts"))["message"]
    assert found.keys() == {*before, ("watch::analytics.revenue", "mart_amount_column_is_text")}


def test_dbt_that_has_stopped_or_is_never_seen_is_a_finding(night, shop, project):
    shop.leave("docs", "run_results.json")
    assert "no result of a model" in night()[PROJECT, "dbt_artifacts"]["message"]
    shop.leave("build", "run_results.json", datetime.now(UTC) - timedelta(days=3))
    assert "dbt has stopped" in night()[PROJECT, "dbt_artifacts"]["message"]
    project.write("dqops.yaml", "dbt: {target: shop/target, max_age_hours: 170}")
    assert night() == {}
    (shop.target / "run_results.json").write_text("{")
    assert "run_results.json is not whole" in night()[PROJECT, "dbt_artifacts"]["message"]


def test_the_audit_reads_a_tables_sql_and_keeps_it_when_the_manifest_loses_it(night, shop):
    revenue, check = "model.shop.daily_revenue", ("watch::analytics.revenue", "mart_amount_filter_before_aggregation")
    edit(shop, revenue, "group by", "where amount <= order_id::numeric and amount <= budget_amount group by")
    assert check in night()
    shop.leave("run_one", "run_results.json")
    edit(shop, revenue, compiled_code=None)  # as `dbt source freshness` leaves it
    assert list(night()) == [check]
    edit(shop, revenue, checksum={"name": "sha256", "checksum": "edited"}, raw_code="{{ some_macro() }}")
    found = night()
    assert "no compiled SQL for daily_revenue" in found[PROJECT, "dbt_artifacts"]["message"]
    assert check in found


def test_a_source_may_hold_amounts_as_text_and_a_description_counts(night, shop, db):
    db.execute("alter table shop.customers add amount text; alter table analytics.orders add x text")
    assert night() == {}
    edit(shop, "model.shop.orders", columns={"X": {"name": "X", "description": "Amount in euros"}})
    assert list(night()) == [(ORDERS, "mart_amount_column_is_text")]


def test_a_lost_column_is_put_down_to_the_code_that_built_it(night, shop, project, db):
    night("drift")
    edit(shop, "model.shop.orders", "n.name as country, ", " ")
    db.execute("update analytics.orders set amount = amount * 1.01; analyze analytics.orders")
    assert night("drift") == {}  # compiled, and not built yet
    shop.make_relations()
    [(key, finding)] = night("drift").items()
    assert key == (ORDERS, "schema_drift")
    assert "lost country. It came with a change to the model orders: to models/marts/orders.sql" in finding["message"]
    changed = db.execute("select unique_id from dqops.dbt_nodes where changed_at is not null").fetchall()
    assert changed == [("model.shop.orders",)]
    shop.make_relations()
    [finding] = night("drift").values()
    project.json(*finding["remediation"].split("`")[1].split()[1:])
    shop.make_relations()
    assert night("drift") == {}


def test_a_change_under_the_same_code_is_not_put_down_to_a_later_edit(night, shop, db):
    night("drift")
    db.execute("drop view analytics.stg_customers; alter table shop.customers alter email type integer using 1")
    shop.make_relations()
    for _ in range(2):
        found = night("drift")
        assert "comes from what loads it" in found["watch::shop.customers", "schema_drift"]["message"]
        assert "stg_customers is the same" in found["watch::analytics.stg_customers", "schema_drift"]["message"]
        edit(shop, "model.shop.stg_customers", "select", "select /* tidied */")
        shop.make_relations()


def test_a_macro_and_an_ephemeral_model_are_part_of_the_code(night, shop, db):
    def list_changed():
        night()
        return {row.name for row in db.execute("select name from dqops.dbt_nodes where changed_at is not null")}

    edit(shop, "model.shop.stg_customers", depends_on={"macros": ["macro.shop.test_positive"], "nodes": []})
    assert list_changed() == set()
    manifest = shop.read("manifest.json")
    for macro in manifest["macros"].values():  # dbt's own too
        macro["macro_sql"] += " "
    shop.write("manifest.json", manifest)
    edit(shop, "model.shop.paid_orders", checksum={"name": "sha256", "checksum": "edited"})
    assert list_changed() == {"stg_customers", "paid_orders", "orders"}


def test_a_view_that_dbt_dropped_is_missing_once_dbt_has_gone(night, db):
    night()
    db.execute("drop view analytics.stg_orders; set application_name = 'dbt'")
    assert night() == {}
    db.execute("reset application_name")
    assert night()[STAGED, "dbt_missing"]["severity"] == "critical"
    db.execute("drop table shop.orders")
    assert "webshop.orders is declared in" in night()[SOURCE, "dbt_missing"]["message"]


def test_a_dry_run_leaves_no_trace_and_without_the_setting_all_is_forgotten(night, shop, project, db):
    shop.leave("build_with_failed_tests", "run_results.json")
    before = project.state()
    audit = project.json("run", "--no-persist", "drift", "mart_audit", "expectations")["stages"]["mart_audit"]
    assert audit["by_check"]["dbt_test_failed"] == 2
    assert project.state() == before
    audit = project.json("run", "mart_audit")["stages"]["mart_audit"]
    assert (audit["evaluated"], audit["clean"], audit["opened"]) == (7, 4, 3)
    project.write("dqops.yaml", "{}")
    assert night() == {}
    assert db.execute("select count(*) from dqops.dbt_nodes").fetchone() == (0,)


@pytest.mark.parametrize(
    ("error", "kept"),
    [
        ('invalid input syntax for type integer: "Ana"', "invalid input syntax for type integer ***"),
        ('value "99999999999" is out of range for type integer', "value ***"),
        ("invalid value 'Ana' for MM", "invalid value ***"),
        ('null value in column "a" of relation "b" violates not-null constraint\n  DETAIL: Failing row (Ana)', None),
        ("column o.amount does not exist", None),
        ('syntax error at or near "from"', None),
        ('syntax error at or near "Ana"', "syntax error at or near ***"),
    ],
)
def test_an_error_is_cut_where_it_may_quote_the_data(error, kept):
    summary = summarise_error(f"Database Error in model m (models/m.sql)\n  {error}\n  compiled code at m.sql")
    assert summary == (kept or error.splitlines()[0])
    shown = without_values(message("dbt.failed", kind="model", name="m", file="m.sql", error=summary)).text()
    assert "model m (m.sql)" in shown
    assert summary not in shown


@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from(["pass", "fail", None]))))
def test_a_nodes_outcome_is_that_of_its_last_real_run_however_often_a_file_is_read(runs):
    start, stored, results = datetime(2026, 1, 1, tzinfo=UTC), {}, []
    for number, (name, outcome) in enumerate(runs):
        at = start + timedelta(hours=number)
        results.append(Result(name, at, outcome) if outcome else Result(name, skipped_at=at))
        stored = merge_results(stored, reversed(results))
    assert {name: each.outcome for name, each in stored.items() if each.outcome} == dict(filter(all, runs))
    assert {name: bool(each.skipped_at) for name, each in stored.items()} == {name: not ran for name, ran in runs}


@pytest.mark.parametrize("mark", [{"tags": ["pii"]}, {"meta": {"contains_pii": True}}, {"config": {"tags": ["pii"]}}])
def test_a_column_that_dbt_marks_stays_sensitive_in_the_tables_built_from_it(night, shop, project, mark):
    harmless = {"name": "status", "meta": {"contains_pii": False}}
    edit(shop, "source.shop.webshop.orders", columns={"amount": {"name": "amount", **mark}, "status": harmless})
    night()
    found = {str(relation): set(names) for relation, names in sensitive_columns(project.context()).items() if names}
    tables = "shop.orders", "analytics.stg_orders", "analytics.orders", "analytics.revenue"
    assert found == {table: {"amount"} for table in tables}


def test_a_marked_model_is_sensitive_as_a_whole_and_so_is_what_unknown_code_makes_of_it(night, shop, project):
    edit(shop, "model.shop.orders", tags=["pii"])
    edit(shop, "model.shop.daily_revenue", compiled_code=None, raw_code="{{ some_macro() }}")
    shop.leave("run_one", "run_results.json")
    night()
    found = sensitive_columns(project.context())
    assert found[Relation("analytics", "orders")] >= {"order_id", "country", "ordered_at"}
    assert found[Relation("analytics", "revenue")] == {"day", "amount"}


def test_a_typo_that_fails_the_build_makes_no_more_columns_sensitive(night, shop, project):
    edit(shop, "source.shop.webshop.orders", columns={"amount": {"name": "amount", "tags": ["pii"]}})
    night()
    edit(shop, "model.shop.orders", compiled_code="select round(amount, order_id from analytics.stg_orders")
    shop.leave("run_one", "run_results.json")
    results = shop.read("run_results.json")
    results["results"] = [results["results"][0] | {"unique_id": "model.shop.orders", "status": "error"}]
    shop.write("run_results.json", results)
    assert ("watch::analytics.orders", "dbt_model_failed") in night()
    assert sensitive_columns(project.context())[Relation("analytics", "orders")] == {"amount"}


def test_a_pull_requests_tests_are_not_stored_before_the_first_night(project, shop, db):
    manifest = shop.read("manifest.json")
    for name in (name for name in manifest["nodes"] if name.startswith("model.")):
        manifest["nodes"][name]["schema"] = "pr_1"
    project.write("shop/pr/manifest.json", json.dumps(manifest))
    assert "Nothing was stored" in project.cli("dbt", "test", "--target-path", str(project.root / "shop/pr")).output
    assert db.execute("select from dqops.contract_runs").fetchall() == []


def test_another_targets_build_in_the_same_database_is_refused_until_it_is_meant(project, shop, night):
    assert night() == {}
    for name, node in shop.read("manifest.json")["nodes"].items():
        if name.startswith("model."):
            edit(shop, name, schema="pr_1", relation_name=node["relation_name"] and f'"pr_1"."{node["alias"]}"')
    assert "`dqops dbt read --moved`" in night()[PROJECT, "dbt_artifacts"]["message"]
    before = project.state()
    assert "Nothing was stored" in project.cli("dbt", "test").output and project.state() == before
    project.json("dbt", "read", "--moved")
    found = night()
    assert (PROJECT, "dbt_artifacts") not in found and ("watch::pr_1.orders", "dbt_missing") in found


def test_a_test_of_several_relations_belongs_to_the_most_downstream(project, shop):
    test = "test.shop.revenue_is_not_negative"
    parents = ["source.shop.webshop.orders", "model.shop.daily_revenue", "model.shop.orders"]
    edit(shop, test, depends_on={"nodes": parents})
    manifest = read_manifest(project.context())
    assert find_tested_node(manifest, manifest.nodes[test]).name == "daily_revenue"
