import datetime
import hashlib
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from uuid import uuid4

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dqops.core.summary import merge
from dqops.files.reader import delimited
from dqops.loading.intake.evidence import retrieve, retrieve_version, version_with_evidence
from dqops.loading.intake.parsers import limits_of, load_parser
from dqops.loading.intake.sources import ParseSettings
from dqops.loading.intake.sweep import ingest_file
from dqops.loading.registry.admission import rejection_of_table
from dqops.messages.errors import Refusal
from dqops.sql.names import Relation
from dqops.stages.ingest import STAGE
from dqops.stages.runner import run_stage

GOOD = "id,name,amount\n007,Ana,12.50\n008,Bo,7\n"
ROWS = [(2, "007", "Ana", "12.50"), (3, "008", "Bo", "7")]
NAIVE = "import csv\n\ndef parse(path):\n    with open(path) as file:\n        yield from csv.reader(file)\n"


@pytest.fixture
def ingest(project):
    def ingest(content, *options, exit_code=0):
        (path := project.root / "file.csv").write_text(content, encoding="utf-8")
        return project.json("ingest", path, "--as", "city::pay", *options, exit_code=exit_code)

    return ingest


def test_new_bytes_are_a_version_with_provenance_and_the_same_bytes_load_nothing(ingest, db, live):
    first = ingest(GOOD)
    assert (first["status"], first["rows"], first["columns"]) == ("loaded", 2, ["_row", "id", "name", "amount"])
    assert live("city::pay") == ROWS == [tuple(row) for row in db.execute(f"table {first['table']}")]
    assert ingest(GOOD) == first | {"status": "unchanged"}
    assert ingest(GOOD + "009,Cy,1\n")["version"] == 2
    assert ingest(GOOD)["version"] == 3

    version = db.execute("select * from dqops.raw_table_versions where version = 1").fetchone()
    assert version.source_file_hash == hashlib.sha256(GOOD.encode()).hexdigest()
    assert len(version.parser_version) == len(version.normalization_version) == 16
    assert (version.parse_settings, version.layout["header_rows"], version.owned) == ({}, [1], True)


@pytest.mark.parametrize(
    ("content", "options", "said", "kept"),
    [
        ("<!doctype html><p>Sign in", [], "HTML", 0),
        ("", [], "empty", 0),
        ("id,name\n", [], "no rows", 0),
        ("a~b~c\n1~2~3\n", [], "separator seems to be '~'", 1),
        ("a;b\n1;2\n", ["--separator", ","], "separator seems to be ';'", 1),
        ("col_1,col_2,Unnamed: 2\n1,2,3\n", [], "placeholders", 1),
        ("1,Ana,12.5\n2,Bo,7.5\n3,Cy,1\n", [], "no header", 2),
        (GOOD + "009,Smith, J,3\n", [], "Row 4 has 4 fields", 0),
        (GOOD + "009,Cy,abc\n", ["--type", "amount=number"], 'Row 4, column amount: "abc"', 0),
        (GOOD, ["--type", "total=number"], "column total", 0),
    ],
)
def test_the_gate_keeps_the_earlier_version_live(ingest, db, live, open_findings, content, options, said, kept):
    ingest(GOOD)
    rejected = ingest(content, *options, exit_code=1)
    assert (rejected["status"], said in rejected["reason"]) == ("rejected", True), rejected
    assert db.execute(f"table {rejected['table']}").rowcount == kept
    assert rejection_of_table(db, Relation("raw", rejected["table"].split('"')[3])) is not None
    assert live("city::pay") == ROWS
    assert open_findings() == [("city::pay", "load_rejected", "warn")]
    assert ingest(content, *options, exit_code=1)["version"] == 2
    assert (ingest(GOOD)["status"], open_findings()) == ("unchanged", [])


def test_the_ledger_accounts_for_dropped_rows_and_changed_values(ingest, project, live, open_findings):
    result = ingest("Pay\n\nid,name ,n\n1, Ana\0 ,2\n\n2,Jose\u0301\nTotal,,2\n\nSource: the city\n")
    assert live("city::pay") == [(4, "1", "Ana", "2"), (6, "2", "José", None)]
    assert len(result["warnings"]) == len(open_findings()) == 1
    [attempt] = project.json("ledger", "history", "ingest", "city::pay")["attempts"]
    changes = {change["functions"][0]: change for change in attempt["changes"]}
    assert {step: [example["row"] for example in change["examples"]] for step, change in changes.items()} == {
        "drop_preamble": [1],
        "drop_blank": [2, 5, 8],
        "drop_total": [7],
        "drop_footnote": [9],
        "pad_short_row": [6],
        "remove_nul": [4],
        "trim": [4],
        "compose_accents": [6],
    }
    assert changes["trim"]["examples"] == [{"row": 4, "before": " Ana ", "after": "Ana"}]
    assert "drop_blank, 3 times" in project.cli("ledger", "history", "ingest", "city::pay").output


