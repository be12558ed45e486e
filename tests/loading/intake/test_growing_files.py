"""Added rows are found however a file is ordered, and whichever of its columns change in every row."""

import random

import pytest

from dqops.loading.intake.sweep import ingest_file

ORDERS = {
    "appended": lambda rows: rows,
    "newest first": lambda rows: rows[::-1],
    "by shop": lambda rows: sorted(rows, key=lambda row: row[1]),
    "by fee": lambda rows: sorted(rows, key=lambda row: row[2]),
    "shuffled": lambda rows: random.Random(len(rows)).sample(rows, len(rows)),
}


def sales(day, factor=1, rows=120):
    draw = random.Random(day)
    return [(day, f"s{draw.randrange(30)}", round(draw.uniform(20, 900) * factor, 2)) for _ in range(rows)]


def export(days, order, factor=1, *, stamped=False):
    """Write the file of so many days, in which the fees of the sixth are multiplied."""
    rows = ORDERS[order]([row for day in range(1, days + 1) for row in sales(day, factor if day == 6 else 1)])
    header, extra = ("n,exported,", f"{{}},2024-02-{days:02} 06:00,") if stamped else ("", "")
    lines = (f"{extra.format(n)}2024-01-{day:02},{shop},{fee:.2f}\n" for n, (day, shop, fee) in enumerate(rows, 1))
    return f"{header}day,shop,fee\n{''.join(lines)}"


@pytest.fixture
def send(project):
    def send(content):
        result = ingest_file(project.context(), "shop::sales", str(project.write("a.csv", content)))
        return result.reason.text() if result.status == "held" else result.status

    return send


@pytest.mark.parametrize("stamped", [False, True])
@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(("factor", "said"), [(100, "fee are about 100 times"), (0, "zero or blank: fee")])
def test_wrong_added_rows_are_held_until_they_are_corrected(send, order, stamped, factor, said):
    for days in (4, 5):
        assert send(export(days, order, stamped=stamped)) == "loaded"
    for days in (6, 9):
        assert said in send(export(days, order, factor, stamped=stamped))
    assert send(export(10, order, stamped=stamped)) == "loaded"


def test_added_rows_are_found_in_a_sample_of_the_top_of_a_large_file(send, monkeypatch):
    for module in ("stored_rows", "row_matching"):
        monkeypatch.setattr(f"dqops.quality.candidates.{module}.SEARCHED_ROWS", 500)
    monkeypatch.setattr("dqops.quality.candidates.row_matching.MAX_CELLS", 1500)
    send(export(5, "by shop"))
    assert "about 100 times" in send(export(6, "by shop", 100))
    assert send(export(6, "by shop")) == "loaded"


def with_refunds(days, settled, order, factor=1):
    """A refund is 0 and its date is empty until its day is settled. The weekday and the flag are 0 on day 14."""
    rows = ORDERS[order]([row for day in range(1, days + 1) for row in sales(day, factor if day == 15 else 1, 40)])
    lines = (
        f"{day},{day % 7},{int(day < 14)},{shop},{fee:.2f},{f'{fee / 9:.2f},{day + 1}' if day <= settled else '0,'}\n"
        for day, shop, fee in rows
    )
    return f"day,weekday,is_open,shop,fee,refund,paid\n{''.join(lines)}"


@pytest.mark.parametrize("order", ["appended", "by shop", "shuffled"])
def test_columns_that_are_filled_in_later_and_codes_of_zero_pass_and_hide_nothing(send, order):
    for days, settled in [(11, 10), (12, 11), (13, 11), (14, 11)]:
        assert send(with_refunds(days, settled, order)) == "loaded"
    assert "fee are about 100 times" in send(with_refunds(15, 14, order, 100))
    assert send(with_refunds(15, 14, order)) == "loaded"


@pytest.mark.parametrize("order", ["appended", "by shop"])
def test_added_rows_that_were_published_are_usual(project, send, order):
    send(export(5, order))
    send(export(6, order, 0))
    project.json("hold", "publish", 1)
    more = "".join(f"2024-01-07,s{n},0.00\n" for n in range(30))
    header, *lines = (export(6, order, 0) + more).splitlines(keepends=True)
    lines.sort(key=lambda line: line.split(",")[order == "by shop"])
    assert send(header + "".join(lines)) == "loaded"


