from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from dqops.loading.registry.register import Load, register
from dqops.marts.build import build_marts, publish_held
from dqops.marts.column_use import uses_column
from dqops.marts.due import list_scheduled_marts, marts_to_retry
from dqops.marts.refresh import RefreshState, is_scheduled, needs_retry
from dqops.marts.template import parse_template

NOW = datetime(2026, 3, 10, 6, 0, 30, tzinfo=UTC)


def state(policy, minutes_ago, **fields):
    then = NOW - timedelta(minutes=minutes_ago)
    return RefreshState(policy, **{"built_at": then, "attempted_at": then, "inputs_moved": False} | fields)


@pytest.mark.parametrize(
    ("mart", "due"),
    [
        (RefreshState("manual"), True),
        (state("manual", 9999, inputs_moved=True), False),
        (state("daily", 1, inputs_moved=True), True),
        (state("on_upstream_change", 9999), False),
        (state("on_upstream_change", 31, setbacks=1), True),
        (state("on_upstream_change", 31, setbacks=2), False),
        (state("on_upstream_change", 8 * 1440, setbacks=5000), True),
    ],
)
def test_retries_back_off(mart, due):
    assert needs_retry(mart, NOW) is due


@pytest.mark.parametrize(
    ("mart", "due"),
    [
        (state("hourly", 1), True),
        (state("hourly", 0), False),
        (state("daily", 300), False),
        (state("daily", 400), True),
    ],
)
def test_the_clock(mart, due):
    assert is_scheduled(mart, NOW) is due


def test_a_new_source_version_makes_its_marts_and_theirs_due(ctx, mart, source, build):
    source("p::a", "a1", "select 1 as n")
    mart("base", "select * from {{ live_tables_by_portal('p') }}", refresh={"policy": "daily"})
    mart("top", "select * from {{ ref('base') }}")
    mart("apart", "select 1 as n")
    assert list_scheduled_marts(ctx) == ["base"]
    build()
    assert marts_to_retry(ctx) == list_scheduled_marts(ctx) == []

    source("p::a", "a2", "select 2 as n")
    assert marts_to_retry(ctx) == ["base", "top"]
    build_marts(ctx, ["base"])
    assert marts_to_retry(ctx) == ["top"]


def test_a_table_that_another_tool_replaces_makes_its_mart_due(ctx, mart, build, db):
    db.execute("create table public.t as select 1 as n; select pg_stat_force_next_flush()")
    mart("m", "select * from public.t")
    build()
    assert marts_to_retry(ctx) == []
    db.execute("drop table public.t; create table public.t as select 2 as n")
    assert marts_to_retry(ctx) == ["m"]


def test_a_write_to_a_partition_makes_its_mart_due(ctx, mart, build, db):
    db.execute("create table public.t (n int) partition by list (n); create table public.p partition of t default")
    mart("m", "select count(*) as n from public.t")
    build()
    assert marts_to_retry(ctx) == []
    db.execute("insert into public.p values (1); select pg_stat_force_next_flush()")
    assert marts_to_retry(ctx) == ["m"]


@pytest.mark.parametrize(
    ("sql", "used"),
    [
        ("select * from {{ live_table('p::a') }}", True),
        ("select t.*, 1 as one from {{ live_table('p::a') }} as t", True),
        ("select sum(Amount) as n from {{ live_table('p::a') }}", True),
        ("select count(*) * 2 as n, amount_2 from {{ live_table('p::a') }}", False),
        ("select * from {{ live_tables_by_portal('p', expected_columns=['amount']) }}", True),
        ("select * from {{ live_tables_by_portal('p', expected_columns=['id']) }}", False),
    ],
)
def test_which_columns_a_mart_uses(sql, used):
    assert uses_column(parse_template(sql), "amount") is used


