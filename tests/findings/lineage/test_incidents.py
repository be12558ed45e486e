"""One cause, one alert: on real tables, views, marts and contracts."""

import pytest
import yaml

from dqops import findings
from dqops.findings import Finding
from dqops.findings.alerts import folding
from dqops.findings.lineage import faults
from dqops.findings.lineage.graph import Lineage
from dqops.findings.lineage.incidents import Incidents
from dqops.messages import catalog, message
from dqops.stages import load_stage
from dqops.stages.alert import STAGE, TIMER
from dqops.stages.runner import run_stage


@pytest.fixture
def inbox(project):
    return project.clients.inbox.messages


@pytest.fixture
def shop(project, db):
    """shop.orders, a view of each of its columns, and a view on one of those."""
    db.execute(
        """create schema shop;
        create table shop.orders as select n as id, n * 2 as amount, 'c' || n as city from generate_series(1, 200) as n;
        create view shop.amounts as select id, amount as total from shop.orders;
        create view shop.cities as select id, city from shop.orders;
        create view shop.report as select * from shop.amounts"""
    )
    project.write("dqops.yaml", "watch: [shop]")


@pytest.fixture
def see(ctx):
    """Make these the open findings."""

    def sweep(*found):
        with ctx.warehouse.write() as tx:
            findings.record(tx, findings.Evaluation("test", findings.resources_with_findings(tx, "test"), found))

    return sweep


def anomaly(table, clause, severity="warn", when="2026-03-10", **options):
    told = {"table": table, "when": when, "clauses": [clause], "query": "select", "resource": table, "version": "1"}
    return Finding(f"watch::shop.{table}", "anomaly", severity, message("monitors.anomaly", **told), **options)


def nulls(table, column, *more, **options):
    return anomaly(table, message("monitors.nulls", column=column, share=0.5, usual=0), *more, **options)


def stale(table, *more, **options):
    return anomaly(table, message("monitors.silence", hours=24), *more, **options)


def titles(text):
    return [line.partition(" · ")[0] for line in text.splitlines() if line[:1] in ("🔴", "🟡")]


def write_contract(project, name, table, column, **keys):
    schema = [{"name": table, "properties": [{"name": column, "required": True}]}]
    server = {"server": "w", "type": "postgres", "host": "h", "port": 1, "database": "d", "schema": "shop"}
    head = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": name, "version": "1.0.0", "status": "active"}
    project.write(f"contracts/{name}.yaml", yaml.safe_dump(head | {"servers": [server], "schema": schema, **keys}))


def chain(project, *stages):
    for stage in stages or ("drift", "retry", "mart_audit", "expectations", "alert"):
        run_stage(load_stage(stage), project.context())


def test_a_dropped_column_is_one_alert_and_what_outlives_it_is_alerted_by_itself(project, db, shop, mart, build, inbox):
    mart("sales", "select id, amount from shop.orders")
    mart("totals", "select sum(amount) as amount from {{ ref('sales') }}")
    mart("places", "select id, city from shop.orders")
    write_contract(project, "orders", "orders", "amount")
    build()
    chain(project)
    assert inbox == []

    db.execute("alter table shop.orders drop column amount cascade")
    project.json("check", "orders", exit_code=1)
    chain(project)
    chain(project)
    [text] = inbox
    assert titles(text) == ["🔴 watch::shop.orders"]
    affected = ["mart::places", "mart::sales", "mart::totals"]  # the failing contract holds `places` too
    assert "lost amount" in text.splitlines()[3] and f"Affected downstream: {', '.join(affected)}\n" in text
    [incident] = project.json("incidents")["incidents"]
    assert (incident["name"], incident["affected"]) == ("watch::shop.orders", affected)
    assert sorted(each["id"] for each in incident["findings"]) == sorted(
        each["id"] for each in project.json("findings")["findings"]
    )
    assert "Incident #" in project.cli("incidents", incident["findings"][-1]["id"]).output

    db.execute("alter table shop.orders add column amount int; update shop.orders set amount = id * 2")
    chain(project)
    assert len(inbox) == 1, "the contract has not been checked again, so its findings may be gone too"
    db.execute("update dqops.ingestion_findings set resolved_at = resolved_at - interval '25 hours'")
    chain(project, "alert", "alert")
    assert titles(inbox[1]) == ["🔴 contract::orders"] and "Its cause was resolved" in inbox[1] and len(inbox) == 2


