"""A profile is small and plain: `core.database.jsonb` stores it, and `Profile.from_json` reads it back."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal, Self

MAX_COMMON = 20
MAX_SHAPES = 8
MAX_CHARACTERS = 64
QUANTILES = 11

Shares = tuple[tuple[str, float], ...]
"""Texts with their share of the values that are not NULL, the most frequent first."""


@dataclass(frozen=True)
class Values:
    """`quantiles` are the bounds and the deciles between: by value for numbers, otherwise by text."""

    null_share: float
    distinct: int
    common: Shares = ()
    quantiles: tuple[str, ...] = ()
    shapes: Shares = ()

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        common, shapes = (tuple((text, share) for text, share in stored[key]) for key in ("common", "shapes"))
        return cls(stored["null_share"], stored["distinct"], common, tuple(stored["quantiles"]), shapes)


@dataclass(frozen=True)
class Column:
    """`category` is PostgreSQL's: N number, S string, D date or time, ... No statistics: `values` is None."""

    name: str
    type: str
    category: str
    values: Values | None = None


@dataclass(frozen=True)
class Profile:
    """`rows` is exact when a sample held the whole table, an estimate otherwise, and None when nothing is known.

    `stale` says that over a fifth of the rows changed after the statistics were gathered.
    """

    schema: str
    table: str
    columns: tuple[Column, ...]
    source: Literal["statistics", "sample", "none"]
    rows: int | None = None
    sampled_rows: int = 0
    stale: bool = False

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        columns = tuple(
            Column(each["name"], each["type"], each["category"], each["values"] and Values.from_json(each["values"]))
            for each in stored["columns"]
        )
        return cls(**{**stored, "columns": columns})

    def withholding(self, sensitive: Collection[str]) -> Self:
        """The profile without any value of the named columns. Their shares and shapes remain."""
        names = {name.lower() for name in sensitive}
        columns = tuple(
            replace(column, values=replace(column.values, common=(), quantiles=()))
            if column.values and column.name.lower() in names
            else column
            for column in self.columns
        )
        return replace(self, columns=columns)


def summarise(
    weights: Mapping[str, float], repeated: Iterable[str], null_share: float, distinct: int, category: str
) -> Values:
    """`weights` gives each value seen the amount of the column that it stands for. `repeated` ones may be common."""
    total = sum(weights.values())
    if not total:
        return Values(round(null_share, 4), distinct)
    shapes: dict[str, float] = defaultdict(float)
    for text, weight in weights.items():
        shapes[shape(text[:MAX_CHARACTERS])] += weight
    common = _shares({text: weights[text] for text in repeated}, total, MAX_COMMON)
    quantiles = _quantiles(weights, total, category)
    return Values(round(null_share, 4), distinct, common, quantiles, _shares(shapes, total, MAX_SHAPES))


@lru_cache(maxsize=65536)
def shape(text: str) -> str:
    """A value's form: each run of digits is `9` and each run of letters is `a`, so `AB-12,50` is `a-9,9`."""
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+", "a", text))[:24]


def _shares(weights: Mapping[str, float], total: float, limit: int) -> Shares:
    heaviest = sorted(weights.items(), key=lambda item: (-item[1], item[0]))[:limit]
    return tuple((text[:MAX_CHARACTERS], round(weight / total, 4)) for text, weight in heaviest)


def _quantiles(weights: Mapping[str, float], total: float, category: str) -> tuple[str, ...]:
    try:
        ordered = sorted(weights, key=_magnitude if category == "N" else str)
    except ValueError:  # money is a number that prints with its currency
        ordered = sorted(weights)
    found: list[str] = []
    passed = 0.0
    for text in ordered:
        passed += weights[text]
        while len(found) < QUANTILES - 1 and passed > total * len(found) / (QUANTILES - 1):
            found.append(text[:MAX_CHARACTERS])
    return (*found, ordered[-1][:MAX_CHARACTERS])


def _magnitude(text: str) -> float:
    return float("inf" if text == "NaN" else text)
