"""Count rows and NULLs, and find extremes and sums, inside the server. No row is fetched."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

from dqops.core.database import Tx, scalar
from dqops.quality.profile.sample import SAMPLE_ROWS, plan_sample, read_layout
from dqops.sql import types
from dqops.sql.names import Relation, identifier

TEXTS = types.TEXT | {"bpchar", "citext"}
AGGREGATES_PER_SCAN = 1600  # parallel workers pass them on as one row, which PostgreSQL limits to 1,664 columns


@dataclass(frozen=True)
class ColumnMeasures:
    """`filled` counts the values that are not NULL. The rest skip NaN and infinity, and are None if not measured.

    `low` and `high` are the extremes of a number, of a date or timestamp in epoch seconds, or of a text's byte length.
    """

    filled: int
    low: Decimal | None = None
    high: Decimal | None = None
    sum: Decimal | None = None


@dataclass(frozen=True)
class Measures:
    rows: int
    columns: dict[str, ColumnMeasures]

    @property
    def null_shares(self) -> dict[str, float]:
        """Each column's share of NULLs, to four places. It is empty if there are no rows."""
        return {name: round(1 - column.filled / self.rows, 4) for name, column in self.columns.items() if self.rows}


def measure_table(tx: Tx, relation: Relation) -> Measures:
    """Count a whole table's rows and NULLs, and sum its numeric columns. A temporary table's schema is `pg_temp`."""
    columns = tx.execute(f"select * from {relation.sql} limit 0").description or ()
    numeric = {tx.adapters.types[name].oid: name for name in types.NUMBER}  # a domain is reported as its base type
    return measure(tx, relation.sql, {column.name: numeric.get(column.type_code, "") for column in columns}, sums=True)


def measure_sample(tx: Tx, relation: Relation) -> Measures:
    """Count the rows and NULLs of a table's sample. This costs far less than a profile."""
    columns, pages = read_layout(tx, relation)
    source, _ = plan_sample(tx, relation, pages, SAMPLE_ROWS)
    return measure(tx, f"(select * from {source}) as sample", {column.name: "" for column in columns})


def measure(tx: Tx, source: str, base_types: Mapping[str, str], extremes: bool = False, sums: bool = False) -> Measures:
    """Measure these columns of `source`, which is SQL. It takes one scan, unless there are many hundreds of them."""
    wanted = {name: _write_aggregates(identifier(name), base, extremes, sums) for name, base in base_types.items()}
    aggregates = ["count(*)", *(aggregate for column in wanted.values() for aggregate in column.values())]
    results = []
    for start in range(0, len(aggregates), AGGREGATES_PER_SCAN):
        batch = ", ".join(aggregates[start : start + AGGREGATES_PER_SCAN])
        results += scalar(tx, f"select array[{batch}]::numeric[] from {source}")
    pairs = zip(aggregates, results, strict=True)
    finite = {sql: result for sql, result in pairs if result is not None and result.is_finite()}
    columns = {}
    for name, column in wanted.items():
        values = {field: finite[sql] for field, sql in column.items() if sql in finite}
        columns[name] = ColumnMeasures(int(values.pop("filled")), **values)
    return Measures(int(results[0]), columns)


def _write_aggregates(column: str, base: str, extremes: bool, sums: bool) -> dict[str, str]:
    """Return the SQL for each field of `ColumnMeasures` that is wanted and that suits the column's type."""
    aggregates = {"filled": f"count({column})"}
    above, below = f"{column} > '-infinity'", f"{column} < 'infinity'"  # PostgreSQL sorts NaN above infinity
    low, high = f"min({column}) filter (where {above})", f"max({column}) filter (where {below})"
    if extremes and base in TEXTS:
        aggregates |= {"low": f"min(octet_length({column}::text))", "high": f"max(octet_length({column}::text))"}
    elif extremes and base in types.INTEGER:
        aggregates |= {"low": f"min({column})", "high": f"max({column})"}
    elif extremes and base in types.NUMBER:
        aggregates |= {"low": low, "high": high}
    elif extremes and base in types.MOMENT:
        aggregates |= {"low": f"extract(epoch from {low})", "high": f"extract(epoch from {high})"}
    if sums and base in types.INTEGER:
        aggregates["sum"] = f"sum({column})"
    elif sums and base in types.NUMBER:  # floats are cast, or their sum would depend on the order of the rows
        aggregates["sum"] = f"sum({column}::numeric) filter (where {above} and {below})"
    return aggregates
