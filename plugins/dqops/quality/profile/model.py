"""The profile of a table, and how a column's values are summarised in it. Profiles are stored as JSON."""

import json
import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate
from string import ascii_letters, digits
from typing import Any, Literal, Self

from dqops.files.reader.notation import date_order, is_number_shape, read_numbers
from dqops.quality.profile.magnitude import MIN_DISTINCT, Magnitude, measure_magnitude
from dqops.sql.names import Relation

# These limits keep a profile small, since one is stored for every version of every table.
MAX_COMMON = 20
MAX_SHAPES = 8
MAX_CHARACTERS = 64
MAX_SHAPE_CHARACTERS = 24
QUANTILES = 11  # the two bounds, and the nine deciles between them
MIN_NUMERIC_SHARE = 0.8  # a text column counts as numbers even with some `n/a` in it

_MASK = bytes.maketrans(f"{digits}{ascii_letters}".encode(), b"9" * len(digits) + b"a" * len(ascii_letters))
_DIGITS = re.compile(r"\d+")
_LETTERS = re.compile(r"[^\W\d_]+")

Shares = tuple[tuple[str, float], ...]
"""Texts with their share of the values that are not NULL, the most frequent first."""


@dataclass(frozen=True)
class Values:
    """A summary of one column's values.

    `quantiles` are sorted by value for numbers, otherwise as text. `numbers` has the quantiles by value of a text
    column that mostly holds numbers. A sensitive column has neither, nor `common`, but `magnitude` and `date_order`.
    """

    null_share: float
    distinct: int
    common: Shares = ()
    quantiles: tuple[str, ...] = ()
    shapes: Shares = ()
    numbers: tuple[float, ...] = ()
    magnitude: Magnitude | None = None
    date_order: str | None = None

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        common, shapes = tuple(map(tuple, stored["common"])), tuple(map(tuple, stored["shapes"]))
        quantiles, numbers = tuple(stored["quantiles"]), tuple(stored["numbers"])
        magnitude = Magnitude.from_json(stored["magnitude"]) if stored.get("magnitude") else None
        order = stored.get("date_order")
        return cls(stored["null_share"], stored["distinct"], common, quantiles, shapes, numbers, magnitude, order)

    @property
    def is_withheld(self) -> bool:
        return bool(self.shapes) and not self.quantiles


@dataclass(frozen=True)
class ColumnProfile:
    """One column. `category` is PostgreSQL's: N number, S string, D date. Without statistics, `values` is None."""

    name: str
    type: str
    category: str
    values: Values | None = None
    earlier: tuple["ColumnProfile", ...] = ()
    """In a snapshot, its profiles from earlier versions that show what this one does not. The latest is first."""

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        values = stored["values"] and Values.from_json(stored["values"])
        earlier = tuple(map(cls.from_json, stored.get("earlier", ())))
        return cls(stored["name"], stored["type"], stored["category"], values, earlier)

    @property
    def is_empty(self) -> bool:
        return self.values is not None and not any(shape.strip() for shape, _ in self.values.shapes)

    @property
    def numbers(self) -> Sequence[float]:
        """The quantiles of a column of numbers, whether they are stored as numbers or as text."""
        if self.values is None:
            return ()
        if self.category != "N":
            return self.values.numbers
        try:
            return [number for number in map(float, self.values.quantiles) if math.isfinite(number)]
        except ValueError:
            return ()

    @property
    def magnitude(self) -> Magnitude | None:
        return (self.values.magnitude if self.values else None) or measure_magnitude(self.numbers)

    @property
    def date_order(self) -> str | None:
        """The order of day, month and year, if the values prove exactly one."""
        if self.values is None or not any(shape.count("9") >= 3 for shape, _ in self.values.shapes):
            return None
        orders = set(map(date_order, [*self.values.quantiles, *dict(self.values.common)])) - {None}
        return orders.pop() if len(orders) == 1 else self.values.date_order

    def without_values(self) -> Self:
        if (values := self.values) and not values.is_withheld:
            exact = self.magnitude if values.distinct >= MIN_DISTINCT else None
            values = replace(values, common=(), quantiles=(), numbers=())
            values = replace(values, magnitude=exact and exact.blurred(), date_order=self.date_order)
        return replace(self, values=values, earlier=tuple(each.without_values() for each in self.earlier))


