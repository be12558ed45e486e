"""A submission neither passes nor fails through a misread file."""

from pathlib import Path

import pytest

CASES = Path(__file__).parents[1] / "files" / "reader" / "cases"


def fields(**types):
    return [{"name": name, "logicalType": kind} for name, kind in types.items()]


@pytest.mark.parametrize(
    ("name", "types", "label"),
    [
        ("stray_quote.tsv", {"id": "integer", "item": "string", "qty": "integer"}, "row_format"),
        ("xlsx_zero_formula.xlsx", {"item": "string", "total": "number"}, "type"),
        ("currencies.csv", {"id": "integer", "amount": "number"}, "type"),
        ("thousands.csv", {"town": "string", "population": "integer"}, "type"),
        ("two_tables_same_header.csv", {"Supplier": "string", "Amount": "number"}, "row_format"),
    ],
)
def test_a_file_that_would_be_misread_is_invalid(contract, submit, name, types, label):
    contract(data=fields(**types))
    sent = submit(data=CASES / name)
    assert (sent.exit_code, sent.job("data")["state"]) == (1, "invalid")
    assert [found[1] for found in sent.found("data_errors")] == [label]


def test_a_total_is_set_aside_if_it_adds_up_and_is_an_error_if_not(contract, submit):
    contract(data=fields(region="string", amount="number"))
    sent = submit(data=CASES / "total_first.csv")
    assert (sent.exit_code, sent.job("data")["rows"]) == (0, 2)
    doubtful = "region,amount\nNorth,100\nSouth,200\nTotal,310\n"
    assert submit(data=doubtful).found("data_errors") == [(4, "row_format")]
    contract({"totals": "keep"}, data=fields(region="string", amount="number"))
    assert submit(data=doubtful).exit_code == 0


def test_a_payee_called_total_is_checked_like_any_record(contract, submit):
    contract(data=fields(id="integer", day="date", payee="string", code="integer", amount="number"))
    rows = [f"{n},2026-12-01,Shell,7,{n * 7 % 90 + 11}" for n in range(1, 201)]
    rows[2] = "3,2026-12-03,Total,BAD,31"
    sent = submit(data="\n".join(["id,day,payee,code,amount", *rows]))
    assert (sent.job("data")["rows"], sent.found("data_errors")) == (200, [(4, "type")])


def test_without_a_header_the_columns_come_in_the_contract_s_order(contract, submit):
    custom = [{"property": "headerRows", "value": 0}]
    contract(data={"properties": fields(wave="number", level="number"), "customProperties": custom})
    sent = submit(data=CASES / "no_header.csv")
    assert (sent.exit_code, sent.job("data")["rows"]) == (0, 3)
    assert submit(data="1,2,3\n4,5,6\n").job("data")["state"] == "invalid"


@pytest.mark.parametrize(
    ("file", "name", "rows"), [("accounts", "float_formulas.xlsx", 40), ("lines", "instructions_sheet.xlsx", 5)]
)
def test_ordinary_workbooks_pass_the_example_contract(budget, submit, file, name, rows):
    sent = submit(contract="budget", **{file: CASES / name})
    assert (sent.job(file)["state"], sent.job(file)["rows"], sent.found(f"{file}_errors")) == ("finished", rows, [])


def test_a_long_row_is_reported_also_beside_a_column_with_no_name_and_no_value(contract, submit, db):
    contract(data=fields(id="integer", name="string"))
    sent = submit(data="id,,name\n1,,Ana\n2,,Luis,extra\n3,,Eva\n")
    assert (sent.job("data")["staged_rows"], sent.found("data_errors")) == (2, [(3, "row_format")])
    invalid = db.execute("select cells from dqops.invalid_rows(%s, 'data')", [sent["job_id"]])
    assert invalid.fetchall() == [({"id": "2", "name": "Luis"},)]
