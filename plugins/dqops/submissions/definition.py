"""A submission type: the files that it takes, their fields, and its rules."""

from collections.abc import Sequence
from dataclasses import dataclass

from dqops.core.name_matching import find_name
from dqops.files.reader.options import Options
from dqops.files.reader.values import ColumnType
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
    """Its name in the staging table, and so in rules."""
    spellings: tuple[str, ...]
    """The names that a header may give it."""
    type: ColumnType
    pad: int = 0
    zone: str = "UTC"
    sensitive: bool = False


@dataclass(frozen=True)
class SubmissionRule:
    """A check of one file's rows. `reads` are that file and any others that it names."""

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
        found = find_name(column, by_column)
        return by_column[found] if found else None


@dataclass(frozen=True)
class SubmissionType:
    id: str
    schema: str
    """Where the tables are that rules name besides the files."""
    files: dict[str, FileType]
    rules: tuple[SubmissionRule, ...]
    gated: bool
    """Whether cross-file rules wait for their files to have no errors."""
    document: Element

    def rules_reading(self, files: Sequence[str]) -> list[SubmissionRule]:
        return [rule for rule in self.rules if rule.reads == tuple(files)]
