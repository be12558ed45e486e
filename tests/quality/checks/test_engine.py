from dataclasses import replace
from decimal import Decimal
from functools import partial
from uuid import uuid4

import psycopg
import pytest

from dqops.core.database import jsonb
from dqops.quality.checks.model import Check, Suite, Threshold
from dqops.quality.checks.postgres import PostgresExecutor
from dqops.quality.checks.rules import (
    Absent,
    Age,
    Duplicates,
    Expect,
    Expired,
    FailingRows,
    Invalid,
    Missing,
    NotMultiple,
    Orphans,
    OutOfRange,
    RowCount,
    Scalar,
    WrongItems,
    WrongKeys,
    WrongLength,
    WrongType,
)
from dqops.sql.names import Relation


def values(results):
    return [result.value if result.status in ("pass", "fail") else result.message.code for result in results]


def test_null_is_never_invalid(db, run):
    db.execute("create table t (v text); insert into t values ('a'), ('x'), (null), ('O''Neil'), (E'a\\\\b')")
    assert values(run(Invalid("v", ("a", "O'Neil", "a\\b")), Invalid("v", ()), Missing("v", ("x",)))) == [1, 4, 2]


def test_a_value_that_the_type_cannot_hold_matches_nothing(db, run):
    db.execute("create table t as select 1 as n, current_date as d, 0.1::real as r, true as b")
    rules = Missing("n", ("", "N/A", "1.0")), Missing("d", ("",)), Invalid("r", ("0.1",)), Invalid("b", ("yes", "?"))
    assert values(run(*rules, OutOfRange("r", maximum="0.1"), NotMultiple("r", "0.1"))) == [1, 0, 0, 0, 0, 0]


def test_counts_are_exact_and_samples_bounded(db, run):
    db.execute("create table t as select i as id, null::text as v from generate_series(1, 500) i")
    [result] = run(Missing("v"), key=("id",))
    assert (result.value, result.failed_rows, len(result.samples)) == (500, 500, 20)
    assert result.samples[0] == {"id": "1", "v": None}
    assert len(db.execute(result.query).fetchall()) == 500


@pytest.mark.parametrize("broken", ["nope > 0", "1 / (n - 2) > 0", "n"])
def test_one_broken_check_leaves_the_rest_of_its_scan(db, run, broken):
    db.execute("create table t as select generate_series(1, 3) as n")
    results = run(Missing("n"), Expect(broken), OutOfRange("n", maximum="2"))
    assert [result.status for result in results] == ["pass", "error", "fail"]


def test_a_slow_expression_times_out_alone(db, run):
    db.execute("create table t as select 1 as n")
    assert values(run(Missing("n"), Expect("pg_sleep(5) is null"), timeout=1)) == [0, "checks.timed_out"]


def test_a_locked_table_is_busy_and_the_others_finish(db, dsn, ctx, monkeypatch):
    monkeypatch.setattr("dqops.core.giving_way.RETRY_SECONDS", 0)
    db.execute("create table t as select 1 as n; create table u as table t")
    suites = [Suite(Relation("public", name), (Check("c", "test", Missing("n")),) * 3) for name in "tu"]
    with psycopg.connect(dsn) as holder:
        holder.execute("lock table t")
        results = PostgresExecutor(ctx.warehouse.read).run(suites)
    assert list(map(values, results)) == [["checks.busy"] * 3, [0] * 3]


def test_a_lost_connection_raises(db, run):
    db.execute("create table t as select 1 as n")
    db.execute("create function quit() returns bool language sql as 'select pg_terminate_backend(pg_backend_pid())'")
    with pytest.raises(psycopg.OperationalError):
        run(Expect("quit()"))


