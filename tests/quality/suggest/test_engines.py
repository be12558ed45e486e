import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dqops.quality.checks import patterns as ecma
from dqops.quality.suggest import bounds, patterns


def matching(rules, text):
    return {rule: failing for rule, failing in rules.items() if text in rule}


@pytest.mark.usefixtures("shop")
def test_a_clean_table_gets_every_kind_of_rule_and_breaks_none(suggested):
    found = suggested()
    assert {
        ("order_id", "not_null"),
        ("order_id", "unique"),
        ("reference", "pattern"),
        ("status", "values"),
        ("net", "range"),
        ("customer_id", "foreign_key"),
        ("total, net, tax", "relation"),
        ("packed, placed", "relation"),
        ("packed", "freshness"),
        ("placed", "not_future"),
        (None, "row_count"),
    } <= set(found)
    assert found["total, net, tax", "relation"]["rule"]["implementation"] == {"expect": "total = net + tax"}
    assert found["reference", "pattern"]["rule"]["arguments"] == {"pattern": "^ORD-[0-9]{6}$"}
    assert (found["email", "pattern"]["source"], found["email", "pattern"]["template"]) == ("template", "email")
    assert all(each["holds"] and each["rationale"] for each in found.values())
    assert not {("net", "unique"), ("placed", "unique"), ("customer_id", "unique")} & set(found)


@pytest.mark.usefixtures("shop")
def test_a_rule_that_all_but_a_few_rows_keep_shows_those_rows(suggested, db):
    bugs = {
        ("status", "values"): "status = 'piad'",
        ("reference", "pattern"): "reference = 'ORD-1' || reference",
        ("email", "not_null"): "email = null",
        ("customer_id", "foreign_key"): "customer_id = 999",
        ("total, net, tax", "relation"): "total = total + 1",
        ("packed, placed", "relation"): "packed = placed - interval '1 day'",
        ("net", "range"): "net = net + 900000, total = total + 900000",
    }
    for index, change in enumerate(bugs.values()):
        db.execute(f"update shop.orders set {change} where order_id in ({index + 1}, {index + 101})")
    found = suggested()
    for index, key in enumerate(bugs):
        assert (found[key]["failing_rows"], found[key]["rows"]) == (2, 2000), key
        assert {int(row["order_id"]) for row in found[key]["samples"]} == {index + 1, index + 101}


def test_a_rule_that_many_rows_break_is_not_suggested(rules_for):
    rules = rules_for("nullif(h % 20, 0) as parts, case when h % 20 = 0 then 'n/a' else h || '@x.org' end as email")
    assert not matching(rules, "parts: not null")
    assert not matching(rules, "matches")


def test_what_the_sample_lacks_is_still_counted(rules_for):
    kinds = "case when i % 4000 = 0 then 'd' when i % 2500 = 1 then 'c' when h % 200 = 0 then 'b' else 'a' end"
    rules = rules_for(f"{kinds} as kind, case when i = 77777 then 1e9 else h % 1000 end as weight", rows=100_000)
    assert matching(rules, "kind: one of") == {"kind: one of a, b, c, d": 0}
    assert list(matching(rules, "weight: between").values()) == [1]


def test_a_composite_key_is_found_and_luck_is_not_a_key(rules_for):
    rules = rules_for("i / 4 as invoice, i % 4 as line, h % 997 as a, h / 997 % 991 as b, h as big")
    assert list(matching(rules, "unique")) == ["invoice+line: unique"]


def test_a_reference_that_seldom_repeats_is_no_key_and_then_whole_rows_are(rules_for):
    rules = rules_for("h % 7 / 2.0 as score, h % 400000 as customer_id, i / 3.0 as amount")
    assert list(matching(rules, "unique")) == [": unique"]


@pytest.mark.parametrize(
    ("columns", "rule"),
    [
        ("a, b, a * b as c", "c = a::numeric * b"),
        ("a, b, d, a * b - d as c", "c = a::numeric * b - d"),
        ("a, b, d, a + b + d as c", "c = a + b + d"),
        ("a / 7.0::float8 as a, b / 3.0::float8 as b, a / 7.0::float8 + b / 3.0::float8 as c", "abs(c - (a + b)) <= "),
        ("a / 7.0 as a, b, round(a / 7.0 * b, 2) as c", "abs(c - (a * b)) <= 0.015"),
        ("a, a + b as c", "c >= a"),
    ],
)
def test_relations_between_columns(rules_for, columns, rule):
    operands = "(select 1 + h % 900 as a, 2 + h / 900 % 40 as b, h / 36000 % 17 as d) as operands"
    selected = f"(select to_jsonb(made) from (select {columns} from {operands}) as made)"
    kind = "float8" if "float8" in columns else "numeric" if "7.0" in columns else "int"
    names = [part.split()[-1] for part in re.split(r", (?!2\))", columns)]
    rules = rules_for(", ".join(f"({selected} ->> '{name}')::{kind} as {name}" for name in names), rows=500)
    assert [(text.partition(": ")[2][: len(rule)], failing) for text, failing in matching(rules, "+").items()] == [
        (rule, 0)
    ]


