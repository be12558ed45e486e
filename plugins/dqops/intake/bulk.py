"""COPY frames into a table at the server's own pace, in memory that does not grow with the file."""

import io
import selectors
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import polars as pl
from psycopg import sql

from dqops.core.database import Tx
from dqops.reader.table import Lines

_PIECE_BYTES = 2**20
_STALL_SECONDS = 600


def copy_frames(
    tx: Tx,
    table: sql.Identifier,
    columns: Sequence[str],
    frames: Iterable[pl.DataFrame | Lines],
    *,
    separator: str = ",",
    freeze: bool = False,
) -> None:
    """`frames` is consumed in another thread, so the next is prepared while the server takes this one.

    Empty text becomes NULL. `separator` is the one that any `Lines` use. `freeze` spares later readers a rewrite of
    every page, and needs a table made in the same (sub)transaction.
    """
    names = sql.SQL(", ").join(map(sql.Identifier, columns))
    statement = sql.SQL("copy {0} ({1}) from stdin (format csv, force_null ({1}), delimiter {2}, freeze {3})").format(
        table, names, separator, freeze
    )
    encoded = (_as_csv(frame, separator) for frame in frames)
    with ThreadPoolExecutor(1) as ahead, tx.cursor().copy(statement) as copy, selectors.DefaultSelector() as socket:
        socket.register(tx.fileno(), selectors.EVENT_WRITE)
        coming = ahead.submit(next, encoded, None)
        while (data := coming.result()) is not None:
            coming = ahead.submit(next, encoded, None)
            for piece in _pieces(data):
                copy.write(piece)
                while tx.pgconn.flush():  # libpq would otherwise buffer all that the server has not yet taken
                    if not socket.select(_STALL_SECONDS):
                        tx.close()  # the next call raises a lost connection


def _as_csv(frame: pl.DataFrame | Lines, separator: str) -> memoryview:
    out = io.BytesIO()
    if isinstance(frame, Lines):
        frame.rows.write_csv(out, include_header=False, separator=separator, quote_style="never")
    else:
        frame.write_csv(out, include_header=False, separator=separator)
    return out.getbuffer()


def _pieces(data: memoryview) -> Iterator[memoryview]:
    return (data[start : start + _PIECE_BYTES] for start in range(0, len(data), _PIECE_BYTES))
