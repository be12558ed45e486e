"""An anomaly stays open while its data is wrong, whatever else happens to the table, and a fix raises nothing."""

from datetime import timedelta

import pytest

from dqops.findings.triage import open_findings

ITEMS = """
    select n as id, (array['Ideal', 'Ideal', 'Good', 'Fair', 'Premium'])[1 + abs(hashtext('c' || n)) % 5] as cut,
        (100 + abs(hashtext('p' || n)) % 900)::numeric as price
    from generate_series({first}, {last}) as n"""
BAD = "id between 3001 and 3200"
BIRTHS = """
    select 'S' || n as state, day::date, (20 * 1.1 ^ n + abs(hashtext(day || 'b' || n)) % 9)::int as births
    from generate_series('{first}'::date, '{last}', '1 day') as day, generate_series(1, 51) as n"""


class Items:
    """A table with no time column, which has had ten loads of 200 rows."""

    def __init__(self, shop):
        self.shop, self.loaded = shop, 1000
        shop.db.execute(f"create table shop.source as {ITEMS.format(first=1, last=5000)}")
        shop.db.execute("create table shop.items as select * from shop.source where id <= 1000")
        shop.configure("monitors: {shop.source: false}")
        assert shop.look() == []
        for _ in range(10):
            assert self.night() == []

    def night(self, *statements, rows=200):
        self.shop.now += timedelta(1)
        load = f"select * from shop.source where id > {self.loaded} and id <= {self.loaded + rows}"
        self.loaded += rows
        for statement in (f"insert into shop.items {load}", *statements):
            self.shop.db.execute(statement)
        return [each for each in self.shop.look() if each.check == "anomaly"]


@pytest.fixture
def items(shop):
    return Items(shop)


@pytest.mark.parametrize(
    ("fault", "fix"),
    [("price = price * 3", "price = price / 3"), ("price = null", "price = 100 + abs(hashtext('p' || id)) % 900")],
)
def test_rewriting_the_table_fixes_nothing(items, fault, fix):
    [finding] = items.night(f"update shop.items set {fault} where {BAD}")
    for rewrite in "vacuum full shop.items", "alter table shop.items alter id type bigint", "select":
        assert [each.id for each in items.night(rewrite)] == [finding.id]
    assert items.night(f"update shop.items set {fix} where {BAD}", "update shop.items set id = id") == []


@pytest.mark.parametrize(
    ("fault", "fix"),
    [
        (
            f"update shop.items set price = price * 100 where {BAD}",
            f"update shop.items set price = price / 100 where {BAD}",
        ),
        (f"delete from shop.items where {BAD} and cut = 'Ideal'", None),
        (f"delete from shop.items where {BAD} and id % 4 > 0", None),
    ],
    ids=["a unit", "a segment", "most of a load"],
)
def test_a_fix_closes_the_anomaly_and_opens_none(items, fault, fix):
    [finding] = items.night(fault)
    assert [each.id for each in items.night()] == [finding.id]
    assert (
        items.night(fix or f"insert into shop.items select * from shop.source where {BAD} except table shop.items")
        == []
    )
    assert items.night() == []


def test_a_load_that_makes_up_for_missed_nights_is_usual(items):
    for _ in range(3):
        late = items.night(rows=0)
    assert "Nothing has been written" in late[0].message
    assert items.night(rows=800) == []


def test_a_few_corrected_rows_are_not_judged_by_their_size(items):
    [missing_load] = items.night("update shop.items set price = 1 where id < 3", rows=0)
    assert "price" not in missing_load.message


@pytest.fixture
def births(shop):
    shop.db.execute(f"create table shop.births as {BIRTHS.format(first=shop.day(20), last=shop.day(1))}")
    return shop


@pytest.mark.parametrize("column", ["births", "day"])
def test_a_partial_fix_and_a_new_name_fix_nothing(births, column):
    day = births.day(1)
    births.db.execute(f"update shop.births set births = births * 10 where day = '{day}'")
    [finding] = births.look()
    births.db.execute(f"update shop.births set births = births / 10 where day = '{day}' and length(state) = 3")
    assert [each.id for each in births.look()] == [finding.id]
    births.db.execute(f"alter table shop.births rename {column} to renamed")
    assert finding.id in [each.id for each in births.look()]


@pytest.mark.parametrize(
    ("fault", "told"),
    [
        ("update shop.births set births = births * 100 where state = 'S51' and", "The largest births is 100 times"),
        ("delete from shop.births where state > 'S32' and", "rows, where 51 to 80 were expected"),
        ("delete from shop.births where state = 'S7' and", "50 rows, where 51 to 80 were expected"),
    ],
)
def test_a_table_with_a_row_for_each_state_and_day(births, fault, told):
    births.db.execute(f"{fault} day = '{births.day(1)}'")
    births.db.execute(f"insert into shop.births {BIRTHS.format(first=births.day(0), last=births.day(0))}")
    [finding] = births.look()
    assert told in finding.message
    assert births.rows_of(finding)


def test_the_query_of_an_anomaly_covers_all_its_days(births):
    births.db.execute(f"update shop.births set births = births * 10 where day >= '{births.day(2)}'")
    [finding] = births.look()
    assert len(births.rows_of(finding)) == 2 * 51


def anomalies(findings):
    return [each.id for each in findings if each.check == "anomaly"]


