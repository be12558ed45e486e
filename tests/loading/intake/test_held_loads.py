import gzip
import random

import pytest

from dqops.loading.intake.sweep import ingest_file
from dqops.loading.registry import history


def sales(rows, seed=0, header="id,region,amount", times=1):
    draw = random.Random(seed)
    lines = [
        f"{seed * 10**5 + n},{draw.choice(['north', 'south'])},{draw.randint(100, 999) * times}" for n in range(rows)
    ]
    return "\n".join([header, *lines, ""])


@pytest.fixture
def ingest(project):
    def ingest(content, status="loaded", *options, identity="shop::sales"):
        (path := project.root / "file.csv").write_text(content, encoding="utf-8")
        exit_code = 1 if status in ("held", "rejected") else 0
        result = project.json("ingest", path, "--as", identity, *options, exit_code=exit_code)
        assert result["status"] == status
        return result

    return ingest


def test_each_kind_of_incomplete_file_is_held_and_a_return_to_the_live_bytes_clears_it(ingest, live, open_findings):
    ingest(good := sales(200))
    later = sales(210, 1)
    for content, said in [
        (sales(20, 2), "rows fell to 20"),
        (later[:-2], "and this one does not"),
        (later[:-8], "middle of row 211"),
        (good[: good.index("\n180,") + 1], "only the beginning"),
        (
            later + "Fatal error: Allowed memory size of 134217728 bytes exhausted in /www/x.php on line 7\n",
            "error message",
        ),
        (later[:-2] + "Fatal error: out of memory\n", "error message"),
        (later + "<html><body>\n<h1>502</h1>\n</body></html>\n", "error message"),
        (later + 'Traceback (most recent call last):\n  File "x.py", line 1, in f\nKeyError: 1\n', "error message"),
        ("id,region,amount\n" + "".join(f"{n},north,\n" for n in range(200)), "now empty: amount"),
    ]:
        assert said in ingest(content, "held")["reason"]
    assert len(live("shop::sales")) == 200
    assert open_findings() == [("shop::sales", "load_held", "critical")]
    ingest(good, "unchanged")
    assert open_findings() == []


def test_ordinary_files_flow(ingest):
    log = "id,level,text\n1,info,all is well\n2,bad,Fatal error: no disk\n3,info,up again\n4,bad,ERROR: no route\n"
    ingest(log, identity="app::log")
    ingest(sales(200))
    ingest(sales(150, 1) + "\nSource: our own survey of 2024.\n")
    ingest(sales(900, 2).replace("\n", ",x\n").replace("amount,x", "amount,note"))
    ingest("id,price\n1,1.50\n2,2.25\n", identity="shop::prices")
    ingest("id,price\n1,1.50\n2,2.25\n3,4.00", identity="shop::prices")
    for seed in (0, 1):
        ingest(sales(50, seed)[:-1], identity="other::never_ends_its_line")


def test_a_column_that_empties_is_seen_in_a_file_that_is_not_split(ingest, monkeypatch):
    monkeypatch.setattr("dqops.files.reader.delimited.BLOCK_CHARS", 2**15)
    ingest(sales(20_000))
    assert "now empty: region" in ingest(sales(20_000, 1).replace("north", "").replace("south", ""), "held")["reason"]


def test_what_is_held_stays_held_until_that_very_file_is_published(project, ingest, live, db, open_findings):
    ingest(sales(200))
    state = project.state()
    ingest(sales(20, 1), "held", "--no-persist")
    assert project.state() == state
    first = ingest(sales(20, 1), "held")
    assert "a total amount of" in first["reason"]
    assert ingest(sales(20, 1), "held") == first
    second = ingest(sales(21, 2), "held")  # the first is no baseline
    assert [hold["id"] for hold in project.json("hold", "list")["holds"]] == [second["hold"]]
    assert "Rows: 21, against 200 served" in project.cli("hold", "show", second["hold"]).output
    assert "out of date" in project.json("hold", "publish", first["hold"], exit_code=2)["error"]

    state = project.state()
    project.json("hold", "publish", second["hold"], "--no-persist")
    assert project.state() == state
    for _ in range(2):
        assert project.json("hold", "publish", second["hold"])["status"] == "published"
    assert (len(live("shop::sales")), open_findings()) == (21, [])
    ingest(sales(21, 2), "unchanged")
    ingest(sales(200, 3))
    ingest(sales(22, 4), "held")  # one cut file that was let through excuses no later one


def test_a_cleared_file_that_comes_back_is_held_again_and_a_rejected_one_ends_the_hold(project, ingest, open_findings):
    ingest(sales(200))
    ingest(sales(20, 1), "held")
    ingest(sales(200), "unchanged")
    again = ingest(sales(20, 1), "held")
    ingest("<!doctype html><p>Sign in", "rejected")
    assert open_findings() == [("shop::sales", "load_rejected", "warn")]
    project.json("hold", "publish", again["hold"], exit_code=2)
    ingest(sales(20, 1), "held")
    assert open_findings() == [("shop::sales", "load_held", "critical")]


