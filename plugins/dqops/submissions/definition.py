"""A submission type: the files that it takes, their fields, and its rules."""

from collections.abc import Sequence
from dataclasses import dataclass

from dqops.core.name_matching import find_name
from dqops.files.reader.options import Options
from dqops.files.reader.values import ColumnType
from dqops.quality.checks.date_formats import DateFormat
from dqops.quality.checks.model import Check
from dqops.quality.contracts.odcs import Element
from dqops.sql.names import Relation
from dqops.submissions.rule_inputs import Mentions

ROW_NUMBER = "row_number"
FLEX = "_flex"
CROSS = "cross"


@dataclass(frozen=True)
class Field:
    name: str
    column: str
    """Its name in the staging table, which is also the name that rules use."""
    spellings: tuple[str, ...]
    """The names that a header may give it."""
    type: ColumnType
    pad: int = 0
    zone: str = "UTC"
    sensitive: bool = False
    format: DateFormat | None = None
    """How a date or time must be written."""


@dataclass(frozen=True)
class SubmissionRule:
    """A check of one file's rows. `reads` lists that file and any other files that the check names."""

    file: str
    check: Check
    reads: tuple[str, ...]
    mentions: Mentions


@dataclass(frozen=True)
class FileType:
    name: str
    relation: Relation
    fields: tuple[Field, ...]
    key: tuple[Field, ...]
    """The fields that make a row's Unique ID."""
    options: Options

    def field(self, column: str) -> Field | None:
        by_column = {field.column: field for field in self.fields}
        name = find_name(column, by_column)
        return by_column[name] if name else None


@dataclass(frozen=True)
class SubmissionType:
    id: str
    schema: str
    """The schema of the warehouse tables that rules name, such as lists of codes."""
    files: dict[str, FileType]
    rules: tuple[SubmissionRule, ...]
    needs_clean_files: bool
    """Whether cross-file rules run only once their files have no errors (`crossFileGate`)."""
    document: Element

    def rules_reading(self, files: Sequence[str]) -> list[SubmissionRule]:
        return [rule for rule in self.rules if rule.reads == tuple(files)]
