from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from dqops.marts.guard import guard

BLOCKED = {"serving": {"blocked": True, "blocked_reason": "42% of rows are missing"}}


@pytest.fixture
def blocked(mart, build, db):
    """`bad` is blocked, `derived` holds its data by way of a user's view, and `good` is fine."""
    mart("bad", "select 1 as n")
    mart("good", "select 1 as n")
    build()
    db.execute("""
        create view public.inner_view as table mart.bad;
        create view public.outer_view as table public.inner_view;
        create materialized view public.snapshot as table mart.bad;
        create view public.as_xml as select query_to_xml('table mart.' || 'bad', true, true, '');
        create function public.total() returns bigint language sql as 'select sum(n) from MART.BAD';
        create function public.atomic() returns bigint return (select sum(n) from public.outer_view);
        create view public.calls as select public.total();
        create function public.run(q text) returns setof int language plpgsql as 'begin return query execute q; end';
        create function public.twice(n int) returns int language sql as 'select n * 2';
    """)
    mart("derived", "select n from public.outer_view")
    build()
    mart("bad", "select this no longer builds", **BLOCKED)
    build("bad", exit_code=1)


@pytest.mark.usefixtures("blocked")
def test_a_block_holds_for_discovery_and_for_any_client_until_the_file_lifts_it(mart, build, db):
    assert db.execute("select mart_id from dqops.servable_marts").fetchall() == [("good",)]
    for relation in ("mart.bad", "mart.derived", "public.outer_view", "public.total()"):
        with pytest.raises(psycopg.errors.InsufficientPrivilege, match="42% of rows are missing"):
            db.execute(f"select count(*) from {relation}")

    mart("bad", "select 2 as n")
    build("bad")
    assert db.execute("select count(*) from dqops.servable_marts").fetchone() == (3,)
    assert db.execute("table public.outer_view").fetchall() == [(2,)]


@pytest.mark.usefixtures("blocked")
def test_the_guard_gives_the_reason_by_whatever_way_a_query_gets_there(ctx):
    for query in [
        "select * from mart.bad",
        'select * from "mart" . /* c */ "bad"',
        "SELECT * FROM MART.BAD",
        'select * from mart.U&"\\0062ad"',
        "select * from bad",
        "select * from warehouse.mart.bad",
        "table dqops_store.bad",
        "with bad as (select * from bad) select * from bad",
        "with a as (select * from bad), bad as (select 1) select * from a",
        "select * from (with bad as (select 1) table bad) as a, bad",
        "select 1 from mart.good order by (select max(n) from mart.bad)",
        "select 1 from mart.good, lateral (select 1 union select n from only mart.bad) as x",
        "select * from mart.derived",
        "select * from public.outer_view",
        "select * from snapshot",
        "select TOTAL()",
        "select * from public.atomic()",
        "select * from public.calls",
        "select query_to_xml('select * from mart.bad', true, true, '')",
        "select public.run('select n from mart.bad')",
    ]:
        verdict = guard(ctx.warehouse, query)
        assert not verdict.allowed, query
        assert "42% of rows are missing" in verdict.reason, query


@pytest.mark.usefixtures("blocked")
def test_the_guard_refuses_what_it_cannot_see_into(ctx):
    for query in [
        "select table_to_xml('mart.bad', true, true, '')",
        "select * from public.as_xml",
        "select public.run('select n from mart.' || 'bad')",
        "select 1; select * from mart.bad",
        "copy mart.bad to stdout",
        "selec * frm mart.bad",
    ]:
        assert not guard(ctx.warehouse, query).allowed, query


@pytest.mark.usefixtures("blocked")
def test_the_guard_allows_what_only_looks_like_a_blocked_mart(ctx):
    for query in [
        "select public.twice(n) as bad, 'mart.bad' from mart.good -- mart.bad",
        "with bad as (select * from mart.good) select * from (select * from bad) as x",
        "with recursive bad as (select 1 union select * from bad) select * from bad",
        'select * from mart."BAD"',
        "select * from generate_series(1, 3) as bad",
        "select * from dqops.servable_marts",
    ]:
        assert guard(ctx.warehouse, query).allowed, query


@pytest.mark.usefixtures("blocked")
def test_the_command_exits_by_the_verdict_and_records_only_allowed_queries(project, db):
    assert "42%" in project.json("guard", "table mart.bad", "--record", exit_code=1)["reason"]
    assert project.json("guard", "-- note\ntable mart.good")["allowed"]
    project.json("guard", "table mart.good", "--record", "--no-persist")
    project.json("guard", "select * from mart.good a, mart.good b", "--record")
    assert db.execute("select relation from dqops.query_analytics").fetchall() == [("mart.good",)]


def test_data_age_comes_from_the_sources_and_its_failure_costs_only_the_notice(ctx, mart, source, build, db):
    source("p::old", "old", "select 1 as n", loaded_at=datetime.now(UTC) - timedelta(days=106, hours=1))
    source("p::new", "new", "select 1 as n")
    mart("mixed", "select * from {{ live_tables_by_portal('p') }}")
    mart("fresh", "select * from {{ live_table('p::new') }}")
    build()
    assert "106 days ago" in guard(ctx.warehouse, "table mart.mixed").notice
    assert guard(ctx.warehouse, "table mart.fresh").notice is None

    db.execute("drop view dqops.servable_marts")
    verdict = guard(ctx.warehouse, "table mart.mixed")
    assert (verdict.allowed, verdict.notice) == (True, None)


def test_the_guard_refuses_a_blocked_marts_previous_build_too(ctx, mart, build, db):
    for number in (1, 2):
        mart("m", f"select {number} as n")
        build()
    [(table,)] = db.execute("select tablename from pg_tables where schemaname = 'dqops_store' and tablename <> 'm'")
    assert guard(ctx.warehouse, f'table dqops_store."{table}"').allowed
    mart("m", "select 2 as n", **BLOCKED)
    build()
    for (table,) in db.execute("select tablename from pg_tables where schemaname = 'dqops_store'").fetchall():
        assert "42%" in guard(ctx.warehouse, f'table dqops_store."{table}"').reason


@pytest.mark.parametrize("was_built", [True, False])
def test_a_mart_behind_a_view_on_a_blocked_mart_says_so_and_recovers_in_one_pass(project, db, mart, build, was_built):
    mart("z", "select 1 as n")
    build()
    db.execute("create view public.v as select * from mart.z")
    mart("a", "select * from public.v")
    if was_built:
        build()
    mart("z", "select 1 as n", serving={"blocked": True, "blocked_reason": "It is wrong."})
    told = project.cli("build").output
    assert "reads the blocked mart z through a view" in told and "Correct the SQL" not in told
    assert project.json("run", "retry")["stages"]["retry"]["marts"] == 0

    mart("z", "select 2 as n")
    project.json("run", "retry")
    assert db.execute("select n from mart.a").fetchall() == [(2,)]
    assert db.execute("select * from dqops.open_findings").fetchall() == []
