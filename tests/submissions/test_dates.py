"""A date's `format` decides how it is read, and what is refused."""

from datetime import date

import pytest
from openpyxl import Workbook


def dated(pattern, kind="date"):
    return [{"name": "id"}, {"name": "day", "logicalType": kind, "logicalTypeOptions": {"format": pattern}}]


def staged(db, sent):
    db.execute("set timezone = 'UTC'")
    return [day for (day,) in db.execute(f"select day::text from {sent.job('days')['staging_table']} order by id")]


@pytest.mark.parametrize(
    ("pattern", "kind", "good", "read", "bad"),
    [
        ("yyyyMMdd", "date", "20240131", "2024-01-31", ["31 Jan 2024", "2024-01-31", "20230229"]),
        ("yyyy-dd-MM", "date", "2024-03-04", "2024-04-03", ["2024-01-31"]),
        ("yyyy-MM-dd", "date", "2024-03-04", "2024-03-04", ["31/01/2024"]),
        ("d MMM yy h:mm a", "date", "3 Feb 24 1:05 PM", "2024-02-03 13:05:00+00", ["3 Feb 24"]),
        ("dd.MM.yyyy HH:mm:ss.SSSZ", "timestamp", "03.02.2024 01:00:00.250-0300", "2024-02-03 04:00:00.25+00", ["x"]),
        ("HHmm", "time", "0930", "09:30:00", ["09:30:00", "2400"]),
    ],
)
def test_a_format_is_run(db, contract, submit, pattern, kind, good, read, bad):
    contract(days=dated(pattern, kind))
    sent = submit(days="id,day\n" + "".join(f"{n},{day}\n" for n, day in enumerate([good, "", *bad])))
    found = sent.found("days_errors", "Value Provided", "Expected Value")
    assert found == [(row, "type", day, pattern) for row, day in enumerate(bad, start=4)]
    assert staged(db, sent) == [read, None]


def test_a_workbooks_date_cells_have_no_format_to_break(db, contract, submit, tmp_path):
    contract(days=dated("dd/MM/yyyy"))
    book = Workbook()
    for row in (["id", "day"], [1, date(2024, 3, 4)], [2, "05/03/2024"], [3, "5 Mar 2024"]):
        book.active.append(row)
    book.save(tmp_path / "days.xlsx")
    sent = submit(days=tmp_path / "days.xlsx")
    assert (staged(db, sent), sent.found("days_errors")) == (["2024-03-04", "2024-03-05"], [(4, "type")])
