"""Find which contracts cover the sources' tables: those that their versions name, and those that `sources/` names now.

The files are read leniently, because a slip in another key must not unclassify a column.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from dqops.core.database import Tx
from dqops.core.queries import queries
from dqops.core.resources import kind_of, matches
from dqops.files.reader.archives import matches_pattern
from dqops.settings.yaml_file import FileError, YamlFile, yaml_files
from dqops.sql.names import Relation

SQL = queries("quality/contracts/sensitive")

Entry = Mapping[str, Any]


def list_covered_tables(tx: Tx, root: Path) -> Iterator[tuple[Relation, str]]:
    """Yield the newest table of each resource, with each `contract` or `contract#object` that covers it."""
    entries = _read_entries(root)
    many = [entry for identity, entry in entries.items() if "*" in identity]
    portals = {kind_of(identity) for identity, entry in entries.items() if "contract" in str(entry)}
    for row in tx.execute(SQL["newest_tables"], {"portals": list(portals)}):
        keys = entries.get(row.source) or _find_listed(many, row.source)
        if row.source != row.resource_identity:
            part = row.resource_identity.removeprefix(row.source)[1:]
            for pattern, overrides in _get_overrides(keys, "parts").items():
                keys = {**keys, **overrides} if matches_pattern(part, pattern) else keys
        for reference in filter(None, {*row.contracts, str(keys.get("contract") or "")}):
            yield Relation(row.schema_name, row.table_name).folded, reference


def _find_listed(entries: list[Entry], identity: str) -> Entry:
    """The keys of a resource that an entry with a `*` stands for."""
    for entry in entries:
        if matches(entry["id"], identity):
            overrides = _get_overrides(entry, "overrides")
            fitting = [pattern for pattern in overrides if matches(pattern, identity)]
            return {**entry, **overrides[max(fitting, key=len)]} if fitting else entry
    return {}


def _get_overrides(entry: Entry, key: str) -> dict[str, Entry]:
    patterns = entry[key] if isinstance(entry.get(key), dict) else {}
    return {str(pattern): keys for pattern, keys in patterns.items() if isinstance(keys, dict)}


def _read_entries(root: Path) -> dict[str, Entry]:
    """Read the entries by id, unless no file names a contract."""
    contents = {}
    for path in yaml_files(root / "sources"):
        with suppress(OSError):
            contents[path] = path.read_bytes()
    if not any(b"contract" in content for content in contents.values()):
        return {}
    return {entry["id"]: entry for file in contents.items() for entry in _parse(*file)}


@lru_cache(maxsize=1024)
def _parse(path: Path, content: bytes) -> list[Entry]:
    """`content` is part of the cache's key, so that a file is parsed again when it changes."""
    with suppress(FileError, AttributeError, KeyError, TypeError):
        data = YamlFile.read(path).data
        entries = [(data.get("defaults") or {}) | each for each in data["resources"] if isinstance(each, dict)]
        return [entry for entry in entries if isinstance(entry.get("id"), str)]
    return []
