import gzip
import io
import json
import random
import re
from contextlib import ExitStack
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import polars as pl
import pytest

from dqops.demo import portal as scene
from dqops.demo.ckan import serve_ckan
from dqops.demo.portal import write_zip

A, B = "id,amount\nx,1\ny,2\n", "Title\n\nAmount;ID\n10;z\n20;w\n"


def workbook(**sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(out := io.BytesIO())
    return out.getvalue()


@pytest.fixture
def ingest(project):
    def ingest(data, status="loaded", *options):
        (path := project.root / "file").write_bytes(data)
        exit_code = {"held": 1, "rejected": 1, "failed": 2}.get(status, 0)
        result = project.json("ingest", path, "--as", "p::f", *options, exit_code=exit_code)
        assert result["status"] == status, result
        return result

    return ingest


@pytest.fixture
def night(project):
    """Run the ingest stage over one file, declared with these keys."""

    def night(data, **keys):
        (project.root / "file").write_bytes(data)
        project.write("sources/p.yaml", json.dumps({"resources": [{"id": "p::f", "location": "file", **keys}]}))
        return project.cli("run", "ingest")

    return night


def versions(db):
    return dict(db.execute("select resource_identity, version from dqops.live_tables"))


def test_an_archive_is_versioned_by_what_it_holds(project, db, ingest, live):
    ingest(write_zip({"a.csv": A, "README": "Read me."}))
    assert "README" in project.cli("ledger", "history", "ingest", "p::f", "--json").output
    ingest(gzip.compress(A.encode()), "unchanged")
    project.json("evidence", "get", "p::f", "--out", project.root / "kept")
    assert (project.root / "kept").read_text() == A
    assert "cut short" in ingest(gzip.compress((A * 50).encode())[:-9], "rejected")["reason"]
    ingest(gzip.compress(f"{A}z,3\nPHP Fatal error: out of memory\n".encode()), "held")
    both = write_zip({"a.csv": A, "b.csv": B})
    assert "a.csv, b.csv" in ingest(both, "rejected")["reason"]
    ingest(both, "loaded", "--members", "a.*")
    assert live("p::f") == [(2, "x", "1"), (3, "y", "2")]


def test_optional_keys_and_exact_numbers(ingest, live):
    data = b'[{"id":1,"geo":{"lat":1.500},"tags":["a"]},{"id":2,"geo":null,"big":12345678901234567890.10}]'
    result = ingest(data, "loaded", "--type", "geo.lat=number", "--type", "big=number")
    assert result["columns"] == ["_row", "id", "geo.lat", "tags", "big"]
    assert [list(map(str, row[1:])) for row in live("p::f")] == [
        ["1", "1.500", '["a"]', "None"],
        ["2", "None", "None", "12345678901234567890.10"],
    ]


def test_parquet_keeps_its_types_and_values(db, ingest, live):
    chance = random.Random(1)

    def moment():
        return datetime(1850, 1, 1, tzinfo=UTC) + timedelta(microseconds=chance.randrange(2**53))

    def decimal():
        return Decimal(f"{chance.randrange(-(10**37), 10**37)}e-9")

    columns = {
        "bigint": (pl.Int64, lambda: chance.randrange(-(2**63), 2**63)),
        "numeric": (pl.Decimal(38, 9), decimal),
        "numeric 2": (pl.UInt64, lambda: chance.randrange(2**64)),
        "double precision": (
            pl.Float64,
            lambda: chance.choice([chance.random() * 10.0 ** chance.randint(-99, 99), 1e999]),
        ),
        "boolean": (pl.Boolean, lambda: chance.random() < 0.5),
        "date": (pl.Date, lambda: date.fromordinal(chance.randrange(1, 10**6))),
        "time without time zone": (pl.Time, lambda: time(chance.randrange(24), 1, 2, chance.randrange(10**6))),
        "timestamp with time zone": (pl.Datetime("us", "Europe/Amsterdam"), moment),
        "timestamp without time zone": (pl.Datetime("ns"), lambda: moment().replace(tzinfo=None)),
        "interval": (pl.Duration("us"), lambda: timedelta(microseconds=chance.randrange(-(10**13), 10**13))),
        "bytea": (pl.Binary, lambda: chance.randbytes(chance.randrange(4))),
        "text": (pl.String, lambda: chance.choice(["a\tb", 'q"', "\\N", "^.*$", "null", "a\r\nb", "Total"])),
        "jsonb": (pl.List(pl.Struct({"k": pl.String, "n": pl.Int64})), lambda: [{"k": 'a"\xa0}', "n": None}, None]),
    }
    rows = [[None if chance.random() < 0.1 else draw() for _, draw in columns.values()] for _ in range(450)]
    frame = pl.DataFrame(rows, {name: dtype for name, (dtype, _) in columns.items()}, orient="row")
    frame = frame.with_columns(
        pl.struct(lat=pl.lit(Decimal("1.50")), all=pl.lit([Decimal("0.1234567890123456789012")])).alias("geo"),
        pl.lit(1, pl.Datetime("ns")).alias("fine"),
        pl.Series("map", [{"a": 1}] * 450, pl.Map(pl.String, pl.Int64)),
    )
    frame.write_parquet(out := io.BytesIO(), row_group_size=100)
    table = ingest(out.getvalue())["table"]
    assert [list(row[1 : len(columns) + 1]) for row in live("p::f")] == rows
    kinds = "select format_type(atttypid, null) from pg_attribute where attrelid = %s::regclass and attnum > 1"
    kinds += " order by attnum"
    assert [kind for (kind,) in db.execute(kinds, [table])][: len(columns)] == [n.removesuffix(" 2") for n in columns]
    assert db.execute(f'select distinct "geo.lat"::text, "geo.all"::text, fine, map from {table}').fetchall() == [
        ("1.50", "[0.1234567890123456789012]", "1970-01-01 00:00:00.000000001", [{"key": "a", "value": 1}])
    ]


def test_members_and_sheets_as_one_table(project, ingest, live):
    book = workbook(one=[["id", "amount", "note"], ["v", 5, "new"]], cover=[["Sales"]])
    result = ingest(data := write_zip({"b.csv": B, "a.csv": A, "c": book}), "loaded", "--bundle", "table")
    assert result["columns"] == ["_row", "_part", "_part_row", "id", "amount", "note"]
    assert "a.csv lacks the columns note" in result["warnings"][0]
    assert live("p::f") == [
        (2, "a.csv", 2, "x", "1", None),
        (3, "a.csv", 3, "y", "2", None),
        (7, "b.csv", 4, "z", "10", None),
        (8, "b.csv", 5, "w", "20", None),
        (10, "c/one", 2, "v", "5", "new"),
    ]
    ingest(data, "unchanged", "--bundle", "table")
    state = project.state()
    ingest(write_zip({"a": A, "b": B, "c": book}), "loaded", "--bundle", "table", "--no-persist")
    assert project.state() == state
    bad = ingest(write_zip({"a": A, "b": A + '"open\n1,2\n'}), "rejected", "--bundle", "table")
    assert bad["reason"].startswith("b: Row 4") and "quote" in bad["remedy"]
    unlike = ingest(write_zip({"a": A, "b": "code,name\n1,x\n"}), "rejected", "--bundle", "table")
    assert "too few columns" in unlike["reason"]
    cut = write_zip({"a": A + "Traceback (most recent call last)\n", "b": B, "c": book})
    assert "a: " in ingest(cut, "held", "--bundle", "table")["reason"]
    assert len(live("p::f")) == 5


def test_a_parts_bad_rows_are_set_aside_from_the_one_table(night, live):
    keys = {"bundle": "table", "types": {"amount": "integer"}, "quarantine": {"max_share": 0.5}}
    night(write_zip({"a": A, "b": B + "many;v\n40;u\n"}), **keys)
    assert [row[3:] for row in live("p::f")] == [("x", 1), ("y", 2), ("z", 10), ("w", 20), ("u", 40)]


def test_each_part_is_a_resource_and_one_that_vanishes_holds_its_marts(project, db, night, mart, build, open_findings):
    keys = {"bundle": "resources", "cadence": "daily", "parts": {"a*": {"types": {"amount": "integer"}}}}
    night(write_zip({"a.csv": A, "b.csv": B}), **keys)
    mart("m", "select sum(amount) as total from {{ live_table('p::f/a.csv') }}")
    build()
    night(write_zip({"a.csv": A, "b.csv": B + "30;v\n"}), **keys)
    assert versions(db) == {"p::f/a.csv": 1, "p::f/b.csv": 2}
    assert "still a part of p::f" in project.cli("resource", "retire", "p::f/a.csv").output

    night(write_zip({"b.csv": B})[:-30], **keys)
    assert open_findings() == [("p::f", "load_failed", "info")]
    night(b"<html>Sign in</html>", **keys)
    assert open_findings() == [("p::f", "load_rejected", "critical")]
    project.write("sources/p.yaml", "resources: [{id: 'p::f', bundle: wrong}]")
    build()

    night(write_zip({"b.csv": "<html>Sign in</html>"}), **keys)
    assert open_findings() == [("p::f/a.csv", "resource_vanished", "warn"), ("p::f/b.csv", "load_rejected", "warn")]
    assert build(exit_code=1)["m"]["status"] == "held"
    assert "not_declared: p" not in night(write_zip({"a.csv": A, "b.csv": B + "30;v\n"}), **keys).output
    build()
    db.execute("update dqops.source_states set first_tried_at = now() - interval '9 days'")
    project.cli("run", "canary")
    assert (open_findings(), versions(db)) == ([], {"p::f/a.csv": 1, "p::f/b.csv": 2})


def test_the_advice_for_a_second_sheet_works(project, db, night, open_findings):
    rows = [["id", "amount"], ["x", 1], ["y", 2]]
    night(workbook(one=rows, cover=[["Sales"]]))
    night(both := workbook(one=rows, two=[*rows, ["z", 3]]))
    assert open_findings() == [("p::f", "load_rejected", "warn")]
    night(both, bundle="resources")
    assert open_findings() == [("p::f", "resource_vanished", "warn")]
    project.json("resource", "retire", "p::f")
    night(both, bundle="resources")
    assert (open_findings(), versions(db)) == ([], {"p::f/one": 1, "p::f/two": 1})


def test_a_bundle_is_fetched_once_and_a_dry_run_leaves_no_trace(project, db, run):
    with serve_ckan() as ckan:
        ckan.publish("d", {"both.zip": write_zip({"a": A, "b": B}), "one.zip": write_zip({"a": A})})
        entry = {"id": "p::*", "ckan": ckan.url, "overrides": {"*both*": {"bundle": "resources"}}}
        project.write("sources/p.yaml", json.dumps({"resources": [entry]}))
        state = project.state()
        assert run("ingest", persist=False)["loaded"] == 3
        assert project.state() == state
        assert (run("ingest")["loaded"], run("ingest")["unchanged"]) == (3, 3)
        assert (ckan.served["files"], ckan.served["not_modified"]) == (4, 2)


@pytest.mark.parametrize(
    "save", [lambda rows: gzip.compress(rows.write_csv().encode()), lambda rows: rows.write_ndjson().encode()]
)
def test_the_canary_reads_the_header_of_gzip_and_json_lines(project, night, run, save):
    chance = random.Random(0)
    rows = pl.DataFrame({"id": range(3000), "code": [chance.randbytes(9).hex() for _ in range(3000)]})
    night(save(rows))
    assert run("canary")["verdicts"] == {"ok": 1}
    (project.root / "file").write_bytes(save(rows.rename({"code": "key"})))
    assert run("canary")["verdicts"] == {"header_changed": 1}


def test_the_demo_follows_a_portal_from_five_lines(project, ctx, run, open_findings):
    (project.root / "sources").mkdir(exist_ok=True)
    with ExitStack() as stack:
        scene.SCENE.prepare(ctx, stack)
        for stage in ("ingest", "drift", "retry", "canary"):
            run(stage)
    assert len((project.root / "sources/opendata.yaml").read_text().splitlines()) == 5
    assert [re.sub(r"_[0-9a-f]{8}", "", line) for line in scene.SCENE.tell(ctx)] == [
        "opendata::bicycles/stations: 2 rows of station, docks, position.lat, position.lon, note",
        "opendata::budget/years/2023.csv: 3 rows of program, budget",
        "opendata::budget/years/2024.csv: 3 rows of program, budget",
        "opendata::education/schools/Canteens: 2 rows of canteen, supplier",
        "opendata::education/schools/Schools: 3 rows of school, district",
    ]
    assert open_findings() == []


def test_a_hidden_sheet_is_data_if_it_is_like_the_others_and_else_is_named(project, ingest, live):
    def hiding(**sheets):
        book = openpyxl.load_workbook(io.BytesIO(workbook(feb=[["id", "amount"], ["x", 1], ["y", 2]], **sheets)))
        for name in sheets:
            book[name].sheet_state = "hidden"
        book.save(out := io.BytesIO())
        return out.getvalue()

    choices = [["code", "label"], ["x", "Ex"], ["y", "Why"]]
    ingest(hiding(choices=choices))
    assert "choices" in project.cli("ledger", "history", "ingest", "p::f", "--json").output
    both = hiding(choices=choices, jan=[["id", "amount"], ["x", 5], ["y", 7]])
    assert "feb, jan (hidden)" in ingest(both, "rejected")["reason"]
    ingest(both, "loaded", "--bundle", "table")
    assert [row[-1] for row in live("p::f")] == ["1", "2", "5", "7"]


def test_a_copy_in_another_format_holds_its_stack_and_one_that_only_begins_alike_does_not(project, run, mart, build):
    rows = [[date(2024, 1, n), f"r{n}", n + 0.5] for n in range(1, 15)]
    project.write("in/jan.csv", "day;id;amount\n" + "".join(f"{a};{b};{c:.2f}\n".replace(".", ",") for a, b, c in rows))
    project.write("sources/p.yaml", "resources: [{id: 'p::*', location: 'in/*'}]")
    mart("m", "select count(*) from {{ live_tables_by_portal('p') }} as t")
    for last, exit_code in (([*rows[-1][:2], 99], 0), (rows[-1], 1)):
        (project.root / "in/copy.xlsx").write_bytes(workbook(one=[["Day", "ID", "Amount"], *rows[:-1], last]))
        run("ingest")
        built = build(exit_code=exit_code)["m"]
    assert "counts the same file more than once" in str(built)


def test_a_number_in_a_json_row_keeps_its_point_whatever_is_declared(project, db, live):
    path = project.write("rows.json", '{"columns": ["kg", "price"], "data": [[1.125, "1.250"], [2.375, "3.500"]]}')
    project.json("ingest", path, "--as", "a::a", "--decimal", ",", "--type", "kg=number", "--type", "price=number")
    assert [row[1:] for row in live("a::a")] == [(1.125, 1250), (2.375, 3500)]
    [(layout,)] = db.execute("select layout from dqops.raw_table_versions")
    assert layout["stored_numbers"] == {"kg": "only"}
