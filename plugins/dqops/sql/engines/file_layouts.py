"""Read the columns of each data file, and refuse files that DuckDB would join into a wrong table without a word."""

import csv
import gzip
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from dqops.core.name_matching import find_name
from dqops.messages.errors import describe, refusal
from dqops.sql import types
from dqops.sql.engines.adapter import CATALOG_SECONDS, Adapter
from dqops.sql.engines.type_names import base_name

DELIMITERS = ",;\t|"
MAX_DIGITS = 38
INTEGER_DIGITS = 20
EDGE_BYTES = 4096


def read_header(path: Path, declared: Collection[str]) -> tuple[str, list[str]]:
    """Return the delimiter that splits a CSV's first record most, and the names in it."""

    def split(delimiter: str) -> tuple[str, list[str]]:
        with _open(path) as file:
            return delimiter, next(csv.reader((line.decode("utf-8-sig") for line in file), delimiter=delimiter), [])

    delimiter, names = max(map(split, DELIMITERS), key=lambda each: len(each[1]))
    names = [name or f"column{number}" for number, name in enumerate(names)]
    is_data = declared and not any(find_name(name, names) for name in declared)
    if not names or is_data or len({name.lower() for name in names}) < len(names):
        raise refusal("engines.bad_header", file=path.name)
    return delimiter, names


def require_whole_json(path: Path) -> None:
    """DuckDB reads an array that stops after a comma as if it had ended, and pandas' default layout as one record."""
    with _open(path) as file:
        start = file.read(EDGE_BYTES).removeprefix(b"\xef\xbb\xbf").lstrip()
        if re.match(rb'\{\s*"[^"]*":\s*\{\s*"\d+":', start) and b"}\n{" not in start:
            raise refusal("engines.json_by_column", file=path.name)
        if not start.startswith(b"["):
            return
        file.seek(max(file.seek(0, 2) - EDGE_BYTES, 0))
        if not file.read().rstrip().endswith(b"]"):
            raise refusal("engines.open_array", file=path.name)


def read_parquet_columns(engine: Adapter, paths: Sequence[Path]) -> dict[Path, list[str]]:
    """Return the columns of each file with rows. Raises a `Refusal` if joining their types would change values."""
    listed = ", ".join(engine.literal(str(path)) for path in paths)
    if len(paths) > 1:  # pandas gives the columns of an empty file any type
        sizes = f"select file_name from parquet_file_metadata([{listed}]) where num_rows > 0"
        filled = engine.query(sizes, CATALOG_SECONDS)
        listed = ", ".join(engine.literal(name) for (name,) in filled.rows or [(str(paths[0]),)])
    schemas = f"select file_name, name, num_children, duckdb_type from parquet_schema([{listed}]) order by 1, column_id"
    columns: dict[str, list[str]] = {}
    example_files: dict[str, dict[str, str]] = defaultdict(dict)
    nested = 0  # how many of the next rows lie inside a column
    for file, name, children, declared in engine.query(schemas, CATALOG_SECONDS).rows:
        if file not in columns:  # its first row is the file itself
            columns[file] = []
        elif nested:
            nested += (children or 0) - 1
        else:
            nested = children or 0
            columns[file].append(name)
            if declared != '"NULL"':
                example_files[name.lower()].setdefault(declared, hide_folder_values(file))
    for name, found in example_files.items():
        if len(found) > 1 and not _can_join(found):
            each = [f"{declared} ({file})" for declared, file in found.items()]
            raise refusal("engines.types_differ", column=name, types=each)
    return {Path(file): names for file, names in columns.items()}


def hide_folder_values(text: str) -> str:
    """A folder such as `email=…` may be sensitive. One that is a date or a number stays, to say where to look."""
    return re.sub(r"=(?![\d-]+/)[^/\s]*/", "=***/", text)


def _can_join(declared: Mapping[str, str]) -> bool:
    bases = {base_name(each, "duckdb") for each in declared}
    if "numeric" in bases and bases <= types.INTEGER | {"numeric"}:
        sizes = [[*map(int, types.list_modifiers(each))] or [INTEGER_DIGITS, 0] for each in declared]
        return max(digits - scale for digits, scale in sizes) + max(scale for _, scale in sizes) <= MAX_DIGITS
    return len(bases) == 1 or bases <= types.NUMBER  # pandas writes integers as floats once one is missing


@contextmanager
def _open(path: Path) -> Iterator[IO[bytes] | gzip.GzipFile]:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            yield file
    except (OSError, EOFError, UnicodeError, csv.Error) as error:
        raise refusal("engines.unreadable", table=path.name, reason=describe(error)) from None
