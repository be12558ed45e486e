import math
import random
from datetime import datetime, timedelta

import pytest

from dqops.quality.monitors.judge import judge
from dqops.quality.monitors.model import ROWS, Bucket, Metric, Monitor, Plan, Reading
from dqops.settings.monitors import Overrides

MONDAY = datetime.fromisoformat("2026-01-05")


def judge_days(days, last=1):
    """Return the oddities of each of the last days, given every day's readings."""
    buckets = [Bucket(MONDAY + timedelta(n), 1000, readings=readings) for n, readings in enumerate(days)]
    monitor = Monitor(Plan({}, "at", "day"), MONDAY, MONDAY, MONDAY, buckets=buckets)
    return [judge(monitor, bucket, Overrides()).oddities for bucket in buckets[-last:]]


MONTH = ([1000] * 6 + [100]) * 4
GROWING = [round(100 * 1.06**day) for day in range(45)]


@pytest.mark.parametrize(
    ("counts", "is_odd"),
    [
        ([*MONTH, *[1000] * 6, 100], False),
        ([*MONTH, 1000, 100], True),
        ([*MONTH, *[1000] * 6, 1000], True),
        ([1000] * 14 + [1001], False),
        ([1000] * 10 + [0] + [1000] * 10 + [0], True),
        (GROWING, False),
        ([*GROWING[:-1], GROWING[-15]], True),
    ],
)
def test_rows(counts, is_odd):
    [oddities] = judge_days([{ROWS: Reading(rows, rows, 1)} for rows in counts])
    assert bool(oddities) == is_odd


def test_300_noisy_columns_are_as_quiet_as_10():
    dice = random.Random(1)

    def alarms(columns):
        metrics = [Metric("level", f"c{n}") for n in range(columns)]
        days = [
            {metric: Reading(math.exp(0.1 * dice.expovariate(1) * dice.choice([-1, 1])), 1000) for metric in metrics}
            for _ in range(70)
        ]
        return sum(map(bool, judge_days(days, last=20)))

    assert alarms(300) <= alarms(10) + 1
