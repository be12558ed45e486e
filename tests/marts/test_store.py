import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from dqops.marts import copies, locks
from dqops.marts.build import build_marts
from dqops.marts.due import marts_to_retry

KEYED = {"refresh": {"unique_index": ["id"]}}
SIZE = """select sum(pg_total_relation_size(oid)) from pg_class
    where relnamespace = 'dqops_store'::regnamespace and relkind = 'r'"""


def numbered(version, rows=5000):
    return f"select id, id + {version} as code, {version} as version from generate_series(1, {rows}) as id"


def version(db):
    return db.execute("select distinct version from mart.m").fetchall()


def test_rebuilds_keep_at_most_two_copies_also_after_a_long_reader_and_a_crash(ctx, mart, db, dsn, monkeypatch):
    mart("m", numbered(0), **KEYED)
    build_marts(ctx)
    [(first,)] = db.execute(SIZE)
    with psycopg.connect(dsn) as reader:
        reader.execute("table mart.m limit 1")
        for n in (1, 2):
            mart("m", numbered(n), **KEYED)
            build_marts(ctx)
            assert version(db) == [(n,)]
    with monkeypatch.context() as patch:
        patch.setattr(copies, "publish", lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            build_marts(ctx)
    for n in (3, 4):
        mart("m", numbered(n), **KEYED)
        build_marts(ctx)
    assert db.execute(SIZE).fetchone()[0] <= 2.1 * float(first)


def test_a_build_beside_a_long_reader_asks_for_no_lock_that_stops_readers_and_can_be_restored(
    ctx, project, mart, db, dsn
):
    mart("m", numbered(0))
    build_marts(ctx)
    mart("m", numbered(1))
    with psycopg.connect(dsn) as reader, ThreadPoolExecutor(1) as pool:
        reader.execute("table mart.m limit 1")
        db.execute("set lock_timeout = '10ms'")
        building = pool.submit(build_marts, ctx)
        while not building.done():
            assert version(db) in ([(0,)], [(1,)])
        assert (building.result()[0].status, version(db)) == ("built", [(1,)])
        project.json("mart", "restore", "m")
    assert version(db) == [(0,)]


def test_added_indexes_and_grants_survive_and_are_used(ctx, project, mart, db, role):
    mart("m", numbered(0), **KEYED)
    build_marts(ctx)
    db.execute(f"""
        create index "By code" on dqops_store.m (code desc) where code > 0;
        alter table dqops_store.m add constraint my_key primary key (code);
        create index goes on dqops_store.m (version);
        grant select on dqops_store.m to {role}""")
    added = "select indexdef from pg_indexes where tablename = 'm' and indexname !~ '^_next' order by 1"
    before = db.execute(added).fetchall()
    mart("m", numbered(1), **KEYED)
    build_marts(ctx)
    project.json("mart", "restore", "m")
    assert db.execute(added).fetchall() == before

    mart("m", "select id, id as code from generate_series(1, 5000) as id", **KEYED)
    build_marts(ctx)
    assert db.execute(added).fetchall() == [row for row in before if "goes" not in row.indexdef]
    assert db.execute("select has_table_privilege(%s, 'dqops_store.m', 'select')", [role]).fetchone() == (True,)
    for query in ("select max(id) from mart.m", "table mart.m order by code limit 3"):
        assert "Seq Scan" not in str(db.execute(f"explain {query}").fetchall())

    mart("m", "select id, 1 as code from generate_series(1, 5000) as id", **KEYED)
    assert build_marts(ctx)[0].error.key == "added_index_broken"


def test_a_view_on_the_stored_table_follows_rebuilds(ctx, mart, db):
    mart("m", numbered(0))
    build_marts(ctx)
    db.execute("create view public.direct as select max(version) from dqops_store.m")
    mart("m", numbered(1))
    build_marts(ctx)
    assert db.execute("table public.direct").fetchall() == [(1,)]
    mart("m", "select generate_series(1, 5000) as version")
    assert build_marts(ctx)[0].error.key == "table_in_use"


def test_a_snapshot_that_the_build_cannot_see_gets_an_error_and_never_an_empty_mart(ctx, mart, dsn, monkeypatch):
    monkeypatch.setattr(locks, "wait_for_readers", lambda *_: True)  # as for a reader on a standby
    mart("m", numbered(0))
    build_marts(ctx)
    with psycopg.connect(dsn) as reader:
        reader.execute("set transaction isolation level repeatable read; select 1")
        build_marts(ctx)
        with pytest.raises(psycopg.errors.SerializationFailure):
            version(reader)


def test_a_long_build_gives_way_to_a_loader_and_stays_due(ctx, project, mart, db, monkeypatch):
    monkeypatch.setattr(locks, "GIVE_WAY_AFTER_SECONDS", 0.1)
    db.execute("create table public.t as select 60 as seconds; set lock_timeout = '20s'")
    mart("m", "select pg_sleep(seconds)::text as slept from public.t")
    for findings in (0, 0, 1):
        with ThreadPoolExecutor(1) as pool:
            building = pool.submit(build_marts, ctx)
            while not db.execute(
                "select from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()"
            ).rowcount:
                assert not building.done()
                time.sleep(0.01)
            db.execute("truncate public.t; insert into public.t values (60)")
        assert (building.result()[0].status, marts_to_retry(ctx)) == ("postponed", ["m"])
        assert len(project.json("findings")["findings"]) == findings

    db.execute("update public.t set seconds = 0")
    assert build_marts(ctx)[0].status == "built"
    assert project.json("findings")["findings"] == []
