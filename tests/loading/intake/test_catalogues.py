import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from dqops.core.context import Login
from dqops.core.summary import merge
from dqops.demo.ckan import serve_ckan
from dqops.loading.intake.catalogues.datasets import Dataset, File, choose_files
from dqops.loading.intake.catalogues.entry import Entry
from dqops.loading.intake.catalogues.store import read_sources
from dqops.loading.intake.source_files import read_source_file
from dqops.settings.yaml_file import FileError
from dqops.stages.ingest import STAGE
from dqops.stages.runner import count_shards, run_shard


def table(n):
    return f"id,amount\n1,{n}\n2,7\n"


@pytest.fixture
def declare(project):
    project.write("dqops.yaml", "intake: {retries: 0}")
    return lambda *entries: project.write("sources/a.yaml", json.dumps({"resources": entries}))


@pytest.fixture
def ids(project):
    return lambda: sorted(read_sources(project.context()).by_id)


@pytest.fixture
def ckan(declare):
    """Three datasets on pages of two."""
    with serve_ckan() as server:
        server.rows_max = 2
        for n, name in enumerate(("beds", "pay", "trees")):
            server.publish(name, {"2024.csv": table(n).encode(), "notes.pdf": b"%PDF"})
        declare({"id": "city::*", "ckan": server.url})
        yield server


def data_json(*urls):
    distributions = [{"title": f"f{n}", "downloadURL": url, "mediaType": "text/csv"} for n, url in enumerate(urls)]
    return json.dumps({"dataset": [{"identifier": "d", "title": "D", "distribution": distributions}]})


def test_a_portal_is_followed_and_an_unchanged_night_downloads_nothing(project, ckan, run, ids, live, open_findings):
    assert run("ingest")["loaded"] == 3
    beds, pay, _ = first = ids()
    assert beds.startswith("city::beds/2024_")
    assert (run("ingest")["unchanged"], ckan.served["files"]) == (3, 3)

    ckan.datasets["beds"]["name"] = ckan.datasets["beds"]["resources"][0]["name"] = "renamed"
    ckan.datasets["trees"]["resources"][0]["id"] = "made-anew"
    ckan.publish("pay", {"2024.csv": table(9).encode(), "2025.csv": table(8).encode()})
    summary = run("ingest")
    assert (summary["loaded"], summary["unchanged"], summary["not_declared"]) == (2, 2, [])
    assert set(first) < set(ids())
    assert live(pay)[0] == (2, "1", "9")
    assert run("canary")["verdicts"] == {"ok": 1}
    assert open_findings() == []


def test_filters_overrides_and_exclusions(ckan, declare, run, ids, live):
    ckan.publish("a", {"x.csv": b"k,v\n1,2\n", "y.csv": b"", "z.xlsx": b""}, organization="health", tags=["open data"])
    ckan.publish("b", {"x.csv": b""}, organization="health")
    ckan.publish("c", {"x.csv": b""}, tags=["open data"])
    filters = {"organisation": ["health", "other"], "tags": "open data", "formats": "CSV", "exclude": "*/y_*"}
    overrides = {"*": {"types": {"v": "date"}}, "city::a/*": {"types": {"v": "integer"}}}
    declare({"id": "city::*", "ckan": ckan.url, **filters, "overrides": overrides})
    assert run("ingest")["sources"] == 1
    assert live(*ids()) == [(2, "1", 2)]


@pytest.mark.parametrize(
    ("offered", "formats", "taken"),
    [
        ("JSON=f.json CSV=f.csv Excel=f.xlsx", [], "f.csv"),
        ("Pay-2024=january.csv Pay-2024=february.xlsx", [], "january.csv february.xlsx"),
        ("CSV=january.csv Excel=february.xlsx", [], "january.csv february.xlsx"),
        ("=f.csv =f.json =f.xlsx", ["xlsx", "csv"], "f.xlsx"),
        ("=2022.csv =2022.xlsx =2023.csv =2021.xlsx", [], "2022.csv 2023.csv 2021.xlsx"),
        ("CSV=2022/f.csv Excel=2023/f.xlsx", [], "2022/f.csv 2023/f.xlsx"),
        ("Data=north.csv Data=south.xlsx", [], "north.csv south.xlsx"),
        ("CSV=north.csv CSV=south.csv Excel=east.xlsx Excel=south.xlsx", [], "north.csv south.csv east.xlsx"),
    ],
)
def test_the_same_data_is_taken_in_one_format(offered, formats, taken):
    pairs = [each.split("=") for each in offered.split()]
    files = [File(name, title, f"https://example.org/{name}", []) for title, name in pairs]
    entry = Entry(id="p::*", dcat="https://example.org/data.json", formats=formats)
    assert [each.key for each in choose_files(entry, [Dataset("d", "D", [], [], files)])] == taken.split()


