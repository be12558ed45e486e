"""How large a column's numbers are: all that is needed to tell a new unit from growth."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Any, Self

MIN_DISTINCT = 5  # fewer values are codes, which have no unit
_BANDS = 25  # in each power of ten, so a band is 10% wide: a little finer than the test for a factor of exactly 10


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

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{**stored, "deciles": tuple(stored["deciles"])})

    def blurred(self) -> Self:
        """Return it with bands in place of numbers, as it may be stored for a sensitive column."""
        deciles, start = tuple(map(blur, self.deciles)), self.start and blur(self.start)
        return replace(self, deciles=deciles, spread=blur(self.spread), span=blur(self.span), start=start)


def blur(number: float) -> float:
    """Return the middle of the number's band. Ten times the number gives ten times the result."""
    if not number or not math.isfinite(number):
        return 0.0
    middle = (math.floor(math.log10(abs(number)) * _BANDS) + 0.5) / _BANDS
    return math.copysign(float(f"{10 ** min(middle, 308):.4g}"), number)


def measure_magnitude(numbers: Sequence[float]) -> Magnitude | None:
    """`numbers` are a column's minimum, deciles and maximum."""
    if len(numbers) < 3:
        return None
    low, *deciles, high = numbers
    is_even = abs(median(numbers) - (low + high) / 2) <= (high - low) / 6
    is_whole = all(number.is_integer() for number in numbers)
    return Magnitude(tuple(deciles), deciles[-1] - deciles[0], high - low, is_whole, low if is_even else None)
