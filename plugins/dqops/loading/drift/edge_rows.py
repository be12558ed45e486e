"""Read the first and last rows of a stored table: those that may hold its header, and the notes below its data.

Our own loads number their rows. In any other table only the first page keeps the file's order.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from psycopg.rows import tuple_row

from dqops.core.database import Tx, scalar
from dqops.files.reader.cells import is_blank
from dqops.files.reader.footer import footnotes_start
from dqops.files.reader.names import ROW
from dqops.loading.drift.snapshot import data_columns
from dqops.quality.profile.model import Profile
from dqops.sql.names import identifier, literal_array

HEAD_ROWS = 60
SPARSE_ROWS = 500
_SLOTS_PER_PAGE = 10_000  # more than a page has rows


@dataclass(frozen=True)
class Line:
    """A stored row as text. `place` is its `_row`, or else its page and its slot in that page as one number."""

    place: int
    cells: tuple[str | None, ...]


def has_row_numbers(table: Profile) -> bool:
    return any(column.name == ROW for column in table.columns)


def stored_table(table: Profile) -> str:
    """The table for a FROM clause, under the alias that this module's conditions use."""
    return f"{table.relation.sql} as stored"


def stored_column(name: str) -> str:
    return f"stored.{identifier(name)}"


def is_at_places(table: Profile, places: Sequence[int]) -> str:
    """The SQL condition that a row is at one of these places."""
    if has_row_numbers(table):
        return f"stored._row = any({literal_array(places, 'bigint')})"
    addresses = ["({},{})".format(*divmod(place, _SLOTS_PER_PAGE)) for place in places]
    return f"stored.ctid = any({literal_array(addresses, 'tid')})"


def read_head(tx: Tx, table: Profile) -> list[Line]:
    """The first rows, in the file's order."""
    return read_lines(tx, table, "true" if has_row_numbers(table) else "stored.ctid < '(1,0)'", HEAD_ROWS)


def read_notes(tx: Tx, table: Profile) -> list[Line]:
    """The rows that are sources and footnotes, with the blank rows among them."""
    names = list(data_columns(table))
    if len(names) < 2:
        return []
    is_sparse = " and ".join(f"coalesce(btrim({stored_column(name)}::text), '') = ''" for name in names[1:])
    if has_row_numbers(table):
        last_data = scalar(tx, f"select max(stored._row) from {stored_table(table)} where not ({is_sparse})")
        below = read_lines(tx, table, f"stored._row > {last_data:d}", SPARSE_ROWS) if last_data else []
        return _notes_among(below, len(names), last_data)
    runs = _consecutive_runs(read_lines(tx, table, is_sparse, SPARSE_ROWS))
    return [line for run in runs for line in _notes_among(run, len(names), None)]


def read_lines(tx: Tx, table: Profile, condition: str, limit: int) -> list[Line]:
    address = "stored._row" if has_row_numbers(table) else "stored.ctid"
    columns = ", ".join(f"{stored_column(name)}::text" for name in data_columns(table))
    query = f"select {address}, {columns} from {stored_table(table)} where {condition} order by 1 limit {limit}"
    return [Line(_place_of(place), tuple(cells)) for place, *cells in tx.cursor(row_factory=tuple_row).execute(query)]


def _place_of(address: int | str) -> int:
    if isinstance(address, int):
        return address
    page, slot = address.strip("()").split(",")
    return int(page) * _SLOTS_PER_PAGE + int(slot)


def _consecutive_runs(lines: Sequence[Line]) -> Iterator[list[Line]]:
    run: list[Line] = []
    for line in lines:
        if run and line.place != run[-1].place + 1:
            yield run
            run = []
        run.append(line)
    yield run


def _notes_among(run: Sequence[Line], width: int, last_data: int | None) -> list[Line]:
    """The lines from the first note on, and the blank ones. `last_data` is the number of the data row above them.

    A gap in the row numbers was a blank line. Without row numbers, a note is known only by how it begins.
    """
    tail = [Line(last_data or 0, ("data",) * width)]
    for line in run:
        if last_data and line.place > tail[-1].place + 1:
            tail.append(Line(0, ()))
        if last_data or not is_blank(line.cells):
            tail.append(line)
    start = footnotes_start([line.cells for line in tail], width)
    if start == len(tail):
        return []
    return [line for line in run if line.place >= tail[start].place or is_blank(line.cells)]