def test_a_held_source_names_its_new_version_and_the_marts_after_it(project, mart, build, inbox):
    project.write("sources/city.yaml", "resources: [{id: 'city::pay', location: sources/pay.csv}]")
    project.write("sources/pay.csv", "id,paid\n" + "".join(f"{n},{n * 3}\n" for n in range(1, 200)))
    mart("pay", "select id, paid from {{ live_table('city::pay') }}")
    chain(project, "ingest", "drift", "retry")
    project.write("sources/pay.csv", "id,paid\n1,3\n")
    chain(project, "ingest", "alert")
    assert "Affected downstream: mart::pay\nChanged just before: city::pay got version 2 (" in inbox[0]


def test_contracts_along_one_column_share_an_alert_and_one_on_another_column_has_its_own(project, db, shop, inbox):
    db.execute("update shop.orders set amount = null where id < 9")
    db.execute("create or replace view shop.cities as select id, nullif(city, 'c1') as city from shop.orders")
    for name, table, column in (("a", "report", "total"), ("b", "orders", "amount"), ("c", "cities", "city")):
        write_contract(project, name, table, column)
        project.json("check", name, exit_code=1)
    run_stage(TIMER, project.context())
    assert sorted(titles(inbox[0])) == ["🔴 contract::c", "🔴 watch::shop.orders"]
    assert "Affected downstream: watch::shop.amounts, watch::shop.report\n" in inbox[0]


def test_only_what_the_cause_explains_is_folded(ctx, db, shop, see):
    cause = nulls("orders", "amount")
    level = message("monitors.level", column="total", ratio=9)
    both = nulls("report", "total")
    both.message.params["clauses"].append(message("monitors.nulls", column="id", share=0.5, usual=0))
    for other, is_folded in (
        (nulls("report", "total"), True),
        (nulls("cities", "city"), False),  # another column
        (anomaly("report", level), False),  # another kind of fault
        (nulls("report", "total", when="2026-03-12"), False),  # other rows
        (both, False),  # more than the cause explains
        (Finding("watch::shop.report", "new_check", "warn", message("marts.locked")), False),
    ):
        see(cause, other)
        assert len(Incidents(ctx.warehouse).list_spread()) == is_folded, other
    see(cause, nulls("report", "total"))
    for hours, is_folded in ((-30, False), (-20, True), (70, True), (80, False)):
        db.execute(
            "update dqops.ingestion_findings set first_seen_at = now() - %s * interval '1h' where id = 1", [hours]
        )
        assert len(Incidents(ctx.warehouse).list_spread()) == is_folded, hours


def failed_test(table, column, failures):
    facts = {"name": "t", "file": "f", "reason": "", "test": "not_null", "column": column, "failures": failures}
    return Finding(f"watch::shop.{table}", "dbt_test_failed", "critical", message("dbt.test_failed", **facts))


def test_a_few_bad_rows_are_not_the_cause_of_many(ctx, shop, see):
    for rows, is_folded in ((1, True), (2, True), (3322, False)):
        clause = message("monitors.nulls", column="total", share=0.5, usual=0, faulty_rows=rows)
        for effect in (failed_test("report", "total", rows), anomaly("report", clause)):
            see(failed_test("orders", "amount", 1), effect)
            assert len(Incidents(ctx.warehouse).list_spread()) == is_folded, effect


