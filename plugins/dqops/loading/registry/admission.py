"""Decide whether a version may go live, from its column names and first rows.

Every version is admitted or rejected here, whether it was loaded, registered or rescued.
"""

import logging
from collections.abc import Mapping, Sequence

import psycopg
from psycopg.rows import tuple_row

from dqops.core.database import Tx, reason_of, set_local
from dqops.core.giving_way import NO_WAIT
from dqops.core.name_matching import match_key
from dqops.files.reader.cells import Row, typed_columns
from dqops.files.reader.health import JUDGED_ROWS, collapsed_separator, find_header_fault
from dqops.files.reader.names import ROW, is_placeholder
from dqops.messages import Message, message
from dqops.sql.catalog import column_names
from dqops.sql.names import Relation, identifier

log = logging.getLogger(__name__)

FEW_TABLES = 100
NAMES_SHOWN = 20
_FROM_THE_FIRST_PAGE = {"synchronize_seqscans": "off"}

ColumnsByTable = Mapping[Relation, Sequence[str]]


def rejection_of(names: Sequence[str], rows: Sequence[Row], *, may_be_empty: bool = False) -> Message | None:
    """Return why a table with these names and first rows is rejected, or None. The key is the `Fault`'s name."""
    if names and (fault := find_header_fault(names, rows)):
        separator = repr(collapsed_separator(names, rows))
        return message(f"registry.{fault}", names=list(names[:NAMES_SHOWN]), separator=separator)
    return None if names and (rows or may_be_empty) else message("registry.no_rows")


def rejection_of_table(tx: Tx, relation: Relation) -> Message | None:
    columns = column_names(tx, relation)
    set_local(tx, **_FROM_THE_FIRST_PAGE)
    return rejection_of(_data_columns(columns), _read_first_rows(tx, relation, columns))


def may_lack_header(tx: Tx, table: Relation, earlier: Sequence[Sequence[str]]) -> bool:
    """Whether a table's names are all new, and its rows all text, so that the names may be one of the rows.

    `earlier` has the columns of each earlier version, the latest first.
    """
    columns = column_names(tx, table)
    names, known = _data_columns(columns), {match_key(name) for each in earlier for name in each}
    if not earlier or len(names) != len(_data_columns(earlier[0])) or any(map(is_placeholder, names)):
        return False
    if not known.isdisjoint(map(match_key, names)):
        return False
    rows = _read_what_can_be(tx, {table: columns}).get(table)
    return rows is not None and not typed_columns(rows)


def rejections_of_registered(tx: Tx, tables: ColumnsByTable) -> dict[Relation, Message | None]:
    """Judge tables that another loader made, which may be empty.

    Among thousands of tables, rows are read only where the column names are not plain words.
    """
    to_read = [
        table
        for table, columns in tables.items()
        if len(tables) <= FEW_TABLES or not all(map(str.isidentifier, columns))
    ]
    rows: dict[Relation, Sequence[Row]] = {}
    for start in range(0, len(to_read), FEW_TABLES):
        rows |= _read_what_can_be(tx, {table: tables[table] for table in to_read[start : start + FEW_TABLES]})
    return {
        table: rejection_of(_data_columns(columns), rows.get(table, []), may_be_empty=True)
        for table, columns in tables.items()
    }


def _read_what_can_be(tx: Tx, tables: ColumnsByTable) -> dict[Relation, Sequence[Row]]:
    """Read each table's first rows. After a failure each is tried alone, and left out if it fails again."""
    try:
        with tx.transaction(force_rollback=True):  # gives the tables' locks back
            waits = NO_WAIT if len(tables) > 1 else {}  # never wait for one table while holding another
            set_local(tx, statement_timeout="2s", **waits, **_FROM_THE_FIRST_PAGE)
            return {table: _read_first_rows(tx, table, columns) for table, columns in tables.items()}
    except psycopg.Error as error:
        reason = reason_of(error)
    rows: dict[Relation, Sequence[Row]] = {}
    for table, columns in tables.items():
        if len(tables) > 1:
            rows |= _read_what_can_be(tx, {table: columns})
        else:
            log.warning("%s is judged by its names alone: %s", table.name, reason)
    return rows


def _read_first_rows(tx: Tx, table: Relation, columns: Sequence[str]) -> Sequence[Row]:
    """Read the first rows as text. A table without row numbers is read from its first page, which keeps file order."""
    cells = ", ".join(f"{identifier(name)}::text" for name in _data_columns(columns))
    order = "order by stored._row" if ROW in columns else ""
    query = f"select {cells} from {table.sql} as stored {order} limit {JUDGED_ROWS}"
    return tx.cursor(row_factory=tuple_row).execute(query).fetchall() if cells else []


def _data_columns(columns: Sequence[str]) -> list[str]:
    return [column for column in columns if column != ROW]
