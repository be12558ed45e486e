"""Contracts on data files, through DuckDB."""

import gzip
import json
import os
import subprocess
import sys
from datetime import UTC, datetime, time

import boto3
import duckdb
import polars as pl
import pytest
import yaml

from dqops.quality.contracts.dispatch import dispatch
from dqops.quality.contracts.files import find_contract
from dqops.quality.contracts.runs import evaluate
from dqops.sql.engines import Database, QueryFailed
from dqops.sql.engines.duckdb import DuckDB
from dqops.sql.engines.file_views import FileSet
from dqops.sql.names import Relation
from dqops.stages.doctor import check_engines
from local_aws import local_aws

ID = {"name": "id", "logicalType": "integer", "primaryKey": True}
AMOUNT = {"name": "amount", "logicalType": "number", "required": True, "logicalTypeOptions": {"minimum": 0}}


def sql(query, name="sql"):
    return {"id": name, "type": "sql", "query": query, "mustBe": 0}


def custom(name, **implementation):
    return {"id": name, "type": "custom", "engine": "dqops", "implementation": implementation}


@pytest.fixture
def contract(project):
    def write(path, *properties, quality=(), others=(), server=None, **keys):
        server = server or {"type": "local", "path": path, "format": path.removesuffix(".gz").rpartition(".")[2]}
        orders = {"name": "orders", "properties": list(properties or [ID]), "quality": list(quality)}
        head = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "shop", "version": "1", "status": "active"}
        body = {"servers": [{"server": "lake", **server}], "schema": [orders, *others], **keys}
        return project.write("contracts/shop.yaml", yaml.safe_dump(head | body))

    return write


@pytest.fixture
def check(project):
    """Run the contract, and give each check's result by its id."""

    def run():
        ctx = project.context(persist=False)
        results = evaluate(ctx, find_contract(ctx, "shop")).results
        return {result.check.id.removeprefix("orders."): result for result in results}

    return run


def not_passed(results):
    return {
        name: result.value if result.status == "fail" else result.message.code
        for name, result in results.items()
        if result.status != "pass"
    }


def write_parquet(project, name, query):
    (project.root / name).parent.mkdir(parents=True, exist_ok=True)
    duckdb.sql(query).write_parquet(str(project.root / name))


def test_files_are_checked_with_no_database_and_no_airflow(project, contract, tmp_path):
    write_parquet(project, "data/orders.parquet", "from (values (1, 5), (2, 6), (2, 5)) as t (id, customer)")
    write_parquet(project, "data/customers.parquet", "select 5 as id")
    link = {"name": "customer", "relationships": [{"to": "customers.id"}]}
    contract("./data/{model}.parquet", ID, link, quality=[sql("select count(*) from orders where id // 2 = 0")])
    before, temporary = sorted(project.root.rglob("*")), tmp_path / "temporary"
    temporary.mkdir()
    command = [sys.executable, "-X", "importtime", "-m", "dqops", "check", "shop", "--no-persist", "--json"]
    done = subprocess.run(command, cwd=project.root, env=os.environ | {"TMPDIR": str(temporary)}, capture_output=True)
    failed = {each["kind"]: each for each in json.loads(done.stdout)["checks"] if each["status"] != "pass"}
    assert (done.returncode, {kind: each["value"] for kind, each in failed.items()}) == (
        1,
        {"primaryKey": 1, "relationship": 1, "sql": 1},
    )
    assert failed["relationship"]["samples"] == [{"id": "2", "customer": "6"}]
    assert duckdb.connect().execute(failed["relationship"]["query"]).fetchall() == [(2, 6)]
    assert b" airflow\n" not in done.stderr
    assert (sorted(project.root.rglob("*")), list(temporary.iterdir())) == (before, [])
    assert project.cli("lint").exit_code == 0