def test_foreign_keys_need_more_than_small_numbers(rules_for, db):
    db.execute("create table ports as select md5(i::text) as code from generate_series(1, 50) as i")
    db.execute("create table people as select i as id from generate_series(1, 400) as i")
    rules = rules_for(
        "i as id, md5((1 + h % 30)::text) as origin, 1 + h % 400 as buyer, 1 + h % 150 as boxes,"
        " nullif(i / 10, 0) as parent_id"
    )
    parents = {
        rule.partition(":")[0]: re.search(r"references (\w+)", rule)[1] for rule in matching(rules, "references")
    }
    assert parents == {"origin": "ports", "buyer": "people", "parent_id": "t"}


def test_a_count_references_nothing(rules_for, db):
    db.execute("create table orders as select i as id from generate_series(1, 400) as i")
    counts = ", ".join(f"1 + h % 9 as {name}" for name in ("order_count", "num_orders", "orders", "order_size"))
    rules = rules_for(f"{counts}, 1 + h % 400 as visits, 1 + h % 9 as order_id, 1 + h % 9 as last_order")
    assert [rule.partition(":")[0] for rule in matching(rules, "references")] == ["order_id", "last_order"]


def test_a_value_that_the_parent_has_is_no_bug(rules_for, db):
    db.execute("create table carriers as select unnest(array['AA', 'BB', 'CC', 'rare one']) as code")
    db.execute("create table old_customers as select i as id from generate_series(1, 300) as i")
    db.execute("create table customers as select i as id from generate_series(1, 3000) as i")
    carrier = "case when i = 7 then 'rare one' else (array['AA', 'BB', 'CC'])[1 + h % 3] end as carrier"
    rules = rules_for(f"{carrier}, case when i = 7 then 2999 else 1 + h % 300 end as customer_id")
    assert list(matching(rules, "references")) == [
        "carrier: references carriers.code",
        "customer_id: references customers.id",
    ]
    assert not any(rules.values())


def test_a_schemas_keys_point_from_child_to_parent(project, db):
    tables = {
        "customers": ("i as customer_id, 1 + h % 4 as customer_type_id", 300),
        "customer_profiles": ("i as customer_id", 300),
        "dim_customers": ("i as customer_id", 300),
        "old_customers": ("i as id", 900),
        "orders": ("i as id, 1 + h % 300 as customer_id, 1 + h % 40 as store_id", 900),
        "order_items": ("i as order_item_id, 1 + h % 900 as order_id, 1 + h % 5 as customer_type_id", 800),
        "returns": ("1 + h % 600 as customer_id", 500),  # half of them are orphans
        "store_visits": ("i as id", 700),
    }
    db.execute("create schema s")
    for name, (columns, rows) in tables.items():
        series = f"generate_series(1, {rows}) as i, lateral (select abs(hashint4(i)) as h) as hashed"
        db.execute(f"create table s.{name} as select {columns} from {series}; analyze s.{name}")
    found = {
        (each["table"], each["column"], each["rule"]["implementation"]["references"]["table"].removeprefix("dim_"))
        for each in project.json("suggest", "s", "--no-persist")["suggestions"]
        if each["kind"] == "foreign_key"
    }
    assert found == {
        ("customer_profiles", "customer_id", "customers"),
        ("orders", "customer_id", "customers"),
        ("order_items", "order_id", "orders"),
    }


def test_a_parent_is_found_among_many_tables(rules_for, db):
    for n in range(70):
        db.execute(f"create table other_{n} as select 'K-' || i as code from generate_series(1, 60) as i")
    db.execute("create table ports as select 'P.' || i as code from generate_series(1, 900) as i; analyze")
    [rule] = matching(rules_for("'P.' || 1 + h % 300 as origin"), "references")
    assert rule == "origin: references ports.code"


def test_what_moves_with_time_is_not_pinned(rules_for):
    rules = rules_for("i as id, 2024 as year, 1 + h % 3 as mes, date '2001-01-01' + i as day")
    assert list(matching(rules, "between")) == ["year: between 1800 and 2200", "mes: between 1 and 12"]
    assert not matching(rules, "age in days")


def test_a_series_that_drifts_gets_room_to_go_on_and_may_cross_another(rules_for):
    series = "1000 + 2 * i + h % 50 as sales, 900 + i + h % 70 as costs, 1000 + h % 4000 as steady"
    rules = rules_for(f"{series}, date '2001-01-01' + i as day", order="h")
    ceilings = {text.partition(":")[0]: float(text.split()[-1]) for text in matching(rules, "between")}
    assert ceilings["steady"] < 15_000 < 50_000 < ceilings["sales"] < 1000 * 1000
    assert not matching(rules, "sales >= costs")


def test_values_that_come_in_turns_are_no_closed_set(rules_for):
    rules = rules_for("'release ' || i / 500 as version, 'till ' || h % 4 as source, 1 + h % 3 as tier")
    assert [text.partition(":")[0] for text in matching(rules, "one of")] == ["source", "tier"]
    assert not matching(rules_for("1 + h % 3 as tier", rows=150), "one of")


