"""What is kept of a table at one time."""

import re
from dataclasses import dataclass
from typing import Any, Self

from dqops.files.reader.names import ROW
from dqops.quality.profile.model import ColumnProfile, Profile

# A constant that someone typed says nothing of the code that ran. Neither does a date.
_PLACEHOLDER = re.compile(r"|legacy(:.*)?|unknown|none|null|n/?a|-|default|latest|\d{4}-\d\d-\d\d", re.IGNORECASE)


@dataclass(frozen=True)
class Provenance:
    parser_version: str | None = None
    normalization_version: str | None = None
    parse_settings: dict[str, Any] | None = None
    source_file_hash: str | None = None

    @classmethod
    def of_version(cls, version: Any) -> Self:
        """From a row of `raw_table_versions`."""
        return cls(
            version.parser_version, version.normalization_version, version.parse_settings, version.source_file_hash
        )


@dataclass(frozen=True)
class Snapshot:
    resource_id: str
    profile: Profile
    provenance: Provenance = Provenance()
    fault: str | None = None
    """Why the gate refuses the table, such as `title_as_columns`."""
    notes: int = 0
    version: int = 1
    revision: int = 0
    version_id: int | None = None
    storage: str | None = None
    stamp: str | None = None

    @classmethod
    def from_row(cls, row: Any) -> Self:
        return cls(
            row.resource_id,
            Profile.from_json(row.profile),
            Provenance(**row.provenance),
            row.fault,
            row.notes,
            row.version,
            row.revision,
            row.version_id,
            row.storage,
            row.stamp,
        )

    @property
    def columns(self) -> dict[str, ColumnProfile]:
        return data_columns(self.profile)

    @property
    def place(self) -> tuple[int, int]:
        return self.version, self.revision


def data_columns(profile: Profile) -> dict[str, ColumnProfile]:
    return {column.name: column for column in profile.columns if column.name != ROW}


def given(value: str | None) -> str | None:
    """The provenance value, unless it is a placeholder."""
    return None if value is None or _PLACEHOLDER.fullmatch(value.strip()) else value