def test_a_value_that_does_not_fit_its_type_is_never_a_pass(project, contract, check):
    project.write("orders.csv", "id,amount,day\n1,0.1,2024-01-01\n#2,abc,2024-02-30\n2.5,,01/02/2024\n01,N/A,\n")
    marked = {"id": "marked", "metric": "missingValues", "arguments": {"missingValues": ["N/A"]}, "mustBe": 2}
    rules = [sql("select sum(amount) - 0.1 from {object}"), custom("small", expect="{object}.amount < 1")]
    contract("orders.csv", ID, AMOUNT, {"name": "day", "logicalType": "date"}, quality=rules)
    results = check()
    assert not_passed(results) == {
        "id.type": 2,
        "amount.type": 2,
        "day.type": 2,
        "amount.required": 1,
        "amount.range": 2,
        "id.primaryKey": 1,
        **dict.fromkeys(["sql", "small"], "checks.database_error"),
    }
    assert [row["id"] for row in results["id.type"].samples] == ["#2", "2.5"]
    assert "amount holds a value that is not" in results["small"].message.text()
    for name in ("amount.type", "id.primaryKey"):
        assert len(duckdb.connect().execute(results[name].query).fetchall()) == 2
    contract("orders.csv", AMOUNT | {"quality": [marked]})
    assert check()["marked"].status == "pass"


def test_text_is_read_as_the_contract_says(project, contract, check):
    text = "\ufeffid;amount;tax;total;zip;at;paid;on\r\n1;0.1;0.2;0.3;007;2024-01-01T23:00:00-05:00;yes;31/01/2024\r\n"
    (project.root / "orders.csv.gz").write_bytes(gzip.compress(text.encode()))
    properties = [AMOUNT | {"name": name} for name in ("amount", "tax", "total")]
    properties += [
        {"name": "zip", "logicalType": "string", "logicalTypeOptions": {"minLength": 3}},
        {"name": "at", "logicalType": "timestamp", "logicalTypeOptions": {"minimum": "2024-01-02T04:00:00Z"}},
        {"name": "paid", "physicalType": "boolean"},
        {"name": "on", "logicalType": "date", "logicalTypeOptions": {"format": "dd/MM/yyyy", "minimum": "2024-01-31"}},
    ]
    contract("orders.csv.gz", ID, *properties, quality=[custom("adds_up", expect="paid and total = amount + tax")])
    assert not_passed(check()) == {}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("orders.csv", b"id,v\n1,a\n2,b,c\n"),
        ("orders.csv", b"id,v\n1,a\n2\n"),
        ("orders.csv", b'id,v\n1,"a\n2,b\n'),
        ("orders.csv", b"id,ID\n1,2\n"),
        ("orders.csv", b"id,a\xf1o\n1,2\n"),
        ("orders.csv", b"id,v\n"),
        ("orders.csv", b""),
        ("orders.json", b'{"id": 1}\n{"id": \n'),
        ("orders.json", b'[{"id": 1}, 2]'),
        ("orders.json", b"[]"),
        ("orders.json", b'[{"id": 1}, {"ID": 1}]'),
        ("orders.parquet", b"id\n1\n"),
    ],
)
def test_a_broken_or_empty_file_is_not_evaluated(project, contract, check, name, content):
    (project.root / name).write_bytes(content)
    contract(name)
    results = check()
    assert results["id.required"].status == results["id.primaryKey"].status == "error"


def test_json_keeps_its_own_types(project, contract, check):
    records = [{"id": 1, "name": "a", "tags": [{"a": 1, "b": 2}, {"b": 2, "a": 1}], "more": {"k": None}}]
    records += [{"id": "2", "name": 5, "tags": "x", "more": {}}, {"id": 3.5, "name": None, "a/b": True}]
    project.write("orders.json", "\n".join(map(json.dumps, records)))
    tags = {"name": "tags", "logicalType": "array", "logicalTypeOptions": {"uniqueItems": True}}
    more = {"name": "more", "logicalType": "object", "logicalTypeOptions": {"required": ["k"]}}
    others = {"name": "a/b", "logicalType": "boolean"}, {"name": "gone"}
    contract("orders.json", ID, {"name": "name", "logicalType": "string", "required": True}, tags, more, *others)
    expected = {"id.type": 2, "name.type": 1, "name.required": 1, "tags.type": 1, "tags.items": 2, "more.keys": 1}
    assert not_passed(check()) == expected | {"gone.present": 1}


@pytest.mark.parametrize("path", ["lake/{model}", "lake/{model}/*/*.parquet", "lake/**/*.parquet", "lake/orders/y=*"])
def test_partitions_whose_files_differ(project, contract, check, path):
    write_parquet(project, "lake/orders/y=2024/a.parquet", "select 1 as id, 1 as amount")
    write_parquet(project, "lake/orders/y=x/b.parquet", "select -0.4::double as amount, 2 as id")
    write_parquet(project, "lake/orders/y=__HIVE_DEFAULT_PARTITION__/c.parquet", "select 3 as id")
    write_parquet(project, "lake/orders/_temporary/a.parquet", "select 1 as id")
    project.write("lake/orders/_SUCCESS", "")
    year = {"name": "y", "logicalType": "integer", "required": True}
    contract(path, ID, AMOUNT, year, server={"type": "local", "path": path, "format": "parquet"})
    assert not_passed(check()) == {"amount.range": 1, "amount.required": 1, "y.type": 1, "y.required": 1}


