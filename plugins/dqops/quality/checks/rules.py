"""The rules that can be measured on a table. A rule says what to count, and its check says how many are too many.

NULL counts as missing, and never as invalid, out of range or an orphan. Values and bounds are kept as the text that
a person typed, because the column's type decides how they are read. A `format` says how to read a date kept as text.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from dqops.messages import Message
from dqops.quality.checks.date_formats import DateFormat
from dqops.quality.diff.options import Options
from dqops.sql.names import Relation


@dataclass(frozen=True)
class Missing:
    """Rows whose value is NULL or one of the `markers` that stand for nothing."""

    column: str
    markers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Invalid:
    """Rows whose value is not among `values`, or does not match `pattern` (ECMA-262, unanchored)."""

    column: str
    values: tuple[str, ...] | None = None
    pattern: str | None = None


@dataclass(frozen=True)
class OutOfRange:
    """Rows with a number, date or time outside the bounds. `zone` is that of timestamps which carry none."""

    column: str
    minimum: str | None = None
    maximum: str | None = None
    exclusive_minimum: str | None = None
    exclusive_maximum: str | None = None
    zone: str = "UTC"
    format: DateFormat | None = None


@dataclass(frozen=True)
class WrongDateFormat:
    """Rows whose text is not a real date or time in the format."""

    column: str
    format: DateFormat


@dataclass(frozen=True)
class WrongLength:
    """Rows with too few or too many characters."""

    column: str
    minimum: int | None = None
    maximum: int | None = None


@dataclass(frozen=True)
class NotMultiple:
    """Rows whose number is not a whole multiple of `factor`."""

    column: str
    factor: str


@dataclass(frozen=True)
class WrongItems:
    """Rows whose array, native or JSON, has too few, too many or repeated items."""

    column: str
    minimum: int | None = None
    maximum: int | None = None
    unique: bool = False


@dataclass(frozen=True)
class WrongKeys:
    """Rows whose JSON object has too few or too many keys, or lacks a required one."""

    column: str
    minimum: int | None = None
    maximum: int | None = None
    required: tuple[str, ...] = ()


@dataclass(frozen=True)
class Expired:
    """Rows older than `age`, a PostgreSQL interval such as `3 years`."""

    column: str
    age: str
    zone: str = "UTC"
    format: DateFormat | None = None


@dataclass(frozen=True)
class Expect:
    """Rows for which a user's SQL expression is false. NULL is not false."""

    expression: str
    column: str | None = None


@dataclass(frozen=True)
class Duplicates:
    """Keys that occur more than once; all their rows fail. NULLs compare equal unless the whole key is NULL.

    With no columns, the key is the whole row.
    """

    columns: tuple[str, ...]


@dataclass(frozen=True)
class Orphans:
    """Rows whose key, free of NULLs, is not in the parent."""

    columns: tuple[str, ...]
    parent: Relation
    parent_columns: tuple[str, ...]


@dataclass(frozen=True)
class RowCount:
    """The number of rows."""


@dataclass(frozen=True)
class Age:
    """The time since the newest value that is not in the future, in units of `unit_seconds`.

    A date counts from the end of its day in `zone`.
    """

    column: str
    unit_seconds: int = 1
    zone: str = "UTC"
    format: DateFormat | None = None


@dataclass(frozen=True)
class Scalar:
    """The one number or boolean that a user's query returns. With `as_written`, it is for the caller to mask it."""

    query: str
    column: str | None = None
    as_written: bool = False


@dataclass(frozen=True)
class FailingRows:
    """The rows that a user's query returns. One that dbt compiled runs `as_written`: nothing is filled in or added."""

    query: str
    column: str | None = None
    as_written: bool = False


@dataclass(frozen=True)
class Reconcile:
    """The rows, or the groups `by` some columns, that differ from another table's. `name` is that table as written."""

    name: str
    other: Relation
    compare: Literal["counts", "sums", "rows"]
    by: tuple[str, ...]
    options: Options
    server: str | None = None
    """Where the other table is, if it is not beside this one."""

    def find_other(self, objects: Mapping[str, Relation]) -> Relation:
        """An object of the contract comes before a table of the same name."""
        return objects.get(self.name, self.other)


@dataclass(frozen=True)
class NoTable:
    """0 when the table exists. Like any other rule, it is an error when it does not."""


@dataclass(frozen=True)
class NoRows:
    """1 when there is no row to check, else 0."""


@dataclass(frozen=True)
class Absent:
    """1 when the table lacks the column, else 0."""

    column: str


@dataclass(frozen=True)
class WrongType:
    """1 when the column is of none of the `families`, or not of the `physical` type; else 0."""

    column: str
    families: tuple[str, ...] = ()
    physical: str | None = None


@dataclass(frozen=True)
class Unsupported:
    """A rule that the engine cannot run. It is skipped, or an error if it is its author's mistake."""

    reason: Message
    column: str | None = None
    is_mistake: bool = False


ValueRule = (
    Missing | Invalid | OutOfRange | WrongDateFormat | WrongLength | NotMultiple | WrongItems | WrongKeys | Expired
)
TableRule = RowCount | NoTable | NoRows | Reconcile
SqlRule = Expect | Scalar | FailingRows
Rule = ValueRule | SqlRule | Duplicates | Orphans | TableRule | Age | Absent | WrongType | Unsupported


def columns_of(rule: Rule) -> tuple[str, ...]:
    """The columns that a rule is about; none for a rule about the whole table."""
    if isinstance(rule, Duplicates | Orphans):
        return rule.columns
    if isinstance(rule, TableRule) or rule.column is None:
        return ()
    return (rule.column,)
