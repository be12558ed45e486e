"""A profile is small and plain: `core.database.jsonb` stores it, and `Profile.from_json` reads it back."""

import json
import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate
from string import ascii_letters, digits
from typing import Any, Literal, Self, TypeVar

MAX_COMMON = 20
MAX_SHAPES = 8
MAX_CHARACTERS = 64
QUANTILES = 11

NUMBER_SHAPE = re.compile(r"[-+ $€£]*(?:9(?:[., ]9)*|[.,]9)(?:a[-+]9)?[ %€]*")
_MASK = bytes.maketrans(f"{digits}{ascii_letters}".encode(), b"9" * len(digits) + b"a" * len(ascii_letters))
_DIGITS = re.compile(r"\d+")
_LETTERS = re.compile(r"[^\W\d_]+")
_SHOWS_DECIMAL_COMMA = re.compile(r",(?:\d{1,2}|\d{4,})\D*$|\.\d{3}[.,]")
_DECIMAL_POINT = str.maketrans("", "", ", $€£%")
_DECIMAL_COMMA = str.maketrans(",", ".", ". $€£%")

Key = TypeVar("Key")

Shares = tuple[tuple[str, float], ...]
"""Texts with their share of the values that are not NULL, the most frequent first."""


@dataclass(frozen=True)
class Values:
    """`quantiles` are the bounds and the deciles between: by value for numbers, otherwise by text.

    `numbers` are the same by value, for text that nearly all reads as numbers.
    """

    null_share: float
    distinct: int
    common: Shares = ()
    quantiles: tuple[str, ...] = ()
    shapes: Shares = ()
    numbers: tuple[float, ...] = ()

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        common, shapes = tuple(map(tuple, stored["common"])), tuple(map(tuple, stored["shapes"]))
        quantiles, numbers = tuple(stored["quantiles"]), tuple(stored["numbers"])
        return cls(stored["null_share"], stored["distinct"], common, quantiles, shapes, numbers)


@dataclass(frozen=True)
class ColumnProfile:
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
    columns: tuple[ColumnProfile, ...]
    source: Literal["statistics", "sample", "none"]
    rows: int | None = None
    sampled_rows: int = 0
    stale: bool = False

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        columns = tuple(
            ColumnProfile(
                each["name"], each["type"], each["category"], each["values"] and Values.from_json(each["values"])
            )
            for each in stored["columns"]
        )
        return cls(**{**stored, "columns": columns})

    def to_json(self) -> str:
        """What `jsonb` would store, several times faster."""
        return json.dumps(self, default=vars, ensure_ascii=False, separators=(",", ":"), check_circular=False)

    def withholding(self, sensitive: Collection[str]) -> Self:
        """The profile without any value of the named columns. Their shares and shapes remain."""
        names = {name.lower() for name in sensitive}
        columns = tuple(
            replace(column, values=replace(column.values, common=(), quantiles=(), numbers=()))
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
    shapes = _shapes(weights)
    common = _shares(repeated, weights, total, MAX_COMMON)
    quantiles = tuple([text[:MAX_CHARACTERS] for text in _deciles(_in_order(weights, category), weights, total)])
    numeric = sum(weight for form, weight in shapes.items() if NUMBER_SHAPE.fullmatch(form)) if category == "S" else 0
    numbers = _numbers(weights, shapes) if numeric >= 0.8 * total else ()
    return Values(
        round(null_share, 4), distinct, common, quantiles, _shares(shapes, shapes, total, MAX_SHAPES), numbers
    )


@lru_cache(maxsize=65536)
def shape(text: str) -> str:
    """A value's form: each run of digits is `9` and each run of letters is `a`, so `AB-12,50` is `a-9,9`."""
    return _DIGITS.sub("9", _LETTERS.sub("a", text))[:24]


def _shapes(weights: Mapping[str, float]) -> dict[str, float]:
    """Masking a whole column at once leaves few distinct texts, whose shapes are cached."""
    masks = "\0".join(weights).encode(errors="replace").translate(_MASK).decode().split("\0")
    masked: dict[str, float] = defaultdict(float)
    for mask, weight in zip(masks, weights.values(), strict=False):
        masked[mask] += weight
    shapes: dict[str, float] = defaultdict(float)
    for mask, weight in masked.items():
        shapes[shape(mask[:MAX_CHARACTERS])] += weight
    return shapes


def _shares(texts: Iterable[str], weights: Mapping[str, float], total: float, limit: int) -> Shares:
    heaviest = sorted(sorted(texts), key=weights.__getitem__, reverse=True)[:limit]
    return tuple([(text[:MAX_CHARACTERS], round(weights[text] / total, 4)) for text in heaviest])


def _in_order(texts: Collection[str], category: str) -> list[str]:
    try:
        return sorted(texts, key=_magnitude if "NaN" in texts else float) if category == "N" else sorted(texts)
    except ValueError:  # money is a number that prints with its currency
        return sorted(texts)


def _magnitude(text: str) -> float:
    return float("inf" if text == "NaN" else text)


def _deciles(ordered: Sequence[Key], weights: Mapping[Key, float], total: float) -> list[Key]:
    passed = list(accumulate(map(weights.__getitem__, ordered)))
    last, step = len(ordered) - 1, total / (QUANTILES - 1)
    return [ordered[bisect_right(passed, step * n, 0, last)] for n in range(QUANTILES - 1)] + [ordered[last]]


def _numbers(weights: Mapping[str, float], shapes: Collection[str]) -> tuple[float, ...]:
    has_comma = any("," in form or ".9." in form for form in shapes)
    marks = _DECIMAL_COMMA if has_comma and any(map(_SHOWS_DECIMAL_COMMA.search, weights)) else _DECIMAL_POINT
    read: dict[float, float] = defaultdict(float)
    for text, weight in weights.items():
        try:
            number = float(text.translate(marks))
        except ValueError:
            continue
        if math.isfinite(number):
            read[number] += weight
    return tuple(_deciles(sorted(read), read, sum(read.values()))) if read else ()
