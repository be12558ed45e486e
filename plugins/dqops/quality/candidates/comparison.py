"""Describe a candidate against what is served: its rows, its columns and its totals."""

from dataclasses import replace
from decimal import Decimal

from dqops.core.database import Tx
from dqops.core.name_matching import is_identifier
from dqops.core.own_columns import PART, PART_ROW
from dqops.files.reader.names import ROW
from dqops.messages import Message, message
from dqops.quality.profile.measure import Measures, measure, measure_table
from dqops.sql.names import Relation, identifier, literal

TOTALS_SHOWN = 3
ROWS_TRIED = 1000
_NOT_DATA = (ROW, PART, PART_ROW)
_NUMBER = literal(r"^-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?$")  # `007` is a code. Counted repeats would be three times slower


def measure_with_totals(tx: Tx, relation: Relation) -> Measures:
    """Measure a table, and also total each text column whose values are all plain numbers, as in an untyped load."""
    measures = measure_table(tx, relation)
    names = [name for name, column in measures.columns.items() if column.filled and column.sum is None]
    tried = _measure_as_numbers(tx, f"(select * from {relation.sql} limit {ROWS_TRIED}) as first_rows", names)
    totals = _measure_as_numbers(tx, relation.sql, [name for name in names if tried.columns[name].filled])
    numbers = {name: total for name, total in totals.columns.items() if total.filled == measures.columns[name].filled}
    columns = measures.columns | numbers
    return replace(measures, columns={name: each for name, each in columns.items() if name not in _NOT_DATA})


def _measure_as_numbers(tx: Tx, source: str, names: list[str]) -> Measures:
    if not names:
        return Measures(0, {})
    cast = "case when octet_length({0}::text) <= 60 and {0}::text ~ {1} then {0}::text::numeric end as {0}"
    numbers = ", ".join(cast.format(identifier(name), _NUMBER) for name in names)
    # The offset keeps the planner from repeating each cast in every aggregate.
    return measure(
        tx, f"(select {numbers} from {source} offset 0) as numbers", dict.fromkeys(names, "numeric"), sums=True
    )


def compare(served: Measures | None, candidate: Measures) -> list[Message]:
    if served is None:
        return [message("holds.nothing_served", rows=candidate.rows)]
    parts = [message("holds.rows", rows=candidate.rows, served=served.rows)]
    if lost := [name for name in served.columns if name not in candidate.columns]:
        parts.append(message("holds.columns_lost", columns=lost))
    if gained := [name for name in candidate.columns if name not in served.columns]:
        parts.append(message("holds.columns_gained", columns=gained))
    totals = [
        (name, before, after)
        for name, column in served.columns.items()
        if name in candidate.columns and name not in _NOT_DATA and not is_identifier(name)
        if (before := column.sum) is not None and (after := candidate.columns[name].sum) is not None and before != after
    ]
    totals.sort(key=lambda total: _relative_change(*total[1:]), reverse=True)
    for name, before, after in totals[:TOTALS_SHOWN]:
        parts.append(message("holds.total", column=name, total=f"{after:,f}", served_total=f"{before:,f}"))
    return parts


def _relative_change(before: Decimal, after: Decimal) -> Decimal:
    return abs(after - before) / max(abs(before), abs(after))
