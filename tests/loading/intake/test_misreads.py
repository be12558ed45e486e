"""What the Reader leaves out or refuses reaches the person, and the advice works when it is followed."""

import shutil
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest

CASES = Path(__file__).parents[2] / "files" / "reader" / "cases"


@pytest.fixture
def ingest(project):
    def ingest(content, *options, exit_code=0):
        path = project.root / "file"
        path.write_text(content) if "\n" in content else shutil.copy(CASES / content, path)
        return project.json("ingest", path, "--as", "city::pay", *options, exit_code=exit_code)

    return ingest


def test_proved_totals_are_left_out_and_recorded_unless_kept(ingest, project, live):
    assert ingest("subtotals.csv", "--type", "amount=number")["warnings"] == []
    assert sum(row[-1] for row in live("city::pay")) == 350
    [attempt] = project.json("ledger", "history", "ingest", "city::pay")["attempts"]
    [dropped] = [change for change in attempt["changes"] if change["functions"] == ["drop_total"]]
    assert dropped["examples"][0] == {"row": 4, "before": "North Total | 150"}
    assert ingest("subtotals.csv", "--totals", "keep")["rows"] == 6


@pytest.mark.parametrize(
    ("name", "options", "advice", "followed", "rows"),
    [
        ("no_header.csv", [], "header_rows: 0", ["--header-rows", "0"], 3),
        ("no_header_zeros.csv", [], "header_rows: 0", ["--header-rows", "0", "--type", "col_2=number"], 3),
        ("currencies.csv", ["--type", "amount=number"], "as text", ["--type", "amount=text"], 4),
    ],
)
def test_the_advice_of_a_rejection_loads_the_file(ingest, name, options, advice, followed, rows):
    assert advice in ingest(name, *options, exit_code=1)["remedy"]
    assert ingest(name, *followed)["rows"] == rows


def test_ambiguous_thousands_load_once_declared(ingest, live):
    assert "`decimal`" in ingest("thousands.csv", "--type", "population=integer", exit_code=1)["remedy"]
    ingest("thousands.csv", "--type", "population=integer", "--decimal", ",")
    assert [row[-1] for row in live("city::pay")] == [1000, 35000, 980, 12000]


def test_stray_quotes_load_once_declared(ingest, project, live):
    assert "`quotes: none`" in ingest("stray_quote.tsv", exit_code=1)["remedy"]
    project.write("sources/s.yaml", "resources: [{id: 'city::pay', location: file, quotes: none}]")
    ingest("stray_quote.tsv")
    assert [row[-1] for row in live("city::pay")] == ["5", "6", "7", "8", "9", "10"]


def test_percentages_and_serial_dates(ingest, live):
    ingest("day,share\n45322,12.5%\n45323,7 %\n", "--type", "day=date", "--type", "share=number")
    assert live("city::pay") == [(2, date(2024, 1, 31), Decimal("0.125")), (3, date(2024, 2, 1), Decimal("0.07"))]


@pytest.mark.parametrize(
    ("content", "advice", "followed"),
    [
        ("region,amount\nNorth,100\nSouth,200\nTotal,310\n", "`totals: drop`", ["--totals", "drop"]),
        ("Report,March\nregion,amount\nNorth,100\nSouth,200\n", "`header_row`", ["--header-row", "2"]),
    ],
)
def test_a_doubtful_row_holds_the_file_until_the_advice_is_followed(ingest, live, content, advice, followed):
    assert ingest(content, "--no-persist", exit_code=1)["status"] == "held"
    for _ in range(2):
        held = ingest(content, exit_code=1)
        assert (held["status"], advice in held["reason"], live("city::pay")) == ("held", True, [])
    assert ingest(content, *followed)["warnings"] == []
    assert [row[1:] for row in live("city::pay")] == [("North", "100"), ("South", "200")]


@pytest.mark.parametrize(("encoding", "name"), [("cp850", "Côte"), ("mac-roman", "Côte"), ("cp850", "GARCíA")])
def test_an_old_code_page_is_read_right_or_doubted(project, live, encoding, name):
    (path := project.root / "file").write_bytes(f"country,n\n{name},1\nMali,2\n".encode(encoding))
    warnings = project.json("ingest", path, "--as", "city::pay")["warnings"]
    assert live("city::pay")[0][1] == name or "inside a word" in warnings[0]
    assert project.json("ingest", path, "--as", "city::pay", "--encoding", encoding)["warnings"] == []
    assert live("city::pay")[0][1] == name
