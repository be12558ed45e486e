import logging
import shutil
from contextlib import ExitStack

import psycopg
import pytest

from dqops.core.paths import SHIPPED
from dqops.demo import marts as demo_marts
from dqops.marts.audit.checks import CHECKS


@pytest.fixture
def audit(project):
    """Run the audit, and return the open findings as (resource, check, key, severity)."""

    def run():
        run.summary = project.json("run", "mart_audit")["stages"]["mart_audit"]
        found = project.json("findings")["findings"]
        return [(each["resource_id"], each["check"], each["key"], each["severity"]) for each in found]

    return run


@pytest.fixture
def example(project, ctx):
    (project.root / "marts").mkdir()
    for name in demo_marts.MARTS:
        shutil.copy(SHIPPED / "marts" / f"{name}.yaml", project.root / "marts")
    demo_marts.prepare(ctx, ExitStack())


@pytest.mark.usefixtures("example")
def test_the_three_defects_are_found_as_they_were_most_used_first_and_once(audit, db, caplog):
    compared = "credito_devengado,credito_vigente"
    assert audit() == [
        ("mart::presupuesto_consolidado", "mart_amount_filter_before_aggregation", compared, "critical"),
        ("mart::presupuesto_nacional_ejecutado", "mart_source_coverage", "macro 1", "critical"),
        ("mart::presupuesto_nacional_ejecutado", "mart_amount_column_is_text", "credito_devengado", "critical"),
        ("mart::presupuesto_nacional_ejecutado", "mart_amount_column_is_text", "ejercicio", "warn"),
        ("mart::mediaciones_prejudiciales", "mart_hidden_despite_rows", "hidden", "critical"),
        ("mart::mediaciones_prejudiciales", "mart_hidden_despite_rows", "failed", "warn"),
    ]
    assert (audit.summary["evaluated"], audit.summary["clean"]) == (5, 2)
    assert len([record for record in caplog.records if record.levelno == logging.WARNING]) == 4

    audit()
    assert db.execute("select count(*) from dqops.ingestion_findings").fetchone() == (6,)


@pytest.mark.usefixtures("example")
def test_a_dry_run_tries_other_thresholds_and_leaves_no_trace(project):
    project.write(
        "dqops.yaml",
        "checks:\n  mart_source_coverage: {warn_below: 0.05, critical_below: 0.01}\n  mart_hidden_despite_rows: false",
    )
    before = project.state()
    summary = project.json("run", "mart_audit", "--no-persist")["stages"]["mart_audit"]
    assert summary["by_check"] == {"mart_amount_filter_before_aggregation": 1, "mart_amount_column_is_text": 2}
    assert project.state() == before


def test_fixing_one_of_three_columns_leaves_two_open(mart, build, audit):
    mart("m", "select '1' as monto, '2' as importe, '3' as gasto")
    build()
    assert len(audit()) == 3
    mart("m", "select '1' as monto, 2 as importe, '3' as gasto")
    build()
    assert [key for _, _, key, _ in audit()] == ["monto", "gasto"]


def test_marts_that_are_unbuilt_empty_viewless_fileless_or_unlike_their_declaration(mart, build, audit, db):
    declared = [{"name": "a", "type": "int4"}, {"name": "b", "type": "not a type!"}, {"name": "c"}]
    mart("empty", "select 1 as n where false")
    mart("viewless", "select 1 as n")
    mart("differs", "select 1 as a, 2 as b, 4 as d", canonical_columns=declared)
    fileless = mart("fileless", "select 1 as n")
    build()
    db.execute("drop view mart.viewless")
    fileless.unlink()
    mart("unbuilt", "select 1 as n")
    assert {finding[:3] for finding in audit()} == {
        ("mart::empty", "mart_built_empty", ""),
        ("mart::viewless", "mart_missing", ""),
        ("mart::fileless", "mart_missing", "file"),
        ("mart::unbuilt", "mart_missing", ""),
        *(("mart::differs", "mart_columns_differ", column) for column in "bcd"),
    }
    build()
    assert {finding[0] for finding in audit()} == {"mart::empty", "mart::fileless", "mart::differs"}


def test_sources_that_are_lost_or_superseded(mart, source, build, audit, db):
    for name in "abc":
        source(f"p::{name}", name, "select 1 as n")
    mart("m", "select * from {{ live_tables_by_portal('p') }}")
    build()
    assert audit() == []
    db.execute("drop table raw.a, raw.b")
    source("p::b", "b2", "select 2 as n")
    assert [finding[2:] for finding in audit()] == [("lost", "critical"), ("superseded", "warn")]


