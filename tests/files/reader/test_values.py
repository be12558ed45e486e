import calendar
import csv

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dqops.files.reader import delimited
from dqops.files.reader.options import Options
from dqops.files.reader.table import open_table
from dqops.files.reader.values import ColumnType, TypedColumns
from dqops.messages.errors import Refusal


def read(folder, kind, values, spelling=None, separator=";"):
    with (folder / "file").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([["k", "v"], *(["k", value] for value in values)])
    table = open_table(folder / "file", Options(header_row=1))
    columns = TypedColumns(table, {"c1": ColumnType(kind, spelling)}, missing=["n/a"])
    typed = [columns.read(batch.rows) for batch in table.batches()]
    return [v for each in typed for v in each.rows["c1"]], [e for each in typed for e in each.errors.rows()]


@pytest.mark.parametrize(
    ("kind", "values", "expected"),
    [
        ("number", ["1.234,56", "1.234", "-7"], ["1234.56", "1234", "-7"]),
        ("number", ["1,234.56", "1,234", "(2.50)", "$ 3", "1E+3"], ["1234.56", "1234", "-2.50", "3", "1E3"]),
        ("number", ["1\xa0234,5", "\u22121", "１２", " 5 €", "N/A", ""], ["1234.5", "-1", "12", "5", None, None]),
        ("number", ["1.234,56-", "7 -", "12,00- €", "3,50"], ["-1234.56", "-7", "-12.00", "3.50"]),
        ("number", ["0.125", "1.234"], ["0.125", "1.234"]),
        ("number", ["12%", "(0,5 %)", "0"], ["12e-2", "-0.5e-2", "0"]),
        ("number", ["$1.50", "2", "$3"], ["1.50", "2", "3"]),
        ("date", ["45322", "2024-02-01", "45324.0"], ["2024-01-31", "2024-02-01", "2024-02-02"]),
        ("timestamp", ["45322.5", "45322,0423611"], ["2024-01-31 12:00:00", "2024-01-31 01:01:00"]),
        ("integer", ["007", "12.0", "+3"], ["7", "12", "3"]),
        ("integer", ["1.234.567", "1.234"], ["1234567", "1234"]),
        ("date", ["01/02/2024", "31/01/2024"], ["2024-02-01", "2024-01-31"]),
        ("date", ["01/02/2024", "1/31/24"], ["2024-01-02", "2024-01-31"]),
        (
            "date",
            ["20240131", "31 Jan 2024", "Jan 31, 2024", "31 de enero de 2024", "2024/1/31 00:00"],
            ["2024-01-31"] * 5,
        ),
        ("date", ["01/01/2024"], ["2024-01-01"]),
        (
            "timestamp",
            ["2024-01-31T10:00:00Z", "31.01.2024 1:05 PM"],
            ["2024-01-31 10:00:00+00", "2024-01-31 13:05:00"],
        ),
        ("time", ["12:30 am", "23:59:59.5"], ["00:30:00", "23:59:59.5"]),
        ("boolean", ["TRUE", "No", "sí", "0"], ["true", "false", "true", "false"]),
    ],
)
def test_spellings(tmp_path, kind, values, expected):
    assert read(tmp_path, kind, values) == (expected, [])


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        *[("number", value) for value in ("abc", "1,23,4", "12%%", "NaN", "1 2", "--1", "-1-", "(1-)", "1e3-2", "٣")],
        *[("integer", value) for value in ("1.5", "9" * 19)],
        *[("date", value) for value in ("2023-02-29", "2024", "45000.5", "2024-01-31 10:00", "0000-01-01")],
        ("timestamp", "2024-01-31 25:00"),
        ("boolean", "maybe"),
    ],
)
def test_a_cell_of_another_type_is_an_error_with_its_row(tmp_path, kind, value):
    assert read(tmp_path, kind, ["", value]) == ([None, None], [(3, "c1", value)])


@pytest.mark.parametrize(
    ("kind", "value", "spelling", "expected"),
    [("number", "1.234", ",", "1234"), ("integer", "1.234", ",", "1234"), ("date", "01/02/2024", "mdy", "2024-01-02")],
)
def test_an_ambiguous_column_is_refused_until_declared(tmp_path, kind, value, spelling, expected):
    with pytest.raises(Refusal, match=f"Column v is ambiguous: in {value} .row 2"):
        read(tmp_path, kind, [value])
    assert read(tmp_path, kind, [value], spelling) == ([expected], [])


def test_a_value_far_down_the_file_decides_the_first(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARS", 1000)
    values, errors = read(tmp_path, "number", ["1.234"] * 500 + ["0,5"])
    assert (values[0], values[-1], errors) == ("1234", "0.5", [])


@given(st.lists(st.decimals(-(10**12), 10**12, places=2), min_size=1, max_size=5), st.sampled_from([",.", ".,", " ,"]))
def test_amounts_are_read_exactly_in_any_spelling(tmp_path_factory, amounts, marks):
    spelt = [f"{amount:,}".translate(str.maketrans(",.", marks)) for amount in amounts]
    assert read(tmp_path_factory.mktemp("amounts"), "number", spelt) == ([str(amount) for amount in amounts], [])


def test_every_day_of_the_calendar_is_a_date_and_no_other(tmp_path):
    days = [(2023, month, day) for month in range(14) for day in range(33)]
    days += [(year, 2, 29) for year in range(1000, 10_000)]
    real = [1 <= month <= 12 and 1 <= day <= calendar.monthrange(year, month)[1] for year, month, day in days]
    values, _ = read(tmp_path, "date", [f"{year}-{month:02}-{day:02}" for year, month, day in days])
    assert [value is not None for value in values] == real


@pytest.mark.parametrize("spelling", [",", None])
def test_a_workbook_s_numbers_keep_their_value_beside_text_with_a_decimal_comma(tmp_path, spelling):
    book = openpyxl.Workbook()
    for row, value in enumerate(["v", 1.234, "1.234", "2.000,5", "0,5", 12.5, 7], 3):
        book.active.cell(row, 2, "k")
        book.active.cell(row, 3, value)
    book.save(tmp_path / "file.xlsx")
    table = open_table(tmp_path / "file.xlsx")
    [batch] = table.batches()
    typed = TypedColumns(table, {table.keys[1]: ColumnType("number", spelling)}).read(batch.rows)
    assert typed.rows[table.keys[1]].to_list() == ["1.234", "1234", "2000.5", "0.5", "12.5", "7"]
