"""Collect the faults of a file's rows while it is read. They wait on disk, because the connection is busy with COPY."""

import io
import weakref
from collections.abc import Iterator, Mapping
from functools import cached_property
from tempfile import TemporaryFile
from typing import IO
from uuid import uuid4

import polars as pl

from dqops.core.database import Tx
from dqops.files.bulk_copy import copy_frames
from dqops.sql.names import Relation

COLUMNS = {"row_number": "bigint", "reason": "text", "column_name": "text", "cells": "text"}


def as_json(cells: Mapping[str, pl.Expr]) -> pl.Expr:
    """Write each row's cells as a JSON object, without the NULs that PostgreSQL cannot store."""
    texts = [cell.str.replace_all("\0", "", literal=True).alias(name) for name, cell in cells.items()]
    return pl.struct(texts).struct.json_encode()


class RowFaults:
    """One entry for each fault of each row. `column_name` is a column that could not be read, and `cells` the row."""

    def __init__(self) -> None:
        self._sizes: list[int] = []

    def __bool__(self) -> bool:
        return bool(self._sizes)

    def add(self, faults: pl.DataFrame) -> None:
        """Add entries, which have `row_number`, `reason` and any of the other `COLUMNS`."""
        if faults.height:
            absent = {name: pl.lit(None, pl.String) for name in COLUMNS if name not in faults.columns}
            faults.with_columns(**absent).select(*COLUMNS).write_ipc(piece := io.BytesIO(), compression="lz4")
            self._file.seek(0, io.SEEK_END)
            self._sizes.append(self._file.write(piece.getvalue()))

    def copy_to_table(self, tx: Tx) -> Relation:
        """Return a temporary table with the entries."""
        table = Relation("pg_temp", f"faults_{uuid4().hex}")
        columns = ", ".join(f"{name} {kind}" for name, kind in COLUMNS.items())
        with tx.transaction():
            tx.execute(f"create temporary table {table.sql} ({columns}) on commit drop")
            if self:
                copy_frames(tx, table, list(COLUMNS), self.frames())
        tx.execute(f"analyze {table.sql}")
        return table

    def frames(self) -> Iterator[pl.DataFrame]:
        self._file.seek(0)
        for size in self._sizes:
            yield pl.read_ipc(self._file.read(size))

    @cached_property
    def _file(self) -> IO[bytes]:
        file = TemporaryFile(prefix="dqops-")  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file
