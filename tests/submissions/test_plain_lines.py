"""Lines whose values are plain go to COPY unsplit. That must change nothing but the time."""

import csv
import io
import random

import pytest

from dqops.files.reader import delimited

VALUES = {
    "integer": (["7", "-12", "0", ""], ["007", "-0", "1.5", "x", "+3", "9" * 19]),
    "number": (["1.50", "-0.25", "3", ""], ["1E3", "$4.50", "(2.50)", ".5", "1.2.3"]),
    "date": (["2024-01-31", "2023-02-28", ""], ["2024-02-29", "2023-02-29", "2024-04-31", "2024-13-01", "20240131"]),
    "timestamp": (["2024-01-31 23:59:59", ""], ["2024-01-31 24:61:00", "2024-01-31T10:00:00Z", "2024-06-31 10:00:00"]),
    "boolean": (["true", "false", ""], ["TRUE", "yes", "maybe"]),
    "time": (["23:59:59", ""], ["25:00:00", "1:05 pm"]),
    "string": (["a b", "año", "", "\\N"], ['say "hi"', "a,b;c", "far too long", "\\."]),
}


@pytest.mark.parametrize(
    ("separator", "quoting"), [(",", csv.QUOTE_MINIMAL), (";", csv.QUOTE_ALL), ("\t", csv.QUOTE_MINIMAL)]
)
def test_reports_and_staged_rows_are_those_of_reading_row_by_row(contract, submit, db, monkeypatch, separator, quoting):
    chance, file = random.Random(separator), io.StringIO()
    rows = [[chance.choice(kinds[chance.random() < 0.03]) for kinds in VALUES.values()] for _ in range(3000)]
    csv.writer(file, delimiter=separator, quoting=quoting).writerows([list(VALUES), *filter(any, rows)])
    options = {"string": {"logicalTypeOptions": {"maxLength": 9}}, "integer": {"required": True}}
    contract(t=[{"name": kind, "logicalType": kind, **options.get(kind, {})} for kind in reversed(VALUES)])

    def outcome(smallest_unsplit_block):
        monkeypatch.setattr(delimited, "BLOCK_CHARS", 12_000)
        monkeypatch.setattr(delimited, "SMALL_BLOCK_CHARS", smallest_unsplit_block)
        sent = submit(t=file.getvalue())
        job = sent.job("t")
        staged = db.execute(f"select t::text from {job['staging_table']} as t order by row_number").fetchall()
        found = [sorted(sent.found(report, "Field Name", "Value Provided")) for report in ("t_errors", "t_warnings")]
        return job["rows"], job["staged_rows"], staged, found

    fast = outcome(0)
    assert fast == outcome(10**9)
    assert 2000 < fast[1] < fast[0]
