from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from dqops.findings.redaction import without_values
from dqops.marts.expectations import sweep
from dqops.messages import Message
from dqops.quality.monitors import measure

JP_IN_YEN = "update shop.orders set amount = amount * 100 where {day} and country = 'JP'"


@pytest.mark.parametrize(
    ("statement", "said"),
    [
        ("delete from shop.orders where {day}", "0 rows, where"),
        ("delete from shop.orders where {day} and ordered_at::time > '11:40'", "were expected. Rows stop at 11:38."),
        ("insert into shop.orders select * from shop.orders where {day}", "50% of the rows repeat another row"),
        ("delete from shop.orders where {day} and country = 'JP'", "no rows where country = 'JP'"),
        (JP_IN_YEN, "times its usual size, only where country = 'JP'."),
        ("update shop.orders set amount = amount * 0.8 where {day}", "amount is 0.8"),
        ("update shop.orders set email = null where {day}", "email is NULL in 100% of the rows"),
        ("update shop.orders set email = '' where {day} and order_id % 3 = 0", "email is blank"),
        ("update shop.orders set country = 'O''K' where {day} and order_id % 9 = 0", "of the rows: 'O''K'."),
        ("update shop.orders set order_id = order_id - order_id % 2 where {day}", "order_id repeats"),
    ],
)  # fmt: skip
def test_the_first_look_makes_one_finding_of_one_anomaly(shop, statement, said):
    shop.create()
    shop.change(statement, ago=2)
    [finding] = shop.look()
    assert finding.message.startswith("shop.orders, 2026-03-17: ")
    assert said in finding.message
    assert bool(shop.rows_of(finding)) == (not said.startswith("0 rows"))


@pytest.mark.parametrize(
    ("lost", "change", "said"),
    [
        ("ordered_at::time > '12:00'", "amount = amount * 100", "times its usual size"),
        ("order_id % 2 = 0", "email = null", "email is NULL"),
        ("country = 'JP'", "amount = amount", "no rows where country = 'JP'"),
        ("ordered_at::time < '12:00'", "amount = amount", "rows, where"),
    ],
)
def test_a_short_yesterday_is_judged_on_what_filling_does_not_explain(shop, lost, change, said):
    shop.create()
    shop.change(f"delete from shop.orders where {{day}} and {lost}")
    shop.change(f"update shop.orders set {change} where {{day}}")
    [finding] = shop.look()
    assert said in finding.message
    assert ("rows, where" in finding.message) == (said == "rows, where")
    assert [each.message for each in shop.look()] == [finding.message]


@pytest.mark.parametrize("kept", ["n % 2 = 0", "n < 100"])
def test_a_short_yesterday_is_complete_after_many_quiet_hours(shop, kept):
    shop.create(where=f"day < '{shop.day(1)}' or {kept}")
    assert shop.look() == []
    shop.now += timedelta(hours=12)
    assert "rows, where" in shop.look()[0].message


def test_a_backtest_from_a_shops_first_day_is_quiet_on_its_closed_days(shop):
    shop.now = datetime.now(UTC)
    shop.create(days=45, where="extract(dow from day) <> 6")
    assert shop.project.json("monitor", "backtest", "shop.orders")["anomalies"] == []


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("amount = amount * 100 where country = 'FR' and", "only where country = 'FR'"),
        ("country = 'US' where", "country"),
    ],
)
def test_old_rows_restated_in_one_segment_are_an_anomaly(shop, change, said):
    shop.create("order_id, ordered_at, case when order_id % 25 = 0 then 'FR' else country end as country, amount")
    assert shop.look() == []
    shop.change(f"update shop.orders set {change} ordered_at between '{shop.day(20)}' and '{shop.day(10)}'")
    [finding] = shop.look()
    assert said in finding.message
    shop.follow(finding, "real")
    assert shop.look() == []


