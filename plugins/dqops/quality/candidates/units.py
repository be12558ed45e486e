"""Tell whether two sets of rows give a column in different units."""

import math
from collections.abc import Sequence
from statistics import median

from dqops.quality.profile.model import ColumnProfile

MIN_DISTINCT = 5  # fewer values are codes, which have no unit
# How far from a power of ten a factor may be, in powers of ten. Data may really be ten times larger.
TENFOLD_TOLERANCE, LARGER_TOLERANCE = 0.05, 0.25


def find_unit_change(
    old: Sequence[float], new: Sequence[float], tenfold: float = TENFOLD_TOLERANCE, larger: float = LARGER_TOLERANCE
) -> int | None:
    """Return the power of ten by which both the deciles and their spread differ. Ids count on without spreading."""
    pairs = list(zip(old[1:-1], new[1:-1], strict=False))
    powers = [math.log10(now / was) for was, now in pairs if was * now > 0]
    if len(powers) < 3 or old[-2] == old[1] or new[-2] == new[1]:
        return None
    level, spread = median(powers), math.log10((new[-2] - new[1]) / (old[-2] - old[1]))
    power = round(level)
    tolerance = tenfold if abs(power) == 1 else larger
    return power if abs(level - power) < tolerance and abs(spread - power) < 2 * tolerance else None


def deciles_of(column: ColumnProfile) -> Sequence[float]:
    """Return the deciles of a column of amounts. Codes, and whole numbers that merely count the rows, have none."""
    values = column.values
    if values is None or values.distinct < MIN_DISTINCT or not (numbers := _read_deciles(column)):
        return ()
    is_dense = all(number.is_integer() for number in numbers) and numbers[-1] - numbers[0] <= 1.5 * values.distinct
    return () if is_dense and not values.common[1:] else numbers


def has_amounts(column: ColumnProfile) -> bool:
    """Whether a column has numbers that a 0 would be the loss of. A flag, or a code of the whole delivery, has none."""
    numbers = set(_read_deciles(column)) - {0}
    return len(numbers) > 1 or not all(number.is_integer() for number in numbers)


def _read_deciles(column: ColumnProfile) -> Sequence[float]:
    if (values := column.values) is None:
        return ()
    try:
        numbers = [float(text) for text in values.quantiles] if column.category == "N" else values.numbers
    except ValueError:  # money prints with its currency
        return ()
    return numbers if all(map(math.isfinite, numbers)) else ()
