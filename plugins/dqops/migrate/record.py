"""The API of a transform, which takes a `Record` and returns the target's row, or None to skip the record."""

from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple

from dqops.ledger.attempts import ChangeRecord, SourceValue

MAX_QUOTED = 200  # characters of a value in a failure's detail

Origins = Mapping[str, tuple[str | None, str]]
"""For each column of the source query, the table and column that it comes from."""


class RecordError(Exception):
    """Raise it in a transform to fail this record under a tag of your own."""

    def __init__(self, tag: str, detail: str = "") -> None:
        super().__init__(detail or tag)
        self.tag = tag


@dataclass(frozen=True)
class Derived:
    """A value that knows which columns and functions made it."""

    value: Any
    sources: Mapping[str, Any]
    """The value of each of those columns."""
    functions: tuple[str, ...]


class Item(NamedTuple):
    """What a function made of one element of a JSON array."""

    record: "Record"
    row: Any
    function: str


class Record(Mapping[str, Any]):
    """One row of the source query, or one element of a JSON array in it."""

    def __init__(self, values: Mapping[str, Any], path: str = "", parent: "Record | None" = None) -> None:
        self._values = values
        self._path = path  # of an element, such as `awards[0].`
        self._parent = parent
        self._read: dict[str, Any] = {}
        self._last_read: str | None = None

    def __getitem__(self, column: str) -> Any:
        value = self._read[self._path + column] = self._values[column]
        self._last_read = column
        return deepcopy(value) if isinstance(value, dict | list) else value  # the ledger must see it as it came

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def derive(self, function: Callable[..., Any], *inputs: str | Derived) -> Derived:
        """Call `function` on columns, or on other derived values, so that the ledger names exactly these."""
        parts = [
            item if isinstance(item, Derived) else Derived(self[item], {self._path + item: self._values[item]}, ())
            for item in inputs
        ]
        sources = {column: value for part in parts for column, value in part.sources.items()}
        try:
            value = function(*(part.value for part in parts))
        except Exception as error:
            _note_origin(error, f"{name_of(function)} failed on {_list_values(sources)}")
            raise
        return Derived(value, sources, (*(name for part in parts for name in part.functions), name_of(function)))

    def apply(self, function: Callable[["Record"], Any]) -> Any:
        """Call a transform on this record. An error that it raises notes the column that was read last."""
        try:
            return function(self)
        except Exception as error:
            if (column := self._last_read) is not None:
                read = _list_values({self._path + column: self._values[column]})
                _note_origin(error, f"{name_of(function)} failed after reading {read}")
            raise

    def each(self, column: str, function: Callable[["Record"], Any]) -> list[Item]:
        """Make a child table's rows from a JSON array of objects. `function` returns a row, or None for no row."""
        elements = self._values[column]
        if elements is None:  # what jsonb_agg gives for no rows
            return []
        if not (isinstance(elements, list) and all(isinstance(element, dict) for element in elements)):
            raise RecordError("not_an_array", f"{column} is not a JSON array of objects.")
        records = [Record(element, f"{self._path}{column}[{n}].", self) for n, element in enumerate(elements)]
        return [Item(each, row, name_of(function)) for each in records if (row := each.apply(function)) is not None]

    def trace_result(
        self, result: Mapping[str, Any], transform: str, origins: Origins, place: str = ""
    ) -> tuple[dict[str, Any], list[ChangeRecord]]:
        """Return a table's row, and a change record for each field that is not a plain copy of its source column.

        A value that did not come from `derive` is put down to the transform, and to every column that it read.
        `place` stands before the names of a child row's fields.
        """
        row, changes = {}, []
        for field, given in result.items():
            derived = given if isinstance(given, Derived) else None
            row[field] = value = derived.value if derived else given
            from_other_columns = derived and list(derived.sources) != [f"{self._path}{field}"]
            if from_other_columns or field not in self._values or not _is_same(self._values[field], value):
                read = derived.sources if derived else self._list_read()
                sources = [SourceValue(*origins.get(name, (None, name)), was) for name, was in read.items()]
                functions = derived.functions if derived else (transform,)
                changes.append(ChangeRecord(f"{place}{field}", value, sources, functions))
        return row, changes

    def _list_read(self) -> Mapping[str, Any]:
        return {**self._read, **self._parent._list_read()} if self._parent else self._read


def describe_failure(error: Exception) -> str:
    """Say where a transform failed, and with what. A `RecordError` is in its author's own words."""
    origin = None if isinstance(error, RecordError) else getattr(error, "dqops_origin", None)
    return f"{origin}: {error}" if origin else str(error)


def _note_origin(error: Exception, origin: str) -> None:
    vars(error).setdefault("dqops_origin", origin)  # the innermost is the most exact


def _list_values(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{column} = {value!r:.{MAX_QUOTED}}" for column, value in values.items())


def name_of(function: Callable[..., Any]) -> str:
    return getattr(function, "__name__", None) or type(function).__name__


def _is_same(before: object, after: object) -> bool:
    return before is after or (type(before) is type(after) and before == after)