@pytest.mark.parametrize("ending", ["fix", "real", "normal"])
def test_a_whole_table_in_another_unit_is_one_finding(shop, ending):
    in_cents = "order_id, ordered_at, country, amount * 100, email, day_name"
    shop.create()
    assert shop.look() == []
    shop.change("update shop.orders set amount = amount * 100")
    [first], [finding] = shop.night(in_cents), shop.night(in_cents)
    assert (finding.id, finding.severity) == (first.id, "critical")
    assert len(shop.rows_of(finding)) == shop.db.execute("select count(*) from shop.orders").fetchone()[0]
    if ending == "fix":
        shop.change("update shop.orders set amount = amount / 100")
    else:
        shop.follow(finding, ending)
    assert shop.look() == []
    assert len(shop.night(in_cents)) == (ending == "fix")


def test_a_status_that_moves_on_is_no_restatement(shop):
    status = "case when ordered_at < '{}' then 'done' when ordered_at < '{}' then 'sent' else 'new' end"
    shop.create(f"ordered_at, amount, {status.format(shop.day(15), shop.day(14))} as status", days=60)
    shop.look()
    shop.change(f"update shop.orders set status = {status.format(shop.day(14), shop.day(13))}")
    assert [each for each in shop.look() if each.key.startswith("changed")] == []


def test_the_query_gives_the_same_rows_in_any_time_zone(shop):
    shop.create("ordered_at at time zone 'UTC' as ordered_at, country, amount")
    shop.db.execute("set timezone = 'UTC'")
    shop.change(JP_IN_YEN, ago=2)
    [finding] = shop.look()
    rows = shop.rows_of(finding)
    shop.db.execute("set timezone = 'Asia/Tokyo'")
    assert shop.rows_of(finding) == rows != []


def test_a_critical_anomaly_is_not_replaced_by_a_warning(shop):
    shop.create()
    assert shop.look() == shop.night() == shop.night() == []
    shop.change("update shop.orders set email = null")
    critical = [{each.id for each in shop.look() if each.severity == "critical"} for _ in range(2)]
    assert critical[0] == critical[1] != set()


def test_older_oddities_are_history_and_putting_them_right_is_no_anomaly(shop):
    shop.create()
    shop.change(JP_IN_YEN, ago=5)
    assert shop.look() == []
    shop.change(JP_IN_YEN.replace("*", "/"), ago=5)
    assert shop.look() == []


def test_an_anomaly_stays_one_finding_and_never_becomes_usual_until_it_is_fixed(shop):
    shop.create()
    assert shop.look() == []
    broken = "order_id, ordered_at, country, amount * 100, email, day_name"
    assert len({finding.id for _ in range(16) for finding in shop.night(broken)}) == 1
    [finding] = shop.night()
    assert "It affects 16 periods" in finding.message
    shop.change("update shop.orders set amount = amount / 100 where amount > 1000")
    assert shop.look() == []


def test_a_new_normal_is_learnt_and_a_real_day_is_not(shop):
    shop.create()
    shop.look()
    [finding] = shop.night(rows=600)
    before = shop.project.state()
    shop.follow(finding, "real", "--no-persist")
    assert shop.project.state() == before
    shop.follow(finding, "real")
    shop.follow(finding, "real")
    assert shop.look() == []
    [seen] = shop.night(rows=900)
    [finding] = shop.night(rows=900)
    shop.follow(seen, "normal", exit_code=1)
    shop.follow(finding, "normal")
    assert shop.night(rows=900) == shop.night(rows=900) == []
    assert "200 rows, where" in shop.night()[0].message


def test_a_run_does_not_undo_a_decision_made_while_it_looked(shop):
    shop.create()
    shop.change(JP_IN_YEN)
    [finding] = shop.look()
    planned = sweep.examine(shop.ctx, ["watch::shop.orders"], shop.now + timedelta(hours=19))
    shop.follow(finding, "real")
    sweep.record(shop.ctx, planned)
    assert shop.project.json("findings")["findings"] == []


