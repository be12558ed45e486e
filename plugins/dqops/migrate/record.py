"""The API of a transform, which takes a `Record` and returns the target's row, or None to skip the record."""

from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from dqops.ledger.attempts import ChangeRecord, SourceValue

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
    columns: tuple[str, ...]
    functions: tuple[str, ...]


class Record(Mapping[str, Any]):
    """One row of the source query."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values
        self._read: dict[str, None] = {}

    def __getitem__(self, column: str) -> Any:
        value = self._values[column]
        self._read[column] = None
        return deepcopy(value) if isinstance(value, dict | list) else value  # the ledger must see it as it came

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def derive(self, function: Callable[..., Any], *inputs: str | Derived) -> Derived:
        """Call `function` on columns, or on other derived values, so that the ledger names exactly these."""
        parts = [item if isinstance(item, Derived) else Derived(self[item], (item,), ()) for item in inputs]
        return Derived(
            function(*(part.value for part in parts)),
            tuple(dict.fromkeys(column for part in parts for column in part.columns)),
            (*(name for part in parts for name in part.functions), name_of(function)),
        )

    def trace_result(
        self, result: Mapping[str, Any], transform: str, origins: Origins
    ) -> tuple[dict[str, Any], list[ChangeRecord]]:
        """Return the target's row, and a change record for each field that is not a plain copy of its source column.

        A value that did not come from `derive` is put down to the transform, and to every column that it read.
        """
        row, changes = {}, []
        for field, given in result.items():
            derived = given if isinstance(given, Derived) else None
            row[field] = value = derived.value if derived else given
            from_other_columns = derived and derived.columns != (field,)
            if from_other_columns or field not in self._values or not _is_same(self._values[field], value):
                columns = derived.columns if derived else self._read
                sources = [SourceValue(*origins[column], self._values[column]) for column in columns]
                changes.append(ChangeRecord(field, value, sources, derived.functions if derived else (transform,)))
        return row, changes


def name_of(function: Callable[..., Any]) -> str:
    return getattr(function, "__name__", None) or type(function).__name__


def _is_same(before: object, after: object) -> bool:
    return before is after or (type(before) is type(after) and before == after)
