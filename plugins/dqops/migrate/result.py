"""Turn what a transform returned into the rows of each table, and the change records of their fields."""

from collections.abc import Mapping
from typing import Any

from dqops.ledger.attempts import ChangeRecord
from dqops.migrate.record import Item, Origins, RecordError
from dqops.migrate.target import Row, Rows, Table, Target


def split_result(result: Item, target: Target, origins: Origins) -> tuple[Rows, list[ChangeRecord]]:
    if not (isinstance(result.row, Mapping) and result.row.keys() - target.children.keys()):
        raise RecordError("bad_result", "A transform must return a mapping of fields to values, or None.")
    own_fields = {field: value for field, value in result.row.items() if field not in target.children}
    main, changes = _trace_row(result._replace(row=own_fields), target.table, origins, "")
    children: dict[str, list[Row]] = {name: [] for name in target.children}
    for name, table in target.children.items():
        for number, item in enumerate(_list_items(result, name)):
            row, more_changes = _trace_row(item, table, origins, f"{name}[{number}].")
            if given := row.keys() & target.parent_columns[name]:
                raise RecordError("bad_result", f"{name} gives {min(given)}, which is filled with the target's id.")
            children[name].append(row)
            changes += more_changes
    return Rows(main, children), changes


def _list_items(result: Item, name: str) -> list[Item]:
    """List a child's rows. Those that `Record.each` did not make are put down to the transform itself."""
    given: Any = result.row.get(name)
    rows = given if isinstance(given, list | tuple) else [] if given is None else [given]
    items = [row if isinstance(row, Item) else result._replace(row=row) for row in rows]
    if not all(isinstance(item.row, Mapping) and item.row for item in items):
        raise RecordError("bad_result", f"Each row of {name} must be a mapping of fields to values.")
    return items


def _trace_row(item: Item, table: Table, origins: Origins, place: str) -> tuple[Row, list[ChangeRecord]]:
    if unknown := item.row.keys() - table.columns:
        raise RecordError("unknown_column", f"{table.name} has no column {min(map(str, unknown))}.")
    return item.record.trace_result(item.row, item.function, origins, place)
