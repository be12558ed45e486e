"""What a transform sees and says. It takes a `Record`, and returns the target's row, or None to skip the record."""

from collections.abc import Callable, Iterator, Mapping, Sequence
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
        parts = [each if isinstance(each, Derived) else Derived(self[each], (each,), ()) for each in inputs]
        return Derived(
            function(*(part.value for part in parts)),
            tuple(dict.fromkeys(column for part in parts for column in part.columns)),
            (*(name for part in parts for name in part.functions), name_of(function)),
        )

    def outcome(
        self, made: Mapping[str, Any], transform: str, origins: Origins
    ) -> tuple[dict[str, Any], list[ChangeRecord]]:
        """The target's row, and a change for each field that is not its source column as it was.

        Of a value that was not derived we know only that the transform made it from the columns that it read.
        """
        row, changes = {}, []
        for field, given in made.items():
            traced = given if isinstance(given, Derived) else None
            row[field] = value = traced.value if traced else given
            if traced and traced.columns != (field,):
                untouched = False
            else:
                untouched = field in self._values and _same(self._values[field], value)
            if not untouched:
                sources = self._sources(traced.columns if traced else list(self._read), origins)
                changes.append(ChangeRecord(field, value, sources, traced.functions if traced else (transform,)))
        return row, changes

    def _sources(self, columns: Sequence[str], origins: Origins) -> list[SourceValue]:
        return [SourceValue(*origins[column], self._values[column]) for column in columns]


def name_of(function: Callable[..., Any]) -> str:
    return getattr(function, "__name__", None) or type(function).__name__


def _same(before: object, after: object) -> bool:
    return before is after or (type(before) is type(after) and before == after)