def test_a_measurement_beside_others_with_gaps_needs_many_complete_rows(rules_for):
    columns = "i as id, h / 7.0 as mass, nullif(h % 12, 0) / 3.0 as depth, nullif(i, 5) / 9.0 as width"
    assert list(matching(rules_for(columns, rows=300), "not null")) == ["id: not null"]
    assert list(matching(rules_for(columns), "not null")) == ["id: not null", "mass: not null"]


def test_weak_evidence_does_not_make_bugs_of_exceptions(rules_for):
    code = "upper(left(md5(i::text), case when i % 500 = 0 then 5 else 6 end)) as tail"
    rules = rules_for(f"{code}, case i when 7 then 'Palau' else 'USA' end as country")
    assert matching(rules, "matches") == {"tail: matches ^[0-9A-Z]+$": 0}
    assert not matching(rules, "one of")


def test_templates_know_spanish_names_and_distinctive_values(rules_for):
    rules = rules_for(
        '(h % 180 - 90)::float as "Latitud", h % 101 as "año %", md5(i::text)::uuid::text as x,'
        " (array['AR', 'NO', 'ZZ'])[case i when 2000 then 3 else 1 + h % 2 end] as país,"
        " current_date - 9 - h % 90 as fecha_inicio, current_date as fecha_fin"
    )
    assert "Latitud: between -90 and 90" in str(rules)
    assert "año %: between 0 and 100" in str(rules)
    assert matching(rules, "x: matches ^[0-9A-Fa-f]{8}-")
    assert matching(rules, "fecha_fin >= fecha_inicio")
    assert matching(rules, "país: one of") == {"país: one of AR, NO": 1}


ODD = """
create table "Odd table" as select
    i as "order", h % 50 as "user", 'O''Neil {object} %s' || h % 2 as "señal %", (h % 900)::real / 7 as "a""b",
    case i when 1 then 'NaN' when 2 then 'Infinity' else h % 77 / 3.0 end::float8 as f,
    case i when 1 then 'infinity' when 2 then '0044-03-15 BC' else date '2020-01-01' + h % 300 end as d,
    case i when 1 then 'NaN' when 2 then 1e400 else h % 71 end::numeric as n, h::bigint * 4000000000 as big,
    (h % 3)::text::char(4) as padded, repeat(md5(i::text), 5) as long, h % 2 = 0 as yes, array[i] as list,
    json_build_object('i', i) as doc, point(i, i) as spot, (h % 9)::money as cash, i * interval '1 s' as span,
    md5(i::text)::uuid as uid, null::text as nothing, '\\x00'::bytea as bytes, time '10:00' as clock,
    E'two\\nlines' || h % 2 as lines, '1e' || h % 2 as sci, '0' || h % 2 as zeros, 1e300::float8 * (h % 70) as huge
from generate_series(1, 600) as i, lateral (select abs(hashint4(i)) as h) as hashed;
"""


def test_any_names_and_types_give_a_contract_that_says_what_the_trial_said(project, db, suggested, tmp_path):
    db.execute(ODD)
    db.execute(f"alter database {db.info.dbname} set datestyle = 'German'")
    found = suggested("public.Odd table", "--out", tmp_path / "odd.yaml")
    assert found["señal %", "values"]["rule"]["arguments"]["validValues"][0] == "O'Neil {object} %s0"
    checks = project.json("check", tmp_path / "odd.yaml", exit_code=1)["checks"]
    assert {check["status"] for check in checks} == {"pass", "fail"}
    failing = {(check["column"], check["failed_rows"]) for check in checks if check["status"] == "fail"}
    assert failing == {
        (each["column"] if each["kind"] != "relation" else None, each["failing_rows"])
        for each in found.values()
        if not each["holds"]
    }


def test_views_and_tiny_tables(project, db, suggested):
    db.execute("create view v as select i as id from generate_series(1, 99) as i; create table empty (email text)")
    assert ("id", "unique") in suggested("public.v")
    document = project.json("suggest", "public.empty")
    assert document["suggestions"] == []
    assert "at least 10" in document["warnings"][0]


@given(st.lists(st.from_regex(r"[A-C]{1,2}[-./ (]?[0-9]{2,3}[a\\$]?", fullmatch=True), min_size=25, max_size=40))
def test_a_learnt_pattern_matches_its_values_and_runs_in_the_engine(values):
    if pattern := patterns.learn_pattern(values):
        assert all(re.fullmatch(pattern, value) for value in values)
        assert ecma.parse(pattern)


@pytest.mark.parametrize("draw", ["random()", "gauss(5, 1)", "lognormvariate(0, 1.5)", "paretovariate(1.1)"])
def test_bounds_hold_for_new_rows_whatever_the_tail(draw):
    source, name = random.Random(1), draw.partition("(")[0]
    arguments = [float(each) for each in re.findall(r"[0-9.]+", draw)]
    passed = 0
    for _ in range(100):
        old, new = (sorted(getattr(source, name)(*arguments) for _ in range(1000)) for _ in range(2))
        passed += new[-1] > bounds.find_upper(old, old[-1]).bound
    assert passed <= 2