def test_declared_settings(ingest, live):
    content = "On;Amount;At\n01/02/2024;1.234,5;2024-06-01 12:00\n02/02/2024;n/a;\na;b;c;d\nTotal;1.234,5;\n"
    types = ["--type", "on=date", "--type", "amount=number", "--type", "at=timestamp", "--long-rows", "drop"]
    assert "ambiguous" in ingest(content, *types, exit_code=1)["reason"]
    ingest(content, *types, "--date-order", "dmy", "--totals", "drop", "--timezone", "America/Lima")
    assert live("city::pay") == [
        (2, datetime.date(2024, 2, 1), Decimal("1234.5"), datetime.datetime(2024, 6, 1, 17, tzinfo=datetime.UTC)),
        (3, datetime.date(2024, 2, 2), None, None),
    ]


def test_any_name_and_value_stay_text(ingest, db):
    result = ingest('"a""; drop",100%s,^.*$,*\n\\.,\\N,"x\ny",NULL\n')
    assert result["columns"] == ["_row", 'a"; drop', "100%s", "^.*$", "*"]
    db.row_factory = lambda cursor: tuple
    assert db.execute(f"table {result['table']}").fetchall() == [(2, "\\.", "\\N", "x\ny", "NULL")]


def test_a_large_file_keeps_every_row_and_its_number(ingest, db):
    lines = [f'{n},"text, {n}",{"x" * 80}' if n % 60_000 else "" for n in range(2, 100_000)]
    table = ingest("n,text,pad\n" + "\n".join(lines))["table"]
    counts = db.execute(f"select count(*) as rows, count(*) filter (where n::int = _row) as numbered from {table}")
    assert counts.fetchone() == (99_997, 99_997)


@settings(max_examples=12)
@given(
    st.sampled_from(",;\t"),
    st.dictionaries(
        st.integers(0, 1499),
        st.sampled_from(["a,b,c", '"a",b,c', ",,", '"",,""', "", ' x,é ,"q""r"', '"",\\N,"1,2"', "1,2", "Total,1,2"]),
        max_size=8,
    ),
)
def test_lines_sent_as_they_are_give_the_table_that_parsing_gives(ctx, db, monkeypatch, separator, odd):
    lines = ["a,b,c", *(odd.get(n, f'{n},"x y",') for n in range(1500)), "Source: us,,"]
    (ctx.root / "file.csv").write_text("\n".join(lines).replace(",", separator), encoding="utf-8")
    monkeypatch.setattr(delimited, "BLOCK_CHARS", 1500)
    tables = []
    for small in (0, 10**9):  # below this size, no block is tried as a whole
        monkeypatch.setattr(delimited, "SMALL_BLOCK_CHARS", small)
        result = ingest_file(ctx, f"a::{uuid4()}", "file.csv", header_row=1)
        tables.append((result.rows, result.doubts, db.execute(f"table {result.table} order by 1").fetchall()))
    assert tables[0] == tables[1]
    assert tables[0][0] == len(tables[0][2]) > 1400


def test_a_raised_limit_lets_a_rejected_file_in(ingest, project):
    project.write("dqops.yaml", "intake: {max_columns: 2}")
    assert "limit is 2" in ingest(GOOD, exit_code=1)["reason"]
    project.write("dqops.yaml", "")
    assert ingest(GOOD)["status"] == "loaded"


def test_two_runs_at_once_make_one_version(project, db):
    project.write("file.csv", GOOD)
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda _: ingest_file(project.context(), "city::pay", "file.csv").status, range(4))
    assert sorted(results) == ["loaded", "unchanged", "unchanged", "unchanged"]


def test_a_dry_run_says_what_would_happen_and_leaves_no_trace(project, run, ingest):
    project.write("parsers.py", NAIVE)
    project.write("file.csv", GOOD)
    project.write("sources/a.yaml", "resources: [{id: a::1, location: file.csv, parser: 'parsers:parse'}]")
    before = project.state(), sorted(project.root.rglob("*"))
    assert (run("ingest", persist=False)["rows"], ingest(GOOD, "--no-persist")["rows"]) == (2, 2)
    assert run("canary", persist=False)["verdicts"] == {"ok": 1}
    assert (project.state(), sorted(project.root.rglob("*"))) == before


