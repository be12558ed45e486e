from datetime import UTC, datetime, timedelta

import pytest

from dqops.quality.candidates.history_checks import Delivery, check_against_history
from dqops.settings import Checks


def check(sizes, first_rows=None, start=datetime(2025, 3, 5, tzinfo=UTC), overruled=()):
    *published, candidate = [
        Delivery(start + timedelta(days=n), rows, {}, n in overruled, first_rows and first_rows[n])
        for n, rows in enumerate(sizes)
    ]
    return [reason.key for reason in check_against_history(candidate, published, Checks())]


@pytest.mark.parametrize(
    ("sizes", "reasons"),
    [
        ([10_000, 100], ["collapsed"]),
        ([3, 0], ["collapsed"]),
        ([8, 2], []),
        ([1000, 700], []),
        ([1000, 9000], []),
        ([1000, 550, 1100, 600, 900, 250], []),
        ([1000, 550, 1100, 600, 900, 50], ["collapsed"]),
        ([500, 1500, 500, 130], ["collapsed"]),
        ([500, 1500, 1500, 1500, 500, 510, 200], ["collapsed"]),
        ([500, 1000, 490, 1500, 505, 200], ["collapsed"]),
        ([500, 1500, 500, 400], []),
        ([1000, 1100, 1200, 1300, 1400, 1200], ["shrank"]),
        ([10_000, 10_100, 10_200, 100], ["collapsed"]),
    ],
)
def test_the_limit_on_rows_follows_the_history(sizes, reasons):
    assert check(sizes) == reasons


def test_a_month_to_date_file_may_restart_but_not_be_cut():
    month = [100 * day for day in range(1, 32)]
    assert check([*month, 100], start=datetime(2025, 3, 2, tzinfo=UTC)) == []
    assert check([*month, *month[:20], 1000], start=datetime(2025, 3, 2, tzinfo=UTC)) == ["shrank"]
    assert check([*month, 100], "a" * 31 + "b") == []
    assert check([*month, 100], "a" * 32, start=datetime(2025, 3, 2, tzinfo=UTC)) == ["collapsed"]
    assert check([*month, *month[:20], 1000], "a" * 31 + "b" * 21) == ["shrank"]


def test_a_dip_that_was_published_is_usual_on_its_weekday_alone():
    week = [1000, 990, 1010, 200, 1000, 1005, 995]
    assert check([*week, *week[:4]], overruled=[3]) == []
    assert check([*week, 200], overruled=[3]) == ["collapsed"]


@pytest.mark.parametrize(("rows", "before", "held"), [(500, 0.1, True), (500, 0.8, False), (2, 0.3, False)])
def test_an_emptied_column_is_held_unless_it_is_sparse_or_the_rows_are_few(rows, before, held):
    at = datetime(2025, 3, 5, tzinfo=UTC)
    reasons = check_against_history(Delivery(at, rows, {"a": 1.0}), [Delivery(at, rows, {"a": before})], Checks())
    assert bool(reasons) == held
