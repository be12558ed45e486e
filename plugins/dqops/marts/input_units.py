"""Measure how large a table's numbers are, and find the columns whose unit has changed between two measures."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from dqops.core.database import Tx
from dqops.loading.drift.semantic import find_scale_change
from dqops.quality.profile.magnitude import MIN_DISTINCT, Magnitude, blur, measure_magnitude
from dqops.quality.profile.model import MIN_NUMERIC_SHARE, ColumnProfile, Values
from dqops.sql.names import identifier, literal

SAMPLED_ROWS = 2000
_NUMBER = literal("^-?[0-9]+([.][0-9]+)?(e[-+][0-9][0-9])?$")
_POINTS = [0.05, *(n / 10 for n in range(1, 10)), 0.95]  # the deciles, between bounds that are no row's extremes


@dataclass(frozen=True)
class Scale:
    """A column's deciles, to three digits, and the rows of its table."""

    deciles: tuple[float, ...]
    rows: int
    magnitude: Magnitude | None = None
    """Set for a sensitive column, whose deciles are only bands."""


def measure_scales(tx: Tx, source: str, columns: Sequence[str], rows_read: float, rows: int) -> dict[str, Scale]:
    """Measure the columns that hold numbers, also as text. `source` is SQL that gives `rows_read` of the `rows`."""
    if not columns or not rows_read:
        return {}
    cells = ", ".join(f"({n}, left(sample.{identifier(name)}::text, 40))" for n, name in enumerate(columns))
    found = tx.execute(f"""
        select cell.n, percentile_disc(array{_POINTS}::float8[]) within group (order by read.number) as deciles
        from (
            select {", ".join(map(identifier, columns))} from {source} where random() < {SAMPLED_ROWS / rows_read}
        ) as sample
        cross join lateral (values {cells}) as cell (n, text)
        cross join lateral (select case when cell.text ~ {_NUMBER} then cell.text::float8 end) as read (number)
        group by cell.n
        having count(distinct read.number) >= {MIN_DISTINCT}
            and count(read.number) >= {MIN_NUMERIC_SHARE} * count(cell.text)
    """)
    return {columns[n]: Scale(tuple(float(f"{each:.3g}") for each in deciles), rows) for n, deciles in found}


def blur_sensitive(scales: Mapping[str, Scale], sensitive: Collection[str]) -> dict[str, Scale]:
    def blurred(scale: Scale) -> Scale:
        exact = measure_magnitude(scale.deciles)
        return Scale(tuple(map(blur, scale.deciles)), scale.rows, exact and exact.blurred())

    return {name: blurred(scale) if name.lower() in sensitive else scale for name, scale in scales.items()}


def find_rescaled(before: Mapping[str, Scale], now: Mapping[str, Scale]) -> Iterator[tuple[str, float]]:
    """Find each column whose numbers were all multiplied, with the factor. Drift's rule tells that from growth."""
    for name in sorted(before.keys() & now.keys()):
        if factor := find_scale_change(_to_profile(name, before[name]), _to_profile(name, now[name])):
            yield name, factor


def _to_profile(name: str, scale: Scale) -> ColumnProfile:
    """The rows stand for the distinct values, which a sample cannot count: ids spread as their table grows."""
    return ColumnProfile(name, "text", "S", Values(0, scale.rows, numbers=scale.deciles, magnitude=scale.magnitude))
