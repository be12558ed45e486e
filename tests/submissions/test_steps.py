"""The four steps, through `dqops submit`."""

import csv
import io
from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

COLUMNS = (
    "Unique ID,Field Name,Rule Message,Value Provided,Expected Value,Difference,Flex Field,Row Number,Rule Label\n"
)


def field(name, kind="string", custom=None, **keys):
    properties = [{"property": key, "value": value} for key, value in (custom or {}).items()]
    return {"name": name, "logicalType": kind, "customProperties": properties, **keys}


def rule(label, severity="error", **implementation):
    return {"id": label, "type": "custom", "engine": "dqops", "severity": severity, "implementation": implementation}


PAYMENTS = [
    field("code", custom={"zeroPad": 3, "aliases": ["código"]}, primaryKey=True),
    field("Paid On", "date"),
    field("amount", "number", required=True),
    field("note", logicalTypeOptions={"maxLength": 5, "pattern": "^[^!]*$"}),
]
HEADER = "code,Paid On,amount,note\n"


@pytest.fixture
def payments(contract):
    contract(payments=PAYMENTS)


@pytest.fixture
def staged(db):
    return lambda sent, name: [
        tuple(row)[:-1] for row in db.execute(f"table {sent.job(name)['staging_table']} order by 1")
    ]


def test_a_clean_file_is_staged_typed_and_leaves_four_empty_reports(payments, submit, staged):
    sent = submit(payments=HEADER + "7,2026-01-31,12345678901234567890.10,  ñandú \n\n,,,\n12,,-0.1,\n")
    assert (sent.exit_code, sent["status"], sent["errors"], sent["warnings"]) == (0, "passed", 0, 0)
    assert staged(sent, "payments") == [
        (2, "007", date(2026, 1, 31), Decimal("12345678901234567890.10"), "ñandú"),
        (5, "012", None, Decimal("-0.1"), None),
    ]
    names = ("payments_errors", "payments_warnings", "cross_errors", "cross_warnings")
    assert {path.stem: path.read_text() for path in sent.out.iterdir()} == dict.fromkeys(names, COLUMNS)


def test_names_match_whatever_their_case_padding_order_or_alias(payments, submit):
    sent = submit(payments="extra, NOTE ,Flex_Who,AMOUNT,paid_on,CÓDIGO,extra\n1,a,Ana,,2026-01-01,5,2\n")
    assert sent.found("payments_errors", "Unique ID", "Field Name", "Flex Field") == [
        (2, "required", "code: 005", "amount", "Flex_Who: Ana")
    ]


def test_missing_and_repeated_columns_stop_the_file(payments, submit, staging_tables):
    sent = submit(payments="code,código,amount,note\n1,1,x,\n")
    assert (sent.exit_code, sent["status"], sent.states) == (1, "failed", {"payments": "invalid"})
    assert sent.found("payments_errors", "Field Name", "Value Provided") == [
        (1, "header", "code", "code, código"),
        (1, "header", "Paid On", ""),
    ]
    assert not staging_tables()


def test_each_fault_has_its_label_and_the_row_a_spreadsheet_shows(payments, submit, staged):
    rows = [
        '1,2026-01-01,1,"a\nb"',
        "",
        "2,2026-01-01",
        "3,2026-01-01,1,a,b",
        "4,soon,,far too long!",
        "5,2026-01-01,  ,no!",
        "6,2026-01-01,1,too long",
        "06,2026-01-01,1,",
    ]
    sent = submit(payments="Payments of January\n\n" + HEADER + "\n".join(rows))
    assert sorted(sent.found("payments_errors", "Value Provided")) == [
        (6, "row_format", "2"),
        (7, "row_format", "5"),
        (8, "type", "soon"),
        (9, "format", "no!"),
        (9, "required", ""),
        (10, "payments.code.primaryKey", "006"),
        (11, "payments.code.primaryKey", "006"),
    ]
    assert sent.found("payments_warnings", "Expected Value") == [(10, "length", "max 5")]
    assert [row[0] for row in staged(sent, "payments")] == [4, 9, 10, 11]
    assert sent.job("payments")["notes"] == ["Not checked, as text above the header: 1 row(s), from row 1."]