@pytest.mark.parametrize(
    "create",
    [
        'create table "Orders" as table source',
        'create view "Orders" as table source',
        'create materialized view "Orders" as table source',
        """create table "Orders" (like source) partition by list ("order");
           create table one partition of "Orders" for values in (1); create table rest partition of "Orders" default;
           insert into "Orders" table source""",
    ],
)
def test_every_kind_of_relation_under_awkward_names(db, run, create):
    db.execute("""create table source ("camelCase" text, "order" int, "año %" text)""")
    db.execute("insert into source values ('a', 1, 'x'), ('b', 2, null), ('b', 3, 'y')")
    db.execute(create)
    missing, repeated = run(Missing("año %"), Duplicates(("camelcase",)), table="orders")
    assert missing.samples == ({"camelCase": "b", "order": "2", "año %": None},)
    assert (repeated.value, repeated.failed_rows) == (1, 2)
    assert {sample["order"] for sample in repeated.samples} == {"2", "3"}


def test_what_is_not_there(db, run):
    db.execute("create materialized view t as select 1 as n with no data")
    results = run(Absent("n"), Absent("m"), Missing("m"), Missing("n"))
    assert values(results) == [0, 1, "checks.no_column", "checks.database_error"]
    assert "has not been populated" in results[3].message.text()
    assert values(run(RowCount(), table="gone")) == ["checks.no_table"]


def test_only_placeholders_change(db, run):
    db.execute("create table t (v text); insert into t values ('a123'), (':x'), ('{object}s')")
    query = (
        r"select count(*)::int from {object} where (${column} like 'a%' and v ~ '\d{3}') or v in (':x', '{object}s')"
    )
    named = "select count(*) from information_schema.columns where table_name = '{table}'; -- it's {nothing}"
    rules = Scalar(query, "v"), Scalar(named), Scalar('select max(length("{field}")) from {schema}.{model}', "v")
    assert values(run(*rules, Scalar("select {property}"))) == [3, 1, 9, "checks.unknown_placeholder"]


def test_a_bare_name_means_the_suites_schema(db, run):
    db.execute("create schema s; create table s.t as select 1 as n; create table t as select 7 as n")
    db.execute("create table only_public as select 1 as n")
    queries = (
        "select sum(n) from T",
        "with t as (select n + 1 as n from t) select n from t",
        "select n from only_public",
    )
    assert values(run(*map(Scalar, queries), schema="s")) == [1, 2, "checks.database_error"]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (Scalar("select true"), 1),
        (Scalar("select max(n) from t where false"), "checks.no_value"),
        (Scalar("select n from t where false"), "checks.no_value"),
        (Scalar("select 'text'"), "checks.not_a_number"),
        (Scalar("select n from t"), "checks.database_error"),
        (Scalar("select 1; commit; delete from t"), "core.sql_not_one_query"),
        (Scalar("select count(*) from t where n > 0 group by n having n = 1"), 1),
        (Scalar("select count(*) from t where n > 0 union all select 1 where false"), 2),
        (Scalar("select count(*) from (select distinct 1 from t where n > 0) q"), 1),
        (Scalar("select count(*) from (select n from t where n > 0 limit 1) q"), 1),
        (Scalar("select count(*) from (select n from t where n > 0 union select 1) q"), 2),
        (Scalar("select count(*) from (select nope from t where n > 0) q"), "checks.database_error"),
        (Scalar("select count(*) from (select n from t where n > 0) a, (select n from t where n > 0) b"), 4),
        (Expect("n = 1) or (true"), "core.sql_syntax"),
        (Expect("true from t"), "checks.not_an_expression"),
        (Expect("pg_advisory_lock(1) is null"), "core.sql_function"),
        (Expect("n = (select max(n) from t)"), 1),
        (Expect("n > null"), 0),
        (FailingRows("select n, n from {object};"), 2),
        (FailingRows("select from {object}"), 2),
    ],
)
def test_users_sql(db, run, rule, expected):
    db.execute("create table t as select generate_series(1, 2) as n")
    assert values(run(rule)) == [expected]


@pytest.mark.parametrize("source", ["${object} WHERE n > 2", "(select n from t where (n > 2)) as q"])
def test_a_count_query_shows_the_rows_it_counts(db, run, source):
    db.execute("create table t as select generate_series(1, 3) as n")
    [result] = run(Scalar(f"SELECT COUNT(*) AS bad FROM {source}"))
    assert (result.value, result.samples) == (1, ({"n": "3"},))