def test_a_resource_keeps_its_id_when_a_better_format_appears(ckan, run, ids):
    as_json = {"2024.json": b'[{"id": 1, "amount": 5}, {"id": 2, "amount": 7}]'}
    ckan.publish("fees", as_json)
    run("ingest")
    before = ids()
    ckan.publish("fees", as_json | {"2024.csv": table(5).encode()})
    run("ingest")
    assert (ids(), len(before)) == (before, 4)


def test_a_resource_keeps_its_id_when_only_a_lesser_format_is_left(ckan, run, ids, live, open_findings):
    as_json = b'[{"id": 1, "amount": 6}, {"id": 2, "amount": 7}]'
    ckan.publish("jobs", {"jobs.csv": table(5).encode(), "jobs.json": as_json})
    run("ingest")
    before = ids()
    ckan.publish("jobs", {"jobs.json": as_json})
    run("ingest")
    assert (ids(), live(before[1])[0], open_findings()) == (before, (2, "1", "6"), [])
    ckan.publish("jobs", {"wages.csv": table(5).encode()})
    run("ingest")
    assert (before[1], "resource_vanished", "warn") in open_findings()


def test_a_folders_pattern_ignores_case(project, declare, run, ids, live):
    for n, name in enumerate(("w2012.csv", "W2013.CSV", "w2012.CSV")):
        project.write(f"in/{name}", table(n))
    declare({"id": "shop::*", "location": "in/w*.csv"})
    run("ingest")
    assert ids() == ["shop::2012", "shop::2013", "shop::w2012.CSV"]
    assert [live(each)[0][2] for each in ids()] == ["0", "1", "2"]


def test_an_emptied_folder_is_one_finding(project, declare, run, open_findings):
    for n in range(2):
        project.write(f"in/{n}.csv", table(n))
    declare({"id": "shop::*", "location": "in/*.csv"})
    run("ingest")
    for path in (project.root / "in").iterdir():
        path.unlink()
    run("ingest")
    assert open_findings() == [("shop::*", "catalogue_failed", "warn")]


def test_the_files_of_a_dataset_are_siblings(ckan, run):
    ckan.publish("pay", {"2024.csv": table(1).encode(), "2025.csv": table(2).replace("amount", "paid").encode()})
    assert run("ingest")["held"] == 1


def test_shards_and_later_stages_do_not_ask_again_and_a_dry_run_stores_nothing(project, ckan, run):
    before = project.state()
    assert (run("ingest", persist=False)["loaded"], ckan.served["pages"]) == (3, 2)
    assert project.state() == before

    def task():
        return replace(project.context(), run_id="night")

    count_shards(STAGE, task())
    ckan.publish("late", {"x.csv": table(5).encode()})
    assert merge(*(run_shard(STAGE, task(), index, 2) for index in range(2)))["loaded"] == 3
    run("retry"), run("canary")
    assert ckan.served["pages"] == 4


@pytest.mark.parametrize(("decision", "rows"), [("retire", 4), ("restore", 6)])
def test_a_vanished_resource_holds_its_marts_until_someone_decides(
    project, ckan, run, ids, mart, build, open_findings, decision, rows
):
    mart("everything", "select id, amount from {{ live_tables_by_portal('city') }} as t")
    run("ingest")
    assert build()["everything"]["rows"] == 6
    beds = ids()[0]
    assert "exclude" in project.json("resource", "retire", beds, exit_code=2)["error"]
    del ckan.datasets["beds"]
    run("ingest")
    assert open_findings() == [(beds, "resource_vanished", "warn")]
    assert build(exit_code=1)["everything"]["status"] == "held"
    project.json("resource", decision, beds)
    run("ingest")
    assert build()["everything"]["rows"] == rows
    assert open_findings() == []


def test_a_catalogue_that_fails_retires_nothing(project, ckan, run, ids, db, open_findings):
    run("ingest")
    listed, search = ids(), ckan.search
    faults = {
        "empty": lambda query: {"success": True, "result": {"count": 0, "results": []}},
        "not_a_catalogue": lambda query: {"success": False, "error": {}},
        "cut_short": lambda query: search(query | {"start": 99} if int(query["start"]) else query),
        "connection_lost": lambda query: ckan.datasets["the server crashes"],
    }
    ckan.handle_error = lambda *_: None
    for code, ckan.search in faults.items():
        summary = run("ingest")
        assert (summary["unchanged"], summary["catalogues_failed"], ids()) == (3, 1, listed)
        assert open_findings() == [("city::*", "catalogue_failed", "warn")]
        assert db.execute("select problem ->> 'code' from dqops.catalogues").fetchone()[0].endswith(code)
    project.write("sources/a.yaml", "resources: [{id: 'city::*', ckann: x}]")
    assert {each["status"] for each in project.json("resource", "list")["resources"]} == {"live"}
    project.write("sources/a.yaml", f"resources: [{{id: 'city::*', ckan: '{ckan.url}'}}]")
    ckan.search = search
    run("ingest")
    assert open_findings() == []