@pytest.mark.parametrize(("setting", "exit_code", "report"), [("warning", 0, "warnings"), ("error", 1, "errors")])
def test_length_fails_a_submission_only_by_setting(project, payments, submit, setting, exit_code, report):
    project.write("dqops.yaml", f"submissions: {{length: {setting}}}")
    sent = submit(payments=HEADER + "1,,1,too long\n")
    assert (sent.exit_code, sent.found(f"payments_{report}")) == (exit_code, [(2, "length")])


def test_files_as_people_save_them_stage_the_same(payments, submit, staged):
    book = openpyxl.Workbook()
    book.active.append(["code", "Paid On", "amount", "note"])
    book.active.append([7, date(2026, 1, 31), 1234.5, "año"])
    book.save(workbook := io.BytesIO())
    spanish = "code;Paid On;amount;note\r\n7;31/01/2026;1.234,50;año\r\n"
    for content in (workbook.getvalue(), spanish.encode("cp1252"), spanish.encode("utf-16")):
        assert staged(submit(payments=content), "payments") == [(2, "007", date(2026, 1, 31), Decimal("1234.5"), "año")]


def test_an_ambiguous_date_is_refused_until_the_contract_says_which(contract, submit, staged):
    contract(payments=PAYMENTS)
    sent = submit(payments=HEADER + "1,01/02/2026,1,\n")
    assert (sent.states, sent.found("payments_errors")) == ({"payments": "invalid"}, [(2, "type")])
    contract(custom={"dateOrder": "mdy"}, payments=PAYMENTS)
    assert staged(submit(payments=HEADER + "1,01/02/2026,1,\n"), "payments")[0][2] == date(2026, 1, 2)


def test_times_without_an_offset_are_in_the_declared_zone(contract, submit, staged):
    contract(log=[field("id"), field("at", "timestamp", logicalTypeOptions={"defaultTimezone": "America/Bogota"})])
    sent = submit(log="id,at\na,2026-01-01 10:00:00\nb,2026-01-01T10:00:00Z\n")
    assert [row[2] for row in staged(sent, "log")] == [datetime(2026, 1, 1, hour, tzinfo=UTC) for hour in (15, 10)]


@pytest.mark.parametrize(
    ("content", "words"),
    [(b"", "empty"), (b"<html><body>Log in</body></html>", "HTML"), (HEADER + '1,,x,\n2,,1,"open\n3,,1,\n', "quote")],
)
def test_an_unreadable_file_is_invalid_with_one_finding(payments, submit, staging_tables, content, words):
    sent = submit(payments=content)
    [finding] = sent.report("payments_errors")
    assert (sent.exit_code, sent.states) == (1, {"payments": "invalid"})
    assert words in finding["Rule Message"]
    assert not staging_tables()


def test_a_file_without_rows_is_warned_of(payments, submit):
    assert submit(payments=HEADER).found("payments_warnings") == [(0, "row_format")]


def test_sql_rules_show_what_they_return_or_name(contract, submit):
    unequal = "a + b as expected_value, total - a - b as difference from {object} where total <> a + b"
    few_nulls = {"metric": "nullValues", "arguments": {"properties": ["b"]}, "unit": "percent", "mustBeLessThan": 50}
    quality = [
        rule("SUM", failing_rows=f"select row_number, {unequal}"),
        rule("BIG", "warning", expect="A < 100 or total::text like 'x%'"),
        rule("ANY", failing_rows="select max(a) as most from sums having max(a) > 100"),
        {"id": "FEW", "metric": "rowCount", "mustBeGreaterThan": 5},
        {"id": "SOME", **few_nulls},
        {"id": "TWICE", "metric": "duplicateValues", "mustBe": 0},
    ]
    contract(sums={"properties": [field(name, "number") for name in ("A", "b", "Total")], "quality": quality})
    sent = submit(sums="a,b,total\n0.1,0.2,0.3\n200,1,200.5\nx,1,1\n1,,1\n1,,1\n2,2,4\n")
    assert sent.found("sums_errors", "Value Provided", "Expected Value", "Difference") == [
        (4, "type", "x", "number", ""),
        (3, "SUM", "A: 200, b: 1, Total: 200.5", "201", "-0.5"),
        (0, "ANY", "200", "", ""),
        (0, "FEW", "5", "> 5", ""),
        (5, "TWICE", "A: 1, b: , Total: 1", "", ""),
        (6, "TWICE", "A: 1, b: , Total: 1", "", ""),
    ]
    assert sent.found("sums_warnings", "Field Name") == [(3, "BIG", "A, Total")]


