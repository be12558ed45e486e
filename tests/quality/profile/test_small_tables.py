"""Small tables are read many to a statement, as whole rows. That must give what a sample of each gives."""

from hypothesis import given
from hypothesis import strategies as st

from dqops.quality.profile.sample import SMALL_ROWS, profile_sample, profile_small_tables
from dqops.quality.profile.statistics import profile_from_statistics
from dqops.sql.names import Relation

CELLS = st.none() | st.text('a1 ,()"\\\nñ', max_size=5) | st.just('"x' * 50)


def read_at_once(tx, *names):
    return profile_small_tables(tx, list(profile_from_statistics(tx, [Relation("public", name) for name in names])))


def test_whole_rows_give_the_profile_of_a_sample(ctx):
    @given(st.lists(st.tuples(CELLS, st.none() | st.booleans(), CELLS), max_size=6))
    def check(rows):
        with ctx.warehouse.scratch() as tx:
            tx.execute("create table t (stored text, flag boolean, line text)")
            tx.cursor().executemany("insert into t values (%s, %s, %s)", rows)
            tx.execute("create table u as select array[stored, line] as both, to_jsonb(line) as doc from t")
            tx.execute("create table v as select stored from t")
            assert {each.table: each for each in read_at_once(tx, *"tuv")} == {
                name: profile_sample(tx, Relation("public", name)) for name in "tuv"
            }

    check()


def test_long_tables_and_long_rows_are_left_to_a_sample(ctx):
    with ctx.warehouse.scratch() as tx:
        tx.execute(f"create table fits as select generate_series(1, {SMALL_ROWS}) as n")
        tx.execute(f"create table long as select generate_series(0, {SMALL_ROWS}) as n")
        tx.execute("create table wide as select repeat('x', 100000) as text")
        assert [each.table for each in read_at_once(tx, "fits", "long", "wide")] == ["fits"]
