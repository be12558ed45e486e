"""Split added rows into the deliveries that they would have come in. Half of two days' rows would not show a fault."""

import re
from collections import defaultdict
from collections.abc import Sequence

from dqops.quality.monitors.derived import MIN_ROWS
from dqops.quality.profile.sample import Row

MAX_STRETCHES = 31  # the newest
STRAY_DATE = 0.1  # of the fullest date's rows; fewer came late or early, and are not typical of a day
_DATE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d|\d\d?[-/. ](?:\d\d?|[A-Za-z]{3})[-/. ]\d{4}")


def split_stretches(rows: Sequence[Row], deliveries: float, *, newest_first: bool) -> list[Sequence[Row]]:
    """Split rows by their date. Without one, they are cut by their order or a serial number, if they have either.

    Those cuts are half a delivery apart, so that some stretch lies within a delivery wherever that begins.
    """
    if stretches := split_by_date(rows):
        return stretches[:MAX_STRETCHES]
    ordered = rows if newest_first else _sort_by_serial(rows)
    size = max(MIN_ROWS, round(len(rows) / deliveries / 2))
    return [ordered[start : start + size] for start in range(0, len(ordered) - size + 1, size)][:MAX_STRETCHES]


def split_by_date(rows: Sequence[Row]) -> list[Sequence[Row]]:
    """Group the rows by the column that has the fewest dates, and more than one. Of ISO dates, the latest is first."""
    columns = [dates for cells in zip(*rows, strict=True) if len(set(dates := _read_dates(cells))) > 1]
    if not columns:
        return []
    groups = defaultdict(list)
    for date, row in zip(min(columns, key=lambda dates: len(set(dates))), rows, strict=True):
        groups[date].append(row)
    fewest = max(MIN_ROWS, STRAY_DATE * max(map(len, groups.values())))
    return [groups[date] for date in sorted(groups, reverse=True) if len(groups[date]) >= fewest]


def _read_dates(cells: Sequence[str | None]) -> list[str]:
    """Return the date that each cell begins with, or none unless all have one."""
    dates = []
    for cell in cells:
        if not (found := _DATE.match(cell or "")):
            return []
        dates.append(found[0])
    return dates


def _sort_by_serial(rows: Sequence[Row]) -> list[Row]:
    """Sort by the first column of whole numbers that count the rows, the highest first. Without one, return no rows."""
    for cells in zip(*rows, strict=True):
        if all(cell and cell.isdecimal() for cell in cells) and len(set(cells)) == len(rows):
            ordered = sorted(zip(map(int, cells), rows, strict=True), reverse=True)
            if ordered[0][0] < 2 * ordered[-1][0] + len(rows):  # amounts lie further apart
                return [row for _, row in ordered]
    return []
