"""The US DATA Act broker's own test files give the findings that its rules give."""

import csv
from decimal import Decimal

import pytest

ACCOUNT = [
    "allocation_transfer_agency",
    "agency_identifier",
    "beginning_period_of_availa",
    "ending_period_of_availabil",
    "availability_type_code",
    "main_account_code",
    "sub_account_code",
]
ALIASES = {
    "deobligations_recoveries_r_cpe": ["deobligationsrecoveriesrefundsbytas_cpe"],
    "total_budgetary_resources_cpe": ["budgetauthorityavailableamounttotal_cpe"],
}
SAME_ACCOUNT = " and ".join(f"coalesce(a.{name}, '') = coalesce(b.{name}, '')" for name in ACCOUNT)
DEOBLIGATED = " + ".join(f"ussgl{number}_downward_adjus_cpe" for number in (487100, 487200, 497100, 497200))


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def properties(path):
    for row in table(path):
        custom = {"maxLength": int(row["field_length"]), "aliases": ALIASES.get(row["fieldname_short"], [])}
        custom |= {"zeroPad": int(row["field_length"])} if row["padded_flag"] == "TRUE" else {}
        yield {
            "name": row["gsdmname"],
            "physicalName": row["fieldname_short"],
            "logicalType": "number" if row["data_type"] == "float" else "string",
            "required": row["required"] == "TRUE",
            "customProperties": [{"property": name, "value": value} for name, value in custom.items()],
        }


def rule(label, query, severity="error"):
    form = {"type": "custom", "engine": "dqops", "implementation": {"failing_rows": query}}
    return {"name": label, "severity": severity, **form}  # the standard allows no point in an id


def equals(label, left, *parts):
    gap = " - ".join(f"coalesce({name}, 0)" for name in (left, *parts))
    return rule(label, f"select row_number, {gap} as difference from {{object}} where {gap} <> 0")


def sums_to(label, left, right):
    gap = f"a.{left} - sum({right})"
    joined = f"{{a}} as a join {{b}} as b on {SAME_ACCOUNT} and b.prior_year_adjustment = 'X'"
    query = f"select a.row_number, {gap} as difference from {joined} group by a.row_number, a.{left} having {gap} <> 0"
    return rule(label, query, "warning")


RULES = [
    equals(
        "A3",
        "other_budgetary_resources_cpe",
        "contract_authority_amount_cpe",
        "borrowing_authority_amount_cpe",
        "spending_authority_from_of_cpe",
    ),
    equals("A4", "status_of_budgetary_resour_cpe", "obligations_incurred_total_cpe", "unobligated_balance_cpe"),
    equals("A24", "status_of_budgetary_resour_cpe", "total_budgetary_resources_cpe"),
    {"id": "A32", "metric": "duplicateValues", "arguments": {"properties": ACCOUNT}, "mustBe": 0},
    rule("A30.1", f"select row_number from {{a}} as a where not exists (select from {{b}} as b where {SAME_ACCOUNT})"),
    sums_to("A18", "gross_outlay_amount_by_tas_cpe", "gross_outlay_amount_by_pro_cpe"),
    sums_to("A19", "obligations_incurred_total_cpe", "-obligations_incurred_by_pr_cpe"),
    sums_to("A35", "deobligations_recoveries_r_cpe", DEOBLIGATED),
]


@pytest.fixture
def broker(shared, project, contract):
    folder = shared / "data" / "broker"
    a, b = (list(properties(folder / "schemas" / f"{name}Fields.csv")) for name in ("approp", "programActivity"))
    contract(custom={"crossFileGate": False}, a={"properties": a, "quality": RULES}, b=b)
    project.write("dqops.yaml", "submissions: {length: error}")
    return folder


def findings(sent, name):
    return sorted(
        (row, label, "" if label[0] == "A" else field, severity, difference and Decimal(difference))
        for severity in ("error", "warning")
        for row, label, field, difference in sent.found(f"{name}_{severity}s", "Field Name", "Difference")
    )


def expected(broker, file):
    return sorted(
        (int(row["row_number"]), row["kind"].rpartition("_")[2], row["field"], row["severity"], amount(row))
        for row in table(broker / "expected_findings.csv")
        if row["file"] == file and not row["kind"].startswith("B")  # file B's own rules are not written out here
    )


def amount(row):
    return row["difference"] and Decimal(row["difference"])


@pytest.mark.parametrize("name", ["Valid", "HeaderError", "TypeError", "LengthError"])
def test_one_file(broker, submit, name):
    sent = submit(a=broker / "inputs" / f"approp{name}.csv")
    assert findings(sent, "a") == expected(broker, f"approp{name}.csv")
    assert sent.job("a")["rows"] == (0 if name == "HeaderError" else 10)


def test_two_files(broker, submit):
    sent = submit(a=broker / "inputs" / "cross_file_A.csv", b=broker / "inputs" / "cross_file_B.csv")
    assert findings(sent, "a") == expected(broker, "cross_file_A.csv")
    assert findings(sent, "b") == expected(broker, "cross_file_B.csv")
    assert findings(sent, "cross") == [
        (int(row["source_row_number"]), row["rule"], "", row["severity"], amount(row))
        for row in table(broker / "expected_cross_file.csv")
    ]
