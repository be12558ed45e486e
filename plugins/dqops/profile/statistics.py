"""Profiles from the planner's statistics: thousands of tables in one streamed query that locks none of them."""

from collections.abc import Iterable, Iterator
from uuid import uuid4

from dqops.core.database import Tx
from dqops.core.queries import queries
from dqops.profile.model import Column, Profile, Values, summarise

SQL = queries("profile/profile")


def from_statistics(tx: Tx, tables: Iterable[tuple[str, str]]) -> Iterator[Profile]:
    """A profile for each (schema, table) that exists, in no set order. Read them all before `tx` ends.

    A view, a table never analysed and one that this role may not read come with their columns and source `none`.
    """
    wanted = list(dict.fromkeys(tables))
    with tx.cursor(name=f"dqops_{uuid4().hex}") as cursor:
        cursor.itersize = 200
        cursor.execute(
            SQL["statistics"], {"schemas": [each[0] for each in wanted], "tables": [each[1] for each in wanted]}
        )
        for table in cursor:
            columns = tuple(
                Column(
                    name, type_name, category, _values(table.rows or 0, category, *statistics) if statistics else None
                )
                for name, type_name, category, statistics in table.columns
            )
            known = any(column.values for column in columns)

            yield Profile(
                table.schema,
                table.name,
                columns,
                "statistics" if known else "none",
                table.rows,
                stale=known and table.stale,
            )


def _values(
    rows: int,
    category: str,
    null_share: float,
    distinct: float,
    common: list[str] | None,
    frequencies: list[float] | None,
    histogram: list[str] | None,
) -> Values:
    weights: dict[str, float] = dict(zip(common or (), frequencies or (), strict=False))
    # The histogram's bounds are spread evenly over the values that are not common.
    rest = max(1 - null_share - sum(weights.values()), 1e-6)
    for text in histogram or ():
        weights[text] = weights.get(text, 0) + rest / len(histogram or ())
    estimate = distinct if distinct >= 0 else -distinct * rows  # a negative number is a share of the rows
    return summarise(weights, common or (), null_share, round(estimate), category)