def test_a_folded_finding_is_alerted_when_it_fails_for_another_reason(ctx, shop, see, inbox):
    def fail_on(column):
        error = f'column "{column}" does not exist'
        told = message("dbt.failed", kind="model", name="amounts", file="f", error=error)
        lost = Finding(
            "watch::shop.orders", "lost", "critical", message("checks.no_column", column="amount", table="t")
        )
        see(lost, Finding("watch::shop.amounts", "dbt_model_failed", "critical", told))
        return run_stage(STAGE, ctx)["sent"]

    assert [fail_on(column) for column in ("amount", "amount", "nosuch", "nosuch")] == [2, 0, 1, 0]
    assert titles(inbox[1]) == ["🔴 watch::shop.amounts"] and "nosuch" in inbox[1]


def test_a_contracts_findings_are_an_item_for_each_owner(ctx, see, inbox):
    facts = {"severity": "critical", "message": message("marts.locked"), "cause": "contract::c"}
    see(*(Finding(f"contract::c::{owner}", "contract_check", owner=owner, **facts) for owner in ("fleet", None)))
    run_stage(STAGE, ctx)
    assert [line for line in inbox[0].splitlines() if "🔴" in line] == ["🔴 contract::c · for fleet", "🔴 contract::c"]


def test_new_code_on_the_way_may_be_the_real_cause(project, ctx, db, shop, see, inbox):
    db.execute(
        """insert into dqops.dbt_nodes (unique_id, kind, name, schema_name, table_name, parents, file, changed_at)
        values ('model.amounts', 'model', 'amounts', 'shop', 'amounts', '{}', 'models/amounts.sql', now())"""
    )
    see(nulls("orders", "amount"), nulls("report", "total"))
    run_stage(STAGE, ctx)
    assert len(titles(inbox[0])) == 2 and inbox[0].count("Changed just before: the code of models/amounts.sql") == 1


@pytest.mark.parametrize("decision", [[], ["acknowledge", 1], ["mute", 1, "--reason", "known"]])
def test_a_warning_upstream_never_swallows_a_critical_finding(project, ctx, shop, see, inbox, decision):
    see(stale("orders"))
    run_stage(STAGE, ctx)
    if decision:
        project.json("finding", *decision)
    see(stale("orders"), stale("report", "critical"))
    assert run_stage(STAGE, ctx)["sent"] == 1
    is_muted = "mute" in decision
    assert titles(inbox[1]) == [f"🔴 watch::shop.{'report' if is_muted else 'orders'}"]
    assert ("Caused by watch::shop.orders: orders, 2026-03-10: Nothing has" in inbox[1]) != is_muted


def test_a_later_effect_is_silent_only_while_its_cause_stands(project, ctx, shop, see, inbox):
    see(stale("orders", "critical"))
    run_stage(STAGE, ctx)
    see(stale("orders", "critical"), stale("report", "critical"))
    before = project.state()
    assert (run_stage(STAGE, project.context(persist=False))["folded"], project.state()) == (1, before)
    assert (run_stage(STAGE, ctx)["folded"], len(inbox)) == (1, 1)
    see(stale("report", "critical"))
    assert [run_stage(STAGE, ctx)["sent"] for _ in range(2)] == [1, 0]
    assert titles(inbox[1]) == ["🔴 watch::shop.report"]


def test_a_few_nulls_upstream_do_not_silence_a_critical_finding(ctx, shop, see):
    see(nulls("orders", "amount", "critical"))
    run_stage(STAGE, ctx)
    see(nulls("orders", "amount", "critical"), nulls("report", "total", "critical"))
    assert run_stage(STAGE, ctx)["sent"] == 1


def test_an_urgent_effect_takes_its_cause_along(ctx, shop, see, inbox):
    see(stale("orders"), stale("report", "critical", alert="now"), nulls("cities", "city"))
    assert [run_stage(stage, ctx)["sent"] for stage in (TIMER, STAGE)] == [2, 1]
    assert list(map(titles, inbox)) == [["🔴 watch::shop.orders"], ["🟡 watch::shop.cities"]]