def test_a_load_that_did_not_arrive_is_noticed_that_night_in_an_unchanged_table(shop):
    shop.create()
    assert [shop.look(), *(shop.night() for _ in range(4))] == [[]] * 5
    [finding] = shop.night(where="false")
    assert "No rows have arrived since 2026-03-22 23:59" in finding.message
    assert [each.id for each in shop.night(where="false")] == [finding.id]
    shop.db.execute(f"insert into shop.orders {shop.orders(2, 1)}")
    assert shop.look() == []


def test_rows_that_always_come_late_are_quiet_and_a_restated_day_is_not(shop):
    shop.create(where=f"day < '{shop.day(1)}' or n % 2 = 0")
    assert shop.look() == []
    for _ in range(7):
        shop.db.execute(f"insert into shop.orders {shop.orders(1, 1, where='n % 2 = 1')}")
        assert shop.night(where="n % 2 = 0") == []
    shop.change("delete from shop.orders where {day} and order_id % 4 = 0", ago=20)
    [finding] = shop.look()
    assert "It had 200 rows, and now has 150." in finding.message
    shop.db.execute(f"insert into shop.orders {shop.orders(20, 20, where='n % 4 = 0')}")
    assert shop.look() == []


def test_closed_saturdays_and_purged_history_are_quiet(shop):
    open_days = "extract(dow from day) <> 6"
    shop.create(where=open_days)
    for _ in range(9):
        shop.change("delete from shop.orders where {day}", ago=35)
        assert shop.night(where=open_days) == []


@pytest.mark.parametrize(
    ("today", "settings", "is_quiet"),
    [("2026-05-26", "", False), ("2026-05-26", "monitors: {'shop.*': {country: US}}", True)],
)
def test_a_holiday_explains_few_rows(shop, today, settings, is_quiet):
    shop.now = datetime.fromisoformat(today).replace(tzinfo=UTC) + timedelta(1)
    shop.configure(settings)
    shop.create(where="day <> '2026-05-25' or n % 5 = 0")
    assert (shop.look() == []) == is_quiet


def test_month_ends_are_compared_with_month_ends(shop):
    shop.now = datetime(2026, 7, 2, 6, tzinfo=UTC)
    shop.create(days=66, rows=600, where="extract(day from day + 1) = 1 or n % 3 = 0")
    assert shop.look() == []


@pytest.mark.parametrize("how", [{"rows": 2}, {"where": "day < '2026-02-25'"}], ids=["tiny", "static"])
def test_tiny_and_static_tables_are_quiet(shop, how):
    shop.create(**how)
    shop.change("update shop.orders set amount = amount * 100 where {day}")
    assert shop.look() == shop.night(where="false") == shop.night(where="false") == []


def test_a_table_without_a_time_column_is_judged_on_the_rows_that_each_run_finds(shop):
    columns = "order_id, country, amount, email"
    shop.create(columns)
    assert shop.look() == shop.night(columns) == []
    [finding] = shop.night("order_id, country, amount, null")
    assert "email is NULL in 100% of the rows" in finding.message
    assert "That is of the 200 rows written since the look before" in finding.message
    assert len(shop.rows_of(finding)) == 200
    assert [each.id for each in shop.night(columns)] == [finding.id]
    shop.change("update shop.orders set email = 'u' || order_id * 9999 || '@example.com' where email is null")
    assert [shop.night(columns) for _ in range(6)] == [[]] * 6
    assert shop.night(columns, where="false") == []
    assert "Nothing has been written" in shop.night(columns, where="false")[0].message
    assert shop.night(columns) == []