@dataclass(frozen=True)
class Profile:
    """A table's columns and row count. `rows` is an estimate, unless the sample held the whole table.

    `stale` says that over a fifth of the rows changed after the statistics were gathered.
    """

    schema: str
    table: str
    columns: tuple[ColumnProfile, ...]
    source: Literal["statistics", "sample", "none"]
    rows: int | None = None
    sampled_rows: int = 0
    stale: bool = False

    @property
    def relation(self) -> Relation:
        return Relation(self.schema, self.table)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{**stored, "columns": tuple(map(ColumnProfile.from_json, stored["columns"]))})

    def to_json(self) -> str:
        """Return the JSON that `core.database.jsonb` would store, several times faster."""
        return json.dumps(self, default=vars, ensure_ascii=False, separators=(",", ":"), check_circular=False)

    def without_values(self, sensitive: Collection[str]) -> Self:
        """Return the profile without any value of the named columns. What drift judges them by remains."""
        names = {name.lower() for name in sensitive}
        columns = tuple(column.without_values() if column.name.lower() in names else column for column in self.columns)
        return replace(self, columns=columns)


def summarise(
    weights: Mapping[str, float], repeated: Iterable[str], null_share: float, distinct: int, category: str
) -> Values:
    """Describe a column. `weights` says how much of it each value stands for. Only `repeated` values can be common."""
    total = sum(weights.values())
    if not total:
        return Values(round(null_share, 4), distinct)
    shapes = _weigh_shapes(weights)
    common = _top_shares(repeated, weights, total, MAX_COMMON)
    deciles = _pick_deciles(_sort_values(weights, category), weights, total)
    quantiles = tuple([text[:MAX_CHARACTERS] for text in deciles])
    numeric = sum(weight for form, weight in shapes.items() if is_number_shape(form)) if category == "S" else 0
    numbers = _pick_numeric_deciles(weights) if numeric >= MIN_NUMERIC_SHARE * total else ()
    top_shapes = _top_shares(shapes, shapes, total, MAX_SHAPES)
    return Values(round(null_share, 4), distinct, common, quantiles, top_shapes, numbers)


@lru_cache(maxsize=65536)
def shape(text: str) -> str:
    """Return a value's shape: each run of digits becomes `9` and each run of letters `a`, so `AB-12,50` is `a-9,9`."""
    return _DIGITS.sub("9", _LETTERS.sub("a", text))[:MAX_SHAPE_CHARACTERS]


def _weigh_shapes(weights: Mapping[str, float]) -> dict[str, float]:
    """Add up the weights by shape. For speed, the whole column is masked at once, which leaves few distinct texts."""
    masks = "\0".join(weights).encode(errors="replace").translate(_MASK).decode().split("\0")
    masked: dict[str, float] = defaultdict(float)
    for mask, weight in zip(masks, weights.values(), strict=False):
        masked[mask] += weight
    shapes: dict[str, float] = defaultdict(float)
    for mask, weight in masked.items():
        shapes[shape(mask[:MAX_CHARACTERS])] += weight
    return shapes


def _top_shares(texts: Iterable[str], weights: Mapping[str, float], total: float, limit: int) -> Shares:
    heaviest = sorted(sorted(texts), key=weights.__getitem__, reverse=True)[:limit]
    return tuple([(text[:MAX_CHARACTERS], round(weights[text] / total, 4)) for text in heaviest])


def _sort_values(texts: Collection[str], category: str) -> list[str]:
    if category == "N":
        with suppress(ValueError):  # money is a number that prints with its currency
            return sorted(texts, key=(lambda text: float(text.replace("NaN", "inf"))) if "NaN" in texts else float)
    return sorted(texts)


def _pick_deciles(ordered: Sequence[str], weights: Mapping[str, float], total: float) -> list[str]:
    running_total = list(accumulate(map(weights.__getitem__, ordered)))
    last, step = len(ordered) - 1, total / (QUANTILES - 1)
    positions = [bisect_right(running_total, step * n, 0, last) for n in range(QUANTILES - 1)]
    return [ordered[position] for position in (*positions, last)]


def _pick_numeric_deciles(weights: Mapping[str, float]) -> tuple[float, ...]:
    numbers = read_numbers(weights)
    ordered = sorted(numbers, key=numbers.__getitem__)
    total = sum(map(weights.__getitem__, ordered))
    return tuple([numbers[text] for text in _pick_deciles(ordered, weights, total)]) if ordered else ()
