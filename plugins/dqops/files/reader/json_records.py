"""Read JSON and JSON Lines as a table. A nested object gives columns such as `geo.lat`, and an array stays JSON.

A key may first appear in the last record, so opening goes through the whole file to learn its columns.
"""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import polars as pl

from dqops.files.reader.cells import Row
from dqops.files.reader.json_layouts import COLUMN_KEYS, records_in_page, records_of_object, refuse_one_page
from dqops.files.reader.json_lines import LineShape
from dqops.files.reader.json_values import DECODER, ERROR_KEYS, MAX_RECORD_CHARS, JsonWalker, KeyPath, Number, as_json
from dqops.files.reader.options import Limits, Options
from dqops.files.reader.records import HEAD_ROWS, Block, Records, Regular, field_keys, in_blocks
from dqops.files.reader.signatures import UTF16_MARKS
from dqops.files.reader.structured import SEPARATOR, StructuredRecords, as_block
from dqops.messages.errors import refusal

TOP = "."
"""The path of records that stand at the top of the file."""
CHUNK_CHARS = 2 * 2**20
SMALL_CHUNK_CHARS = 32 * 2**10  # less is parsed sooner than a pattern is compiled
_BLOCK_CELLS = 200_000
_AFTER_DETAILS = "1"  # the path of the records in `[{details}, [records]]`
_FEW_OBJECTS = 9  # so many may be links or settings
_ERROR_DETAILS = {*ERROR_KEYS, "code", "status", "detail", "documentation_url", "retry_after"}
_ERROR_WIDTH = 5  # an error message has few keys
_HAS_MARK = re.compile(r"\d[.,]\d").search

_Record = dict[KeyPath, str | None]


def open_json(path: Path, options: Options, limits: Limits) -> Records:
    with path.open("rb") as start:
        file = _JsonFile(path, options.encoding or ("utf-16" if start.read(2) in UTF16_MARKS else "utf-8"))
    if options.records in (None, TOP) and file.has_object_lines():
        return JsonLines(file, TOP, limits)
    where = options.records or file.find_records()
    first = next(file.items(where), None)
    if not isinstance(first, tuple | list):
        raise refusal("formats.no_records", records=where)
    return JsonArrays(file, where) if isinstance(first, list) else JsonObjects(file, where, limits)


class _JsonFile:
    def __init__(self, path: Path, encoding: str) -> None:
        self._path, self._encoding = path, encoding

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        try:
            with self._path.open(encoding=self._encoding) as text:
                if text.read(1) != "\ufeff":
                    text.seek(0)
                yield text
        except UnicodeError as error:
            raise refusal("formats.json_encoding", encoding=self._encoding) from error
        except RecursionError as error:
            raise refusal("formats.json_too_deep") from error
        except LookupError as error:
            raise refusal("reader.unknown_encoding", encoding=self._encoding) from error

    def has_object_lines(self) -> bool:
        """Whether the first line is a whole object, and another follows."""
        with self.open() as text:
            first, following = text.readline(CHUNK_CHARS), text.read(HEAD_ROWS)
            try:
                return first.endswith("\n") and bool(following.strip()) and isinstance(DECODER.decode(first), tuple)
            except ValueError:
                return False

    def find_records(self) -> str:
        """The path of the only array that holds objects or rows, unless an object of objects may be the records."""
        if self._is_array():
            return _AFTER_DETAILS if self._details_and_records() else TOP
        with self.open() as text:
            walker = JsonWalker(text)
            arrays = Counter(keys for keys, item in walker.items() if isinstance(item, tuple | list))
        if walker.documents > 1:
            return TOP
        most = max(
            (max(count, _FEW_OBJECTS) for keys, count in arrays.items() if keys[-1] not in COLUMN_KEYS), default=0
        )
        keyed = [keys for keys, count in walker.objects.items() if arrays and keys and count > most]
        paths = [".".join(keys) for keys in (*arrays, *keyed)]
        if len(paths) > 1:
            raise refusal("formats.several_arrays", paths=paths[:20])
        if not paths:
            raise refusal("formats.no_records", records=TOP)
        return paths[0]

    def items(self, where: str) -> Iterator[Any]:
        """The records at this path. After the last, the file is refused if it is one page of several."""
        if where == _AFTER_DETAILS and (both := self._details_and_records()):
            refuse_one_page({(key,): value for key, value in both[0]}, len(both[1]))
            yield from both[1]
            return
        with self.open() as text:
            walker, count = JsonWalker(text, keyed=where), 0
            items = (
                item for keys, item in walker.items(whole_objects=where == TOP) if (".".join(keys) or TOP) == where
            )
            first = list(islice(items, 2))
            if where == TOP and len(first) == 1 and not self._is_array():
                first = records_of_object(first[0]) or first
            for item in chain(first, items):
                count += 1
                yield item
        if count and walker.first_error:
            raise refusal("formats.error_record", number=walker.first_error)
        if count and walker.last_with_items == walker.documents:  # an empty page ends an answer, whatever it links to
            refuse_one_page(walker.details, count, walker.documents)

    def column_names(self, where: str) -> list[str]:
        """The names that stand beside the records, as in `{"columns": ["a", "b"], "data": [[1, 2]]}`."""
        if where == TOP:
            return []
        paths = {(*where.split(".")[:-1], key) for key in COLUMN_KEYS}
        with self.open() as text:
            walker = JsonWalker(text)
            named = (item for keys, item in walker.items() if walker.documents == 1 and keys in paths)
            return [name for name in named if type(name) is str]

    def _is_array(self) -> bool:
        with self.open() as text:
            return text.read(HEAD_ROWS).lstrip().startswith("[")

    def _details_and_records(self) -> list[Any] | None:
        """The two items of `[{details}, [records]]`, or None for any other file."""
        with self.open() as text:
            items = [item for _, item in islice(JsonWalker(text).items(), 3)] if self._is_array() else []
        return items if list(map(type, items)) == [tuple, list] else None


