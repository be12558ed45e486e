"""Profile tables from the planner's statistics: thousands of them in one streamed query that locks none."""

import csv
from collections.abc import Collection, Iterator
from typing import Literal
from uuid import uuid4

from dqops.core.database import Tx
from dqops.core.queries import queries
from dqops.quality.profile.model import QUANTILES, ColumnProfile, Profile, Values, summarise
from dqops.sql.names import Relation

SQL = queries("quality/profile")
STATISTICS = SQL["statistics"].format(columns=SQL["columns"])


def profile_from_statistics(tx: Tx, tables: Collection[Relation]) -> Iterator[Profile]:
    """Yield a profile for each table that exists, in no set order. Read them all before `tx` ends.

    A view, a table never analysed and one that this role may not read come with their columns and source `none`.
    """
    wanted = list(dict.fromkeys(tables))
    with tx.cursor(name=f"dqops_{uuid4().hex}") as cursor:
        cursor.itersize = 200
        params = {"schemas": [table.schema for table in wanted], "tables": [table.name for table in wanted]}
        for table in cursor.execute(STATISTICS, params):
            # Statistics that include a table's children sort last, so they replace those of the table alone.
            by_name = {name: statistics for _, name, *statistics in sorted(table.statistics)}
            columns = []
            for name, kind, category in table.columns:
                values = _summarise_statistics(table.rows or 0, category, *by_name[name]) if name in by_name else None
                columns.append(ColumnProfile(name, kind, category, values))
            source: Literal["statistics", "none"] = "statistics" if by_name else "none"
            stale = bool(by_name) and table.stale
            yield Profile(table.schema, table.name, tuple(columns), source, table.rows, stale=stale)


def _summarise_statistics(
    rows: int,
    category: str,
    null_share: float,
    distinct: float,
    common: str | None,
    shares: str | None,
    bounds: str | None,
) -> Values:
    estimate = round(distinct if distinct >= 0 else -distinct * rows)  # a negative number is a share of the rows
    if category == "A":  # arrays of arrays would nest
        return Values(round(null_share, 4), estimate)
    repeated = _split_array(common)
    weights = dict(zip(repeated, map(float, _split_array(shares)), strict=False))
    # The histogram's bounds are spread evenly over the values that are not common, so a few can stand for them all.
    # Text keeps twice as many, because it is sorted again by value if it holds numbers.
    spread = _pick_evenly(_split_array(bounds), 2 * QUANTILES - 1 if category == "S" else QUANTILES)
    rest = max(1 - null_share - sum(weights.values()), 1e-6)
    weights = dict.fromkeys(spread, rest / (len(spread) or 1)) | weights
    return summarise(weights, repeated, null_share, estimate, category)


def _split_array(array: str | None) -> list[str]:
    """Split an array as PostgreSQL prints it. Having the server do it would double the query's time."""
    if array is None:
        return []
    inside = array[1:-1]
    return next(csv.reader([inside], escapechar="\\", doublequote=False)) if '"' in inside else inside.split(",")


def _pick_evenly(ordered: list[str], count: int) -> list[str]:
    last = len(ordered) - 1
    return [ordered[last * n // (count - 1)] for n in range(count)] if last >= count else ordered
