"""The gate that every version passes before it may be live, whether it was loaded, registered or rescued."""

from collections.abc import Sequence

from psycopg import sql
from psycopg.rows import tuple_row

from dqops.core.database import Tx, set_local
from dqops.core.messages import Message, message
from dqops.core.queries import queries
from dqops.reader.cells import Row
from dqops.reader.health import JUDGED_ROWS, collapsed_separator, judge
from dqops.reader.names import ROW

SQL = queries("registry/versions")


def gate(names: Sequence[str], rows: Sequence[Row], *, may_be_empty: bool = False) -> Message | None:
    """Why a table with these names and first rows is refused, or None. The code ends in the `Fault`'s name."""
    if names and (fault := judge(names, rows)):
        return message(f"registry.{fault}", names=list(names[:20]), separator=repr(collapsed_separator(names, rows)))
    return None if names and (rows or may_be_empty) else message("registry.no_rows")


def gate_table(tx: Tx, schema: str, table: str) -> Message | None:
    """The same gate on a stored table."""
    columns = column_names_of(tx, schema, table)
    names = [name for name in columns if name != ROW]
    return gate(names, first_rows(tx, schema, table, columns) if names else [])


def column_names_of(tx: Tx, schema: str, table: str) -> list[str]:
    return [row.name for row in tx.execute(SQL["columns"], {"schema": schema, "table": table})]


def first_rows(tx: Tx, schema: str, table: str, columns: Sequence[str], limit: int = JUDGED_ROWS) -> Sequence[Row]:
    """As text, without `_row`. A table that has no row numbers is read from its first page, which keeps file order."""
    set_local(tx, synchronize_seqscans="off")
    query = sql.SQL("select {} from {} as stored {} limit {}").format(
        sql.SQL(", ").join(sql.SQL("{}::text").format(sql.Identifier(name)) for name in columns if name != ROW),
        sql.Identifier(schema, table),
        sql.SQL("order by stored._row" if ROW in columns else ""),
        limit,
    )
    return tx.cursor(row_factory=tuple_row).execute(query).fetchall()