def test_awkward_names_work_in_rules(contract, submit):
    long = "Deobligations" * 6
    quality = [rule("R", expect=f'"camelCase" + {long} + "año %" + row_number_2 = 4')]
    names = ["camelCase", long, "año %", "row_number"]
    contract(**{"My File": {"properties": [field(name, "integer") for name in names], "quality": quality}})
    sent = submit(**{"My File": ",".join(names) + "\n1,1,1,1\n1,1,1,2\n"})
    assert sent.found("My File_errors", "Field Name") == [(3, "R", ", ".join(names))]


@pytest.mark.parametrize("query", ["select nothing from {object}", "delete from {object}", "select 1 / 0"])
def test_a_broken_rule_is_our_fault_and_stops_no_other(contract, submit, query):
    quality = [rule("BROKEN", failing_rows=query), rule("OK", expect="n > 0"), {"id": "PROSE", "type": "text"}]
    contract(file={"properties": [field("n", "integer")], "quality": quality})
    sent = submit(file="n\n0\n")
    assert (sent.exit_code, sent["status"], sent.states) == (2, "error", {"file": "failed"})
    assert [each["label"] for each in sent["not_run"]] == ["BROKEN", "PROSE"]
    assert sent.found("file_errors") == [(2, "OK")]


def test_bare_names_are_the_files_and_then_the_tables_of_the_contracts_schema(contract, submit, db):
    db.execute("create table codes as select 'a' as code; create table parents as select 'b' as code")
    known = rule("KNOWN", failing_rows="select row_number from children where code not in (select code from codes)")
    has_parent = rule("PARENT", expect="exists (select from parents where parents.code = children.code)")
    listed = field("code", relationships=[{"to": "codes.code"}])
    contract(parents=[field("code")], children={"properties": [listed], "quality": [known, has_parent]})
    sent = submit(parents="code\nc\n", children="code\nb\n")
    assert sent.found("children_errors") == [(2, "children.code.relationship"), (2, "KNOWN")]
    assert submit(parents="code\nc\n", children="code\na\n").found("cross_errors") == [(2, "PARENT")]


FAMILY = {
    "parents": [field("id", "integer", required=True), field("name")],
    "children": [field("parent", "integer", relationships=[{"to": "parents.id"}]), field("name")],
}
FAULTY_FAMILY = {"parents": "id,name\n1,a\n,b\n", "children": "parent,name\n1,a\n2,b\n"}


def test_cross_file_rules_wait_for_files_without_errors(contract, submit):
    contract(**FAMILY)
    sent = submit(**FAULTY_FAMILY)
    assert (sent.states["parents+children"], sent.report("cross_errors")) == ("waiting", [])
    assert [(each["label"], each["reason"]) for each in sent["not_run"]] == [
        ("children.parent.relationship", "The errors in parents must be corrected first.")
    ]


def test_a_rule_that_cannot_be_read_says_why_and_holds_up_no_cross_file_rule(contract, submit):
    broken = rule("BROKEN", failing_rows="select row_number from {parents} join {children} on (")
    contract(**FAMILY | {"parents": {"properties": FAMILY["parents"], "quality": [broken]}})
    sent = submit(**FAULTY_FAMILY | {"parents": "id,name\n1,a\n"})
    [left] = sent["not_run"]
    assert (sent["status"], left["label"], "placeholder" in left["reason"]) == ("error", "BROKEN", False)
    assert sent.found("cross_errors") == [(3, "children.parent.relationship")]


def test_a_contract_may_lift_the_gate(contract, submit):
    contract(custom={"crossFileGate": False}, **FAMILY)
    assert submit(**FAULTY_FAMILY).found("cross_errors", "Field Name", "Value Provided") == [
        (3, "children.parent.relationship", "children: parent", "2")
    ]
    assert submit(**FAULTY_FAMILY | {"parents": "no,header\n1,2\n"}).states["parents+children"] == "waiting"


def test_a_submission_that_lacks_a_file_has_not_passed(contract, submit):
    contract(**FAMILY)
    sent = submit(parents="id,name\n1,a\n")
    assert (sent.exit_code, sent["status"], sent.states["children"]) == (1, "incomplete", "waiting")


CELLS = st.sampled_from(["", " ", "1", " 7 ", "-2.5", "x", "a\nb", "a\tb", 'say "x"', "\\.", "\\N", "=1", "ñ"])


