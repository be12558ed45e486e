"""Score how alike the values of two columns are, from 0 to 1. Names, types and null shares play no part."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from dqops.files.reader.names import ROW
from dqops.files.reader.notation import is_number_shape
from dqops.quality.profile.magnitude import Magnitude, blur
from dqops.quality.profile.model import ColumnProfile, Profile, Values, shape

MATCH = 0.7  # from this score on, the values themselves agree
COMPATIBLE = 0.3  # from this score on, they could be later values of the same thing

_SAME_FORM = 0.4  # the score of columns that share their form and nothing else
_CONTRADICTED = 0.2  # the highest score of columns whose values cannot be of the same thing
_NO_AGREEMENT = 0.2  # below this, values are looked at for a contradiction
_UNIQUE_SHARE = 0.9  # not 1, because the count of distinct values is an estimate
_ORDER_WEIGHT = 0.8  # any two lists of names spread over the alphabet in much the same way, so order counts for less
NUMBER, WORDS, CODE = "9", "a", "a9"


@dataclass(frozen=True)
class Traits:
    """What is compared of a column, worked out once for its many comparisons."""

    values: Values
    forms: Mapping[str, float]
    numbers: Sequence[float]
    magnitude: Magnitude | None
    recurring: bool
    """Whether a few values come up again and again, as with provinces."""
    unique: bool
    """Whether its values hardly repeat."""

    @property
    def counter(self) -> bool:
        """Whether it holds whole numbers that hardly repeat, as an id does."""
        return self.unique and self.magnitude is not None and self.magnitude.is_whole

    @property
    def form(self) -> str:
        return max(self.forms, key=self.forms.__getitem__)

    @property
    def moves_on(self) -> bool:
        """Whether each load is expected to bring other values: ids, codes, dates, or the year that a file covers."""
        is_one_number = self.form == NUMBER and self.values.distinct == 1
        return self.counter or self.form not in (NUMBER, WORDS) or is_one_number


def traits(column: ColumnProfile, rows: int | None) -> Traits | None:
    """The traits of a column, or None if it has no sampled values."""
    values = column.values
    if values is None or not values.shapes:
        return None
    forms: dict[str, float] = defaultdict(float)
    covered = sum(share for _, share in values.shapes) or 1
    for value_shape, share in values.shapes:
        forms[_form(value_shape)] += share / covered
    not_null = (rows or 0) * (1 - values.null_share)
    recurring = values.distinct * 3 <= not_null and sum(share for _, share in values.common) >= 0.5
    unique = values.distinct >= _UNIQUE_SHARE * not_null
    return Traits(values, forms, column.numbers, column.magnitude, recurring, unique)


def traits_of(profile: Profile) -> dict[str, Traits | None]:
    return {column.name: traits(column, profile.rows) for column in profile.columns if column.name != ROW}


def form_of(text: str) -> str:
    return _form(shape(text.strip()))


def similarity(a: Traits | None, b: Traits | None) -> float:
    if a is None or b is None:
        return 0.0
    same_form = _overlap(a.forms, b.forms)
    if not same_form:
        return 0.0
    agreement = _agreement(a, b)
    score = same_form * (_SAME_FORM + (1 - _SAME_FORM) * agreement)
    return min(score, _CONTRADICTED) if agreement < _NO_AGREEMENT and _are_contradictory(a, b) else score


def _agreement(a: Traits, b: Traits) -> float:
    if a.numbers and b.numbers:
        return max(0.0, 1 - 1.5 * _distance(a.numbers, b.numbers))
    if a.magnitude and b.magnitude:  # a sensitive column has only the bands of its numbers
        bands = ([blur(each) for each in side.deciles] for side in (a.magnitude, b.magnitude))
        return max(0.0, 1 - 1.5 * _distance(*bands))
    ours, theirs = dict(a.values.common), dict(b.values.common)
    shared = _overlap(ours, theirs) / max(min(sum(ours.values()), sum(theirs.values())), 0.5)
    # The order of a few recurring words says nothing, so only the words that both have count.
    unordered = (a.recurring and (b.recurring or b.unique)) or (b.recurring and a.unique)
    if unordered or not (a.values.quantiles and b.values.quantiles):
        return shared
    return max(shared, _ORDER_WEIGHT * (1 - 2 * _distance(a.values.quantiles, b.values.quantiles)))


def _are_contradictory(a: Traits, b: Traits) -> bool:
    """Whether the values differ by more than the passing of time explains."""
    if a.numbers and b.numbers:
        smaller, larger = sorted([max(map(abs, a.numbers)), max(map(abs, b.numbers))])
        return larger > 10 * smaller and not (a.counter and b.counter)
    return a.form == WORDS and (a.recurring or b.recurring) and bool(a.values.quantiles and b.values.quantiles)


def _distance(a: Sequence[Any], b: Sequence[Any]) -> float:
    """The Kolmogorov-Smirnov distance between two sorted samples."""
    return max(abs(bisect_right(a, value) / len(a) - bisect_right(b, value) / len(b)) for value in (*a, *b))


def _overlap(a: Mapping[str, float], b: Mapping[str, float]) -> float:
    return sum(min(share, b[key]) for key, share in a.items() if key in b)


@lru_cache(maxsize=4096)
def _form(shape: str) -> str:
    """Reduce a shape to what a column's values have in common: a number, a code, words, or else the shape itself."""
    if is_number_shape(shape):
        return NUMBER
    if "a" in shape:
        return CODE if "9" in shape and shape.count("a") < 3 else WORDS
    return shape