def test_a_replaced_table_is_judged_whole(shop):
    def replace_with(columns):
        shop.now += timedelta(1)
        shop.db.execute("drop table if exists shop.orders")
        shop.create(f"country, {columns} as amount", days=3)
        return shop.look()

    assert replace_with("amount") == replace_with("amount") == []
    [finding] = replace_with("amount * 100")
    assert [each.id for each in replace_with("amount * 100")] == [finding.id]
    assert replace_with("amount") == []


def test_a_later_night_measures_only_what_is_new(shop, monkeypatch):
    shop.create()
    shop.look()
    measured, real = [], measure.measure
    monkeypatch.setattr(measure, "measure", lambda *given: measured.append(real(*given)) or measured[-1])
    shop.night()
    shop.look()
    assert [[start.date() for start in each] for each in measured] == [[shop.day(1)]]


def test_a_finding_says_when_it_sampled(shop, monkeypatch):
    monkeypatch.setattr(measure, "CELLS_PER_BUCKET", 600)
    monkeypatch.setattr(measure, "FEWEST_SAMPLED", 1)
    shop.create()
    shop.change(JP_IN_YEN)
    assert "a sample of 50.0% of the rows" in shop.look()[0].message


def test_a_column_that_becomes_sensitive_shows_no_values(shop):
    shop.create()
    shop.change(JP_IN_YEN)
    shop.look()
    [(code, params)] = shop.db.execute("select code, params from dqops.open_findings")
    for_viewers = without_values(Message(code, params))
    assert "only where country" in for_viewers.text()
    assert "JP" not in for_viewers.text() + for_viewers.remedy()
    shop.project.write(
        "contracts/shop.yaml",
        """
        apiVersion: v3.1.0
        kind: DataContract
        id: shop
        version: 1.0.0
        status: active
        servers: [{server: db, type: postgres, host: h, port: 5432, database: d, schema: shop}]
        schema: [{name: orders, properties: [{name: country, classification: restricted}]}]
        """,
    )
    assert "JP" not in str(shop.project.json("monitor", "show", "shop.orders"))
    [finding] = shop.look()
    assert "amount is" in finding.message
    assert "JP" not in str(
        shop.db.execute("select m::text from dqops.metrics m union all select m::text from dqops.monitors m").fetchall()
    )


def test_a_sensitive_columns_length_is_not_told(shop):
    shop.project.write(
        "contracts/shop.yaml",
        """
        apiVersion: v3.1.0
        kind: DataContract
        id: shop
        version: 1.0.0
        status: active
        servers: [{server: db, type: postgres, host: h, port: 5432, database: d, schema: shop}]
        schema: [{name: orders, properties: [{name: email, classification: restricted}]}]
        """,
    )
    shop.create()
    shop.change("update shop.orders set email = email || email where {day}")
    assert shop.look()[0].message.endswith(": email is outside its usual range.")
    assert "length:email" not in shop.project.json("monitor", "show", "shop.orders")["metrics"]


def test_a_metric_of_the_users_own_and_one_that_is_refused(shop):
    metrics = {"top": "max(amount)", "bad": "max(set_config('a.b', 'c', false))", "typo": "sum(amuont)"}
    shop.configure(f"monitors: {{shop.orders: {{metrics: {metrics}}}}}")
    shop.create()
    shop.change("update shop.orders set amount = 200 where {day} and order_id % 1000 = 7")
    assert "top is 200, where" in shop.look()[0].message
    assert shop.summary["not_evaluated"] == 2
    assert "custom:top" in str(shop.project.json("monitor", "show", "shop.orders", "--metric", "top", exit_code=2))
    shop.configure("monitors: {'*': false}")
    assert shop.look() == []


