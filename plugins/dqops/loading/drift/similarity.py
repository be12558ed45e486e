"""How alike the values of two columns are, from 0 to 1. Names, types and null shares play no part."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from dqops.files.reader.names import ROW
from dqops.quality.profile.model import NUMBER_SHAPE, ColumnProfile, Profile, Values, shape

MATCH = 0.7
"""From here on, the values themselves agree."""
COMPATIBLE = 0.3
"""From here on, they could be later values of the same thing."""

_SAME_FORM = 0.4
_CONTRADICTED = 0.2
NUMBER, WORDS, CODE = "9", "a", "a9"


@dataclass(frozen=True)
class Traits:
    """A column's values, made ready to be compared with many others."""

    values: Values
    forms: Mapping[str, float]
    numbers: Sequence[float]
    recurring: bool
    """Whether a few values come up again and again, as with provinces."""
    unique: bool
    """Whether its values hardly repeat."""

    @property
    def counter(self) -> bool:
        """Whether it holds whole numbers that hardly repeat, as an id does."""
        return self.unique and bool(self.numbers) and all(number.is_integer() for number in self.numbers)

    @property
    def form(self) -> str:
        return max(self.forms, key=self.forms.__getitem__)

    @property
    def moves_on(self) -> bool:
        """Whether each load is expected to bring other values: ids, codes, dates, or the year that a file covers."""
        return self.counter or self.form not in (NUMBER, WORDS) or (self.form == NUMBER and self.values.distinct == 1)


def traits(column: ColumnProfile, rows: int | None) -> Traits | None:
    """None for a column without sampled values."""
    values = column.values
    if values is None or not values.shapes:
        return None
    forms: dict[str, float] = defaultdict(float)
    covered = sum(share for _, share in values.shapes) or 1
    for each, share in values.shapes:
        forms[_form(each)] += share / covered
    filled = (rows or 0) * (1 - values.null_share)
    recurring = values.distinct * 3 <= filled and sum(share for _, share in values.common) >= 0.5
    return Traits(values, forms, numbers_of(column), recurring, unique=values.distinct >= 0.9 * filled)


def traits_of(profile: Profile) -> dict[str, Traits | None]:
    return {column.name: traits(column, profile.rows) for column in profile.columns if column.name != ROW}


def numbers_of(column: ColumnProfile) -> Sequence[float]:
    """The deciles of a column of numbers, whether they are stored as numbers or as text."""
    if column.values is None or column.category != "N":
        return column.values.numbers if column.values else ()
    try:
        return [number for number in map(float, column.values.quantiles) if math.isfinite(number)]
    except ValueError:
        return ()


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
    return min(score, _CONTRADICTED) if agreement < 0.2 and _contradict(a, b) else score


def _agreement(a: Traits, b: Traits) -> float:
    if a.numbers and b.numbers:
        return max(0.0, 1 - 1.5 * _distance(a.numbers, b.numbers))
    ours, theirs = dict(a.values.common), dict(b.values.common)
    shared = _overlap(ours, theirs) / max(min(sum(ours.values()), sum(theirs.values())), 0.5)
    # A few words that recur share no order with anything but the same words.
    unordered = (a.recurring and (b.recurring or b.unique)) or (b.recurring and a.unique)
    if unordered or not (a.values.quantiles and b.values.quantiles):
        return shared
    # Any two lists of names spread over the alphabet in much the same way, so order alone counts for less.
    return max(shared, 0.8 * (1 - 2 * _distance(a.values.quantiles, b.values.quantiles)))


def _contradict(a: Traits, b: Traits) -> bool:
    """Whether values that do not agree cannot be put down to time having passed."""
    if a.numbers and b.numbers:
        ours, theirs = (max(map(abs, each.numbers)) for each in (a, b))
        return not (a.counter and b.counter) and not ours / 10 <= theirs <= ours * 10
    return a.form == WORDS and (a.recurring or b.recurring) and bool(a.values.quantiles and b.values.quantiles)


def _distance(a: Sequence[Any], b: Sequence[Any]) -> float:
    """The Kolmogorov-Smirnov distance between two sorted samples."""
    return max(abs(bisect_right(a, value) / len(a) - bisect_right(b, value) / len(b)) for value in (*a, *b))


def _overlap(a: Mapping[str, float], b: Mapping[str, float]) -> float:
    return sum(min(share, b[key]) for key, share in a.items() if key in b)


@lru_cache(maxsize=4096)
def _form(shape: str) -> str:
    """A shape without what varies from one value of a column to the next."""
    if NUMBER_SHAPE.fullmatch(shape):
        return NUMBER
    if "a" in shape:
        return CODE if "9" in shape and shape.count("a") < 3 else WORDS
    return shape
