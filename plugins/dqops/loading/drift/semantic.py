"""The same column, but its values changed unit or format."""

import math
import re
from collections import defaultdict
from statistics import median

from dqops.loading.drift.similarity import numbers_of
from dqops.quality.profile.model import ColumnProfile, Values

MIN_DISTINCT = 5
_DATE = re.compile(r"(\d{1,4})[-/.](\d{1,2})[-/.](\d{2,4})(?:[ T].*)?")


def rescaled(before: ColumnProfile, after: ColumnProfile) -> float | None:
    """The factor by which all of the column's numbers were multiplied, if it is too large to be growth."""
    old, new = numbers_of(before), numbers_of(after)
    if not (before.values and after.values and old and len(old) == len(new)):
        return None
    # The bounds are left out: one outlier moves them.
    pairs = [(a, b) for a, b in zip(old[1:-1], new[1:-1], strict=True) if a * b > 0]
    if len(pairs) < 3 or 0.12 < (ratio := median(b / a for a, b in pairs)) < 8:
        return None
    power = math.log10(ratio)
    scatter = median(abs(math.log10(b / a) - power) for a, b in pairs)
    by_ten = abs(abs(power) - 1) < 0.05 and scatter < 0.05
    if min(before.values.distinct, after.values.distinct) < MIN_DISTINCT or not (by_ten or abs(power) >= 1.5):
        return None
    # Ids that count on grow without spreading, and those of a table that grew are as many more as they are larger.
    old_spread, new_spread = old[-2] - old[1], new[-2] - new[1]
    if not (old_spread and new_spread) or abs(math.log10(new_spread / old_spread) - power) > abs(power) / 2:
        return None
    if abs(math.log10(after.values.distinct / before.values.distinct) - power) < abs(power) / 4 and _dense(before):
        return None
    return float(10.0 ** round(power) if abs(power - round(power)) < 0.3 else f"{ratio:.2g}")


def reformatted(before: ColumnProfile, after: ColumnProfile) -> tuple[str, str] | None:
    """How values were written and how they are now, such as `9.9` and `9,9`, or `dmy` and `mdy`."""
    if not (before.values and after.values) or after.category != "S":
        return None
    old, new = _formats(before.values), _formats(after.values)
    if not (old and new):
        return None
    gone = {form: share for form, share in old.items() if form not in new}
    came = {form: share for form, share in new.items() if form not in old}
    if min(sum(gone.values()), sum(came.values())) >= 0.25:
        was, now = max(gone, key=gone.__getitem__), max(came, key=came.__getitem__)
        return None if {was, now} == {"9", "9.9"} else (was, now)  # 5 and 5.0 are one number
    was_order, order = _date_order(before.values), _date_order(after.values)
    return (was_order, order) if was_order and order and was_order != order else None


def _dense(column: ColumnProfile) -> bool:
    numbers = numbers_of(column)
    assert column.values
    return all(number.is_integer() for number in numbers) and numbers[-1] - numbers[0] <= 3 * column.values.distinct


def _formats(values: Values) -> dict[str, float]:
    """The shapes of a column of numbers or dates. Words and codes have no format to change."""
    formats: dict[str, float] = defaultdict(float)
    for shape, share in values.shapes:
        if "9" in shape and not shape.startswith("a") and shape.count("a") < 2:
            formats[shape.strip().lstrip("-")] += share
    return formats if sum(formats.values()) >= 0.8 else {}


def _date_order(values: Values) -> str | None:
    """None unless the values prove it."""
    if not _DATE.fullmatch(values.quantiles[0] if values.quantiles else ""):
        return None
    dates = filter(None, map(_DATE.fullmatch, (*values.quantiles, *(text for text, _ in values.common))))
    orders = {_order(date[1], date[2]) for date in dates} - {None}
    return orders.pop() if len(orders) == 1 else None


def _order(first: str, second: str) -> str | None:
    if len(first) == 4:
        return "ymd"
    return "dmy" if int(first) > 12 else "mdy" if int(second) > 12 else None
