"""A snapshot: a table's profile and provenance at one time."""

from dataclasses import dataclass, field
from typing import Any, Self

from dqops.files.reader.names import ROW
from dqops.loading.registry.provenance import Provenance
from dqops.quality.profile.model import ColumnProfile, Profile
from dqops.sql.names import Relation


@dataclass(frozen=True)
class Snapshot:
    resource_id: str
    profile: Profile
    provenance: Provenance = field(default_factory=Provenance)
    fault: str | None = None
    """Why the table was rejected, such as `title_as_columns`."""
    notes: int = 0
    version: int = 1
    revision: int = 0
    version_id: int | None = None
    storage: str | None = None
    stamp: str | None = None

    @classmethod
    def from_row(cls, row: Any) -> Self:
        """Read a row of `dqops.schema_snapshots`."""
        stored: dict[str, Any] = {name: getattr(row, name) for name in cls.__dataclass_fields__}
        stored.update(profile=Profile.from_json(row.profile), provenance=Provenance(**row.provenance))
        return cls(**stored)

    @property
    def relation(self) -> Relation:
        return self.profile.relation

    @property
    def columns(self) -> dict[str, ColumnProfile]:
        return data_columns(self.profile)

    @property
    def place(self) -> tuple[int, int]:
        return self.version, self.revision


def data_columns(profile: Profile) -> dict[str, ColumnProfile]:
    return {column.name: column for column in profile.columns if column.name != ROW}


def version_name(version: int, revision: int) -> str:
    """Name a snapshot as people type it: `3`, or `3.1` after a change that nobody registered."""
    return f"{version}.{revision}" if revision else str(version)