def test_a_doubled_file_is_held_and_is_no_baseline(send):
    for days in range(1, 6):
        assert send(export(days, "appended")) == "loaded"
    doubled = export(5, "appended") + export(6, "appended").partition("\n")[2]
    assert "from 600 to 1,320, and most are there 2 times" in send(doubled)
    assert send(export(7, "appended")) == send(export(20, "appended")) == "loaded"


def test_a_file_whose_rows_have_always_repeated_may_grow(send):
    for days in (1, 2, 4):
        assert send(export(days, "appended") + export(days, "appended").partition("\n")[2] * 2) == "loaded"


def numbered(days, order, wrong=None, *, dated=True, rows=120):
    """Write the file of these days, with ids. `wrong` has the factor of a day's fees."""
    sold = [
        (*row, day * 10_000 + n) for day in days for n, row in enumerate(sales(day, (wrong or {}).get(day, 1), rows))
    ]
    lines = (
        f"{n},{f'2024-01-{day:02}' if dated else ''},{shop},{fee:.2f}\n" for day, shop, fee, n in ORDERS[order](sold)
    )
    return f"id,day,shop,fee\n{''.join(lines)}"


FAULTS = [(100, "fee are about 100 times"), (0, "zero or blank: fee")]


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize(("order", "rows"), [*((order, 120) for order in ORDERS), ("appended", 3000)])
def test_each_day_of_a_file_that_catches_up_is_judged_alone(send, order, rows, dated):
    def send_days(last, wrong=None):
        return send(numbered(range(11, last + 1), order, wrong, dated=dated, rows=rows))

    assert send_days(14) == send_days(15) == "loaded"
    for day, (factor, said) in zip((18, 17), FAULTS, strict=True):
        assert said in send_days(18, {day: factor})
    assert send_days(18) == send_days(25) == "loaded"


@pytest.mark.parametrize("order", ["appended", "by shop"])
def test_a_day_may_be_zero_if_earlier_ones_were(send, order):
    sundays = dict.fromkeys(range(3, 29, 7), 0)
    for last in (14, 21, 28):
        assert send(numbered(range(1, last + 1), order, sundays)) == "loaded"


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize(("order", "rows"), [*((order, 120) for order in ORDERS), ("newest first", 3000)])
def test_the_rows_that_a_rolling_file_adds_are_judged(send, order, rows, dated):
    def send_week(last, wrong=None):
        return send(numbered(range(last - 6, last + 1), order, wrong, dated=dated, rows=rows))

    assert send_week(17) == send_week(18) == "loaded"
    for last, (factor, said) in zip((19, 20), FAULTS, strict=True):
        assert said in send_week(last, {19: factor})
    assert send_week(20) == send_week(21) == "loaded"


@pytest.mark.parametrize("order", ["appended", "by shop", "shuffled"])
def test_a_rolling_file_may_fill_in_a_column_later(send, order):
    for last in range(11, 15):
        header, *lines = with_refunds(last, last - 1, order).splitlines(keepends=True)
        assert send(header + "".join(line for line in lines if int(line.partition(",")[0]) > last - 7)) == "loaded"


@pytest.mark.parametrize("first", [0, 300, 570])
def test_rows_that_are_updated_to_zero_are_not_added_ones(send, first):
    for paid in ((), range(first, first + 30)):
        lines = (f"{n},{shop},{0 if n in paid else fee}\n" for n, (_, shop, fee) in enumerate(sales(1, rows=600)))
        assert send(f"id,shop,owed\n{''.join(lines)}") == "loaded"


@pytest.mark.parametrize(("order", "rows"), [*((order, 120) for order in ORDERS), ("appended", 3000)])
def test_a_day_that_is_there_twice_is_held(send, order, rows):
    for last in (16, 17):
        assert send(numbered(range(10, last), order, rows=rows)) == "loaded"
    for added in ([16], [17, 17], [16, 17], [17, 17, 18]):
        assert "copies of other rows" in send(numbered([*range(10, 17), *added], order, rows=rows))
    assert send(numbered(range(10, 19), order, rows=rows)) == "loaded"


@pytest.mark.parametrize("order", ["appended", "by shop"])
def test_added_rows_may_be_equal_by_chance(send, order):
    for last in range(4, 8):
        rows = ORDERS[order]([row for day in range(last) for row in sales(day)])
        lines = (f"2024-01-0{day + 1},{shop},{fee // 300}\n" for day, shop, fee in rows)
        assert send(f"day,shop,size\n{''.join(lines)}") == "loaded"