def test_a_view_that_errors_and_a_locked_table_are_not_evaluated_and_keep_their_findings(shop, dsn, monkeypatch):
    monkeypatch.setattr("dqops.core.giving_way.RETRY_SECONDS", 0)
    shop.create()
    shop.db.execute("create view shop.prices as select ordered_at, 1 / amount as share from shop.orders")
    shop.change("update shop.orders set amount = amount * 100 where {day}")
    found = shop.look()
    assert len(found) == 2
    with psycopg.connect(dsn) as holder:
        holder.execute("lock shop.orders")
        assert (shop.look(), shop.summary["not_evaluated"]) == (found, 2)
    shop.change("update shop.orders set amount = 0 where {day} and order_id % 1000 = 1")
    assert len(shop.look()) == 2
    assert "watch::shop.prices" in shop.summary["not_evaluated_reasons"][0]


def test_any_name_type_and_value_is_measured(shop):
    shop.create(
        """ordered_at as "Año %", '{}'::json as j, array[1] as "a""b", point(1, 2), order_id % 2 = 0 as flag,
        case when order_id % 50 = 0 then 'NaN' else amount::float4 end as f, amount * 1e400 as huge, 1::money as m,
        case when order_id % 9 = 0 then 'infinity'::date end as until, md5(email)::uuid as ref, country::char(4),
        (-2147483648)::int as least, null::text as nothing, row(1, 2)::text::bytea as bytes"""
    )
    assert (shop.look(), shop.summary["not_evaluated_reasons"]) == ([], [])


def test_show_and_backtest(shop):
    shop.now = datetime.now(UTC)
    shop.create(days=60)
    shop.change(JP_IN_YEN, ago=20)
    before = shop.project.state()
    [anomaly] = shop.project.json("monitor", "backtest", "shop.orders", "--days", 30)["anomalies"]
    assert (anomaly["key"], shop.project.state()) == (str(shop.day(20)), before)
    shop.look()
    shown = shop.project.json("monitor", "show", "shop.orders", "--metric", "level:amount:country=JP")
    assert (shown["plan"]["time_column"], shown["plan"]["roles"]["day_name"]) == ("ordered_at", "calendar")
    last = shown["series"][-1]
    assert last["band"]["low"] < last["value"] < last["band"]["high"]


def test_a_table_that_is_loaded_with_old_events_is_followed_run_by_run(shop):
    columns = "ordered_at - interval '9 years' as ordered_at, country, {} as amount"
    shop.create(columns.format("amount"))
    assert shop.look() == shop.night(columns.format("amount")) == []
    assert "amount is" in shop.night(columns.format("amount * 100"))[0].message


def test_a_small_drop_is_told_once_it_lasts(shop):
    shop.create(rows=1000)
    assert shop.look() == shop.night(rows=800) == shop.night(rows=800) == []
    assert "800 rows, where" in shop.night(rows=800)[0].message


def test_by_the_hour(shop):
    shop.configure("monitors: {shop.orders: {grain: hour, segments: [], ignore: [email]}}")
    shop.create("ordered_at, amount", days=22, rows=960)
    shop.change("delete from shop.orders where {day} and extract(hour from ordered_at) in (13, 14)")
    [finding] = shop.look()
    assert finding.message.startswith("shop.orders, 2026-03-18 13:00: 0 rows")


def test_a_partitioned_table_of_months(shop):
    shop.db.execute("create table shop.orders (month date, amount float8) partition by range (month)")
    shop.db.execute("create table shop.every partition of shop.orders default")
    load = """insert into shop.orders
        select m, 10 + n %% 7 from generate_series(%s::date, %s::date, '1 month') m, generate_series(1, %s) n"""
    shop.db.execute(load, ["2025-01-01", "2026-01-01", 100])
    assert shop.look() == []
    shop.db.execute(load, ["2026-02-01", "2026-02-01", 100])
    shop.db.execute("update shop.orders set amount = amount * 100 where month = '2026-02-01'")
    assert "2026-02-01: amount is 100 times" in shop.look()[0].message


def test_a_table_that_has_stopped_for_good_is_asked_about_once(shop):
    shop.create()
    shop.look()
    shop.night(where="false")
    [finding] = shop.night(where="false")
    shop.follow(finding, "normal")
    assert [shop.night(where="false") for _ in range(6)] == [[]] * 6


