import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import psycopg
import pytest

from dqops.core import giving_way
from dqops.marts.build import build_marts


def rows(db, name):
    return db.execute(f"select * from mart.{name} order by 1").fetchall()


def checks(project):
    return [finding["check"] for finding in project.json("findings")["findings"]]


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(giving_way, "RETRY_SECONDS", 0.1)


def test_marts_are_built_after_what_they_read_and_recorded(mart, source, build, db):
    source("p::a", "a", "select generate_series(1, 3) as n", loaded_at=datetime(2020, 5, 9, tzinfo=UTC))
    mart("a_top", "select sum(n)::int as n from {{ ref('z_base') }}; -- done")
    mart("b_by_name", "select * from mart.z_base")
    mart("z_base", "select n from {{ live_table('p::a') }} where n::text not like '%9'")

    assert [(name, each["rows"]) for name, each in build("a_top").items()] == [("z_base", 3), ("a_top", 1)]
    assert next(iter(build())) == "z_base"
    assert rows(db, "a_top") == [(6,)]
    history = db.execute("select distinct mart_id, row_count, source_tables from dqops.mart_build_history order by 1")
    assert history.fetchall() == [
        ("a_top", 1, ["dqops_store.z_base"]),
        ("b_by_name", 3, ["dqops_store.z_base"]),
        ("z_base", 3, ["raw.a"]),
    ]
    assert db.execute("select distinct source_data_oldest from dqops.servable_marts").fetchall() == [
        (datetime(2020, 5, 9, tzinfo=UTC),)
    ]


def test_macros_are_resolved_afresh(mart, source, build, db):
    source("p::a", "a1", "select 1 as n")
    mart("m", "select * from {{ live_table('p::a') }}")
    build()
    source("p::a", "a2", "select 2 as n")
    build()
    assert rows(db, "m") == [(2,)]


@pytest.mark.parametrize(
    ("macro", "expected"),
    [
        ("live_tables_by_portal('p')", [("1", "x"), ("2", None)]),
        ("live_tables_by_pattern('*::*o*', expected_columns=['n'])", [("1",), ("2",), ("3",)]),
        ("live_tables_by_table_pattern('O*', source_marker='src')", [("1", "x", "O'ne")]),
        ("live_tables_by_portal('p', expected_columns=['n', 'año %'], require_all_columns=True)", [("1", "x")]),
        ("live_table('p::two', expected_columns=['año %', 'n'])", [(None, "2")]),
        ("live_tables_by_portal('none', expected_columns=['n'], source_marker='src')", []),
    ],
)
def test_macros(mart, source, build, db, macro, expected):
    source("p::one", "O'ne", "select 1 as n, 'x' as \"año %\"")
    source("p::two", "two", "select 2.0::float as n")
    source("pp::other", "other", "select '3' as n")
    mart("m", f"select * from {{{{ {macro} }}}} -- {{{{ ref('only_a_comment') }}}}")
    build()
    assert rows(db, "m") == expected


