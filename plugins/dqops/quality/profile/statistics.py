"""Profiles from the planner's statistics: thousands of tables in one streamed query that locks none of them."""

import csv
from collections.abc import Iterable, Iterator
from typing import Literal
from uuid import uuid4

from dqops.core.database import Tx
from dqops.core.queries import queries
from dqops.quality.profile.model import QUANTILES, ColumnProfile, Profile, Values, summarise

SQL = queries("quality/profile")
STATISTICS = SQL["statistics"].format(columns=SQL["columns"])


def from_statistics(tx: Tx, tables: Iterable[tuple[str, str]]) -> Iterator[Profile]:
    """A profile for each (schema, table) that exists, in no set order. Read them all before `tx` ends.

    A view, a table never analysed and one that this role may not read come with their columns and source `none`.
    """
    wanted = list(dict.fromkeys(tables))
    with tx.cursor(name=f"dqops_{uuid4().hex}") as cursor:
        cursor.itersize = 200
        cursor.execute(STATISTICS, {"schemas": [each[0] for each in wanted], "tables": [each[1] for each in wanted]})
        for table in cursor:
            by_name = {name: statistics for _, name, *statistics in sorted(table.statistics)}  # a parent's come last
            columns = tuple(
                ColumnProfile(
                    name,
                    kind,
                    category,
                    _values(table.rows or 0, category, *by_name[name]) if name in by_name else None,
                )
                for name, kind, category in table.columns
            )
            source: Literal["statistics", "none"] = "statistics" if by_name else "none"
            yield Profile(table.schema, table.name, columns, source, table.rows, stale=bool(by_name) and table.stale)


def _values(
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
    repeated = _elements(common)
    weights = dict(zip(repeated, map(float, _elements(shares)), strict=False))
    # The histogram's bounds are spread evenly over the values that are not common, and so is every tenth of them.
    # Text is sorted again if it holds numbers, which takes more of them.
    spread = _evenly(_elements(bounds), 2 * QUANTILES - 1 if category == "S" else QUANTILES)
    rest = max(1 - null_share - sum(weights.values()), 1e-6)
    return summarise(
        dict.fromkeys(spread, rest / (len(spread) or 1)) | weights, repeated, null_share, estimate, category
    )


def _elements(array: str | None) -> list[str]:
    """Of an array as PostgreSQL prints it. Having the server parse it again would double the query's time."""
    if array is None:
        return []
    inside = array[1:-1]
    return next(csv.reader([inside], escapechar="\\", doublequote=False)) if '"' in inside else inside.split(",")


def _evenly(ordered: list[str], count: int) -> list[str]:
    last = len(ordered) - 1
    return [ordered[last * n // (count - 1)] for n in range(count)] if last >= count else ordered