def test_a_dataset_deleted_between_pages_hides_no_other(project, ckan, ids):
    search, first = ckan.search, ckan.search({})["result"]["results"][0]["name"]

    def search_then_delete(query):
        answer = search(query)
        ckan.datasets.pop(first, None)
        return answer

    ckan.search = search_then_delete
    STAGE.units(project.context())
    assert [each.split("/")[0] for each in ids()] == [f"city::{name}" for name in ckan.datasets]


def test_the_loss_of_most_resources_is_believed_only_when_it_lasts(project, ckan, ids):
    ckan.publish("many", {f"{n}.csv": b"" for n in range(12)})
    STAGE.units(project.context())
    del ckan.datasets["many"]
    seen = []
    for _ in range(3):
        STAGE.units(project.context())
        seen.append((len(ids()), bool(read_sources(project.context()).listing_problems)))
    assert seen == [(15, True), (15, True), (3, False)]


def test_dcat_ids_outlast_new_titles_and_addresses(project, portal, declare, run, ids, live):
    files = [
        {"downloadURL": f"{portal.url}/jan", "mediaType": "text/csv"},
        {"downloadURL": f"{portal.url}/map.pdf"},
        {"accessURL": f"{portal.url}/page", "format": "CSV"},
    ]
    publisher = {"name": "Payroll", "subOrganizationOf": {"name": "Finance"}}
    pay = {"identifier": "urn:1", "title": "Pay", "publisher": publisher, "distribution": files}
    others = [{"identifier": "urn:2", "publisher": "Parks", "distribution": files}, {"distribution": None}, None]
    portal.files = {"jan": table(1), "feb": table(2), "data.json": json.dumps({"dataset": [pay, *others]})}
    declare({"id": "us::*", "dcat": f"{portal.url}/data.json", "organization": "finance"})
    run("ingest")
    [identity] = ids()
    pay["title"], files[0]["downloadURL"] = "Salaries", f"{portal.url}/feb"
    portal.files["data.json"] = json.dumps([pay])
    run("ingest")
    assert (ids(), live(identity)[0]) == ([identity], (2, "1", "2"))
    files.append({"downloadURL": f"{portal.url}/jan", "mediaType": "text/csv"})
    portal.files["data.json"] = json.dumps([pay])
    assert [run("ingest")[key] for key in ("sources", "failed")] == [2, 0]
    assert live(identity)[0] == (2, "1", "2")


def test_links_reach_no_local_file_and_no_other_private_address(project, portal, other_host, declare, run, db):
    """The catalogue is on 127.0.0.2, and `portal`, on 127.0.0.1, stands for the rest of the private network."""
    local, port = project.write("local.csv", table(1)), portal.server_port
    portal.files["x"] = other_host.files["own"] = table(2)
    other_host.files["away"] = lambda request: request.redirect(f"{portal.url}/x")
    other_host.files["to_file"] = lambda request: request.redirect(local.as_uri())
    names = ("127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]")
    private = [*(f"http://{name}:{port}/x" for name in names), f"{other_host.url}/away"]
    not_http = ["local.csv", str(local), local.as_uri(), "s3://bucket/key", f"{other_host.url}/to_file"]
    other_host.files["data.json"] = data_json(f"{other_host.url}/own", *private, *not_http)
    declare({"id": "us::*", "dcat": f"{other_host.url}/data.json"})
    assert run("ingest")["loaded"] == 1
    codes = db.execute("select problem ->> 'code' from dqops.source_states order by resource_identity collate \"C\"")
    found = [code for (code,) in codes]
    assert (found.count("portals.private_address"), found.count("portals.not_http")) == (5, 5)

    other_host.files["data.json"] = other_host.files["away"]
    assert (run("ingest")["catalogues_failed"], run("canary")["verdicts"]) == (1, {"ok": 1})
    assert not portal.asked


