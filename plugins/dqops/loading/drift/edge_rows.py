"""The rows at a stored table's edges: those that may hold its header, and the notes below its data.

Our own loads number their rows. In any other table only the first page keeps the file's order.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from psycopg import sql
from psycopg.rows import tuple_row

from dqops.core.database import Tx
from dqops.files.reader.cells import is_blank
from dqops.files.reader.footer import footnotes_start
from dqops.files.reader.names import ROW
from dqops.loading.drift.snapshot import data_columns
from dqops.quality.profile.model import Profile

HEAD_ROWS = 60
SPARSE_ROWS = 500
_PAGE = 10_000  # more than a page has rows


@dataclass(frozen=True)
class Line:
    """`place` is the row's `_row`, or else its page and its slot in that page as one number."""

    place: int
    cells: tuple[str | None, ...]


def has_row_numbers(table: Profile) -> bool:
    return any(column.name == ROW for column in table.columns)


def at_places(table: Profile, places: Sequence[int]) -> sql.Composable:
    """The condition that a row of `stored` is at one of these places."""
    if has_row_numbers(table):
        return sql.SQL("stored._row = any({}::bigint[])").format(sql.Literal(list(places)))
    addresses = ["({},{})".format(*divmod(place, _PAGE)) for place in places]
    return sql.SQL("stored.ctid = any({}::tid[])").format(sql.Literal(addresses))


def head(tx: Tx, table: Profile) -> list[Line]:
    return lines(tx, table, sql.SQL("true" if has_row_numbers(table) else "stored.ctid < '(1,0)'"), HEAD_ROWS)


def notes(tx: Tx, table: Profile) -> list[Line]:
    """Sources and footnotes, with the blank rows among them."""
    names = list(data_columns(table))
    if len(names) < 2:
        return []
    blank = sql.SQL("coalesce(btrim({}::text), '') = ''")
    sparse = sql.SQL(" and ").join(blank.format(sql.Identifier("stored", name)) for name in names[1:])
    if has_row_numbers(table):
        last = sql.SQL("select max(stored._row) from {} as stored where not ({})").format(_relation(table), sparse)
        [(last_data,)] = tx.execute(last).fetchall()
        below = lines(tx, table, sql.SQL("stored._row > {}").format(last_data or 0), SPARSE_ROWS) if last_data else []
        return _from_first_note(below, len(names), last_data)
    runs = _runs(lines(tx, table, sparse, SPARSE_ROWS))
    return [line for run in runs for line in _from_first_note(run, len(names), None)]


def lines(tx: Tx, table: Profile, condition: sql.Composable, limit: int) -> list[Line]:
    address = "stored._row" if has_row_numbers(table) else "stored.ctid"
    cells = (sql.SQL("{}::text").format(sql.Identifier("stored", name)) for name in data_columns(table))
    query = sql.SQL(
        "select {address}, {cells} from {table} as stored where {condition} order by 1 limit {limit}"
    ).format(
        address=sql.SQL(address),
        cells=sql.SQL(", ").join(cells),
        table=_relation(table),
        condition=condition,
        limit=limit,
    )
    return [Line(_place(place), tuple(cells)) for place, *cells in tx.cursor(row_factory=tuple_row).execute(query)]


def _relation(table: Profile) -> sql.Identifier:
    return sql.Identifier(table.schema, table.table)


def _place(address: int | str) -> int:
    if isinstance(address, int):
        return address
    page, slot = address.strip("()").split(",")
    return int(page) * _PAGE + int(slot)


def _runs(found: Sequence[Line]) -> Iterator[list[Line]]:
    run: list[Line] = []
    for line in found:
        if run and line.place != run[-1].place + 1:
            yield run
            run = []
        run.append(line)
    yield run


def _from_first_note(run: Sequence[Line], width: int, last_data: int | None) -> list[Line]:
    """A gap in the row numbers was a blank line. Without row numbers, a note must show itself by how it begins."""
    data = Line(last_data or 0, ("data",) * width)
    tail = [data]
    for line in run:
        if last_data and line.place > tail[-1].place + 1:
            tail.append(Line(0, ()))
        tail.append(line)
    said = tail if last_data else [line for line in tail if not is_blank(line.cells)]
    start = footnotes_start([line.cells for line in said], width)
    if start == len(said):
        return []
    return [line for line in run if line.place >= said[start].place or is_blank(line.cells)]
