import json

import pytest

from dqops.core.database import to_json
from dqops.quality.profile.measure import measure_sample
from dqops.quality.profile.model import Profile, shape
from dqops.quality.profile.sample import profile_sample, profile_small_tables, summarise_sample
from dqops.quality.profile.statistics import profile_from_statistics
from dqops.sql.names import Relation


@pytest.fixture
def people(db):
    db.execute("""
        create table "People" as
        select i as id, (array['a', 'a', 'b', null])[1 + i % 4] as "año %", i % 2 = 0 as flag, 'AB-' || i as code
        from generate_series(1, 20000) i;
        analyze "People"
    """)


def both(ctx, table):
    with ctx.warehouse.read() as tx:
        return [
            *profile_from_statistics(tx, [Relation("public", table)]),
            profile_sample(tx, Relation("public", table)),
        ]


def null_shares(tx, schema, table):
    return measure_sample(tx, Relation(schema, table)).null_shares


def test_statistics_and_a_sample_tell_the_same_story(ctx, people):
    profiles = both(ctx, "People")
    assert [profile.source for profile in profiles] == ["statistics", "sample"]
    for profile in profiles:
        assert [column.name for column in profile.columns] == ["id", "año %", "flag", "code"]
        number, letter, flag, code = (column.values for column in profile.columns)
        assert profile.rows == number.distinct == 20000
        assert int(number.quantiles[5]) == pytest.approx(10000, rel=0.1)
        assert letter.null_share == pytest.approx(0.25, abs=0.03)
        assert dict(letter.common) == pytest.approx({"a": 2 / 3, "b": 1 / 3}, abs=0.04)
        assert set(dict(flag.common)) == {"t", "f"}
        assert code.shapes == (("a-9", 1.0),)
        assert Profile.from_json(json.loads(to_json(profile))) == profile


def test_null_shares_are_those_of_the_profile_and_need_no_dqops_schema(ctx, db, people):
    db.execute("drop schema dqops cascade; create table empty (a int); create table shapeless as select")
    with ctx.warehouse.read() as tx:
        profiled = {
            column.name: column.values.null_share for column in profile_sample(tx, Relation("public", "People")).columns
        }
        assert null_shares(tx, "public", "People") == profiled
        assert null_shares(tx, "public", "empty") == null_shares(tx, "public", "shapeless") == {}


def test_a_sample_is_repeatable(ctx, people):
    assert both(ctx, "People")[1] == both(ctx, "People")[1]


def test_no_statistics_is_explicit_and_a_missing_table_is_left_out(ctx, db):
    db.execute("create table fresh as select 1 as a; create view v as select * from fresh; create table empty (a int)")
    with ctx.warehouse.read() as tx:
        profiles = list(profile_from_statistics(tx, [Relation("public", name) for name in ("fresh", "v", "gone")]))
        assert profile_sample(tx, Relation("public", "empty")).source == "none"
        assert profile_sample(tx, Relation("public", "v")).rows == 1
    assert [(each.source, each.rows, each.columns[0].values) for each in profiles] == [("none", None, None)] * 2


def test_a_sample_sees_the_callers_uncommitted_table(ctx):
    with ctx.warehouse.scratch() as tx:
        tx.execute("create table draft as select 'x' as a")
        assert profile_sample(tx, Relation("public", "draft")).columns[0].values.common == (("x", 1.0),)


def test_odd_types_and_partitions(ctx, db):
    db.execute("""
        create table odd (i int, j json, a int[], m money, f float8, p point, long text) partition by range (i);
        create table odd_1 partition of odd default;
        insert into odd select i, '{}', array[i % 3], i, 'NaN', point(i, i), repeat('x', 500)
        from generate_series(1, 99) i;
        analyze odd
    """)
    for profile in both(ctx, "odd"):
        assert profile.rows == 99
        assert len(to_json(profile)) < 5000


def test_withholding_keeps_no_value(ctx, people):
    assert "AB-" not in to_json(both(ctx, "People")[1].without_values({"CODE"}))


def test_shape():
    assert shape("Año-1.234,50") == "a-9.9,9"


def test_statistics_keep_awkward_text_as_it_is(ctx, db):
    values = ['a "b"', "c, d", "e\\f", "line\nbreak", "", "NULL", "{x}", " padded ", "1.234,5"]
    db.execute("create table awkward as select unnest(%s::text[]) as v from generate_series(1, 9)", [values])
    db.execute("analyze awkward")
    from_stats, sampled = (profile.columns[0].values for profile in both(ctx, "awkward"))
    assert set(dict(from_stats.common)) == set(dict(sampled.common)) == set(values)


def test_small_tables_read_together_are_profiled_as_each_alone(ctx, db, people):
    db.execute("""
        create table few as select *, array[id] as "{a}", 'x%s' as "%s" from "People" limit 30;
        create table none as table few limit 0; create table shapeless ()
    """)
    with ctx.warehouse.read() as tx:
        known = profile_from_statistics(
            tx, [Relation("public", name) for name in ("few", "none", "shapeless", "People")]
        )
        together = {profile.table: profile for profile in profile_small_tables(tx, list(known))}
        assert together == {name: profile_sample(tx, Relation("public", name)) for name in ("few", "none", "shapeless")}


def test_text_is_read_as_numbers_in_the_readers_notation():
    numbers = summarise_sample(["(1,234.50)", "$1,234.50", "7"]).numbers
    assert (numbers[0], numbers[-1]) == (-1234.5, 1234.5)