def test_only_the_catalogues_own_links_get_its_login(project, portal, ckan, declare, run):
    project.clients.logins["us"] = Login(password="hunter2")
    portal.files = {"own": table(1), "{password}": table(2)}
    links = (f"{portal.url}/own", f"{portal.url}/{{password}}", ckan.datasets["pay"]["resources"][0]["url"])
    portal.files["data.json"] = data_json(*links)
    declare({"id": "us::*", "dcat": f"{portal.url}/data.json", "connection": "us"})
    run("ingest")
    assert portal.headers["own"]["Authorization"] == portal.headers["data.json"]["Authorization"] == "Bearer hunter2"
    assert "hunter2" not in portal.asked

    portal.headers.clear()
    ckan.datasets["pay"]["resources"][0]["url"] = f"{portal.url}/own"
    declare({"id": "city::*", "ckan": ckan.url, "connection": "us"})
    assert run("ingest")["failed"] == 0
    assert "Authorization" not in portal.headers["own"]


def test_patterns_over_a_folder_and_a_bucket_and_a_range_of_years(project, s3, portal, declare, run, ids, live):
    for n, name in enumerate(("sales_1.csv", "sales_[2].csv", "old/sales_3.csv", "other.csv", ".sales_4.csv")):
        project.write(f"in/{name}", table(n))
        s3.put_object(Bucket="bucket", Key=f"in/{name}", Body=table(n + 10).encode())
    year = datetime.now(UTC).year
    portal.files = {f"{each}.csv": table(each) for each in (year - 2, year - 1)}
    declare(
        {"id": "disk::sales_*", "location": "in/sales_*.csv"},
        {"id": "s3::*", "location": "s3://bucket/in/**/*.csv", "exclude": "s3::other"},
        {"id": "web::y*", "location": portal.url + "/{year}.csv", "years": f"{year - 2}..now-1"},
    )
    assert run("ingest")["loaded"] == 7
    in_bucket = ["s3::old/sales_3", "s3::sales_1", "s3::sales_[2]"]
    assert ids() == ["disk::sales_1", "disk::sales_[2]", *in_bucket, f"web::y{year - 2}", f"web::y{year - 1}"]
    assert live("s3::old/sales_3")[0] == (2, "1", "12")
    (project.root / "in").rename(project.root / "unmounted")
    assert (run("ingest")["catalogues_failed"], len(ids())) == (1, 7)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("{id: a::b}", "location is required"),
        ("{id: a::b, location: 'in/*.csv'}", r"id needs one \*"),
        ("{id: 'a::*', location: x, ckan: 'http://127.0.0.1'}", "only one of"),
        ("{id: 'a::*', location: '{year}.csv'}", "go together"),
        ("{id: 'a::*', location: '{year}.csv', years: 2024..2019}", "must be a range"),
        ("{id: 'a::*', location: '*', tags: x}", "need ckan or dcat"),
        ("{id: 'a::*', location: '*', exclude: x}", "must be a whole id"),
        ("{id: 'a::*', location: '*', overrides: {'*': {totals: 3}}}", "overrides of .: totals"),
        ("{id: a::b, location: 'http://127.0.0.1/{password}'}", "need a connection"),
    ],
)
def test_a_wrong_entry_says_why(tmp_path, entry, cause):
    (path := tmp_path / "a.yaml").write_text(f"resources: [{entry}]")
    with pytest.raises(FileError, match=cause):
        read_source_file(path)


def test_a_csv_served_as_plain_text_loads_and_what_is_passed_over_is_listed(project, portal, declare, run):
    types = {"a.csv": "text/plain", "a.json": "application/json", "notes.txt": "text/plain"}
    files = [{"downloadURL": f"{portal.url}/{name}?key=secret", "mediaType": kind} for name, kind in types.items()]
    portal.files = {"a.csv": table(1), "data.json": json.dumps([{"identifier": "d", "distribution": files}])}
    declare({"id": "us::*", "dcat": f"{portal.url}/data.json"})
    assert [run("ingest")[key] for key in ("sources", "files_passed_over")] == [1, 2]
    portal.files["data.json"] = 503
    run("ingest")
    passed_over = project.json("resource", "list")["passed_over"]
    assert [(each["location"], each["same_as"]) for each in passed_over] == [
        (f"{portal.url}/a.json", f"{portal.url}/a.csv"),
        (f"{portal.url}/notes.txt", None),
    ]
    assert "its format is txt" in project.cli("resource", "list").output


def test_the_advice_for_retiring_a_deleted_file_works(project, declare, run):
    paths = [project.write(f"in/{n}.csv", table(n)) for n in range(2)]
    declare({"id": "shop::*", "location": "in/*.csv"})
    run("ingest")
    paths[0].unlink()
    assert "run `dqops run ingest`" in project.json("resource", "retire", "shop::0", exit_code=2)["error"]
    run("ingest")
    assert project.json("resource", "retire", "shop::0")["status"] == "retired"