def test_unknown_rows_are_not_zero_rows_and_a_blocked_mart_is_not_hidden(mart, build, audit, db):
    mart("unanalysed", "select 1 as n")
    mart("blocked", "select 1 as n", serving={"blocked": True, "blocked_reason": "wrong"})
    build()
    db.execute("update pg_class set reltuples = -1 where oid = 'dqops_store.unanalysed'::regclass")
    db.execute("update dqops.mart_definitions set last_row_count = 0 where mart_id = 'blocked'")
    assert audit() == []


def test_watched_relations_need_no_file(project, audit, db):
    db.execute("""
        create schema "Dbt";
        create table "Dbt"."Orders" (id int primary key, "totalAmount" varchar(9), gasto int, credito int);
        create view "Dbt".sums as select sum(gasto) from "Dbt"."Orders" where gasto <= credito;
        create materialized view "Dbt".later as select '1'::text as price with no data;
        create table "Dbt".nothing as select 1 as n where false;
        create table "Dbt".unanalysed as select 1 as n;
        create table "Dbt".parted (n int) partition by list (n);
        create table "Dbt".part_1 partition of "Dbt".parted for values in (1);
        create table "Dbt".part_2 partition of "Dbt".parted for values in (2);
        insert into "Dbt".parted values (1);
        analyze "Dbt".nothing, "Dbt"."Orders", "Dbt".part_1, "Dbt".part_2;
    """)
    project.write("dqops.yaml", "watch: [Dbt, absent]")
    assert {finding[:2] for finding in audit()} == {
        ("watch::Dbt.Orders", "mart_amount_column_is_text"),
        ("watch::Dbt.sums", "mart_amount_filter_before_aggregation"),
        ("watch::Dbt.later", "mart_amount_column_is_text"),
        ("watch::Dbt.later", "mart_missing"),
        ("watch::Dbt.nothing", "mart_built_empty"),
        ("watch::absent", "mart_missing"),
    }
    db.execute('drop schema "Dbt" cascade')
    project.write("dqops.yaml", "watch: []")
    assert audit() == []


def test_what_is_locked_is_busy_and_keeps_its_findings_while_the_rest_finish(project, mart, build, audit, db, dsn):
    db.execute("""
        create schema w;
        create table public.t (gasto int, credito int);
        create view w.sums as select sum(gasto) from public.t where gasto <= credito""")
    project.write("dqops.yaml", "watch: [w]")
    mart("locked", "select '1' as monto")
    build()
    before = audit()
    mart("new", "select '1' as monto")
    build("new")
    with psycopg.connect(dsn) as other:
        other.execute("lock dqops_store.locked, public.t")
        assert set(audit()) == {*before, ("mart::new", "mart_amount_column_is_text", "monto", "critical")}
    assert [reason.split(": busy")[0] for reason in audit.summary["not_evaluated_reasons"]] == [
        "mart::locked",
        "watch::w.sums",
    ]


def test_a_check_that_raises_stops_no_other_and_resolves_nothing(mart, build, audit, monkeypatch):
    mart("m", "select '1' as monto where false")
    build()
    before = audit()
    monkeypatch.setitem(CHECKS, "mart_built_empty", lambda *_: 1 / 0)
    assert audit() == before
    assert audit.summary["by_check"] == {"mart_amount_column_is_text": 1}
    assert audit.summary["not_evaluated_reasons"] == ["mart::m mart_built_empty: division by zero"]


@pytest.mark.parametrize(
    ("traffic_sql", "first"),
    [
        ("select 'b' as mart, 9 as hits union select 'mart.a', 2", "mart::b"),
        ("table absent", "mart::a"),
        ("select 1", "mart::a"),
    ],
)
def test_traffic_orders_the_findings_and_its_absence_stops_nothing(project, mart, build, audit, traffic_sql, first):
    mart("a", "select '1' as monto")
    mart("b", "select '1' as monto")
    build()
    project.write("dqops.yaml", f'traffic_sql: "{traffic_sql}"')
    assert audit()[0][0] == audit.summary["with_findings"][0] == first
    assert ("traffic_error" in audit.summary) == (first == "mart::a")


def test_more_marts_take_no_more_statements_and_no_mart_is_read(project, mart, build, audit, db, monkeypatch):
    def statements():
        sent, execute = [], psycopg.Cursor.execute
        with monkeypatch.context() as patch:
            patch.setattr(psycopg.Cursor, "execute", lambda *a, **k: sent.append(a[1]) or execute(*a, **k))
            audit()
        return len(sent)

    blocked = {"serving": {"blocked": True, "blocked_reason": "reading it would raise"}}
    mart("m", "select '1' as monto", **blocked)
    build()
    few = statements()
    for n in range(12):
        mart(f"m{n}", "select '1' as monto", **blocked)
    build()
    assert statements() == few
    assert audit.summary["findings"] == 13