def test_a_row_filter_reaches_every_check_but_not_the_parent(db, run):
    db.execute("create table t as select i as n, i % 2 as k, i - 3 as parent from generate_series(1, 6) i")
    rules = [RowCount(), Duplicates(("k",)), OutOfRange("n", maximum="5"), FailingRows("select * from t")]
    rules += [
        Scalar("select count(*) from {object} o where o.n > 0"),
        Scalar("select count(*) from {object} where n > 0"),
    ]
    rules += [
        Orphans(("parent",), Relation("public", "t"), ("n",)),
        Scalar("select count(*) from public.t where n > 0"),
    ]
    assert values(run(*rules, row_filter="n > 3 -- recent")) == [3, 1, 1, 3, 3, 3, 0, 6]


def test_sensitive_values_never_leave_the_database(db, run):
    db.execute("create table t as select 1 as id, 'secret' as email, 'open' as city")
    queries = "select * from t", "select id, upper(email) as city from t", "select t::text as whole from t"
    rules = Invalid("email", ()), *map(FailingRows, queries), Expect("email::int > 0")
    results = run(*rules, sensitive=frozenset({"Email"}), key=("id",))
    assert results[0].samples == results[1].samples == ({"id": "1", "email": "***", "city": "open"},)
    assert [result.status for result in results] == ["fail"] * 4 + ["error"]
    assert "secret" not in repr(results).lower()


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "America/Los_Angeles"])
def test_time_does_not_depend_on_the_connections_zone(db, ctx, zone):
    db.execute("""create table t as select now() at time zone 'Asia/Tokyo' - interval '2 hours' as naive,
        date '2019-12-31' as day, timestamptz '2020-01-01 00:00+00' as aware""")
    rules = [
        Age("naive", 3600, "Asia/Tokyo"),
        Age("day"),
        Age("aware"),
        OutOfRange("aware", "2020-01-01", "2020-01-01"),
    ]
    rules += [Expired("naive", "3 hours", "Asia/Tokyo"), Expired("naive", "1 hour", "Asia/Tokyo")]
    suite = Suite(Relation("public", "t"), tuple(Check("c", "test", rule) for rule in rules))
    naive, day, aware, *counts = values(PostgresExecutor(partial(ctx.warehouse.read, timezone=zone)).run([suite])[0])
    assert (round(naive, 1), day, counts) == (2, aware, [0, 0, 1])


def test_an_empty_table(db, run):
    db.execute("create table t (at date)")
    results = run(Check("c", "test", Missing("at"), percent=True), Age("at"), Missing("at"))
    assert [result.status for result in results] == ["skipped", "fail", "pass"]


def test_a_value_on_a_bound_says_why_it_fails(db, run):
    db.execute("create table t as select 1")
    between = Check("c", "test", RowCount(), Threshold("between", (Decimal(1), Decimal(2))))
    inside, outside = run(between, replace(between, threshold=replace(between.threshold, comparator="not between")))
    assert "excludes its bounds" in inside.message.text()
    assert outside.status == "pass"


def test_any_type_is_checked_sampled_and_stored(db, run):
    db.execute("create type mood as enum ('ok'); create domain code as text; create domain short as code")
    db.execute("create type pair as (a int, b int)")
    samples = [
        *("'NaN'::float8", "'infinity'::timestamptz", "'4000-01-01 BC'::date", "1e400", "'\\x00ff'::bytea", "1::money"),
        *("point(1, 2)", "'<a/>'::text", "array[[1], [2]]", "'ok'::mood", "'x'::short", "row(null, null)::pair"),
        *("""'{"a": "\\u0000"}'::json""", "'{}'::jsonb", "int4range(1, 2)", "b'1'", "'a'::tsvector", "'24:00'::time"),
        *("repeat('x', 100000)", "'1 mon'::interval", "'::1'::inet", "gen_random_uuid()", "'a'::char(3)", "true"),
    ]
    db.execute(f"create table t as select {', '.join(f'{sql} as c{i}' for i, sql in enumerate(samples))}")
    db.execute("insert into t table t")
    for name in (f"c{i}" for i in range(len(samples))):
        rules = Missing(name, ("?",)), Invalid(name, ("?",)), Invalid(name, pattern="^@$"), WrongLength(name, 0, 0)
        results = run(*rules, Duplicates((name,)), Duplicates(()), FailingRows(f"select {name} from t"))
        assert values(results) == [0, 2, 2, 2, 1, 1, 2], (name, [result.message for result in results])
        db.execute("select %s", [jsonb([result.samples for result in results])])


