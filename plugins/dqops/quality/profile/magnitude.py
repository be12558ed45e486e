"""How large a column's numbers are: all that is needed to tell a new unit from growth."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median


@dataclass(frozen=True)
class Magnitude:
    deciles: tuple[float, ...]
    """Without the minimum and the maximum, because one outlier moves them."""
    spread: float
    """From the first decile to the last."""
    span: float
    """From the minimum to the maximum."""
    is_whole: bool
    start: float | None
    """The number from which they rise evenly, if they do, as ids with gaps and running totals do."""


def measure_magnitude(numbers: Sequence[float]) -> Magnitude | None:
    """`numbers` are a column's minimum, deciles and maximum."""
    if len(numbers) < 3:
        return None
    low, *deciles, high = numbers
    is_even = abs(median(numbers) - (low + high) / 2) <= (high - low) / 6
    is_whole = all(number.is_integer() for number in numbers)
    return Magnitude(tuple(deciles), deciles[-1] - deciles[0], high - low, is_whole, low if is_even else None)
