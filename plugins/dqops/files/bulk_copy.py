"""Stream frames into a table with COPY, in memory that does not grow with the file."""

import io
import selectors
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, groupby
from operator import itemgetter
from typing import NamedTuple

import polars as pl

from dqops.core.database import Tx
from dqops.files.reader.batches import Lines
from dqops.sql.names import Relation, identifiers, literal

_PIECE_BYTES = 2**20
_STALL_SECONDS = 600


class _Dialect(NamedTuple):
    separator: str
    as_csv: bool


_Encoded = tuple[_Dialect, bytes]


def copy_frames(tx: Tx, table: Relation, columns: Sequence[str], frames: Iterable[pl.DataFrame | Lines]) -> None:
    """Fill a table that was made in the same (sub)transaction. Empty text becomes NULL.

    The rows are frozen, which spares later readers a rewrite of every page.
    """
    names = identifiers(columns)
    with ThreadPoolExecutor(1) as thread:
        for (separator, as_csv), blocks in groupby(_prefetch(map(_encode, frames), thread), key=itemgetter(0)):
            form = f"csv, force_null ({names})" if as_csv else "text, null ''"
            statement = f"copy {table.sql} ({names}) from stdin (format {form}, delimiter {literal(separator)}, freeze)"
            _send(tx, statement, map(itemgetter(1), blocks))


def _prefetch(encoded: Iterator[_Encoded], thread: ThreadPoolExecutor) -> Iterator[_Encoded]:
    """Yield each block, while a thread encodes the next."""
    coming = thread.submit(next, encoded, None)
    while (ready := coming.result()) is not None:
        coming = thread.submit(next, encoded, None)
        yield ready


def _send(tx: Tx, statement: str, blocks: Iterable[bytes]) -> None:
    with tx.cursor().copy(statement) as copy, selectors.DefaultSelector() as socket:
        socket.register(tx.fileno(), selectors.EVENT_WRITE)
        for piece in chain.from_iterable(map(_split_block, blocks)):
            copy.write(piece)
            while tx.pgconn.flush():  # libpq would otherwise buffer all that the server has not yet taken
                if not socket.select(_STALL_SECONDS):
                    tx.close()  # the next call raises a lost connection


def _encode(frame: pl.DataFrame | Lines) -> _Encoded:
    """Encode a frame in COPY's text format, which is faster, or as CSV if a value needs quotes or escapes."""
    out = io.BytesIO()
    if isinstance(frame, Lines):
        separator = frame.separator
        frame.rows.write_csv(out, include_header=False, separator=separator, quote_style="never")
    else:
        separator = "\t"
        frame.write_csv(out, include_header=False, separator=separator)
    data = out.getvalue()
    return _Dialect(separator, as_csv=b'"' in data or b"\\" in data), data


def _split_block(data: bytes) -> Iterator[memoryview]:
    return (memoryview(data)[start : start + _PIECE_BYTES] for start in range(0, len(data), _PIECE_BYTES))