@pytest.mark.parametrize("kept", [0, 2])
def test_losing_most_of_the_history_is_no_purge(shop, kept):
    shop.create()
    assert shop.look() == []
    shop.db.execute(f"create temp table lost as select * from shop.orders where ordered_at < '{shop.day(kept)}'")
    shop.db.execute(f"delete from shop.orders where ordered_at < '{shop.day(kept)}'")
    assert {each.severity for each in shop.look()} == {each.severity for each in shop.night()} == {"critical"}
    shop.db.execute("insert into shop.orders table lost")
    assert anomalies(shop.night()) == []


def test_an_anomaly_leaves_a_rolling_window_with_its_rows(shop):
    shop.create(days=14)
    shop.change("update shop.orders set amount = amount * 100 where {day}")
    [finding] = shop.look()
    for kept in 8, 4, 2:
        assert anomalies(shop.night()) == [finding.id]
        shop.db.execute(f"delete from shop.orders where ordered_at < '{shop.day(kept + 2)}'")
    shop.db.execute(f"delete from shop.orders where ordered_at < '{shop.day(3)}'")
    assert anomalies(shop.night()) == []


@pytest.mark.parametrize("copy", ["min", "max"])
def test_a_load_that_repeats_an_earlier_one_is_told_until_either_is_deleted(shop, copy):
    shop.db.execute(f"create table shop.items as {ITEMS.format(first=1, last=1000)}")
    assert shop.look() == []
    shop.db.execute("insert into shop.items table shop.items")
    shop.now += timedelta(1)
    [finding] = shop.look()
    assert finding.severity == "critical"
    shop.db.execute(f"delete from shop.items where ctid in (select {copy}(ctid) from shop.items group by id)")
    assert shop.look() == []


def test_a_table_without_a_time_column_that_is_emptied_after_one_look(shop):
    shop.db.execute(f"create table shop.items as {ITEMS.format(first=1, last=1000)}")
    assert shop.look() == []
    shop.db.execute("truncate shop.items")
    assert [(each.check, each.severity) for each in shop.look()] == [("volume", "critical")]


def test_a_segment_of_an_aggregate(shop):
    shop.db.execute(f"""
        create table shop.daily as select ordered_at::date as day, country, sum(amount) as total
        from ({shop.orders(50, 1)}) as o group by 1, 2""")
    shop.db.execute(f"update shop.daily set total = total * 20 where country = 'JP' and day = '{shop.day(2)}'")
    [finding] = shop.look()
    assert "only where country = 'JP'" in finding.message


def test_a_day_that_is_restated_soon_after_the_first_look(shop):
    shop.create()
    assert shop.look() == []
    shop.change("update shop.orders set amount = amount * 1.3 where {day}", ago=5)
    assert "1.3 times" in shop.look()[0].message


def test_a_new_unit_is_told_before_the_zeros_that_it_makes(shop):
    shop.create("ordered_at, (amount * 5 - 90)::int as cents")
    shop.change("update shop.orders set cents = cents / 100 where {day}")
    assert "times its usual size" in shop.look()[0].message


def test_a_misspelt_setting_is_told_at_once(shop, ctx):
    shop.create()
    shop.configure("monitors: {shop.orders: {time_column: sold_on}}")
    shop.look()
    assert ["sold_on" in each.message for each in open_findings(ctx)] == [True]


def test_a_fan_out_in_the_first_days_is_not_learnt_as_usual(shop):
    shop.create()
    assert shop.look() == []
    shop.db.execute("create table public.sound as table shop.orders")
    shop.db.execute("insert into shop.orders select * from public.sound as t where abs(hashtext(t::text)) % 5 = 0")
    assert shop.look()
    shop.db.execute("truncate shop.orders; insert into shop.orders table public.sound")
    assert shop.look() == []
    shop.db.execute("delete from shop.orders as t where abs(hashtext(t::text)) % 5 = 1")
    assert "It had" in shop.look()[0].message


def test_yesterdays_rows_that_were_counted_and_are_gone_are_not_late(shop):
    shop.create()
    assert shop.look() == []
    shop.change("delete from shop.orders where {day}")
    [finding] = shop.look()
    assert finding.severity == "critical"
    shop.db.execute(f"insert into shop.orders {shop.orders(1, 1)}")
    assert shop.look() == []


@pytest.mark.parametrize("is_seen_apart", [False, True])
def test_accepting_one_change_to_a_past_day_leaves_another_open(shop, is_seen_apart):
    shop.create()
    assert shop.look() == []
    shop.change("delete from shop.orders where {day} and order_id % 3 = 0", ago=3)
    assert not is_seen_apart or len(shop.look()) == 1
    shop.change("update shop.orders set country = null where {day}", ago=6)
    emptied, shortened = sorted(shop.look(), key=lambda finding: "country" not in finding.message)
    shop.follow(shortened, "real")
    assert [each.id for each in shop.look()] == [emptied.id]


@pytest.mark.parametrize(("off", "said"), [("true", "one of 'DE', 'JP', 'US'"), ("country <> 'US'", "of 'DE', 'JP'.")])
def test_an_anomaly_names_every_segment_that_moved(shop, off, said):
    totals = "select ordered_at::date as ordered_at, country, sum(amount) as amount"
    shop.db.execute(f"create table shop.orders as {totals} from ({shop.orders(60, 1)}) as o group by 1, 2")
    assert shop.look() == []
    shop.change(f"update shop.orders set amount = amount * 100 where {{day}} and {off}", ago=3)
    [finding] = shop.look()
    assert said in finding.message
    assert len(shop.rows_of(finding)) == said.count("'") // 2
