import psycopg
import pytest
import yaml

from dqops.quality.diff.groups import find_differing_groups, groups_sql, measure_groups
from dqops.quality.diff.model import Side
from dqops.sql import catalog
from dqops.sql.names import Relation


def write_contract(project, rules, name="orders", others=(), **keys):
    quality = [
        {"id": rule_id, "type": "custom", "engine": "dqops", "implementation": {"reconcile": rule}}
        for rule_id, rule in rules.items()
    ]
    head = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "c", "version": "1", "status": "active"}
    schema = [{"name": name, "quality": quality, **keys}, *others]
    return project.write("contracts/c.yaml", yaml.safe_dump(head | {"schema": schema}))


@pytest.fixture
def orders(db):
    db.execute("""
        create table orders (id int primary key, region text, day date, amount numeric);
        create schema erp; create table erp.sales (id bigint, region varchar(9), day timestamp, total float8);
        insert into orders values (1, 'n', '2024-01-01', 10.10), (2, 's', '2024-01-01', 20), (3, null, null, 'NaN');
        insert into erp.sales values (1, 's', '2024-01-01', 10.1), (2, 's', '2024-01-01', 20.01), (3, null, null, 'NaN')
    """)


SALES = {"with": "erp.sales", "renamed": {"amount": "total"}}
SUMS = SALES | {"compare": "sums", "columns": ["amount"]}
RULES = {  # each with the number of rows or groups that differ
    "count": (SALES | {"compare": "counts"}, 0),
    "count_by_day": (SALES | {"compare": "counts", "by": "day"}, 0),
    "count_by_region": (SALES | {"compare": "counts", "by": ["region"]}, 2),
    "count_of_some": (SALES | {"compare": "counts", "where": "id < 3", "otherWhere": "id > 0"}, 1),
    "count_roughly": (SALES | {"compare": "counts", "where": "id < 3", "otherWhere": "true", "tolerance": "34%"}, 0),
    "count_of_none": (SALES | {"compare": "counts", "where": "id > 3", "otherWhere": "true"}, 1),
    "sum": (SUMS | {"where": "id < 3"}, 1),
    "sum_by_day": (SUMS | {"by": ["day"]}, 1),
    "sum_roughly": (SUMS | {"by": ["day"], "tolerance": 0.01}, 0),
    "rows": (SALES | {"compare": "rows"}, 2),
    "rows_roughly": (SALES | {"compare": "rows", "tolerance": 0.01, "exclude": ["region"]}, 0),
    "rows_whole": (SALES | {"compare": "rows", "key": []}, 4),
}


def test_counts_sums_and_rows(project, db, orders):
    assert project.json("lint", write_contract(project, {k: rule for k, (rule, _) in RULES.items()}))["problems"] == []
    checks = {check["id"]: check for check in project.json("check", "c", exit_code=1)["checks"]}
    assert {name: (check["status"], check["value"]) for name, check in checks.items()} == {
        name: ("fail" if value else "pass", value) for name, (_, value) in RULES.items()
    }
    assert checks["sum_by_day"]["samples"] == [
        {"(side)": "here", "day": "2024-01-01", "(rows)": "2", "sum(amount)": "30.10"},
        {"(side)": "there", "day": "2024-01-01", "(rows)": "2", "sum(amount)": "30.11"},
    ]
    assert checks["count_of_some"]["message"] == "Rows: 2 here, and 3 in erp.sales."
    assert sorted(row[:4] for row in db.execute(checks["rows"]["query"])) == [
        ("changed", 1, 1, 1),
        ("changed", 1, 2, 2),
    ]


MISTAKES = {
    "needs `with`": {"compare": "rows"},
    "needs `columns`": SALES | {"compare": "sums"},
    "bye": SALES | {"compare": "counts", "bye": "day"},
    "wrong form": SALES | {"compare": "counts", "by": {"a": 1}},
    "not -1": SALES | {"compare": "counts", "tolerance": -1},
    "public.nope": {"with": "nope", "compare": "counts"},
    "with itself": {"with": "orders", "compare": "counts"},
    "cannot be added up": SUMS | {"columns": ["region"]},
    "amount, total": {"with": "erp.sales", "compare": "rows"},
    "Neither side": SUMS | {"where": "false"},
    "division by zero": SUMS | {"where": "id / 0 = 1"},
}


