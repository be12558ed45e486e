"""Compare two tables by their counts and sums, for each group.

Each side is a query of its own, which needs to know nothing of the other. `find_differing_groups` then compares the
two answers in Python, so they may come from different databases.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from psycopg.rows import tuple_row

from dqops.core.database import Tx
from dqops.messages.errors import failure
from dqops.quality.diff.columns import cast_sql, numeric_sql
from dqops.quality.diff.model import Side
from dqops.quality.diff.options import Tolerance
from dqops.sql import types
from dqops.sql.catalog import Column

MAX_GROUPS = 200_000  # they are held in memory

Group = tuple[str | None, ...]
"""The values that name a group, as text. A number has no trailing zeros, and midnight is just its date."""


@dataclass(frozen=True)
class Totals:
    """The rows of a group, and its sums. A sum of no values is None."""

    rows: int
    sums: tuple[Decimal | None, ...]


@dataclass(frozen=True)
class GroupDifference:
    """A group whose totals differ. A side that lacks the group is None."""

    group: Group
    a: Totals | None
    b: Totals | None


def groups_sql(side: Side, by: Sequence[str], sums: Sequence[str]) -> str:
    """The query that totals one side. A side without rows has no groups."""
    grouped, summed = [side.table.column(name) for name in by], require_numbers(side, sums)
    values = [cast_sql(column, _group_type(column)) for column in grouped]
    names = ", ".join(map(_name_group_sql, values, grouped))
    totals = ", ".join(f"sum({numeric_sql(column.sql, column.base)})" for column in summed)
    outputs = f"array[{names}]::text[] as name, count(*) as rows, array[{totals}]::numeric[] as sums"
    return f"select {outputs} from {side.rows} group by {', '.join(values) or '()'} having count(*) > 0"


def require_numbers(side: Side, names: Sequence[str]) -> list[Column]:
    columns = [side.table.column(name) for name in names]
    for column in columns:
        if column.base not in types.NUMBER:
            raise failure("diff.not_a_number", table=str(side.table.relation), column=column.name, type=column.declared)
    return columns


def measure_groups(tx: Tx, side: Side, query: str) -> dict[Group, Totals]:
    rows = tx.cursor(row_factory=tuple_row).execute(f"{query} limit {MAX_GROUPS + 1}", binary=True).fetchall()
    if len(rows) > MAX_GROUPS:
        raise failure("diff.too_many_groups", table=str(side.table.relation), limit=MAX_GROUPS)
    return {tuple(group): Totals(count, tuple(found)) for group, count, found in rows}


def find_differing_groups(
    a: Mapping[Group, Totals], b: Mapping[Group, Totals], tolerance: Tolerance | None
) -> list[GroupDifference]:
    """The groups that differ, in order: in their sums if they have any, and otherwise in their counts."""

    def agree(one: Totals | None, other: Totals | None) -> bool:
        if one is None or other is None:
            return False
        if not one.sums:
            return _are_close(Decimal(one.rows), Decimal(other.rows), tolerance)
        return all(_are_close(x, y, tolerance) for x, y in zip(one.sums, other.sums, strict=True))

    differing = [group for group in a.keys() | b.keys() if not agree(a.get(group), b.get(group))]
    differing.sort(key=lambda group: [(value is None, value or "") for value in group])
    return [GroupDifference(group, a.get(group), b.get(group)) for group in differing]


def _are_close(a: Decimal | None, b: Decimal | None, tolerance: Tolerance | None) -> bool:
    if a is None or b is None:
        return a is b
    return a == b or (a.is_nan() and b.is_nan()) or (tolerance is not None and tolerance.allows(a, b))


def _group_type(column: Column) -> str:
    if column.base in ("json", "jsonb"):
        return "jsonb"
    return column.base if column.base in types.NUMBER | types.MOMENT else "text"


def _name_group_sql(value: str, column: Column) -> str:
    if column.base in types.NUMBER:
        return f"trim_scale({numeric_sql(value, column.base)})::text"
    if column.base == "timestamp":
        return f"regexp_replace({value}::text, ' 00:00:00$', '')"
    return f'({value})::text collate "C"'
