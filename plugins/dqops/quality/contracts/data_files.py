"""Find the files that a contract's server names. They must be in the project, or where `contracts.files` allows.

Files on S3 are downloaded with the connection `dqops_aws`, so a rule's SQL has neither a network nor credentials.
"""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path, PurePosixPath

from dqops.core.context import Context
from dqops.files.storage import Bucket, split_s3
from dqops.messages.errors import Refusal, describe, refusal
from dqops.quality.contracts.servers import fill_name
from dqops.sql.engines.file_views import FORMATS, FileSet

_WILDCARD = re.compile(r"[*?\[]")
_FORMAT_OF = {"parquet": "parquet", "csv": "csv", "tsv": "csv", "json": "json", "jsonl": "json", "ndjson": "json"}
# The files of these formats include deleted and replaced rows, and only their log says which.
_TABLE_LOGS = {"Delta": ("_delta_log", ""), "Hudi": (".hoodie", ""), "Iceberg": ("metadata", ".metadata.json")}


@dataclass(frozen=True)
class DataFiles:
    ctx: Context
    downloads: Path

    def find(self, address: str, name: str, written: str | None, families: Mapping[str, Sequence[str]]) -> FileSet:
        """Find a table's files, by a path, a glob or a folder. Raises a `Refusal` if there are none to read."""
        address = fill_name(address, name)
        folder, pattern = _split_at_wildcard(address)
        keys, is_file = self._list_allowed(address, folder, pattern)
        if not is_file:
            self._refuse_table_formats(address, f"{folder.rstrip('/')}/{keys[0]}")
        file_format = _choose_format(address, written, keys)
        paths = self._fetch(address, folder, keys, is_file=is_file)
        is_partitioned = any("=" in part for key in keys for part in PurePosixPath(key).parts[:-1])
        shown = address if is_file or pattern else f"{address.rstrip('/')}/**/*{PurePosixPath(keys[0]).suffix}"
        located = shown if address.startswith("s3://") else str(self.ctx.root.absolute() / shown)
        return FileSet(file_format, paths, families, is_partitioned or "=" in folder, located)

    def list_places(self, address: str, name: str) -> set[str]:
        """Say where a table's files are, however its address is spelt. None are if it cannot be read."""
        folder, pattern = _split_at_wildcard(address := fill_name(address, name))
        try:
            keys, is_file = self._list_allowed(address, folder, pattern)
        except Refusal:
            return set()
        places = [folder] if is_file else [f"{folder.rstrip('/')}/{key}" for key in keys]
        return {place if place.startswith("s3://") else str((self.ctx.root / place).resolve()) for place in places}

    def list_tables(self, address: str) -> list[str]:
        """List the names for which `{model}` has files."""
        folder, pattern = _split_at_wildcard(fill_name(address, "*"))
        keys, _ = self._list_allowed(address, folder, pattern)
        before, _, after = address.split("/")[-len(pattern)].partition("{model}")
        return sorted({key.split("/")[0].removeprefix(before).removesuffix(after) for key in keys})

    def find_one(self, address: str) -> Path:
        keys, is_file = self._list_allowed(address, address, ())
        if not is_file:
            raise refusal("engines.no_files", files=address)
        return self._fetch(address, address, keys, is_file=True)[0]

    def _list_allowed(self, address: str, folder: str, pattern: Sequence[str]) -> tuple[list[str], bool]:
        """List the matching files under the folder, and say whether the folder is itself the one file."""
        self._require_allowed(address, folder)
        if not pattern and self._is_file(folder):
            return [PurePosixPath(folder).name], True
        found = [PurePosixPath(key).parts for key in self._list(folder, pattern)]
        # As Spark and Hive do, leave out `_SUCCESS`, `_temporary/` and checksums.
        visible = [parts for parts in found if not any(part[0] in "._" and "=" not in part for part in parts)]
        if keys := sorted("/".join(parts) for parts in visible if _matches(parts, pattern or ["**"])):
            return keys, False
        raise refusal("engines.no_files", files=address)

    def _refuse_table_formats(self, address: str, file: str) -> None:
        """Look for a table's log beside each folder that the file lies in."""
        steps, shortest = file.split("/"), 3 if file.startswith("s3://") else 1
        for folder in filter(self._is_allowed, ("/".join(steps[:end]) for end in range(shortest, len(steps)))):
            for kind, (log, ending) in _TABLE_LOGS.items():
                if any(name.endswith(ending) for name in self._list(f"{folder}/{log}", ())):
                    raise refusal("engines.other_format", files=address, format=kind, formats=list(FORMATS))

    def _require_allowed(self, address: str, place: str) -> None:
        if not self._is_allowed(place):
            raise refusal("engines.not_allowed", files=address)

    def _is_allowed(self, place: str) -> bool:
        allowed = self.ctx.settings.contracts.files
        if place.startswith("s3://"):
            prefixes = tuple(f"{each.rstrip('/')}/" for each in allowed)
            return ".." not in place.split("/") and f"{place}/".startswith(prefixes)
        roots = [(self.ctx.root / each).resolve() for each in (".", *allowed) if "://" not in each]
        return "://" not in place and any(map((self.ctx.root / place).resolve().is_relative_to, roots))  # past links

    def _is_file(self, place: str) -> bool:
        if not place.startswith("s3://"):
            return (self.ctx.root / place).is_file()
        key = split_s3(place)[1]
        return bool(key) and not key.endswith("/") and self._bucket(place).has(key)

    def _list(self, folder: str, pattern: Sequence[str]) -> Iterable[str]:
        if folder.startswith("s3://"):
            prefix = split_s3(folder)[1].rstrip("/")
            keys = self._bucket(folder).list_files(prefix)
            return [key.removeprefix(f"{prefix}/") for key in keys if not key.endswith(("/", "_$folder$"))]
        root = self.ctx.root.absolute() / folder
        if not root.is_dir():
            return []
        found: list[str] = []
        for parent, folders, names in os.walk(root, onerror=_raise_unreadable, followlinks=True):
            self._require_allowed(folder, parent)
            found += [Path(parent, name).relative_to(root).as_posix() for name in names]
            folders[:] = [name for name in folders if not name.startswith(".")]
            if Path(parent) == root and pattern:
                folders[:] = [name for name in folders if fnmatchcase(name, pattern[0])]
        return found

    def _fetch(self, address: str, folder: str, keys: Sequence[str], *, is_file: bool) -> list[Path]:
        places = [folder] if is_file else [f"{folder.rstrip('/')}/{key}" for key in keys]
        paths = []
        for place in places:
            self._require_allowed(address, place)
            if _WILDCARD.search(place):  # DuckDB would take the name for a pattern
                raise refusal("engines.wildcard_in_name", file=place)
            if place.startswith("s3://"):
                paths.append(self.downloads / place.removeprefix("s3://").lstrip("/"))
                paths[-1].parent.mkdir(parents=True, exist_ok=True)
                self._bucket(place).get(split_s3(place)[1], paths[-1])
            else:
                paths.append((self.ctx.root / place).resolve())
        return paths

    def _bucket(self, place: str) -> Bucket:
        return Bucket(self._client, split_s3(place)[0], "")

    @cached_property
    def _client(self) -> object:
        return self.ctx.clients.aws("s3")


def _split_at_wildcard(address: str) -> tuple[str, list[str]]:
    """Return the part before any wildcard, and the remaining steps."""
    steps = address.split("/")
    first = next((number for number, step in enumerate(steps) if _WILDCARD.search(step)), len(steps))
    return "/".join(steps[:first]) or ("/" if first else "."), steps[first:]


def _matches(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    """Match a path step by step. `**` stands for any number of steps, and a folder that matches for all its files."""
    if not pattern or not parts:
        return not pattern
    if pattern[0] == "**":
        return any(_matches(parts[start:], pattern[1:]) for start in range(len(parts)))
    return fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])


def _choose_format(address: str, written: str | None, keys: Sequence[str]) -> str:
    name = (written or PurePosixPath(keys[0].removesuffix(".gz")).suffix[1:]).lower()
    if name not in _FORMAT_OF:
        raise refusal("engines.other_format", files=address, format=name or "?", formats=list(FORMATS))
    return _FORMAT_OF[name]


def _raise_unreadable(error: OSError) -> None:
    raise refusal("engines.unreadable", table=error.filename, reason=describe(error))
