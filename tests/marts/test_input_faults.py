import random

import pytest

from dqops.marts.build import build_marts, publish_held
from dqops.marts.due import marts_to_retry
from dqops.quality.candidates.holds import list_holds


def orders(count, seed=1, unit=1):
    draw = random.Random(seed)
    return [(seed * 10_000 + n, draw.choice("NSEW"), draw.randrange(20, 900) * unit) for n in range(count)]


GOOD = orders(500)


@pytest.fixture
def deliver(ctx, project, db, mart):
    """Load these rows as a table, a view's table or a file, and return why the mart that sums them is held."""
    db.execute("create table t (id int, region text, amount numeric, row_id serial); create view v as table t")

    def run(rows, kind="table"):
        if kind == "file":
            lines = "".join(f"{key},{region},{amount}\n" for key, region, amount in rows)
            project.json("ingest", project.write("a.csv", f"id,region,amount\n{lines}"), "--as", "p::a")
        else:
            db.execute("truncate t")
            with db.cursor().copy("copy t (id, region, amount) from stdin") as copy:
                for row in rows:
                    copy.write_row(row)
        source = {"table": "public.t", "view": "public.v", "file": "{{ live_table('p::a') }}"}[kind]
        mart("m", f"select count(*) as n, coalesce(sum(amount::numeric), 0) as total from {source} as source")
        fresh = project.context()
        build_marts(fresh, marts_to_retry(fresh))
        with ctx.warehouse.read() as tx:
            return " ".join(reason.text() for hold in list_holds(tx, "mart::m") for reason in hold.reasons)

    return run


def is_served(db, rows):
    return db.execute("table mart.m").fetchone() == (len(rows), sum(amount for *_, amount in rows))


def test_a_spike_excuses_no_later_cut(db, deliver):
    assert deliver(GOOD) == deliver(orders(1500)) == deliver(GOOD) == ""
    assert "fell to 130" in deliver(GOOD[:130])
    assert is_served(db, GOOD)


@pytest.mark.parametrize("kind", ["table", "view", "file"])
def test_zeros_and_a_repeated_load_are_held_and_growth_is_not(db, deliver, kind):
    assert deliver(GOOD, kind) == ""
    assert "zero or blank in nearly every row: amount" in deliver([(*row[:2], "0.00") for row in GOOD], kind)
    if kind != "file":  # whose load is held
        assert "from 500 to 1,000, and most are there 2 times" in deliver(GOOD * 2, kind)
    assert is_served(db, GOOD)
    grown = GOOD + orders(600, seed=2)
    assert (deliver(grown, kind), is_served(db, grown)) == ("", True)


def test_nulls_are_named_once_and_published_zeros_are_usual(ctx, db, deliver):
    deliver(GOOD)
    assert deliver([(*row[:2], None) for row in GOOD]) == "These columns of public.t are now empty: amount."
    deliver([(*row[:2], 0) for row in GOOD])
    publish_held(ctx, "ana", db.execute("select max(id) from dqops.holds").fetchone()[0])
    assert deliver([(*row[:2], 0) for row in orders(520)]) == ""


def test_zeros_in_an_unused_column_and_rows_that_are_equal_by_chance_are_not_held(deliver):
    deliver(GOOD)
    for count in (500, 1500, 4000, 20_000):
        assert deliver([(0, *row[1:]) for row in orders(count)]) == ""


def test_copies_are_found_in_a_sample_and_among_new_rows(deliver, monkeypatch):
    monkeypatch.setattr("dqops.quality.candidates.copies.GROUPED_ROWS", 400)
    deliver(GOOD)
    assert "there 3 times" in deliver(orders(560) * 3)
    assert "there 2 times" in deliver(GOOD + orders(560))


@pytest.mark.parametrize(("unit", "kind"), [(100, "table"), (0.01, "view")])
def test_added_rows_in_another_unit_are_held(db, deliver, unit, kind):
    deliver(GOOD, kind)
    reason = f"In the rows added to public.t, the values of amount are about {unit} times"
    assert reason in deliver(GOOD + orders(200, seed=2, unit=unit), kind)
    assert is_served(db, GOOD)
    assert deliver(GOOD + orders(200, seed=2), kind) == ""
