"""Detect that a column's values changed their unit or their format."""

import math
from collections import defaultdict
from statistics import median

from dqops.quality.profile.magnitude import MIN_DISTINCT, Magnitude
from dqops.quality.profile.model import ColumnProfile

_MIN_DECILES = 3  # a median of fewer ratios proves nothing
_TENFOLD_TOLERANCE = 0.05  # in powers of ten; data may really grow tenfold, so that factor must be almost exact
_SURE_POWER = 1.5  # from about 30 times on, a factor need not be exact
_ROUNDING_TOLERANCE = 0.3  # a factor this near to a power of ten is reported as that power
_DECILES_OFF, _DECILES_OFF_IN_TEXT = 1, 4  # statistics sort text as text, so they tell little of the numbers in it
_ALIKE_WITHIN = 3  # times that one decile's ratio may exceed another's
_MIN_FORMATTED_SHARE = 0.8  # of values that are numbers or dates, for the column to have a format
_MIN_CHANGED_SHARE = 0.25  # less may be a few stray values


def find_scale_change(before: ColumnProfile, after: ColumnProfile) -> float | None:
    """The factor by which all of the column's numbers were multiplied, if it is too large to be growth."""
    if not (has_unit(before) and has_unit(after) and (ratios := _decile_ratios(before, after))):
        return None
    old, new = before.magnitude, after.magnitude
    assert old and new and before.values and after.values
    factor = median(ratios)
    power = math.log10(factor)
    scatter = median(abs(math.log10(ratio) - power) for ratio in ratios)
    is_tenfold = max(abs(abs(power) - 1), scatter) < _TENFOLD_TOLERANCE
    if not is_tenfold and abs(power) < _SURE_POWER:
        return None
    # A new unit scales the spread too. Ids that count on get larger without spreading.
    if abs(math.log10(new.spread / old.spread) - power) > abs(power) / 2:
        return None
    # The ids of a table that grew or was cut do spread, but their count grows by the same factor.
    count_power = math.log10(after.values.distinct / before.values.distinct)
    is_dense = old.is_whole and old.span <= 3 * before.values.distinct
    if (is_dense or _count_on_from_one_start(old, new)) and abs(count_power - power) < abs(power) / 4:
        return None
    return float(10.0 ** round(power) if abs(power - round(power)) < _ROUNDING_TOLERANCE else f"{factor:.2g}")


def has_unit(column: ColumnProfile) -> bool:
    """Whether it has enough different numbers, other than zero, for a change of unit to show."""
    if not (column.values and column.values.distinct >= MIN_DISTINCT and (magnitude := column.magnitude)):
        return False
    return magnitude.spread > 0 and sum(map(bool, magnitude.deciles)) >= _MIN_DECILES


def is_spread_alike(before: ColumnProfile, after: ColumnProfile) -> bool:
    """Whether one column's numbers are roughly the other's times some factor."""
    if not (has_unit(before) and has_unit(after) and (ratios := _decile_ratios(before, after))):
        return False
    expected = max(len(_decile_ratios(each, each)) for each in (before, after))
    return len(ratios) >= expected - _DECILES_OFF and max(ratios) <= _ALIKE_WITHIN * min(ratios)


def _count_on_from_one_start(old: Magnitude, new: Magnitude) -> bool:
    if old.start is None or new.start is None:
        return False
    return abs(old.start - new.start) <= min(old.span, new.span) / 20


def find_scale_of_copy(before: ColumnProfile, after: ColumnProfile) -> float | None:
    """The power of ten that turns one column's numbers into another's. Their names differ, so it must fit closely."""
    factor = find_scale_change(before, after)
    if factor is None or not math.log10(factor).is_integer():
        return None
    ratios = _decile_ratios(before, after)
    return factor if median(abs(math.log10(ratio / factor)) for ratio in ratios) < 2 * _TENFOLD_TOLERANCE else None


def has_moved(before: ColumnProfile, after: ColumnProfile, *, is_rough: bool = False) -> bool:
    """Whether the numbers have grown or shrunk so far that the earlier ones would misjudge a later change of unit.

    `is_rough` says that one side is from statistics, whose deciles may be some places off.
    """
    if has_unit(after) and not has_unit(before) and before.earlier:
        return True
    ratios = _decile_ratios(before, after)
    if not ratios or abs(math.log10(median(ratios))) <= _TENFOLD_TOLERANCE:
        return False
    if not is_rough:
        return True
    assert before.magnitude and after.magnitude
    old, new = before.magnitude.deciles, after.magnitude.deciles
    middle, off = len(old) // 2, _DECILES_OFF if after.category == "N" else _DECILES_OFF_IN_TEXT
    return not any(
        a[max(middle - off, 0)] <= b[middle] <= a[min(middle + off, len(a) - 1)] for a, b in ((old, new), (new, old))
    )


def _decile_ratios(before: ColumnProfile, after: ColumnProfile) -> list[float]:
    """Divide each new decile by the old."""
    old, new = before.magnitude, after.magnitude
    if not (old and new) or len(old.deciles) != len(new.deciles):
        return []
    ratios = [now / was for was, now in zip(old.deciles, new.deciles, strict=True) if was * now > 0]
    return ratios if len(ratios) >= _MIN_DECILES else []


def find_format_change(before: ColumnProfile, after: ColumnProfile) -> tuple[str, str] | None:
    """How values were written and how they are now, such as `9.9` and `9,9`, or `dmy` and `mdy`."""
    if after.category != "S":
        return None
    old, new = formats_of(before), formats_of(after)
    if not (old and new):
        return None
    removed = {form: share for form, share in old.items() if form not in new}
    added = {form: share for form, share in new.items() if form not in old}
    if min(sum(removed.values()), sum(added.values())) >= _MIN_CHANGED_SHARE:
        was, now = max(removed, key=removed.__getitem__), max(added, key=added.__getitem__)
        return None if {was, now} == {"9", "9.9"} else (was, now)  # 5 and 5.0 are one number
    old_order, new_order = before.date_order, after.date_order
    return (old_order, new_order) if old_order and new_order and old_order != new_order else None


def formats_of(column: ColumnProfile) -> dict[str, float]:
    """The share of each shape in a column of numbers or dates. Words and codes have no format to change."""
    formats: dict[str, float] = defaultdict(float)
    for shape, share in column.values.shapes if column.values else ():
        if "9" in shape and not shape.startswith("a") and shape.count("a") < 2:
            formats[shape.strip().lstrip("-")] += share
    return formats if sum(formats.values()) >= _MIN_FORMATTED_SHARE else {}