def test_a_large_union_keeps_every_row_and_records_its_coverage(project, mart, build, db):
    for n in range(130):
        db.execute(f"create table raw.t{n} as select {n} as {'n' if n < 120 else 'other'}")
    tables = "select 'p::' || tablename resource_identity, schemaname schema_name, tablename table_name from pg_tables"
    project.json("register", "--query", f"{tables} where schemaname = 'raw'")
    mart("m", "select n::int from {{ live_tables_by_portal('p', expected_columns=['n'], require_all_columns=true) }}")
    build()
    assert rows(db, "m") == [(n,) for n in range(120)]
    assert (
        "/* macro_coverage: kept 120 of 130 */" in db.execute("table dqops.mart_definitions").fetchone().sql_definition
    )


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("select 1 / 0 as n", "division by zero"),
        ("select 1 as n from generate_series(1, 2)", "repeat the unique index (n)"),
        ("select 1 as m", "does not return: n"),
        ("select * from {{ live_table('p::absent') }}", "matches no live table"),
    ],
)
def test_a_failed_build_leaves_the_old_data_and_a_finding_and_stops_no_other(project, mart, build, db, sql, cause):
    index = {"refresh": {"unique_index": ["n"]}}
    mart("m", "select generate_series(1, 2) as n", **index)
    mart("other", "select 1 as n")
    build()
    mart("m", sql, **index)

    results = build(exit_code=1)
    assert (results["m"]["status"], results["m"]["rows"], results["other"]["status"]) == ("refresh_failed", 2, "built")
    assert cause in results["m"]["error"]
    assert rows(db, "m") == [(1,), (2,)]
    assert db.execute("select last_row_count from dqops.servable_marts where mart_id = 'm'").fetchone() == (2,)
    assert checks(project) == ["mart_build_failed"]
    assert db.execute("select count(*) from pg_tables where schemaname = 'dqops_store'").fetchone() == (2,)

    mart("m", "select 3 as n", **index)
    build()
    assert checks(project) == []


def test_a_person_can_let_a_mart_become_empty(mart, build, db):
    mart("m", "select 1 as n")
    build()
    mart("m", "select 1 as n where false")
    assert "--allow-empty" in build(exit_code=1)["m"]["error"]
    assert rows(db, "m") == [(1,)]
    assert build("--allow-empty")["m"]["rows"] == 0
    assert db.execute("table dqops.servable_marts").fetchall() == []


def test_an_error_of_postgresql_names_its_line_in_the_file(project, source, build):
    source("p::a", "a", "select 1 as n")
    sql = "  select n\n  from {{ live_table(\n    'p::a') }}\n  where absent > 0\n"
    project.write("marts/m.yaml", f"id: m\nsql: |\n{sql}")
    assert 'm.yaml:6: column "absent" does not exist' in build(exit_code=1)["m"]["error"]


def test_a_users_view_follows_rebuilds_and_new_columns_and_blocks_other_changes(mart, build, db):
    mart("m", "select 1 as n")
    build()
    db.execute("create view public.report as select n from mart.m")
    for sql, n in (("select 2 as n", 2), ("select 3 as n, 'x' as extra", 3)):
        mart("m", sql)
        build()
        assert db.execute("table public.report").fetchall() == [(n,)]

    mart("m", "select 'four' as n, 'x' as extra")
    assert "retypes n, which cannot be done while report depends" in build(exit_code=1)["m"]["error"]
    assert db.execute("table public.report").fetchall() == [(3,)]


def test_grants_comments_and_the_index_survive_a_change_of_shape(mart, build, db, role):
    keys = {"refresh": {"unique_index": "id"}, "canonical_columns": [{"name": "id", "description": "It's 100% a key"}]}
    mart("m", "select 1 as id, 2 as gone, 3 as kept", **keys)
    build()
    db.execute(f"grant select (id, gone) on mart.m to {role}; grant select on mart.m to public")
    db.execute("comment on column mart.m.kept is 'by hand'")
    mart("m", "select 3 as kept, 'a' as id", **keys)
    build()

    assert db.execute("select col_description('mart.m'::regclass, generate_series(1, 2))").fetchall() == [
        ("by hand",),
        ("It's 100% a key",),
    ]
    assert db.execute("select has_table_privilege('public', 'mart.m', 'select')").fetchone() == (True,)
    granted = db.execute("select attname from pg_attribute where attrelid = 'mart.m'::regclass and attacl is not null")
    assert granted.fetchall() == [("id",)]
    [(index,)] = db.execute("select indexdef from pg_indexes where schemaname = 'dqops_store' and tablename = 'm'")
    assert "UNIQUE" in index
    assert db.execute("select relpersistence from pg_class where oid = 'dqops_store.m'::regclass").fetchone() == ("p",)


