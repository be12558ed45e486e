"""Changes to many past buckets at once, in tables that are rebuilt as dbt rebuilds them."""

from datetime import timedelta

import pytest

SUMMARY = """
    select day::date, origin, channel,
        (15000 + abs(hashtext(day || origin || channel)) % 1500) * {times} as revenue
    from generate_series('{first}'::date, '{last}', '1 day') as day,
        unnest(array['JFK', 'LGA', 'EWR']) as origin, unnest(array['web', 'app', 'agent']) as channel
    where {where}"""


class Summary:
    """A model with nine rows a day."""

    def __init__(self, shop):
        self.shop, self.first = shop, shop.day(60)

    def build(self, where="true", times="1", nights=0):
        self.shop.now += timedelta(nights)
        rows = SUMMARY.format(first=self.first, last=self.shop.day(1), where=where, times=times)
        self.shop.db.execute(f"drop table if exists shop.daily; create table shop.daily as {rows}")
        return [each for each in self.shop.look() if each.check == "anomaly"]


@pytest.fixture
def summary(shop):
    summary = Summary(shop)
    assert summary.build() == []
    return summary


def test_a_channel_lost_from_all_history(summary):
    [finding] = summary.build("channel <> 'agent'")
    assert "It had 9 rows, and now has 6." in finding.message
    assert "channel = 'agent'" in finding.message
    assert "It had 9 rows, and now has 3." in summary.build("channel = 'web'")[0].message
    assert summary.build() == []


def test_restated_amounts_are_told_from_what_they_first_were(summary):
    [finding] = summary.build(times="1.3")
    assert "It affects 60 periods" in finding.message
    [finding] = summary.build(times="100")
    assert "100 times" in finding.message
    assert summary.build() == []


def test_a_restatement_stays_open_until_its_last_days_are_fixed(summary, shop):
    [finding] = summary.build(times="1.3")
    [rest] = summary.build(times=f"case when day < '{shop.day(57)}' then 1.3 else 1 end")
    assert rest.id == finding.id
    assert "It affects 3 periods" in rest.message


def test_one_corrected_day_does_not_excuse_a_restatement(summary, shop):
    assert summary.build(times=f"case when day = '{shop.day(50)}' then 0.6 else 1 end") == summary.build() == []
    assert "It affects 60 periods" in summary.build(times="1.3")[0].message


def test_accepting_a_change_accepts_all_that_moved_with_it(summary, shop):
    times = "case channel when 'agent' then 0.5 else 1 end"
    for finding in summary.build(times=times):
        shop.follow(finding, "real")
    [finding] = summary.build("channel <> 'agent'", times)
    shop.follow(finding, "real")
    assert summary.build("channel <> 'agent'", times) == []


def test_scattered_edits_and_a_week_of_late_rows_are_quiet(summary, shop):
    for _ in range(5):
        assert summary.build(nights=1) == []
    edited = "case when extract(doy from day)::int % 4 = 0 then 1.2 else 1 end"
    assert summary.build(times=f"case when day < '{shop.day(3)}' then {edited} else 1 end") == []
    shop.db.execute(f"""
        insert into shop.daily select day, 'SWF', channel, revenue from shop.daily
        where origin = 'JFK' and channel = 'web' and day >= '{shop.day(7)}'""")
    assert shop.look() == []


@pytest.mark.parametrize("rows", [6, 40])
def test_a_small_table_whose_rows_come_over_weeks_is_quiet(shop, rows):
    def rebuild():
        shop.now += timedelta(1)
        delay = "case when n % 2 = 0 then abs(hashtext(day || 'late' || n)) % 20 else 0 end"
        orders = shop.orders((shop.day(0) - first).days, 1, rows, f"day + {delay} < '{shop.day(0)}'")
        shop.db.execute(f"drop table if exists shop.orders; create table shop.orders as {orders}")
        return [each for each in shop.look() if each.key.startswith("changed")]

    first = shop.day(60)
    assert [rebuild() for _ in range(12)] == [[]] * 12


JOINED = "select ordered_at, country, amount, case when order_id % 5 > 0 then 100 + order_id % 7 end as seats"


def rebuild_joined(shop, first, is_broken, nights=0, where="true"):
    """Build a model in which a fifth of the rows have no match, and are lost if its left join is an inner one."""
    shop.now += timedelta(nights)
    orders = shop.orders((shop.day(0) - first).days, 1, 300, f"({where}) and (n % 5 > 0 or not {is_broken})")
    shop.db.execute(f"drop table if exists shop.orders; create table shop.orders as {JOINED} from ({orders}) as o")
    return shop.look()


def test_an_odd_day_that_a_break_makes_usual_is_not_taken_for_repaired(shop):
    first, busy = shop.day(40), f"n % 7 < 4 or day = '{shop.day(15)}'"
    assert rebuild_joined(shop, first, False, where=busy) == []
    assert rebuild_joined(shop, first, True, where=busy)
    assert rebuild_joined(shop, first, False, where=busy) == []


def test_days_that_came_during_a_break_are_put_right_with_the_others(shop):
    first = shop.day(40)
    assert [rebuild_joined(shop, first, False, nights=1) for _ in range(5)] == [[]] * 5
    assert all(rebuild_joined(shop, first, True, nights=1) for _ in range(2))
    assert rebuild_joined(shop, first, False, nights=1) == []
    shop.change("delete from shop.orders where {day} and seats is null", ago=2)
    assert "It had 300 rows, and now has 240." in shop.look()[0].message


def test_a_fix_that_also_hits_days_that_were_sound_is_an_anomaly(shop):
    shop.create()
    assert shop.look() == []
    shop.change(f"update shop.orders set amount = amount * 1.3 where ordered_at < '{shop.day(2)}'")
    assert shop.look()
    shop.change("update shop.orders set amount = amount / 1.3")
    assert "It affects 2 periods" in shop.look()[0].message
