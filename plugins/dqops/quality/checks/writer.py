"""The pieces of SQL that differ between engines. `conditions` and `probes` put them together into what a rule means."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from dqops.quality.checks import rules
from dqops.quality.checks.date_formats import DateFormat
from dqops.sql.catalog import Column

# A value further ahead than any time zone is a mistake, such as the year 2207, and says nothing about freshness.
MAX_HOURS_AHEAD = 14


class Writer(ABC):
    """Each method returns SQL in the engine's dialect, or raises a `Refusal` if the column or engine does not suit."""

    dialect: str
    knows_sizes = False
    """Whether tables come with their size, and stopping at the first row is cheap."""
    sorts_nan_last = False
    """Whether NaN is known to be greater than every number."""

    @abstractmethod
    def identifier(self, name: str) -> str: ...

    @abstractmethod
    def literal(self, text: str) -> str: ...

    @abstractmethod
    def is_physical(self, written: str, column: Column) -> bool:
        """Whether the column is of the type that a person wrote. A type that the engine lacks always passes."""

    @abstractmethod
    def is_null(self, column: Column) -> str: ...

    @abstractmethod
    def is_nan(self, column: Column) -> str | None:
        """None if the column cannot hold NaN."""

    @abstractmethod
    def comparable(self, column: Column) -> str:
        """An expression to group the column by."""

    def has_parent(self, pairs: Sequence[tuple[Column, Column]], parent: str, child: str) -> str:
        """Whether the table `parent` has a row's key. Each pair is a parent's column, and one of the table `child`."""
        same = " and ".join(f"_dq_parent.{key.sql} = {child}.{column.sql}" for key, column in pairs)
        return f"exists (select from {parent} as _dq_parent where {same})"

    @abstractmethod
    def is_among(self, column: Column, listed: Iterable[str]) -> str | None:
        """True when the column holds one of the values. None if its type can hold none of them."""

    @abstractmethod
    def compare(self, column: Column, sign: str, value: str, zone: str) -> str:
        """Compare a number, date or time with a value that a person typed."""

    @abstractmethod
    def matches(self, column: Column, pattern: str) -> str: ...

    @abstractmethod
    def is_shorter(self, column: Column, length: int) -> str: ...

    @abstractmethod
    def is_longer(self, column: Column, length: int) -> str: ...

    @abstractmethod
    def has_remainder(self, column: Column, factor: str) -> str: ...

    @abstractmethod
    def parse_dates(self, column: Column, date_format: DateFormat | None) -> Column:
        """Read text in its format, as NULL where it is not. Without a format, or of a date type, it stays as it is."""

    @abstractmethod
    def is_expired(self, rule: rules.Expired, column: Column) -> str: ...

    @abstractmethod
    def age(self, rule: rules.Age, column: Column) -> str:
        """An aggregate, which is NULL if no value is less than `MAX_HOURS_AHEAD` ahead."""

    @abstractmethod
    def count_items(self, column: Column, *, distinct: bool = False) -> str: ...

    @abstractmethod
    def count_keys(self, column: Column) -> str: ...

    @abstractmethod
    def has_json_key(self, column: Column, key: str) -> str: ...

    @abstractmethod
    def when_shaped(self, column: Column, shape: str, condition: str) -> str:
        """`condition` for an `array` or an `object`. Other JSON is true, and never reaches the condition."""