@settings(max_examples=25)
@given(st.lists(st.lists(CELLS, min_size=1, max_size=3), max_size=8))
def test_every_row_is_staged_as_typed_or_reported_under_its_own_number(contract, submit, staged, rests):
    contract(file=[field("id", "integer"), field("text"), field("amount", "number")])
    rows = [["1", "first", "1"], *([str(number), *rest] for number, rest in enumerate(rests, 2))]
    csv.writer(content := io.StringIO()).writerows([["id", "text", "amount"], *rows])
    sent = submit(file=content.getvalue())

    kept, reported = [], []
    for number, row in enumerate(rows, 2):
        if len(row) < 3 or "".join(row[3:]).strip():
            reported.append((number, "row_format"))
        elif row[2].strip() in ("", "1", "7", "-2.5"):
            kept.append((number, number - 1, row[1].strip() or None, Decimal(row[2]) if row[2].strip() else None))
        else:
            reported.append((number, "type"))
    assert (staged(sent, "file"), sorted(sent.found("file_errors"))) == (kept, reported)


def test_reports_are_complete_when_every_row_fails(payments, submit):
    rows = 60_000
    lines = (f"{n},{'x' * (n % 2)},,{'y' * 150}\n" for n in range(rows))
    sent = submit(payments=HEADER + "".join(lines))
    assert sorted(sent.found("payments_errors")) == [(n + 2, "type" if n % 2 else "required") for n in range(rows)]
    assert (sent["errors"], sent["warnings"], len(sent.report("payments_warnings"))) == (rows, rows // 2, rows // 2)


def test_a_submitters_text_is_no_formula_and_classified_values_are_masked(contract, submit):
    secret = field("ssn", "integer", classification="restricted", logicalTypeOptions={"maximum": 5})
    quality = [rule("ALL", failing_rows="select * from {object}")]
    contract(file={"properties": [field("n", "number", unique=True), secret], "quality": quality})
    sent = submit(file="n,ssn,flex_a\n=1+1,1,x;@SUM(1)\n-5,987654,\n7,98765x,\n")
    assert sent.found("file_errors", "Value Provided", "Flex Field")[0] == (2, "type", "'=1+1", "flex_a: x;'@SUM(1)")
    assert sent.found("file_errors", "Value Provided")[1:] == [
        (4, "type", "***"),
        (3, "format", "***"),
        (3, "ALL", "n: -5, ssn: ***"),
    ]
    ambiguous = submit(file="n;ssn\n1;987.654\n")
    assert (ambiguous.states, "987" in str(ambiguous.document)) == ({"file": "invalid"}, False)


def test_a_rule_cannot_show_a_classified_value_under_another_name(contract, submit):
    quality = [
        rule("RENAMED", failing_rows="select row_number, ssn as n, ssn + 0 as expected_value from {object}"),
        rule("WHOLE", failing_rows="select row_number, f::text as whole from {object} f"),
        {"id": "MOST", "type": "sql", "query": "select max(ssn) from {object}", "mustBe": 0},
    ]
    contract(file={"properties": [field("n", "number"), field("ssn", "integer", tags=["pii"])], "quality": quality})
    sent = submit(file="n,ssn\n1,98765432\n")
    assert sent.found("file_errors", "Value Provided") == [
        (2, "RENAMED", "***"),
        (2, "WHOLE", "***"),
        (0, "MOST", "***"),
    ]
    assert "98765432" not in str([sent.document, sent.report("file_errors")])


def test_reports_follow_the_projects_language(project, payments, submit):
    project.write("dqops.yaml", "language: es")
    [finding] = submit(payments=HEADER + "1,,,\n").report("payments_errors")
    assert finding["Rule Message"] == "Este campo es obligatorio."


@pytest.mark.parametrize(
    ("objects", "words"),
    [
        ({"cross": [field("a")]}, "none of them cross"),
        ({"../up": [field("a")]}, "file's name"),
        ({"file": [field("a b"), field("c", custom={"aliases": "A_B"})]}, "could not tell apart a b, c"),
        ({"file": [field("a", "integer", custom={"zeroPad": 3})]}, "zeroPad needs"),
        ({"file": [field("a", "number", custom={"decimal": "comma"})]}, "decimal must be one of"),
        ({"other": [field("a")]}, "has no object file"),
    ],
)
def test_a_contract_that_cannot_serve_is_refused_with_the_cause(contract, submit, objects, words):
    contract(**objects)
    sent = submit(file="a\n1\n")
    assert sent.exit_code == 2
    assert words in sent["error"]
