"""A snapshot: a table's profile and provenance at one time."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from dqops.files.reader.names import ROW
from dqops.loading.registry.provenance import Provenance
from dqops.quality.profile.model import ColumnProfile, Profile
from dqops.sql.names import Relation

WRITES_DIGITS = 32  # a stamp begins with the table's write signature, which ANALYZE leaves alone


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

    def has_same_columns(self, profile: Profile) -> bool:
        ours, theirs = ([(column.name, column.type) for column in each.columns] for each in (self.profile, profile))
        return ours == theirs

    def still_describes(self, profile: Profile, stamp: str | None) -> bool:
        """Whether nobody has written to the table or altered it since, so that a new look can differ only by chance."""
        if not (self.stamp and stamp) or self.profile.source == "none":
            return False
        return self.stamp[:WRITES_DIGITS] == stamp[:WRITES_DIGITS] and self.has_same_columns(profile)


def data_columns(profile: Profile) -> dict[str, ColumnProfile]:
    return {column.name: column for column in profile.columns if column.name != ROW}


def withhold_sensitive(
    snapshot: Snapshot, reference: Snapshot | None, sensitive: Mapping[Relation, Collection[str]]
) -> Snapshot:
    """Drop the values of sensitive columns, and of any new column that may be one under another name."""
    tables = [each.relation.folded for each in (snapshot, reference) if each]
    names = {name.lower() for table in tables for name in sensitive.get(table, ())}
    if not names:
        return snapshot
    if reference and any(name.lower() in names for name in reference.columns.keys() - snapshot.columns.keys()):
        names |= snapshot.columns.keys() - reference.columns.keys()
    return replace(snapshot, profile=snapshot.profile.without_values(names))


def version_name(version: int, revision: int) -> str:
    """Name a snapshot as people type it: `3`, or `3.1` after a change that nobody registered."""
    return f"{version}.{revision}" if revision else str(version)