def test_columns_that_name_the_load_are_quiet_without_a_time_column(shop):
    columns = "amount, ordered_at::date::text as d, md5(day_name) as batch_id, to_char(ordered_at, 'YYYYMMDD')::int"
    shop.create(columns, days=2)
    assert shop.look() == shop.night(columns) == []


def test_a_mart_is_monitored(shop, mart, build):
    shop.configure("monitors: {'shop.*': false}")
    shop.create()
    shop.change("delete from shop.orders where {day} and country = 'JP'", ago=2)
    mart("sales", "select * from shop.orders")
    build("sales")
    [finding] = shop.look()
    assert (finding.resource_id, "country = 'JP'" in finding.message) == ("mart::sales", True)
    shop.follow(finding, "real")
    assert shop.look() == []


def test_a_fifth_fewer_rows_is_told_on_its_third_day_and_closes_when_all_three_are_reloaded(shop):
    shop.create()
    shop.look()
    for _ in range(3):  # so that it has learnt that past days do not change
        shop.night()
    assert [len(shop.night(rows=rows)) for rows in (170, 152, 160)] == [0, 0, 1]

    shop.db.execute(f"delete from shop.orders where ordered_at >= '{shop.day(3)}'")
    shop.db.execute(f"insert into shop.orders {shop.orders(3, 1)}")
    assert shop.night() == []


def test_an_outage_that_was_made_up_for_does_not_excuse_the_next(shop):
    shop.create()
    shop.look()
    for _ in range(4):
        shop.night()
    assert [len(shop.night(where="false")) for _ in range(3)] == [1, 1, 1]
    shop.db.execute(f"insert into shop.orders {shop.orders(3, 1)}")
    assert shop.night() == []
    [finding] = shop.night(where="false")
    assert "No rows have arrived" in finding.message


def test_a_few_corrected_rows_are_no_baseline_for_a_reload(shop):
    def look_after(statement):
        shop.now += timedelta(hours=1)
        shop.db.execute(statement)
        return shop.look()

    rows = "select n as id, 'shop ' || n % 3000 as name, n % 50 as amount from generate_series(1, 20000) as n"
    assert look_after(f"create table shop.orders as {rows}") == []
    for few in 2, 3:
        assert look_after(f"update shop.orders set amount = amount where id <= {few}") == []
    assert look_after(f"truncate shop.orders; insert into shop.orders {rows}") == []


@pytest.mark.parametrize(
    ("statement", "is_news"),
    [
        ("update shop.orders set amount = amount * 100 where {day}", True),
        ("insert into shop.orders select * from shop.orders where {day}", True),
        ("update shop.orders set amount = amount / 20, email = null where {day}", False),
    ],
)
def test_today_is_judged_on_what_its_later_hours_cannot_put_right(shop, statement, is_news):
    shop.create()
    shop.look()
    shop.db.execute(f"insert into shop.orders {shop.orders(0, 0, where='n < 45')}")
    shop.change(statement, ago=0)
    found = shop.look()
    assert [(each.severity, each.message[:23]) for each in found] == [("critical", "shop.orders, 2026-03-19")] * is_news
    shop.now += timedelta(1)
    assert {each.id for each in shop.look()} >= {each.id for each in found}
    shop.change("delete from shop.orders where {day}")
    shop.db.execute(f"insert into shop.orders {shop.orders(1, 1)}")
    assert shop.look() == []


def test_a_decision_on_the_cause_closes_its_copies_downstream(shop):
    shop.create()
    shop.db.execute("create view shop.report as select ordered_at, country, amount from shop.orders")
    shop.change(JP_IN_YEN, ago=2)
    cause, effect = sorted(shop.look(), key=lambda each: each.resource_id)
    assert effect.resource_id == "watch::shop.report"
    shop.follow(cause, "real")
    assert shop.look() == []
