"""The gate that every version passes before it may be live, whether it was loaded, registered or rescued."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import psycopg
from psycopg import sql
from psycopg.rows import tuple_row

from dqops.core.database import Tx, reason_of, set_local
from dqops.core.queries import queries
from dqops.files.reader.cells import Row
from dqops.files.reader.health import JUDGED_ROWS, collapsed_separator, judge
from dqops.files.reader.names import ROW
from dqops.messages import Message, message

log = logging.getLogger(__name__)
SQL = queries("loading/registry/versions")

FEW_TABLES = 100
_FROM_THE_FIRST_PAGE = {"synchronize_seqscans": "off"}


@dataclass(frozen=True)
class Stored:
    schema: str
    name: str
    columns: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return [column for column in self.columns if column != ROW]


def rejection_of(names: Sequence[str], rows: Sequence[Row], *, may_be_empty: bool = False) -> Message | None:
    """Why a table with these names and first rows is refused, or None. The code ends in the `Fault`'s name."""
    if names and (fault := judge(names, rows)):
        return message(f"registry.{fault}", names=list(names[:20]), separator=repr(collapsed_separator(names, rows)))
    return None if names and (rows or may_be_empty) else message("registry.no_rows")


def rejection_of_table(tx: Tx, schema: str, table: str) -> Message | None:
    """The same gate on a stored table."""
    stored = Stored(schema, table, tuple(column_names_of(tx, schema, table)))
    set_local(tx, **_FROM_THE_FIRST_PAGE)
    return rejection_of(stored.names, _first_rows(tx, stored))


def rejections_of_registered(tx: Tx, tables: Collection[Stored]) -> dict[Stored, Message | None]:
    """They may be empty. Among thousands, rows are read only under names that are not plain words."""
    doubtful = [each for each in tables if len(tables) <= FEW_TABLES or not all(map(str.isidentifier, each.names))]
    rows: dict[Stored, Sequence[Row]] = {}
    for start in range(0, len(doubtful), FEW_TABLES):
        rows |= _readable_rows(tx, doubtful[start : start + FEW_TABLES])
    return {table: rejection_of(table.names, rows.get(table, []), may_be_empty=True) for table in tables}


def column_names_of(tx: Tx, schema: str, table: str) -> list[str]:
    return [row.name for row in tx.execute(SQL["columns"], {"schema": schema, "table": table})]


def _readable_rows(tx: Tx, tables: Sequence[Stored]) -> dict[Stored, Sequence[Row]]:
    try:
        with tx.transaction(force_rollback=True):  # gives the tables' locks back
            set_local(tx, statement_timeout="2s", **_FROM_THE_FIRST_PAGE)
            return {table: _first_rows(tx, table) for table in tables}
    except psycopg.Error as error:
        reason = reason_of(error)
    if len(tables) > 1:
        return {table: rows for each in tables for table, rows in _readable_rows(tx, [each]).items()}
    log.warning("%s is judged by its names alone: %s", tables[0].name, reason)
    return {}


def _first_rows(tx: Tx, table: Stored) -> Sequence[Row]:
    """As text. A table that has no row numbers is read from its first page, which keeps file order."""
    if not table.names:
        return []
    query = sql.SQL("select {} from {} as stored {} limit {}").format(
        sql.SQL(", ").join(sql.SQL("{}::text").format(sql.Identifier(name)) for name in table.names),
        sql.Identifier(table.schema, table.name),
        sql.SQL("order by stored._row" if ROW in table.columns else ""),
        JUDGED_ROWS,
    )
    return tx.cursor(row_factory=tuple_row).execute(query).fetchall()