def test_a_mart_waits_while_a_column_that_it_uses_is_lost(ctx, project, mart, source, build):
    source("p::a", "a1", "select 1 as id, 2 as amount")
    stacked = "select * from {{ live_tables_by_portal('p', expected_columns=['id', 'amount']) }}"
    mart("amounts", stacked, refresh={"policy": "hourly"})
    mart("ids", "select id from {{ live_table('p::a') }}")
    build()
    source("p::a", "a2", "select 1 as id")
    assert {build.id: build.status for build in build_marts(ctx, marts_to_retry(ctx))} == {
        "amounts": "held",
        "ids": "built",
    }
    found = {each["resource_id"]: "lost amount" in each["message"] for each in project.json("findings")["findings"]}
    assert found == {"mart::amounts": True, "p::a": True}
    assert marts_to_retry(ctx) == []

    publish_held(ctx, "ana", build("amounts", exit_code=1)["amounts"]["hold"])
    source("p::a", "a3", "select 2 as id")
    assert marts_to_retry(ctx) == ["amounts", "ids"]
    assert build(exit_code=1)["amounts"]["status"] == "held"  # only that one build was published
    project.json("drift", "accept", "p::a", "--version", 3)
    build()
    assert project.json("findings")["findings"] == []


@pytest.mark.parametrize(
    "load",
    [
        "drop table raw.a; create table raw.a as select generate_series(1, 120) as n",
        "insert into raw.a select generate_series(101, 120)",
    ],
)
def test_a_registered_table_that_changes_without_a_word_is_not_left_stale(project, mart, source, db, load):
    source("p::a", "a", "select generate_series(1, 100) as n")
    mart("m", "select count(*) as n from {{ live_table('p::a') }}")
    project.json("run")
    db.execute(f"{load}; select pg_stat_force_next_flush()")
    assert [project.json("run")["stages"]["retry"]["marts"] for _ in range(2)] == [1, 0]
    assert db.execute("table mart.m").fetchall() == [(120,)]


@pytest.mark.parametrize("is_first", [True, False])
def test_a_write_during_a_build_leaves_the_mart_due(ctx, mart, db, is_first):
    db.execute("create table public.t as select 1 as n; select pg_stat_force_next_flush()")
    db.execute("""create function pause() returns int language sql set lock_timeout = '10s'
        as 'select 1 from pg_advisory_xact_lock(7)'""")
    mart("m", "select n * pause() as n from public.t")
    if not is_first:
        build_marts(ctx)
    db.execute("select pg_advisory_lock(7)")
    with ThreadPoolExecutor() as pool:
        rebuild = pool.submit(build_marts, ctx)
        while not db.execute("select from pg_locks where objid = 7 and not granted").rowcount:
            assert not rebuild.done()
        db.execute("insert into public.t values (2); select pg_stat_force_next_flush()")
        db.execute("select pg_advisory_unlock(7)")
    assert (db.execute("table mart.m").fetchall(), marts_to_retry(ctx)) == ([(1,)], ["m"])


def test_a_build_that_met_a_lock_is_due_again_at_once(ctx, db, mart, source, build, monkeypatch):
    monkeypatch.setattr("dqops.core.giving_way.RETRY_SECONDS", 0)
    source("p::a", "a1", "select 1 as n")
    mart("m", "select * from {{ live_table('p::a') }} as a")
    with db.transaction():
        db.execute("lock raw.a1")
        assert build(exit_code=1)["m"]["status"] == "build_failed"
    assert marts_to_retry(ctx) == ["m"]


@pytest.mark.parametrize(
    "change",
    [
        "create or replace view v as select outer_rate(n) + 1 as n from t",
        "create or replace function rate(n int) returns int language sql as 'select n * 3'",
        "create or replace function fee() returns int language sql return 2",
        "alter table t rename column note to remark",
        "select pg_stat_force_next_flush(); select pg_stat_reset()",
    ],
)
def test_a_change_that_writes_no_row_makes_the_mart_due(ctx, mart, db, change):
    db.execute("""
        create table t as select 1 as n, 'x' as note;
        create function rate(n int) returns int language sql as 'select n * 2';
        create function outer_rate(n int) returns int language plpgsql as 'begin return public.rate(n); end';
        create function fee() returns int language sql return 1;
        create view v as select outer_rate(n) as n from t;
        select pg_stat_force_next_flush()
    """)
    mart("m", "select n + public.fee() as n from public.v")
    build_marts(ctx)
    db.execute("create function unrelated() returns int language sql return 1; analyze t")
    assert marts_to_retry(ctx) == []
    db.execute(change)
    assert marts_to_retry(ctx) == ["m"]


