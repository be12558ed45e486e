"""Incidents in a dbt project, from the artifacts that real dbt left."""

import pytest

from dbt_shop import make_shop
from dqops.stages import load_stage
from dqops.stages.runner import run_stage


@pytest.fixture
def shop(project, db):
    shop = make_shop(project, db)
    shop.leave("fresh", "sources.json")
    return shop


def night(project):
    project.clients.inbox.messages.clear()
    ctx = project.context()
    for stage in ("drift", "mart_audit", "expectations", "alert"):
        run_stage(load_stage(stage), ctx)
    return "\n".join(project.clients.inbox.messages)


def test_a_dropped_source_column_is_one_alert_that_names_the_models_and_the_dashboard(project, db, shop):
    assert night(project) == ""
    db.execute("alter table shop.orders drop column amount cascade")
    shop.leave("build_with_failed_model", "run_results.json")
    text = night(project)
    assert (text.count("🔴"), text.count("🟡")) == (1, 0) and "🔴 watch::shop.orders" in text
    assert "dbt could not build the model stg_orders" in text
    assert (
        "Affected downstream: watch::analytics.stg_orders, watch::analytics.orders, watch::analytics.revenue\n"
        "Dashboards: Revenue\nOwners downstream: finance@example.com, reporting@example.com, sales@example.com\n"
    ) in text
    assert night(project) == ""


def test_a_failed_test_joins_the_fault_that_it_shows_and_no_other(project, db, shop):
    db.execute("update shop.orders set status = 'lost' where ordered_at::date = current_date - 2")
    shop.leave("build_with_failed_tests", "run_results.json")
    text = night(project)
    assert (
        "--select positive_orders_amount`.\nAffected downstream: watch::analytics.revenue\nDashboards: Revenue" in text
    )
    [incident] = project.json("incidents")["incidents"]
    tests = [each["message"] for each in incident["findings"] if each["check"] == "dbt_test_failed"]
    assert incident["name"] == "watch::shop.orders" and ["accepted_values" in each for each in tests] == [True]


def test_dbts_tests_run_by_dqops_join_the_incident(project, db, shop):
    night(project)
    db.execute("alter table shop.orders drop column amount cascade")
    shop.leave("build_with_failed_model", "run_results.json")
    assert project.cli("dbt", "test").exit_code
    text = night(project)
    assert (text.count("🔴"), text.count("🟡")) == (1, 0) and "[dbt_test_failed]" in text