class JsonArrays:
    """Records that are arrays. They have no keys, so their header is found as in delimited text."""

    def __init__(self, file: _JsonFile, where: str) -> None:
        self._file, self._where = file, where
        self._names = file.column_names(where)

    @property
    def found(self) -> Mapping[str, str | None]:
        return {"format": "json", "records": self._where}

    @cached_property
    def stored_numbers(self) -> Mapping[int, bool]:
        """As `StructuredRecords` has them. Only fractions count, because a whole number may be part of the header."""
        marked = {
            (at, type(cell))
            for row in self._file.items(self._where)
            if isinstance(row, list)
            for at, cell in enumerate(row)
            if isinstance(cell, str) and _HAS_MARK(cell)
        }
        return {at: (at, str) in marked for at, kind in marked if kind is Number}

    def head(self) -> list[Row]:
        return list(islice(self._rows(), HEAD_ROWS))

    def blocks(self, width: int) -> Iterator[Block]:
        return in_blocks(self._rows(), width)

    def _rows(self) -> Iterator[Row]:
        with self._file.open():  # so that its refusals cover the cells too
            for number, item in enumerate(self._file.items(self._where), 1):
                if not isinstance(item, list):
                    raise refusal("formats.not_a_record", number=number)
                if number == 1 and self._names and self._names != item:
                    yield self._names
                yield [(_as_cell(value) or "").encode().decode() for value in item]