def test_one_bad_source_stops_no_other_and_no_secret_is_kept(project, run, portal, db, live, open_findings):
    portal.files = {"good": GOOD, "down": 503}
    url = portal.url.replace("//", "//user:secret@")
    project.write("broken.py", "def parse(path):\n    return 1 / 0\n")
    project.write("sources/typo.yaml", "resources:\n  - {id: b::1, location: x, encodng: y}")
    project.write(
        "sources/a.yaml",
        f"""
        defaults: {{location: "{url}/good?to=a@b&token=secret"}}
        resources:
          - {{id: a::good}}
          - {{id: a::down, location: "{url}/down?to=a@b&token=secret"}}
          - {{id: a::crash, parser: "broken:parse"}}
          - {{id: a::absent, parser: "absent:parse"}}
        """,
    )
    summary = run("ingest")
    assert [summary[key] for key in ("loaded", "rejected", "failed", "invalid_files")] == [1, 1, 2, 1]
    assert live("a::good") == ROWS
    assert ("a::down", "load_failed", "info") in open_findings()
    run("ingest")
    assert open_findings() == [
        ("a::absent", "load_failed", "warn"),
        ("a::crash", "load_rejected", "critical"),
        ("a::down", "load_failed", "warn"),
        ("source::sources/typo.yaml", "source_invalid", "critical"),
    ]
    tags = {failure["tag"] for failure in project.json("ledger", "failures", "ingest")["failures"]}
    assert tags == {"busy", "parser_failed", "parser_unusable"}
    for table in ("raw_table_versions", "source_states", "ledger_errors", "ingestion_findings", "stage_runs"):
        assert not db.execute(f"select from dqops.{table} as t where t::text like '%secret%'").rowcount


def test_shards_of_the_stage_count_each_source_and_finding_once(project, ctx, open_findings):
    project.write("file.csv", GOOD)
    project.write("sources/typo.yaml", "resources: 1")
    project.write("sources/a.yaml", "resources: [{id: a::1, location: file.csv}, {id: a::2, location: gone.csv}]")
    total = merge(*(run_stage(STAGE, ctx, [unit]) for unit in STAGE.units(ctx)))
    assert [total[key] for key in ("sources", "findings", "opened", "invalid_files")] == [2, 2, 2, 1]
    for path in project.root.glob("sources/*"):
        path.unlink()
    run_stage(STAGE, ctx)
    assert open_findings() == []


def test_a_naive_parser_leaves_a_table_to_rescue_and_evidence_to_replay(project, ctx, ingest, db):
    project.write("parsers.py", NAIVE)
    result = ingest("Payments\n" + GOOD, "--parser", "parsers:parse", exit_code=1)
    assert result["columns"] == ["_row", "Payments", "col_2", "col_3"]
    assert db.execute(f"table {result['table']}").fetchone() == (2, "id", "name", "amount")
    (project.root / "file.csv").unlink()
    version = version_with_evidence(ctx, "city::pay")
    for reference, first_name in (("parsers:parse", "Payments"), (None, "id")):
        with retrieve_version(ctx, version) as file:
            table = load_parser(project.root, reference).open(file, ParseSettings(), limits_of(ctx.settings))
            assert table.names[0] == first_name


def test_a_parser_may_yield_mappings(project, ingest, live):
    project.write("parsers.py", "import json\n\ndef parse(path):\n    return json.loads(path.read_text())\n")
    ingest('[{"a": 1, "b": [true]}, {"b": 0.30000000000000004}]', "--parser", "parsers:parse")
    assert live("city::pay") == [(2, "1", "[true]"), (3, None, "0.30000000000000004")]


def test_evidence_is_verified_when_read(project, ingest, tmp_path):
    ingest(GOOD)
    project.json("evidence", "get", "city::pay", "--out", tmp_path / "out")
    assert (tmp_path / "out").read_text() == GOOD
    [kept] = project.root.glob(".dqops/evidence/*/*")
    kept.write_text(GOOD.replace("12.50", "99.50"))
    assert "altered" in project.json("evidence", "get", "city::pay", "--out", tmp_path / "bad", exit_code=1)["error"]
    assert not (tmp_path / "bad").exists()


def test_s3_as_source_and_as_evidence(project, run, s3, live):
    s3.put_object(Bucket="bucket", Key="in/pay.csv", Body=GOOD.encode())
    project.write("dqops.yaml", "intake: {evidence: s3://bucket/proof}")
    project.write(
        "sources/a.yaml",
        "resources: [{id: a::1, location: 's3://bucket/in/pay.csv'}, {id: b::1, location: 's3://bucket/gone'}]",
    )
    assert "NoSuchKey" in run("ingest")["problems"][0]
    assert live("a::1") == ROWS
    assert run("canary")["verdicts"] == {"ok": 1, "unreachable": 1}

    project.write("dqops.yaml", "")  # evidence is still found where it was put
    ctx = project.context()
    version = version_with_evidence(ctx, "a::1")
    with retrieve(ctx, version.source_file_hash, version.evidence_address) as path:
        assert path.read_text() == GOOD
    s3.put_object(Bucket="bucket", Key=version.evidence_address.removeprefix("s3://bucket/"), Body=b"other")
    with pytest.raises(Refusal, match="altered"), retrieve(ctx, version.source_file_hash, version.evidence_address):
        pass


def test_nothing_is_loaded_whose_evidence_cannot_be_kept(project, ingest, live):
    project.write("dqops.yaml", "intake: {evidence: file.csv/inside}")
    assert ingest(GOOD, exit_code=2)["status"] == "failed"
    assert live("city::pay") == []