@pytest.mark.parametrize("write", ["insert into t values (3)", "update t set n = 3", "delete from t where n = 1"])
def test_a_write_that_commits_after_the_build_and_is_never_counted_makes_the_mart_due(ctx, mart, db, write):
    db.execute("create table t as select generate_series(1, 2) as n; select pg_stat_force_next_flush()")
    db.execute("set track_counts = off")
    mart("m", "select sum(n) as n from public.t")
    with db.transaction():
        db.execute(write)
        build_marts(ctx)
        assert marts_to_retry(ctx) == []
    assert marts_to_retry(ctx) == ["m"]


def test_a_correction_to_a_large_ingested_table_makes_its_mart_due(ctx, project, mart, db, monkeypatch):
    monkeypatch.setattr("dqops.marts.looks.PAGES_READ", 40)
    file = project.write("data/a.csv", "id,word\n" + "".join(f"r{n},word\n" for n in range(50_000)))
    project.write("sources/p.yaml", f"resources: [{{id: 'p::a', location: data/{file.name}}}]")
    project.json("run", "ingest")
    mart("m", "select count(*) as n from {{ live_table('p::a') }} where word = 'word'")
    build_marts(ctx)
    assert marts_to_retry(ctx) == []
    [(table,)] = db.execute("select table_name from dqops.live_tables")
    db.execute(f"delete from raw.{table} where id = 'r25000'; select pg_stat_force_next_flush()")
    assert marts_to_retry(ctx) == ["m"]
    build_marts(ctx)
    assert marts_to_retry(ctx) == []


def test_a_mart_over_a_foreign_table_is_always_due(ctx, mart, db):
    db.execute("""
        create foreign data wrapper nowhere; create server far foreign data wrapper nowhere;
        create table t (n int) partition by list (n);
        create table near partition of t for values in (1);
        create foreign table far partition of t for values in (2) server far;
        insert into near values (1)
    """)
    mart("m", "select n from public.t where n = 1")
    assert [build.status for build in build_marts(ctx)] == ["built"]
    assert marts_to_retry(ctx) == ["m"]


def test_data_age_follows_reloads_and_nothing_else(ctx, mart, source, db):
    def build_and_date():
        build_marts(ctx)
        return db.execute("select source_data_oldest from dqops.servable_marts").fetchone()[0]

    source("p::a", "a", "select generate_series(1, 20) as n", loaded_at=NOW)
    mart("m", "select * from {{ live_table('p::a') }}")
    assert build_and_date() == NOW
    db.execute("vacuum full raw.a")
    register(ctx, [Load("p::a", "raw", "a")])
    db.execute("update raw.a set n = 0 where n = 1")
    assert build_and_date() == NOW
    [(before,)] = db.execute("select now()")
    db.execute("delete from raw.a; insert into raw.a select generate_series(1, 20)")
    reloaded_at = build_and_date()
    assert reloaded_at > before
    db.execute("vacuum full raw.a")
    assert build_and_date() == reloaded_at


@pytest.mark.parametrize(
    "change",
    [
        "insert into t values (2)",
        "create or replace view v as select n + 1 as n from t",
        "create or replace function fee() returns int language sql return 2",
    ],
)
def test_a_stale_manual_mart_has_a_finding_until_it_is_built(project, mart, build, db, change):
    def audit():
        project.json("run", "mart_audit")
        return [each["check"] for each in project.json("findings")["findings"]]

    db.execute("create table t as select 1 as n; create view v as table t; select pg_stat_force_next_flush()")
    db.execute("create function fee() returns int language sql return 1")
    mart("m", "select n + public.fee() as n from public.v", refresh={"policy": "manual"})
    build()
    assert audit() == []
    db.execute(f"{change}; select pg_stat_force_next_flush()")
    assert audit() == ["mart_sources_changed"]
    build("m")
    assert audit() == []


def test_a_mart_whose_query_failed_is_due_as_soon_as_its_source_changes(ctx, mart, db):
    db.execute("create table t as select 1 as n; select pg_stat_force_next_flush()")
    mart("m", "select 1 / n as n from public.t")
    build_marts(ctx)
    db.execute("update t set n = 0; select pg_stat_force_next_flush()")
    assert [build.status for build in build_marts(ctx)] == ["refresh_failed"]
    assert marts_to_retry(ctx) == []
    db.execute("update t set n = 1; select pg_stat_force_next_flush()")
    assert marts_to_retry(ctx) == ["m"]