def test_arrays_and_objects(db, run):
    db.execute("create table t (a int[], j jsonb)")
    db.execute("""insert into t values ('{1,1}', '{"k": 1}'), ('{}', '{}'), (null, '[1]'), ('{1,2,3}', null)""")
    rules = WrongItems("a", 1, 2), WrongItems("a", unique=True), WrongItems("j"), WrongKeys("j", required=("k",))
    assert values(run(*rules, WrongKeys("j", maximum=0))) == [2, 1, 2, 2, 2]


@pytest.mark.parametrize(
    ("declared", "families", "physical", "wrong"),
    [
        ("bigint", ("number",), "INT8", 0),
        ("numeric(10,2)", ("integer",), None, 1),
        ("numeric(10)", ("integer",), "decimal(10)", 0),
        ("varchar(20)", ("string",), "VARCHAR(10)", 1),
        ("text", ("string",), "varchar", 0),
        ("text", ("string",), "STRING", 0),
        ("timestamptz(3)", (), "timestamp with time zone", 0),
        ("int[]", ("array",), "int", 1),
    ],
)
def test_types(db, run, declared, families, physical, wrong):
    db.execute(f"create table t (c {declared})")
    assert values(run(WrongType("c", families, physical))) == [wrong]


def test_a_range_on_text_is_an_error_and_nan_is_in_no_range(db, run):
    db.execute("create table t as select '9' as v, 'NaN'::float8 as f")
    assert values(run(OutOfRange("v", maximum="10"), OutOfRange("f", "0"))) == ["checks.unsuitable_type", 1]


def test_an_index_proves_only_what_it_enforces(db, run):
    db.execute("create table t (a int unique, b int, c int, d int, unique (b, c))")
    db.execute("create unique index on t (d) where d > 5; insert into t values (null, 1, null, 1), (null, 1, null, 1)")
    keys = ("a",), ("a", "b"), ("b", "c"), ("d",)
    assert values(run(*map(Duplicates, keys))) == [0, 1, 1, 1]


def test_a_wide_table_shows_the_key_and_the_failing_column(db, run):
    db.execute(f"create table t as select {', '.join(f'{i} as c{i}' for i in range(600))}")
    rules = [rule for i in range(600) for rule in (Missing(f"c{i}"), Invalid(f"c{i}", ()), OutOfRange(f"c{i}", "0"))]
    results = run(*rules, key=("c300",))
    assert values(results) == [0, 1, 0] * 600
    assert {"c300": "300", "c599": "599"}.items() <= results[-2].samples[0].items()


def test_a_role_that_may_read_only_some_columns_gets_counts_for_those(db, ctx):
    role = f"reader_{uuid4().hex}"
    db.execute(f"""
        create table t (n int, salary int); insert into t values (1, 1), (1, null), (null, 3);
        create role {role}; grant select (n) on t to {role}""")
    checks = tuple(Check("c", "test", rule) for rule in (Missing("n"), Duplicates(("n",)), Missing("salary")))
    try:
        [results] = PostgresExecutor(partial(ctx.warehouse.read, role=role)).run(
            [Suite(Relation("public", "t"), checks)]
        )
    finally:
        db.execute(f"drop owned by {role}; drop role {role}")
    assert values(results) == [1, 1, "checks.database_error"]


def test_a_table_is_found_by_its_exact_name_or_as_the_only_one_that_differs_by_case(db, run):
    for name, rows in {"Only": 1, "Twin": 2, "TWIN": 3}.items():
        db.execute(f'create table "{name}" as select generate_series(1, {rows})')
    counted = {name: values(run(RowCount(), table=name)) for name in ("only", "Twin", "TWIN", "twin")}
    assert counted == {"only": [1], "Twin": [2], "TWIN": [3], "twin": ["checks.no_table"]}
