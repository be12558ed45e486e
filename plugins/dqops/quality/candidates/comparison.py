"""Describe a candidate against what is served: its rows, its columns and its totals."""

from decimal import Decimal

from dqops.files.reader.names import ROW
from dqops.messages import Message, message
from dqops.quality.profile.measure import Measures

TOTALS_SHOWN = 3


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
        if name in candidate.columns and name != ROW
        if (before := column.sum) is not None and (after := candidate.columns[name].sum) is not None and before != after
    ]
    totals.sort(key=lambda total: _relative_change(*total[1:]), reverse=True)
    for name, before, after in totals[:TOTALS_SHOWN]:
        parts.append(message("holds.total", column=name, total=f"{after:,f}", served_total=f"{before:,f}"))
    return parts


def _relative_change(before: Decimal, after: Decimal) -> Decimal:
    return abs(after - before) / max(abs(before), abs(after))
