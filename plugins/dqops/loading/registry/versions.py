"""Add versions of a resource as tables in schema `raw`, and move the pointer to the live one."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from dqops.core.database import Tx, fetch, jsonb, lock, scalar
from dqops.core.name_matching import without_accents
from dqops.core.queries import queries
from dqops.loading.registry.provenance import Provenance
from dqops.messages import Message
from dqops.sql.names import Relation

SQL = queries("loading/registry/versions")

RAW = "raw"
SLUG_LENGTH = 44  # leaves room for the hash and the version in PostgreSQL's 63 bytes


@dataclass(frozen=True)
class Version:
    """A row of `dqops.raw_table_versions`."""

    id: int
    resource_identity: str
    version: int
    schema_name: str
    table_name: str
    storage: str | None
    status: Literal["accepted", "rejected", "reverted", "held"]
    owned: bool
    loaded_at: datetime
    registered_at: datetime
    source_file_hash: str | None
    parser_version: str | None
    normalization_version: str | None
    parse_settings: dict[str, Any] | None
    libraries: dict[str, str] | None
    confirmed_by: dict[str, Any] | None
    layout: dict[str, Any] | None
    source_location: str | None
    evidence_address: str | None
    row_count: int | None
    rejection: dict[str, Any] | None
    doubts: list[dict[str, Any]]
    null_shares: dict[str, float] | None
    outline: dict[str, Any] | None
    faults: list[dict[str, Any]]
    contract: str | None
    quarantine: dict[str, Any] | None

    @property
    def relation(self) -> Relation:
        return Relation(self.schema_name, self.table_name)

    @property
    def provenance(self) -> Provenance:
        return Provenance.of_version(self)

    @property
    def confirmed(self) -> Provenance:
        """The provenance, with the latest code that was seen to make this very table of the same bytes."""
        return replace(self.provenance, **self.confirmed_by or {})

    @property
    def repair_of(self) -> int | None:
        """The number of the version that it was made from, if it is a repair."""
        return (self.layout or {}).get("repair_of")

    @property
    def renames(self) -> Mapping[str, str]:
        """The renames that were remembered when its file was read."""
        return dict((self.layout or {}).get("renames", {}))

    @property
    def rejection_message(self) -> Message | None:
        return Message(**self.rejection) if self.rejection else None

    def is_read_alike_by(self, other: Provenance) -> bool:
        """Whether that code and those settings are already known to make this very table of this version's bytes."""
        return other.recipe in (self.provenance.recipe, self.confirmed.recipe)


@dataclass(frozen=True)
class NewVersion:
    resource_identity: str
    version: int
    table_name: str

    @property
    def relation(self) -> Relation:
        return Relation(RAW, self.table_name)


def get_version(tx: Tx, version_id: int) -> Version:
    return fetch(tx, Version, SQL["version"], {"id": version_id})[0]


def get_load(tx: Tx, version_id: int) -> Version:
    """Return the version as its loader made it: itself, or the one that it is a repair of."""
    return fetch(tx, Version, SQL["load"], {"id": version_id})[0]


def lock_resource(tx: Tx, identity: str) -> None:
    """Take this lock before reading a resource's versions in order to add one, or to move its live pointer."""
    lock(tx, f"resource:{identity}")


def next_version(tx: Tx, identity: str) -> NewVersion:
    """Choose the number and table name of the next version. The hash keeps apart identities that spell alike."""
    version = scalar(tx, SQL["next_number"], {"identity": identity})
    slug = slugify(identity)[:SLUG_LENGTH]
    return NewVersion(identity, version, f"{slug}_{hashlib.sha256(identity.encode()).hexdigest()[:8]}_v{version}")


def slugify(text: str) -> str:
    """Reduce text to lower-case ASCII words joined by single underscores."""
    ascii_text = without_accents(text).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[^a-z0-9]+", "_", ascii_text).strip("_")


def add_version(tx: Tx, new: NewVersion, columns: Mapping[str, Any]) -> int:
    """Record a table just made in `raw`, with further `columns` of `raw_table_versions`. Returns the version's id."""
    version_id: int = scalar(tx, SQL["add"], {"version": jsonb({**vars(new), "schema_name": RAW, **columns})})
    return version_id


def make_live(tx: Tx, version_id: int) -> None:
    tx.execute(SQL["make_live"], {"id": version_id})