def test_a_new_member_is_held_if_it_differs_from_its_siblings(ingest, live):
    ingest(sales(200, 1), identity="shop::sales_2023")
    ingest(sales(30, 2), identity="shop::sales_2024")
    odd = sales(200, 3, "id,zone,amount", times=100)
    reason = ingest(odd, "held", identity="shop::sales_2025")["reason"]
    assert "has the columns region, it has zone" in reason
    assert "amount are about 100 times" in reason
    assert live("shop::sales_2025") == []
    ingest(sales(200, 4, "id,region,fee", times=100), identity="shop::permits")
    ingest(odd, identity="bank::sales_2025")
    ingest(sales(200, 3), identity="shop::sales_2025")


def test_a_new_member_is_held_for_a_column_that_only_it_leaves_empty(ingest):
    def year(rows, amount):
        return "id,amount,note\n" + "".join(f"{n},{amount},\n" for n in range(rows))

    ingest(year(200, 5), identity="shop::sales_2023")
    assert "has them filled: amount." in ingest(year(200, ""), "held", identity="shop::sales_2024")["reason"]
    ingest(year(3, ""), identity="shop::sales_2025")


def test_a_new_member_is_held_for_zeros_or_copies_and_published_zeros_vouch_for_no_unit(project, ingest):
    def twice(text):
        return text + text.partition("\n")[2]

    ingest(sales(200, 1), identity="shop::m_1")
    assert "there 2 times" in ingest(twice(sales(90, 2)), "held", identity="shop::m_2")["reason"]
    zeros = ingest(sales(200, 2, times=0), "held", identity="shop::m_2")
    assert "has amounts in them: amount" in zeros["reason"]
    project.json("hold", "publish", zeros["hold"])
    assert "about 100 times" in ingest(sales(200, 3, times=100), "held", identity="shop::m_3")["reason"]
    ingest(sales(500, 3), identity="shop::m_3")
    for number in (1, 2):
        ingest(twice(sales(90, number)), identity=f"pairs::m_{number}")
        ingest("id,is_open\n" + "".join(f"{n},{2 - number}\n" for n in range(50)), identity=f"flags::m_{number}")


@pytest.fixture
def month(ingest):
    def month(number, rows, status="loaded", *options, cut=None):
        return ingest(sales(rows, number)[:cut], status, *options, identity=f"shop::m_{number:02}")

    return month


def test_a_new_member_needs_the_line_end_that_its_siblings_have(project, month, live):
    month(1, 300)
    month(2, 280, "held", "--no-persist", cut=-2)
    for _ in range(2):
        assert "and this one does not" in month(2, 280, "held", cut=-2)["reason"]
    assert live("shop::m_02") == []
    month(2, 300)
    project.json("hold", "publish", month(3, 300, "held", cut=-1)["hold"])
    month(4, 300, cut=-1)  # the publisher has stopped ending its last line
    month(5, 300, cut=-1)


def test_a_new_member_with_far_fewer_rows_than_its_siblings_is_held(project, month, live, open_findings):
    for number, rows in enumerate([300, 280, 310], 1):
        month(number, rows)
    month(4, 3, "held", "--no-persist")
    for _ in range(2):
        assert "only 3 rows, where its siblings have at least 280" in month(4, 3, "held")["reason"]
    assert (live("shop::m_04"), open_findings()) == ([], [("shop::m_04", "load_held", "critical")])
    month(4, 200)
    assert open_findings() == []
    project.json("hold", "publish", month(5, 4, "held")["hold"])
    month(6, 300)
    month(7, 5, "held")  # one small file that was let through excuses no later one
    project.write("dqops.yaml", "checks: {volume: false}")
    month(7, 5)


@pytest.mark.parametrize(
    "earlier",
    [
        pytest.param([(1, 300), (2, 300)], id="few"),
        pytest.param([(1, 100), (2, 300), (3, 900)], id="varied"),
        pytest.param([(1, 300), (2, 300), (3, 200), (3, 300)], id="the last one grew"),
        pytest.param([(1, 10), (1, 300), (2, 10), (2, 300), (3, 300)], id="two grew"),
    ],
)
def test_a_small_new_member_flows_if_its_siblings_set_no_size(month, earlier):
    for number, rows in earlier:
        month(number, rows)
    month(4, 10)


def test_the_siblings_of_a_new_member_are_found_without_reading_its_whole_portal(db):
    db.execute("""
        with added as (
            insert into dqops.raw_table_versions (resource_identity, version, schema_name, table_name)
            select 'city::' || n, 1, 'dqops', 'live_versions' from generate_series(1000, 1999) as n
            returning resource_identity, id
        )
        insert into dqops.live_versions table added""")
    query = f"explain (analyze, buffers, format json) {history.SQL['neighbours']}"
    [([explained],)] = db.execute(query, {"identity": "city::1500", "limit": 20})
    assert explained["Plan"]["Actual Rows"] == 40
    assert explained["Plan"]["Shared Hit Blocks"] < 1000


