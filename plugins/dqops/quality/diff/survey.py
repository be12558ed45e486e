"""Measure each side alone: its rows, its totals, and whether its key is ever NULL or repeated."""

from dataclasses import dataclass
from decimal import Context, Decimal
from typing import Any

from psycopg import errors
from psycopg.rows import tuple_row

from dqops.core.database import Tx
from dqops.quality.diff.columns import Pair, Pairing, cast_sql, numeric_sql
from dqops.quality.diff.model import Comparison, Side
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
    has_key_index: bool


def survey(tx: Tx, comparison: Comparison, pairing: Pairing) -> list[Survey]:
    """Measure A and B. They share a statement, so that PostgreSQL can give each a worker."""
    summed = [pair for pair in pairing.values if pair.type in types.NUMBER and not pair.is_sensitive]
    scans = (
        _Scan(comparison.a, {pair: pair.a for pair in pairing.key}, {pair.name: pair.a for pair in summed}),
        _Scan(comparison.b, {pair: pair.b for pair in pairing.key}, {pair.name: pair.b for pair in summed}),
    )

    def measure(*, floats_as_numeric: bool) -> list[tuple[Any, ...]]:
        selects = (f"select {n}, {scan.sql(floats_as_numeric)}" for n, scan in enumerate(scans))
        return sorted(fetch_rows(tx, " union all ".join(selects)))

    try:
        with tx.transaction():
            measured = measure(floats_as_numeric=False)
    except errors.NumericValueOutOfRange:  # floats add up much faster as floats, but may overflow
        measured = measure(floats_as_numeric=True)
    return [scan.read(tx, *row) for scan, (_, *row) in zip(scans, measured, strict=True)]


def fetch_rows(tx: Tx, query: str) -> list[tuple[Any, ...]]:
    """Run a query that may hold a user's condition."""
    return tx.cursor(row_factory=tuple_row).execute(query, binary=True).fetchall()


@dataclass(frozen=True)
class _Scan:
    side: Side
    key: dict[Pair, Column]
    summed: dict[str, Column]

    @property
    def key_sql(self) -> str:
        return ", ".join(cast_sql(column, pair.type) for pair, column in self.key.items())

    @property
    def has_key_index(self) -> bool:
        """Whether an index keeps the key unique, NULLs aside. Other casts than these could make two values one."""
        kept = types.INTEGER | types.TEXT
        names = {column.name for pair, column in self.key.items() if column.base in kept | {pair.type}}
        return any(unique <= names for unique in self.side.table.unique_keys)

    def sql(self, floats_as_numeric: bool) -> str:
        """Keys with as many hashes as rows are unique, and hashes sort far faster than texts or rows do."""
        is_integer = [pair.type in types.INTEGER for pair in self.key] == [True]
        code = self.key_sql if is_integer else f"pg_catalog.hash_record_extended(row({self.key_sql}), 0)"
        distinct = f"count(distinct {code})" if self.key and not self.has_key_index else "count(*)"
        filled = ", ".join(f"count({column.sql})" for column in self.key.values())
        sums = ", ".join(f"sum({_addend(column, floats_as_numeric)})::text" for column in self.summed.values())
        return f"count(*), {distinct}, array[{filled}]::bigint[], array[{sums}]::text[] from {self.side.rows}"

    def read(self, tx: Tx, rows: int, distinct: int, filled: list[int], sums: list[str | None]) -> Survey:
        null_keys = frozenset(pair.alias for pair, count in zip(self.key, filled, strict=True) if count < rows)
        repeated = 0
        if null_keys or distinct < rows:
            groups = f"select from {self.side.rows} group by {self.key_sql} having count(*) > 1"
            [(repeated,)] = fetch_rows(tx, f"select count(*) from ({groups}) as repeated")
        totals = dict(zip(self.summed, map(_read_total, sums, self.summed.values()), strict=True))
        return Survey(rows, null_keys, repeated, totals, self.has_key_index)


def _addend(column: Column, floats_as_numeric: bool) -> str:
    if column.base not in types.FLOAT:
        return column.sql
    return numeric_sql(column.sql, column.base) if floats_as_numeric else f"{column.sql}::float8"


def _read_total(text: str | None, column: Column) -> Decimal | None:
    if text is None:
        return None
    return Decimal(f"{Decimal(text).normalize(FLOAT_TOTAL):f}" if column.base in types.FLOAT else text)