class JsonObjects(StructuredRecords):
    format = "json"

    def __init__(self, file: _JsonFile, where: str, limits: Limits) -> None:
        self._file, self._where, self._limits = file, where, limits
        self._filled: dict[KeyPath, bool] = {}
        """Every key in the order first seen, and whether it ever has a value of its own."""
        self._with_numbers: set[KeyPath] = set()
        self._with_marks: set[KeyPath] = set()
        self._count = 0
        self._ends_in_error = False
        self._first_error = 0
        self._in_pages = 0
        """How many records the lines hold, if each is a page that was not declared as one."""
        self._last_page: _Record = {}
        with file.open():
            self._learn_columns()
        if self._ends_in_error:
            raise refusal("formats.ends_in_error", number=self._count)
        if self._first_error:
            raise refusal("formats.error_record", number=self._first_error)
        if self._last_page:
            refuse_one_page(self._last_page, self._in_pages, self._count)
        parents = {keys[:depth] for keys in self._filled for depth in range(1, len(keys))}
        self._keys = [keys for keys, filled in self._filled.items() if filled or keys not in parents]
        if not self._keys:
            raise refusal("formats.no_records", records=where)
        self.labels = [".".join(keys).encode(errors="replace").decode() for keys in self._keys]
        self.stored_numbers = {
            at: keys in self._with_marks for at, keys in enumerate(self._keys) if keys in self._with_numbers
        }

    @property
    def found(self) -> Mapping[str, str | None]:
        return {**super().found, "records": self._where}

    def data(self) -> Iterator[Regular]:
        return self._as_blocks(self._file.items(self._where))

    def _learn_columns(self) -> None:
        self._learn(self._file.items(self._where))

    def _learn(self, items: Iterable[Any]) -> None:
        filled = self._filled
        for item in items:
            self._count += 1
            if not isinstance(item, tuple):
                raise refusal("formats.not_a_record", number=self._count)
            record = self._flatten(item, (), {})
            is_foreign = bool(filled) and filled.keys().isdisjoint(record)
            self._ends_in_error = is_foreign and any(keys[0].lower() in ERROR_KEYS for keys in record)
            if is_foreign and record and not self._first_error:
                self._first_error = 1 if _is_error(filled) else self._count if _is_error(record) else 0
            if self.format == JsonLines.format and (self._count == 1 or self._last_page):
                self._in_pages += (held := records_in_page(item))
                self._last_page = record if held else {}
            for keys, value in record.items():
                if value is None:
                    filled.setdefault(keys, False)
                    continue
                filled[keys] = True
                if type(value) is Number:
                    self._with_numbers.add(keys)
                elif _HAS_MARK(value):
                    self._with_marks.add(keys)
            if len(filled) > 2 * self._limits.columns:  # keys that are data; half may yet turn out to be parents
                raise refusal("reader.too_many_columns", columns=len(filled), limit=self._limits.columns)

    def _flatten(self, pairs: tuple[tuple[str, Any], ...], above: KeyPath, record: _Record) -> _Record:
        if len(dict(pairs)) < len(pairs):
            raise refusal("formats.repeated_key", number=self._count)
        for key, value in pairs:
            if isinstance(value, str):
                record[(*above, key)] = value
            elif isinstance(value, tuple) and value:
                self._flatten(value, (*above, key), record)
            else:
                record[(*above, key)] = None if value == () else _as_cell(value)
        return record

    def _as_blocks(self, items: Iterator[Any]) -> Iterator[Regular]:
        schema = dict.fromkeys(field_keys(len(self._keys)), pl.String)
        size = HEAD_ROWS
        with self._file.open():  # so that its refusals cover the cells too
            while records := [self._flatten(item, (), {}) for item in islice(items, size)]:
                columns = [[record.get(keys) for record in records] for keys in self._keys]
                "".join(cell for column in columns for cell in column if cell).encode()  # half a surrogate pair fails
                yield as_block(pl.DataFrame(columns, schema, orient="col"))
                size = max(HEAD_ROWS, _BLOCK_CELLS // len(schema))


class JsonLines(JsonObjects):
    format = "json lines"

    def data(self) -> Iterator[Regular]:
        for number, chunk in enumerate(self._chunks()):
            shape, keys = self._uniform.get(number, (None, []))
            if shape is None:
                yield from self._as_blocks(_parse(chunk))
                continue
            block = Regular(shape.to_delimited(chunk), SEPARATOR, len(keys), tidy=True)
            yield block if keys == self._keys else self._rearrange(block, keys)

    def _rearrange(self, block: Regular, keys: list[KeyPath]) -> Regular:
        have = dict(zip(keys, map(pl.col, field_keys(len(keys))), strict=True))
        wanted = zip(field_keys(len(self._keys)), self._keys, strict=True)
        columns = {name: have.get(each, pl.lit(None, pl.String)) for name, each in wanted}
        return as_block(block.frame.with_columns(**columns).select(list(columns)))

    def _learn_columns(self) -> None:
        self._uniform: dict[int, tuple[LineShape | None, list[KeyPath]]] = {}
        """For each chunk whose lines have one shape: that shape, and the keys of its values."""
        line = 1
        for number, chunk in enumerate(self._chunks()):
            first, lines = chunk[: chunk.index("\n") + 1], chunk.count("\n")
            shape = LineShape.of(chunk) if len(chunk) >= SMALL_CHUNK_CHARS else None
            if shape and shape.fits(chunk):
                [item] = _parse(first, line)
                self._learn([item])
                self._count += lines - 1
                keys = list(self._flatten(item, (), {}))
                self._uniform[number] = shape, keys
                self._learn_from_uniform(shape, keys, chunk)
            else:
                self._learn(_parse(chunk, line))
            line += lines

    def _learn_from_uniform(self, shape: LineShape, keys: list[KeyPath], chunk: str) -> None:
        """Learn what the first line cannot tell, where that matters: which columns have values, or text like `1,5`."""
        for each, is_number in zip(keys, shape.is_number, strict=True):
            (self._with_numbers if is_number else self._with_marks).add(each)  # marks count only beside numbers
        if empty := [at for at, each in enumerate(keys) if not self._filled[each]]:
            frame = Regular(shape.to_delimited(chunk), SEPARATOR, len(keys), tidy=True).frame
            self._filled |= {keys[at]: frame.to_series(at).count() > 0 for at in empty}

    def _chunks(self) -> Iterator[str]:
        with self._file.open() as text:
            while chunk := text.read(CHUNK_CHARS):
                rest = text.readline(MAX_RECORD_CHARS)
                if len(rest) == MAX_RECORD_CHARS:
                    raise refusal("reader.line_too_long", limit=MAX_RECORD_CHARS)
                yield chunk + rest if (rest or chunk).endswith("\n") else f"{chunk}{rest}\n"


def _parse(chunk: str, first_line: int = 1) -> Iterator[Any]:
    return (item for _, item in JsonWalker(io.StringIO(chunk), first_line).items(whole_objects=True))


def _is_error(record: Mapping[KeyPath, object]) -> bool:
    """Whether the keys are those of an error message. `message` beside other keys is as often a line of a log."""
    names = {keys[0].lower() for keys, value in record.items() if value}
    return bool(names & ERROR_KEYS) and (names <= _ERROR_DETAILS or ("error" in names and len(names) <= _ERROR_WIDTH))


def _as_cell(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else as_json(value)
