"""The board's three questions: what needs me, how is this table, and what happened last night."""

import json
import re

import psycopg
import pytest

import board_example
from board_session import board_session
from dqops.findings import triage
from dqops.stages import CHAIN


@pytest.fixture
def viewer(airflow):
    with board_session(airflow, "viewer") as session:
        yield session


def names(page):
    return re.findall(r'<td[^>]*>\s*<a class="name" href="[^"]*">([^<]*)', page.text)


def test_each_thing_waits_once_until_it_is_decided_and_leads_to_its_table(viewer, project, ctx, db):
    board_example.broken_source(project, db)
    board_example.failing_contract(project, db)
    board_example.held_load(project)
    waiting = dict(db.execute("select resource_id, kind from dqops.inbox"))
    assert waiting == {"city::permits": "repair", "contract::hr": "review", "shop::sales": "hold"}
    assert sorted(names(viewer.get(""))) == sorted(waiting)
    assert names(viewer.get("?kind=hold")) == ["shop::sales"]

    assert names(viewer.get("tables?q=SALES")) == ["shop::sales", "sales"]
    assert names(viewer.get("tables?q=mart.sales")) == ["sales"] and names(viewer.get("tables?q=%25")) == []
    source = viewer.get("tables/view?id=shop::sales").text
    assert re.search(r">Held<.*Version 2.*>Live<.*Version 1.*mart%3A%3Asales", source, re.DOTALL)
    checked = viewer.get("tables/view?id=watch::hr.people").text
    assert "known_role" in checked and "1 failing" in checked and "No open findings" not in checked
    assert viewer.get("tables/view?id=shop::absent").status_code == 404

    [(hold,)] = db.execute("select finding_id from dqops.inbox where kind = 'hold'")
    triage.acknowledge(ctx, "ana", hold)
    assert viewer.get("badge").json() == {"text": "3", "tone": "bad"}, "it still has to be decided"
    project.json("repair", "approve", "1")
    board_example.load_sales(project, 1001)
    assert names(viewer.get("")) == ["contract::hr"]
    assert re.search(r"Findings resolved.*<b>ana</b> acknowledged", viewer.get("night").text, re.DOTALL)
    assert "shop::sales" not in viewer.get("night?back=1").text


def test_the_alert_stage_is_not_green_when_delivery_failed(viewer, project, mart, bot, monkeypatch):
    mart("nothing", "select 1 as n where false")
    project.json("build")
    monkeypatch.setenv("AIRFLOW_CONN_DQOPS_TELEGRAM", bot.connection())
    bot.faults.append("revoked")
    project.json("run", "mart_audit", "alert")
    *_, alert = re.findall(r'<li class="(\w+)">(.*?)</li>', viewer.get("night").text, re.DOTALL)
    assert "Not delivered" in alert[1] and alert[0] == "bad"
    assert "alerts::channels" in names(viewer.get(""))


def test_a_dry_run_whose_stage_crashed_does_not_promise_silence(viewer, airflow):
    """The events are those that the stages publish."""
    with psycopg.connect(airflow.metadata_dsn, autocommit=True) as metadata:
        for stage in CHAIN[:-1]:
            metadata.execute(
                """insert into asset_event (asset_id, extra, source_dag_id, source_run_id, timestamp)
                select id, %s, %s, 'crashed', now() from asset where name = %s""",
                [json.dumps({"persist": False, "failed": stage == "drift"}), f"dqops_{stage}", f"dqops_stage_{stage}"],
            )
        page = viewer.get("dry-run").text
        metadata.execute("delete from asset_event where source_run_id = 'crashed'")
    assert ">Failed<" in page and "the real alert may be longer" in page
