"""COPY frames into a table at the server's own pace, in memory that does not grow with the file."""

import io
import selectors
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import polars as pl
from psycopg import sql

from dqops.core.database import Tx
from dqops.reader.table import Lines

_PIECE_BYTES = 2**20
_STALL_SECONDS = 600
_ESCAPES = {"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"}


def copy_frames(
    tx: Tx,
    table: sql.Identifier,
    columns: Sequence[str],
    frames: Iterable[pl.DataFrame | Lines],
    *,
    separator: str | None = None,
    freeze: bool = False,
) -> None:
    """`frames` is consumed in another thread, so the next is prepared while the server takes this one.

    Empty text becomes NULL. `separator` is the one that any `Lines` use; without it there may be none, and the faster
    text format is used. `freeze` spares later readers a rewrite of every page, and needs a table made in the same
    (sub)transaction.
    """
    names = sql.SQL(", ").join(map(sql.Identifier, columns))
    form = "csv, force_null ({1}), delimiter {2}" if separator else "text, null ''"
    statement = sql.SQL("copy {0} ({1}) from stdin (format " + form + ", freeze {3})").format(
        table, names, separator, freeze
    )
    encoded = (_encoded(frame, separator) for frame in frames)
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


def _encoded(frame: pl.DataFrame | Lines, separator: str | None) -> bytes:
    if isinstance(frame, Lines):
        return _written(frame.rows, separator=separator, quote_style="never")
    return _written(frame, separator=separator) if separator else _as_text(frame)


def _as_text(frame: pl.DataFrame) -> bytes:
    """Few values need escaping, and the bytes show whether any does more cheaply than the columns would."""
    data = _written(frame, separator="\t", quote_style="never")
    if b"\\" in data or b"\r" in data or data.count(b"\t") + data.count(b"\n") != frame.height * frame.width:
        escaped = frame.with_columns(pl.col(pl.String).str.replace_many(_ESCAPES))
        return _written(escaped, separator="\t", quote_style="never")
    return data


def _written(frame: pl.DataFrame, **dialect: Any) -> bytes:
    frame.write_csv(out := io.BytesIO(), include_header=False, **dialect)
    return out.getvalue()


def _pieces(data: bytes) -> Iterator[memoryview]:
    return (memoryview(data)[start : start + _PIECE_BYTES] for start in range(0, len(data), _PIECE_BYTES))
