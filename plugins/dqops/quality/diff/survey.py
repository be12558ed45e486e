"""Measure one side alone: its rows, its totals, and whether its key is ever NULL or repeated."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from typing import Any

from psycopg import errors
from psycopg.rows import tuple_row

from dqops.core.database import Tx
from dqops.quality.diff.columns import Pair, Pairing, cast_sql, numeric_sql
from dqops.quality.diff.model import Side
from dqops.sql import types
from dqops.sql.catalog import Column

# A sum of floats depends on the order of the rows, in its last digits.
FLOAT_TOTAL = Context(prec=11)


@dataclass(frozen=True)
class Survey:
    """`null_keys` has the aliases of the key's columns that hold a NULL."""

    rows: int
    null_keys: frozenset[str]
    repeated_keys: int
    totals: dict[str, Decimal | None]


def survey(tx: Tx, side: Side, pairing: Pairing, *, is_a: bool) -> Survey:
    def own(pair: Pair) -> Column:
        return pair.a if is_a else pair.b

    summed = [pair for pair in pairing.values if pair.type in types.NUMBER and not pair.is_sensitive]
    counts = ", ".join(["count(*)", *(f"count({own(pair).sql})" for pair in pairing.key)])
    (rows, *filled), totals = _count_and_sum(tx, side, counts, [own(pair) for pair in summed])
    null_keys = frozenset(pair.alias for pair, count in zip(pairing.key, filled, strict=True) if count < rows)
    repeated = 0
    if pairing.key:
        # A cast could make two values one, and an index lets NULLs repeat.
        names = {own(pair).name for pair in pairing.key if own(pair).base == pair.type or _is_text(own(pair), pair)}
        if null_keys or not any(unique <= names for unique in side.table.unique_keys):
            repeated = _count_repeated(tx, side, [cast_sql(own(pair), pair.type) for pair in pairing.key], rows)
    return Survey(rows, null_keys, repeated, {pair.name: total for pair, total in zip(summed, totals, strict=True)})


def fetch_row(tx: Tx, query: str) -> tuple[Any, ...]:
    """Run a query that may hold a user's condition, and return its one row."""
    [row] = tx.cursor(row_factory=tuple_row).execute(query, binary=True)
    return row


def _is_text(column: Column, pair: Pair) -> bool:
    return column.base in types.TEXT and pair.type == "text"


def _count_and_sum(
    tx: Tx, side: Side, counts: str, columns: Sequence[Column]
) -> tuple[list[int], list[Decimal | None]]:
    def measure(sums: list[str]) -> tuple[Any, ...]:
        return fetch_row(tx, f"select array[{counts}], array[{', '.join(sums)}]::text[] from {side.rows}")

    is_float = [column.base in types.FLOAT for column in columns]
    try:
        with tx.transaction():
            found, sums = measure([f"sum({each.sql}{'::float8' * (each.base == 'float4')})::text" for each in columns])
    except errors.NumericValueOutOfRange:  # floats add up much faster as floats, but may overflow
        found, sums = measure([f"sum({numeric_sql(each.sql, each.base)})::text" for each in columns])
    return found, [_read_total(text, rounded) for text, rounded in zip(sums, is_float, strict=True)]


def _read_total(text: str | None, is_float: bool) -> Decimal | None:
    if text is None:
        return None
    return Decimal(f"{Decimal(text).normalize(FLOAT_TOTAL):f}" if is_float else text)


def _count_repeated(tx: Tx, side: Side, key: Sequence[str], rows: int) -> int:
    """Count the keys that occur more than once. One column is first sorted alone, which is far cheaper."""
    if len(key) == 1 and fetch_row(tx, f"select count(distinct {key[0]}) from {side.rows}") == (rows,):
        return 0
    groups = f"select from {side.rows} group by {', '.join(key)} having count(*) > 1"
    return int(fetch_row(tx, f"select count(*) from ({groups}) as repeated")[0])