def test_reader_roles_can_discover_and_read_marts_and_nothing_else(project, mart, build, db, role):
    mart("old", "select 1 as n")
    build()
    project.write("dqops.yaml", f"reader_roles: [{role}]")
    mart("new", "select 2 as n")
    build("new")

    db.execute(f"set role {role}")
    assert [rows(db, name) for (name,) in db.execute("select mart_id from dqops.servable_marts order by 1")] == [
        [(2,)],
        [(1,)],
    ]
    for table in ("dqops_store.new", "dqops.ingestion_findings"):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            db.execute(f"table {table}")


def test_a_mart_does_not_pin_its_source(mart, source, build, db):
    source("p::a", "a", "select 1 as n")
    mart("m", "select * from {{ live_table('p::a') }}")
    build()
    db.execute("drop table raw.a")  # without CASCADE, as pandas does
    assert rows(db, "m") == [(1,)]


def test_an_older_snapshot_sees_the_old_rows_or_an_error_but_never_none(mart, build, dsn):
    mart("m", "select 1 as n")
    build()
    with psycopg.connect(dsn) as reader:
        reader.execute("set transaction isolation level repeatable read; select 1")
        mart("m", "select 2 as n")
        build()
        assert rows(reader, "m") == [(1,)]
        mart("m", "select 3 as n")
        build()  # the open reader does not hold this up
        reader.rollback()

        reader.execute("set transaction isolation level repeatable read; select 1")
        mart("m", "select 'four' as n")
        build()
        with pytest.raises(psycopg.errors.SerializationFailure):
            rows(reader, "m")


def test_readers_see_whole_marts_while_two_builders_race(ctx, mart, db):
    counts, done = set(), threading.Event()

    def read():
        while not done.is_set():
            counts.add(db.execute("select count(*) from mart.m").fetchone()[0])
            time.sleep(0.001)

    mart("m", "select generate_series(1, 2000) as n")
    build_marts(ctx)
    with ThreadPoolExecutor(3) as pool:
        reader = pool.submit(read)
        try:
            for kind in ("int", "bigint", "bigint", "text"):
                mart("m", f"select generate_series(1, 2000)::{kind} as n")
                assert [builds[0].status for builds in pool.map(build_marts, [ctx, ctx])] == ["built", "built"]
        finally:
            done.set()
        reader.result()
    assert counts == {2000}


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize("holder", ["lock raw.a", "table mart.m"])
def test_a_build_gives_way_to_a_loader_or_a_long_reader(mart, source, build, dsn, db, holder):
    source("p::a", "a", "select 1 as n")
    mart("m", "select * from {{ live_table('p::a') }}")
    build()
    mart("m", "select n::text from {{ live_table('p::a') }}")
    with psycopg.connect(dsn) as other:
        other.execute(holder)
        assert "holds a lock" in build(exit_code=1)["m"]["error"]
    assert rows(db, "m") == [(1,)]


def test_a_dry_run_finds_errors_and_leaves_no_trace(project, mart, build):
    mart("good", "select 1 as n")
    mart("bad", "select absent")
    mart("later", "select * from {{ ref('good') }}")
    before = project.state()
    statuses = {name: each["status"] for name, each in build("--no-persist", exit_code=1).items()}
    assert statuses == {"good": "planned", "bad": "build_failed", "later": "not_evaluated"}
    assert project.state() == before


def test_a_mart_is_dropped_only_when_its_file_is_gone_and_nothing_needs_it(project, mart, build, db):
    path = mart("m", "select 1 as n")
    build()
    assert "still there" in project.json("mart", "drop", "m", exit_code=2)["error"]
    path.unlink()
    db.execute("create view public.report as table mart.m")
    assert "report depends" in project.json("mart", "drop", "m", exit_code=1)["error"]
    db.execute("drop view public.report")
    project.json("mart", "drop", "m")
    assert project.json("mart", "list")["marts"] == []
    assert db.execute("select to_regclass('mart.m') a, to_regclass('dqops_store.m') b").fetchone() == (None, None)