def test_each_owner_is_reached_and_sees_only_the_name_of_anothers_finding(project, shop, see):
    inboxes = {owner: type(project.clients.inbox)() for owner in ("platform", "finance")}
    project.clients.channel = lambda destination: inboxes.get(*destination.owners or [None])
    channels = {owner: {"notifier": "some.Notifier", "owners": [owner]} for owner in inboxes}
    project.write("dqops.yaml", yaml.safe_dump({"alerts": {"channels": channels}}))
    cause = stale("orders", "critical", owner="platform")
    see(cause)
    run_stage(STAGE, project.context())
    see(cause, stale("report", owner="finance"))
    run_stage(STAGE, project.context())
    [[_], [text]] = (each.messages for each in inboxes.values())
    assert "🟡 watch::shop.orders · for finance\nCaused by watch::shop.orders [anomaly]\n• watch::shop.report" in text


def test_a_quiet_night_reads_no_lineage_and_a_broken_one_loses_no_alert(ctx, db, shop, see, inbox, monkeypatch):
    see(stale("orders"), stale("report"))
    run_stage(STAGE, ctx)
    reads = []
    with monkeypatch.context() as patch:
        patch.setattr(folding, "Incidents", lambda *_, around: reads.append(around))
        assert ([run_stage(stage, ctx)["sent"] for stage in (STAGE, TIMER)], reads) == ([0, 0], [])
    db.execute("drop view dqops.lineage")
    see(stale("orders"), stale("report"), stale("cities"))
    assert run_stage(STAGE, ctx)["sent"] == 1


def test_a_locked_table_holds_nothing_up(ctx, db, shop, see, inbox):
    see(nulls("orders", "amount"), nulls("report", "total"))
    with db.transaction():
        db.execute("lock shop.orders")
        assert run_stage(STAGE, ctx)["sent"] == 2
    assert len(titles(inbox[0])) == 2


def test_the_lineage_joins_sources_views_and_marts(ctx, db, source, mart, build):
    source("city::pay", "pay_v1", "select 1 as id, 2 as paid")
    db.execute("create view public.paid as select id, paid as amount from raw.pay_v1")
    mart("pay", "select amount as total from public.paid")
    mart("top", "select max(total) as most, count(*) as n from {{ ref('pay') }}")
    build()
    db.execute('create view public."Board" as select * from mart.top')
    lineage = Lineage(ctx.warehouse)
    reach = lineage.follow_column("city::pay", "paid")
    assert (reach.whole, reach.columns) == (
        set(),
        {"city::pay": {"paid"}, "watch::public.paid": {"amount"}, "mart::pay": {"total"}}
        | {"mart::top": {"most"}, "watch::public.Board": {"most"}},
    )


def test_a_finding_that_is_not_open_has_no_incident(project):
    assert "is in no incident" in project.json("incidents", 7, exit_code=2)["error"]
    assert project.cli("incidents").output == "No open findings share a cause.\n"


def test_every_message_that_lineage_reads_exists():
    codes = [*faults.KIND_OF_MESSAGE, *faults.WRAPPERS, *faults.REMARKS, *faults.ERRORS]
    texts = {code: catalog(code.split(".")[0])[code.split(".")[1]]["en"] for code in codes}
    assert [code for code, name in {**faults.WRAPPERS, **faults.ERRORS}.items() if f"{{{name}" not in texts[code]] == []


def test_a_mart_that_is_held_after_an_edit_says_so(project, shop, mart, build, inbox):
    mart("sales", "select id, amount from shop.orders")
    build()
    mart("sales", "select id, amount from shop.orders where id < 3")
    build(exit_code=1)
    chain(project, "alert")
    assert "Changed just before: the SQL of mart::sales (" in inbox[0]