def test_files_that_come_in_one_run_set_no_size_for_each_other(ctx, project):
    for number, rows in enumerate([300, 300, 300, 3], 1):
        project.write("file.csv", sales(rows, number))
        assert ingest_file(ctx, f"shop::m_{number}", "file.csv").status == "loaded"


@pytest.mark.parametrize("step", [1, -1])
def test_the_rows_that_a_file_adds_are_judged_by_themselves(ingest, step):
    def file(rows, change=lambda amount: amount):
        draw, lines, total = random.Random(0), [], 0
        for n in range(rows):
            total += (amount := round(draw.lognormvariate(4, 1), 2))
            shipped = "yes" if n < rows - 60 else ""
            lines.append(f"{n * 20},{total:.2f},{shipped},{change(amount) if n >= 1100 else amount}\n")
        return "id,total,shipped,amount\n" + "".join(lines[::step])

    ingest(file(110))
    ingest(file(1100))
    assert "amount are about 100 times" in ingest(file(1150, lambda amount: round(amount * 100)), "held")["reason"]
    assert "are empty: amount." in ingest(file(1150, lambda amount: ""), "held")["reason"]
    ingest(file(1150, lambda amount: amount * 100 if amount > 150 else amount))


def test_a_file_must_pass_the_contract_that_its_source_names(project, run, live, open_findings):
    project.write("sources/shop.yaml", "resources: [{id: 'shop::sales', location: file.csv, contract: sales}]")
    contract = (
        "{apiVersion: v3.0.2, kind: DataContract, id: sales, version: 1.0.0, status: active,"
        " schema: [{name: sales, properties: [{name: id, unique: %s}, {name: amount, classification: secret}]}]}"
    )
    project.write("file.csv", sales(50))
    assert (run("ingest")["held"], live("shop::sales")) == (1, [])  # a contract that is missing has not been passed
    project.write("contracts/sales.odcs.yaml", contract % "true")
    assert run("ingest")["loaded"] == 1

    project.write("file.csv", sales(50) + "1,north,5\n")
    assert run("ingest", persist=False)["held"] == 1
    summary = run("ingest")
    assert (summary["held"], len(live("shop::sales")), run("retry")["sources"]) == (1, 50, 0)
    assert "total" not in str(summary["problems"])
    [hold] = project.json("hold", "list")["holds"]
    assert "of the contract sales" in hold["reasons"][0]
    assert hold["candidate"]["columns"]["amount"]["sum"] is None

    project.write("contracts/sales.odcs.yaml", contract % "false")
    run("ingest")
    assert (len(live("shop::sales")), open_findings()) == (51, [])


def test_a_registered_table_is_held_unless_it_replaced_the_live_one(project, db, live, open_findings):
    def register(table, rows, *options, exit_code=0):
        db.execute(f"drop table if exists raw.{table}; create table raw.{table} as select generate_series(1, {rows}) n")
        return project.json("register", f"raw.{table}", "--as", "own::t", *options, exit_code=exit_code)["status"]

    register("a", 500)
    assert register("b", 5, "--no-persist", exit_code=1) == register("b", 5, exit_code=1) == "held"
    assert len(live("own::t")) == 500
    [hold] = project.json("hold", "list")["holds"]
    db.execute("truncate raw.b")
    assert "replaced" in project.json("hold", "publish", hold["id"], exit_code=2)["error"]
    assert (register("a", 6), open_findings()) == ("accepted", [])


def test_a_held_version_is_no_reference_for_drift(ingest, run, db, open_findings):
    ingest(sales(200))
    ingest(sales(20, 1, "id,zone,amount"), "held")
    run("drift")
    assert open_findings() == [("shop::sales", "load_held", "critical")]
    ingest(sales(200, 2))
    run("drift")
    assert db.execute("select reference_version from dqops.drift_verdicts where version = 3").fetchone() == (1,)


@pytest.mark.parametrize(("keep", "status"), [(1, "loaded"), (0.7, "failed")])
def test_a_compressed_stream_must_come_to_its_end(ctx, portal, keep, status):
    text = sales(2000).encode()
    body = gzip.compress(text[:5000]) + gzip.compress(text[5000:])

    def answer(request):
        request.send_response(200)
        request.send_header("Content-Encoding", "gzip")
        request.end_headers()
        request.wfile.write(body[: int(len(body) * keep)])

    portal.files["sales"] = answer
    result = ingest_file(ctx, "shop::sales", f"{portal.url}/sales")
    assert (result.status, result.rows) == (status, 2000 if keep == 1 else None)


def test_a_file_that_grows_while_it_is_loaded_is_a_failed_fetch(project, ctx, live):
    path = project.write("file.csv", sales(50))
    project.write(
        "growing.py",
        f"""
        def parse(path):
            with open({str(path)!r}, "a") as original:
                original.write("1,north,2\\n")
            return [line.split(",") for line in path.read_text().splitlines()]
        """,
    )
    result = ingest_file(ctx, "shop::sales", "file.csv", parser="growing:parse")
    assert (result.status, result.our_fault, live("shop::sales")) == ("failed", True, [])
