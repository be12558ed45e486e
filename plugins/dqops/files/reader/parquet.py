"""Read Parquet with its types. A struct becomes a column for each field; a list or a map becomes JSON."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import polars as pl
from polars.datatypes import DataTypeClass
from polars.exceptions import PanicException, PolarsError

from dqops.files.reader.records import HEAD_ROWS, Regular, field_keys
from dqops.files.reader.signatures import damaged
from dqops.files.reader.structured import StructuredRecords, as_block
from dqops.messages.errors import refusal

_BLOCK_CELLS = 250_000
_BLOCKS_READ = 6  # at a time
_SQL_TYPES: dict[object, str] = {
    **dict.fromkeys((pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32), "bigint"),
    **dict.fromkeys((pl.UInt64, pl.Int128, pl.UInt128, pl.Decimal), "numeric"),
    **dict.fromkeys((pl.Float16, pl.Float32), "real"),
    **dict.fromkeys((pl.List, pl.Array, pl.Map), "jsonb"),
    pl.Float64: "double precision",
    pl.Boolean: "boolean",
    pl.Date: "date",
    pl.Time: "time",
    pl.Datetime: "timestamp",
    pl.Duration: "interval",
    pl.Binary: "bytea",
}


class _Column(NamedTuple):
    label: str
    values: pl.Expr
    dtype: pl.DataType


class Parquet(StructuredRecords):
    format = "parquet"

    def __init__(self, path: Path) -> None:
        with _refusing_damage():
            # Columns go by position, because polars would read some real names as patterns.
            self._scan = pl.scan_parquet(path, glob=False, hive_partitioning=False, low_memory=True)
            schema = self._scan.collect_schema()
            self._scan = self._scan.rename(dict(zip(schema, field_keys(len(schema)), strict=True)))
            self._columns = [
                column
                for key, (name, dtype) in zip(field_keys(len(schema)), schema.items(), strict=True)
                for column in _flatten(_Column(name, pl.col(key), dtype))
            ]
            if not self._columns:
                raise refusal("reader.empty")
            self.labels = [column.label for column in self._columns]
            self.sql_types = {at: kind for at, column in enumerate(self._columns) if (kind := self._sql_type(column))}
            self.stored_numbers = {at: False for at, column in enumerate(self._columns) if column.dtype.is_numeric()}

    def data(self) -> Iterator[Regular]:
        size = max(HEAD_ROWS, _BLOCK_CELLS // len(self._columns))
        values = {
            key: column.values if column.dtype.is_numeric() else _as_text(column.values, column.dtype)
            for key, column in zip(field_keys(len(self._columns)), self._columns, strict=True)
        }
        with _refusing_damage():
            # The first rows come alone, so that a look at the head does not start to read the whole file.
            yield as_block(self._scan.head(HEAD_ROWS).collect().select(**values))
            # In slices, because a streamed scan reads ahead of a slow consumer without limit.
            for start in range(HEAD_ROWS, self._scan.select(pl.len()).collect().item(), size * _BLOCKS_READ):
                for frame in self._scan.slice(start, size * _BLOCKS_READ).collect().iter_slices(size):
                    yield as_block(frame.select(**values))

    def _sql_type(self, column: _Column) -> str | None:
        """None for text, which is also what keeps nanoseconds: PostgreSQL's own types would round them."""
        dtype = column.dtype
        if dtype == pl.Time or getattr(dtype, "time_unit", None) == "ns":
            too_fine = (column.values.to_physical() % 1000 != 0).any()
            if self._scan.select(too_fine).collect(engine="streaming").item():
                return None
        return "timestamptz" if getattr(dtype, "time_zone", None) else _SQL_TYPES.get(dtype.base_type())


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (PolarsError, PanicException, OSError) as error:
        raise damaged("Parquet", error) from error


def _flatten(column: _Column) -> Iterator[_Column]:
    if isinstance(column.dtype, pl.BaseExtension):
        yield from _flatten(_Column(column.label, column.values.ext.storage(), _instance(column.dtype.ext_storage())))
    elif isinstance(column.dtype, pl.Struct):
        for name, values, dtype in _fields(column.values, column.dtype):
            yield from _flatten(_Column(f"{column.label}.{name}", values, dtype))
    else:
        yield column


def _fields(values: pl.Expr, dtype: pl.Struct) -> Iterator[_Column]:
    keys = field_keys(len(dtype.fields))
    for key, field in zip(keys, dtype.fields, strict=True):
        yield _Column(field.name, values.struct.rename_fields(keys).struct.field(key), _instance(field.dtype))


def _instance(dtype: pl.DataType | DataTypeClass) -> pl.DataType:
    return dtype if isinstance(dtype, pl.DataType) else dtype()


def _as_text(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """The values as text that PostgreSQL reads exactly."""
    match dtype:
        case pl.Datetime(time_zone=None):
            return values.dt.to_string("%Y-%m-%d %H:%M:%S%.f")
        case pl.Datetime():  # in UTC, because old offsets have seconds
            return values.dt.convert_time_zone("UTC").dt.to_string("%Y-%m-%d %H:%M:%S%.f+00:00")
        case pl.Time():
            return values.dt.to_string("%H:%M:%S%.f")
        case pl.Duration():
            digits = {"ms": 3, "us": 6, "ns": 9}[dtype.time_unit]
            ticks, sign = values.to_physical().abs(), pl.when(values.to_physical() < 0).then(pl.lit("-"))
            fraction = (ticks % 10**digits).cast(pl.String).str.zfill(digits)
            return pl.concat_str(sign.fill_null(""), ticks // 10**digits, pl.lit("."), fraction, pl.lit(" seconds"))
        case pl.Binary():
            return pl.lit("\\x") + values.bin.encode("hex")
        case pl.List() | pl.Array() | pl.Map():
            return pl.when(values.is_not_null()).then(_as_json(values, dtype))
        case _:
            return values.cast(pl.String)


def _as_json(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """The values as JSON, with every digit of a decimal. A map is a list of its keys and values."""
    match dtype:
        case pl.Map():
            return _as_json(values.map.entries(), pl.List(pl.Struct({"key": dtype.key, "value": dtype.value})))
        case pl.Array():
            return _as_json(values.arr.to_list(), pl.List(dtype.inner))
        case pl.List():
            text = "[" + values.list.eval(_as_json(pl.element(), _instance(dtype.inner))).list.join(",") + "]"
        case pl.Struct():
            pairs = [f"{json.dumps(name)}:" + _as_json(*field) for name, *field in _fields(values, dtype)]  # type: ignore[arg-type]
            text = pl.when(values.is_not_null()).then("{" + pl.concat_str(pairs, separator=",") + "}")
        case _ if dtype.is_float():
            text = pl.when(values.is_finite()).then(values.cast(pl.String)).otherwise(_quote(values.cast(pl.String)))
        case _ if dtype.is_numeric() or dtype == pl.Boolean:
            text = values.cast(pl.String)
        case _:
            text = _quote(_as_text(values, dtype))
    return text.fill_null("null")


def _quote(text: pl.Expr) -> pl.Expr:
    return pl.struct(v=text).struct.json_encode().str.strip_prefix('{"v":').str.strip_suffix("}")
