"""The versions that dqops writes itself: their tables in schema `raw`, and the pointer to the live one."""

import hashlib
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dqops.core.database import Tx, jsonb, lock, scalar
from dqops.core.queries import queries

SQL = queries("loading/registry/versions")
RAW = "raw"


@dataclass(frozen=True)
class NewVersion:
    resource_identity: str
    version: int
    table_name: str


def lock_resource(tx: Tx, identity: str) -> None:
    """Take it before reading a resource's versions in order to add one, or to move its live pointer."""
    lock(tx, f"resource:{identity}")


def next_version(tx: Tx, identity: str) -> NewVersion:
    """The number and table name for the next version. The hash keeps apart identities that spell alike."""
    version = scalar(tx, SQL["next_number"], {"identity": identity})
    plain = unicodedata.normalize("NFKD", identity).encode("ascii", "ignore").decode().lower()
    slug = re.sub(r"[^a-z0-9]+", "_", plain).strip("_")[:44]
    return NewVersion(identity, version, f"{slug}_{hashlib.sha256(identity.encode()).hexdigest()[:8]}_v{version}")


def add_version(tx: Tx, new: NewVersion, columns: Mapping[str, Any]) -> int:
    """Record a table just made in `raw`, with further `columns` of `raw_table_versions`. Returns the version's id."""
    version_id: int = scalar(tx, SQL["add"], {"version": jsonb({**vars(new), "schema_name": RAW, **columns})})
    return version_id


def make_live(tx: Tx, version_id: int) -> None:
    tx.execute(SQL["make_live"], {"id": version_id})