def test_a_rule_that_cannot_run_is_an_error_and_stops_no_other(project, orders):
    write_contract(project, {f"r{n}": rule for n, rule in enumerate([RULES["count"][0], *MISTAKES.values()])})
    good, *others = project.json("check", "c", exit_code=1)["checks"]
    assert good["status"] == "pass"
    for cause, check in zip(MISTAKES, others, strict=True):
        assert check["status"] == "error"
        assert cause in check["message"]


def test_a_column_that_is_sensitive_in_the_other_table_is_masked_even_later(project, db, orders):
    rules = {name: RULES[name][0] for name in ("sum_by_day", "rows")}
    write_contract(project, rules)
    assert "30.11" in project.cli("check", "c").output
    private = {"name": "erp.sales", "properties": [{"name": "total", "classification": "restricted"}]}
    project.write("contracts/d.yaml", (project.root / "contracts/c.yaml").read_text().replace("id: c\n", "id: d\n"))
    write_contract(project, {}, others=[private])
    shown = project.cli("check", "d").output + str(db.execute("table dqops.check_samples").fetchall())
    assert "***" in shown
    assert not any(value in shown for value in ("30.1", "20.01"))


def test_each_side_can_be_totalled_in_a_database_of_its_own(db, bare_dsn):
    with psycopg.connect(bare_dsn) as other:
        db.execute("create table t as select n % 2 as g, n from generate_series(1, 4) as n")
        other.execute("create table t as values (0.0, 6.00), (1.0, 5.00); alter table t rename column1 to g")
        totals = []
        for connection, column in ((db, "n"), (other, "column2")):
            [table] = catalog.describe(connection, [Relation("public", "t")]).values()
            totals.append(measure_groups(connection, Side(table), groups_sql(Side(table), ["g"], [column])))
    assert [each.group for each in find_differing_groups(*totals, None)] == [("1",)]


def test_a_build_that_does_not_reconcile_is_held_and_its_rows_can_be_seen(project, db, mart, build):
    db.execute("create table src as select n, 10 as amount, 'secret' || n as who from generate_series(1, 50) as n")
    private = {"name": "src", "properties": [{"name": "who", "classification": "restricted"}]}
    write_contract(project, {"r": {"with": "src", "compare": "sums", "columns": "amount"}}, "mart.m", [private])
    mart("m", "select n, amount, who as person from public.src", expectations={"business_key": ["n"]})
    assert build()["m"]["status"] == "built"
    sql = "select n, amount + (n = 7)::int as amount, who as person from public.src where n > 2"
    mart("m", sql, expectations={"business_key": ["n"]})
    assert build(exit_code=1)["m"]["status"] == "held"
    diff = project.json("hold", "diff", 1)
    assert (diff["key"], diff["only_in_a"], diff["only_in_b"], diff["changed_by_column"]) == (
        ["n"],
        2,
        0,
        {"amount": 1},
    )
    assert diff["samples_only_in_a"][0]["values"] == {"n": "1", "amount": "10", "person": "***"}
    project.json("hold", "publish", 1)
    assert "has ended" in project.json("hold", "diff", 1, exit_code=2)["error"]


def test_a_held_load_is_compared_by_its_contracts_key_and_not_by_its_row_numbers(project, db):
    db.execute("create table expected as select generate_series(1, 3)")
    key = [{"name": "id", "primaryKey": True}]
    write_contract(project, {"r": {"with": "expected", "compare": "counts"}}, "sales", properties=key)
    project.write("sources/s.yaml", "resources: [{id: 'shop::sales', location: sources/s.csv, contract: c}]")
    for lines, status in (("1,north\n2,south\n3,east", "loaded"), ("3,east\n2,west", "held")):
        project.write("sources/s.csv", f"id,region\n{lines}\n")
        assert project.json("run", "ingest")["stages"]["ingest"][status] == 1
    assert "2 here, and 3" in project.cli("hold", "show", 1).output
    diff = project.json("hold", "diff", 1)
    assert (diff["unchanged"], diff["only_in_a"], diff["changed_by_column"]) == (1, 1, {"region": 1})
    assert project.json("hold", "diff", 1, "--no-key")["only_in_a"] == 2