def test_csv_files_are_joined_by_their_headers(project, contract, check):
    project.write("in/a.csv", "id,amount\n1,5\n")
    project.write("in/b.csv", "amount\tid\n-1\t2\n")
    contract("in/*.csv", ID, AMOUNT)
    assert not_passed(check()) == {"amount.range": 1}


def test_a_database_file_is_only_read(project, contract, check):
    path = project.root / "lake.duckdb"
    with duckdb.connect(path) as db:
        db.execute("create schema shop; create table shop.orders as select 1 as id from range(2)")
    before = path.read_bytes()
    contract("", server={"type": "duckdb", "database": "lake.duckdb", "schema": "shop"})
    assert not_passed(check()) == {"id.primaryKey": 1}
    assert path.read_bytes() == before
    contract("", server={"type": "duckdb", "database": "md:shop"})
    assert set(not_passed(check()).values()) == {"engines.no_files"}


def test_a_contract_reads_only_where_the_project_allows(project, contract, check, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/orders.csv").write_text("id\n1\n")
    (project.root / "linked").symlink_to(tmp_path / "outside")
    (project.root / "files").mkdir()
    (project.root / "files/orders.csv").symlink_to(tmp_path / "outside/orders.csv")
    paths = ["../outside/orders.csv", f"{tmp_path}/outside/*.csv", "linked/orders.csv", "files/*.csv", "l*/*.csv"]
    for allowed, problems in (([], {"engines.not_allowed"}), (["../outside"], set())):
        project.write("dqops.yaml", yaml.safe_dump({"contracts": {"files": allowed}}))
        for path in paths:
            contract(path)
            assert set(not_passed(check()).values()) == problems, path


@pytest.mark.parametrize(
    ("server", "code"),
    [
        ({"path": "none/*.csv", "format": "csv"}, "engines.no_files"),
        ({"path": "table", "format": "delta"}, "engines.other_format"),
        ({"path": "table", "format": "parquet"}, "engines.other_format"),
        ({"path": "${SOME_SCHEMA}/orders.csv", "format": "csv"}, "contracts.variable_not_set"),
    ],
)
def test_what_cannot_be_read_says_why(project, contract, check, server, code):
    write_parquet(project, "table/part.parquet", "select 1 as id")
    project.write("table/_delta_log/0.json", "{}")
    contract("", server={"type": "local", **server})
    assert set(not_passed(check()).values()) == {code}
    assert [each.status for each in check_engines(project.context())] == ["fail"]


def test_one_file_is_not_two_tables(project, contract, check):
    project.write("orders.csv", "id\n1\n")
    contract("orders.csv", ID | {"relationships": [{"to": "customers.id"}]})
    assert not_passed(check()) == {"id.relationship": "checks.no_table"}


def test_a_rules_sql_reads_only_the_declared_files(project, contract, check):
    project.write("orders.csv", "id\n1\n")
    other = project.write("other.csv", "id\n0\n")
    queries = [f"select id from '{other}'", f"select id from read_csv('{other}')", "from glob('*')", "install httpfs"]
    queries += [
        f"copy (select 1) to '{other}'",
        "from query('select 0')",
        "from enable_logging()",
        "from main.glob('*')",
    ]
    contract("orders.csv", quality=[sql(query, f"q{number}") for number, query in enumerate(queries)])
    assert [result.status for name, result in check().items() if name[0] == "q"] == ["error"] * len(queries)
    # The engine holds the line too, should a query get past the parser.
    files = {Relation("main", "orders"): FileSet("csv", [project.root / "orders.csv"])}
    engine = DuckDB(Database("file", "orders.csv"), files, "UTC", 256)
    for query in [*queries[:5], f"copy (select 1) to '{project.root}/orders.csv'", "select 1; set threads = 1"]:
        with pytest.raises(QueryFailed):
            engine.query(query, 10)
    engine.close()
    assert (other.read_text(), (project.root / "orders.csv").read_text()) == ("id\n0\n", "id\n1\n")


def test_sensitive_values_are_masked_however_a_query_reaches_them(project, contract, check):
    project.write("orders.csv", "id,pin,renamed\n1,4242,4242\n1,4242x,4242\n")
    pin = {"name": "pin", "logicalType": "integer", "tags": ["pii"]}
    queries = ["select columns('ren.*') as id from orders", "select #3 as id from orders", "select * from orders"]
    queries += ["select _dq_text_1 as id from _dq_written.orders", "select renamed::int as id from orders"]
    rules = [custom(f"q{number}", failing_rows=query) for number, query in enumerate(queries)]
    contract("orders.csv", ID, pin, {"name": "email", "tags": ["pii"]}, quality=rules)
    results = check()
    assert results["pin.type"].samples == ({"id": "1", "pin": "***", "renamed": "***"},)
    assert "4242" not in repr(results)


def test_the_number_of_scans_does_not_grow_with_the_row_checks(project, contract, check, monkeypatch):
    write_parquet(project, "orders.parquet", f"select {', '.join(f'-1 as c{number}' for number in range(60))}")
    statements, prepare = [], DuckDB.prepare
    monkeypatch.setattr(DuckDB, "prepare", lambda engine, sql: statements.append(sql) or prepare(engine, sql))
    for width in (1, 60):
        statements.clear()
        contract("orders.parquet", *(AMOUNT | {"name": f"c{number}"} for number in range(width)))
        assert sum(len(result.samples) for result in check().values()) == width
        assert len([sql for sql in statements if not sql.endswith("where false") and "parquet_schema" not in sql]) == 2


def test_s3_is_read_through_the_projects_connection(project, contract, check):
    with local_aws() as project.clients.aws_endpoint:
        s3 = boto3.client("s3", endpoint_url=project.clients.aws_endpoint)
        s3.create_bucket(Bucket="lake")
        for key in ("shop/orders/day=1/a.csv", "shop/orders/day=2/a.csv", "shopping/orders/a.csv"):
            s3.put_object(Bucket="lake", Key=key, Body=b"id\n1\n")
        project.write("dqops.yaml", "contracts: {files: [s3://lake/shop]}")
        for location, expected in {
            "s3://lake/shop/{model}/": {1},
            "s3://lake/shop/{model}/*/*.csv": {1},
            "s3://lake/shop/orders/day=1/a.csv": set(),
            "s3://lake/shop/none": {"engines.no_files"},
            "s3://lake/shopping/orders": {"engines.not_allowed"},
            "s3://lake/sho*/orders": {"engines.not_allowed"},
        }.items():
            contract("", ID, {"name": "day", "logicalType": "integer"}, server={"type": "s3", "location": location})
            assert set(not_passed(check()).values()) == expected, location


def test_scheduled_runs_are_stored_reviewed_and_closed(project, contract, db):
    db.execute("create schema main; create table main.orders as select 1 as id")  # which is not the contract's table
    project.write("orders.csv", "id\n1\n1\n")
    contract("orders.csv", customProperties=[{"property": "schedule", "value": "@daily"}])
    assert dispatch(project.context())["with_review"] == ["shop"]
    assert db.execute("select count(*) from dqops.failing_rows").fetchone() == (2,)
    assert len(project.json("review", "list")["reviews"]) == 1
    assert [each.status for each in check_engines(project.context())] == ["ok"]
    (project.root / "orders.csv").unlink()
    assert "There is no file at orders.csv" in project.cli("check", "shop").output
    project.write("orders.csv", "id\n1\n")
    assert project.json("check", "shop")["runs"][0]["notes"] == ["Checked in the files orders.csv."]
    assert project.json("review", "list")["reviews"] == []


def test_files_are_reconciled_with_the_warehouse_and_with_each_other(project, contract, check, db):
    db.execute("create table orders as select * from (values (1, 0.1), (2, 0.2)) as t (id, total)")
    project.write("orders.csv", "id,amount\n1,0.10\n2,0.25\n")
    project.write("copy.csv", "id,amount\n01,0.1\n2,.25\n")
    sums = {"compare": "sums", "columns": ["amount"], "by": "id"}
    loaded = {"with": "orders", "server": "warehouse", "renamed": {"amount": "total"}}
    rules = {
        "loaded": loaded | sums,
        "close": loaded | sums | {"tolerance": "0.05"},
        "first": loaded | sums | {"where": "id // 2 = 0", "otherWhere": "id::text ~ '1'"},
        "copy": {"with": "copy"} | sums,
        "rows": {"with": "copy", "compare": "rows"},
        "itself": {"with": "orders", "server": "lake"} | sums,
        "unknown": loaded | sums | {"server": "other"},
    }
    contract("{model}.csv", ID, AMOUNT, quality=[custom(name, reconcile=rule) for name, rule in rules.items()])
    results = check()
    errors = {"rows": "diff.not_here", "itself": "engines.own_server", "unknown": "engines.no_server"}
    assert not_passed(results) == {"loaded": 1, **errors}
    assert [row["sum(amount)"] for row in results["loaded"].samples] == ["0.25", "0.2"]


def test_a_table_is_reconciled_with_the_file_that_it_was_loaded_from(project, contract, check, db):
    db.execute("create table orders as select 1 as id, 5 as amount")
    servers = [{"server": "lake", "type": "local", "path": "in/orders.csv", "format": "csv"}]
    servers += [{"server": "db", "type": "postgres", "host": "h", "port": 1, "database": "d", "schema": "public"}]
    rule = {"with": "orders", "server": "lake", "compare": "sums", "columns": ["amount"]}
    contract("", ID, AMOUNT, quality=[custom("loaded", reconcile=rule)], servers=servers)
    assert not_passed(check()) == {"loaded": "engines.no_files"}
    for lines, expected in {
        "2\n3\n": {},
        "5\n0.4\n": {"loaded": 1},
        "5\nx\n": {"loaded": "checks.database_error"},
    }.items():
        project.write("in/orders.csv", f"amount\n{lines}")
        assert not_passed(check()) == expected


@pytest.mark.parametrize("kind", ["parquet", "csv", "json"])
def test_a_sensitive_column_that_a_new_file_renames_stays_masked(project, contract, check, kind):
    (project.root / "data").mkdir()
    for name in ("email", "e_mail"):
        duckdb.sql(f"copy (select 1 as id, 'secret@example.com' as {name}) to '{project.root}/data/{name}.{kind}'")
    contract(f"data/*.{kind}", ID, {"name": "email", "classification": "restricted"})
    shown = next(result.samples for result in check().values() if result.samples)
    assert len(shown) == 2 and "secret" not in str(shown)


@pytest.mark.parametrize(
    ("old", "new", "is_refused"),
    [
        ("1::decimal(38, 2)", "-0.004::decimal(38, 18)", True),
        ("now()", "now()::timestamp", True),
        ("'02134'", "2134", True),
        ("1", "true", True),
        ("1", "1.5::double", False),
        ("1::decimal(10, 2)", "1.004::decimal(20, 5)", False),
        ("{'v': 'a'}", "null", False),
    ],
)
def test_parquet_files_are_joined_only_if_no_value_changes(project, contract, check, old, new, is_refused):
    write_parquet(project, "data/1.parquet", f"select [{{'v': [true]}}] as nested, 1 as id, {old} as v")
    write_parquet(project, "data/2.parquet", f"select 2 as id, {new} as v")
    contract("data/*.parquet")
    assert set(not_passed(check()).values()) == ({"engines.types_differ"} if is_refused else set())


def test_dates_in_a_format_are_dates_in_sql_too(project, contract, check):
    project.write("orders.csv", "ordered,shipped\n01/02/2026,15/01/2026\n30/01/2026,02/02/2026\n")
    dates = [
        {"name": name, "logicalType": "date", "logicalTypeOptions": {"format": "dd/MM/yyyy"}}
        for name in ("ordered", "shipped")
    ]
    contract("orders.csv", *dates, quality=[custom("in_order", expect="shipped >= ordered")])
    results = check()
    assert not_passed(results) == {"in_order": 1}
    assert results["in_order"].samples[0]["ordered"] == "01/02/2026"
    project.write("orders.csv", "ordered,shipped\n31/04/2026,15/05/2026\n")
    assert not_passed(check())["ordered.format"] == 1


@pytest.mark.parametrize(
    ("log", "path"),
    [("_delta_log/0.json", "t/**/*.parquet"), (".hoodie/a", "t/*/*.parquet"), ("metadata/v1.metadata.json", "t/data")],
)
def test_a_table_format_is_refused_however_its_files_are_named(project, contract, check, log, path):
    write_parquet(project, "t/data/1.parquet", "select 1 as id")
    project.write(f"t/{log}", "{}")
    contract("", server={"type": "local", "path": path, "format": "parquet"})
    assert set(not_passed(check()).values()) == {"engines.other_format"}


@pytest.mark.parametrize("kind", ["parquet", "csv", "json"])
def test_a_folders_name_does_not_hide_the_files_own_column(project, contract, check, kind):
    (folder := project.root / "data/amount=5/shop=a%20b").mkdir(parents=True)
    duckdb.sql(f"copy (select -1 as amount) to '{folder}/1.{kind}'")
    contract(f"data/**/*.{kind}", AMOUNT, {"name": "shop", "enum": [{"value": "a b"}], "required": True})
    assert not_passed(check()) == {"amount.range": 1}


@pytest.mark.parametrize(
    ("name", "data", "code"),
    [
        ("orders.csv", b"id,amount,note\n1,2,a\n2,1,5,\n", "engines.unreadable"),
        ("orders.csv", b"id,note\n" + b"1,a\n" * 3 + b"2,caf\xe9\n", "engines.unreadable"),
        ("orders.csv", b"1,secret@example.com\n2,other\n", "engines.bad_header"),
        ("orders.json", b'[\n{"id": 1},\n', "engines.open_array"),
        ("orders.json.gz", gzip.compress(b'[\n{"id": 1},\n'), "engines.open_array"),
    ],
    ids=["extra empty cell", "not UTF-8", "no header", "cut array", "cut array in gzip"],
)
def test_a_file_that_duckdb_would_let_pass_is_an_error(project, contract, check, name, data, code):
    (project.root / name).write_bytes(data)
    contract(name)
    assert set(not_passed(check()).values()) == {code}


def test_each_file_takes_from_its_folder_the_columns_that_it_lacks(project, contract, check):
    write_parquet(project, "data/day=2026-01-01/1.parquet", "select 1 as amount, date '2026-01-01' as day")
    write_parquet(project, "data/day=2026-01-02/1.parquet", "select -7 as amount")
    write_parquet(project, "data/day=2026-01-03/1.parquet", "select 'of another type' as amount where false")
    day = {"name": "day", "logicalType": "date", "required": True, "logicalTypeOptions": {"maximum": "2026-01-01"}}
    contract("data/**/*.parquet", AMOUNT, day)
    assert not_passed(check()) == {"amount.range": 1, "day.range": 1}


def test_an_error_names_the_file_or_the_column(project, contract, check):
    project.write("data/day=2026-01-02/1.csv", "id,amount\n1,2\n3\n")
    contract("data/**/*.csv", ID, AMOUNT, quality=[custom("positive", expect="amount > 0")])
    assert "day=2026-01-02/1.csv" in check()["positive"].message.text()
    project.write("data/day=2026-01-02/1.csv", "id,amount\n1,n/a\n")
    assert "amount holds a value" in check()["positive"].message.text()


def test_times_in_nanoseconds_are_times(project, contract, check):
    moments = pl.Series([datetime(2026, 1, day, tzinfo=UTC) for day in (1, 9)], dtype=pl.Datetime("ns", "UTC"))
    pl.DataFrame({"at": moments, "opens": [time(7), time(9)], "__index_level_0__": [None, 1]}).write_parquet(
        project.root / "orders.parquet"
    )
    at = {"name": "at", "logicalType": "timestamp", "logicalTypeOptions": {"minimum": "2026-01-02T00:00:00Z"}}
    opens = {"name": "opens", "logicalType": "time", "logicalTypeOptions": {"minimum": "08:00:00"}}
    contract("orders.parquet", at | {"quality": [custom("fresh", maxAgeDays=36500)]}, opens)
    results = check()
    assert not_passed(results) == {"at.range": 1, "opens.range": 1}
    assert list(results["at.range"].samples[0]) == ["at", "opens"]


def test_what_pandas_writes_by_default_is_exact_or_refused(project, contract, check):
    project.write("orders.csv", "a,b,c\n0.1,0.2,0.3\n1e-05,1.5E+2,150.00001\n")
    numbers = [{"name": name, "logicalType": "number"} for name in "abc"]
    contract("orders.csv", *numbers, quality=[custom("adds_up", expect="c = a + b")])
    assert not_passed(check()) == {}
    project.write("orders.json", '{"id":{"0":1.0,"1":1.0,"2":null}}')
    contract("orders.json", {"name": "id", "primaryKey": True})
    assert set(not_passed(check()).values()) == {"engines.json_by_column"}
