"""Unpack gzip and zip files, whole or not at all, and within the limits. A member's name never becomes a path."""

import csv
import lzma
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

from isal import igzip, isal_zlib

from dqops.files.reader.options import Limits
from dqops.files.reader.signatures import (
    ARCHIVES,
    DOCUMENTS,
    START_BYTES,
    damaged,
    format_of,
    format_of_start,
    open_zip,
)
from dqops.messages.errors import refusal

NAMES_SHOWN = 20
_MAX_DEPTH = 3  # archives within archives; one can be made that holds itself
_CHUNK_BYTES = 2**20
_CLUTTER = re.compile(r"(?:^|/)(?:__MACOSX/|\._[^/]*$|(?:\.DS_Store|Thumbs\.db|desktop\.ini)$|~\$[^/]*$)")
_NOTES = re.compile(r"(?:^|[\W_])(?:read_?me|l[eé]eme|licen[cs]e|licencia|copying|notice|not[ea]s|changelog)\b", re.I)
_COMMA_IN_PROSE = re.compile("[,;] ")
_DAMAGE: Any = (
    zipfile.BadZipFile,
    igzip.BadGzipFile,
    zlib.error,
    isal_zlib.IsalError,
    lzma.LZMAError,
    EOFError,
    RuntimeError,
)


@dataclass(frozen=True)
class Member:
    name: str
    """Its name in the archive, after those of the archives around it. Empty for a file that was in no zip."""
    path: Path


@dataclass
class Unpacker:
    """Unpacks one file into `folder`. The limits hold for all that comes out of it, at any depth."""

    folder: Path
    limits: Limits
    pattern: str | None = None
    """The members that are wanted, such as `*.csv`. None is all that hold data."""
    left_out: list[str] = field(default_factory=list)
    """The members that were passed over: documents, and those that the pattern does not match."""
    _bytes: int = 0
    _members: int = 0

    def unpack(self, path: Path) -> list[Member]:
        """Return the data files, by name. A file that is no archive is its own only member."""
        members = self._unpack(Member("", path), depth=0)
        if not members:
            raise refusal("formats.no_member", members=self.left_out[:NAMES_SHOWN] or "-")
        return members

    def unpack_one(self, path: Path) -> Member:
        first, *others = members = self.unpack(path)
        if others:
            raise refusal("formats.several_members", members=[member.name for member in members[:NAMES_SHOWN]])
        return first

    def _unpack(self, file: Member, depth: int) -> list[Member]:
        found = format_of(file.path)
        if found in DOCUMENTS and file.name:
            self.left_out.append(file.name)
            return []
        if found not in ARCHIVES:
            return [file]
        if depth == _MAX_DEPTH:
            raise refusal("formats.too_deep", limit=_MAX_DEPTH)
        try:
            inside = self._gunzip(file) if found == "gzip" else self._unzip(file)
        except _DAMAGE as error:
            raise damaged("gzip" if found == "gzip" else "ZIP", error) from error
        return [member for each in inside for member in self._unpack(each, depth + 1)]

    def _gunzip(self, file: Member) -> list[Member]:
        with igzip.open(file.path) as stream:  # type: ignore[no-untyped-call]
            return [replace(file, path=self._write(stream))]

    def _unzip(self, file: Member) -> list[Member]:
        prefix = f"{file.name}/" if file.name else ""
        with open_zip(file.path) as archive:
            entries = {prefix + _name_of(entry): entry for entry in self._list_files(archive)}
            wanted = {name: entry for name, entry in sorted(entries.items()) if self._is_wanted(archive, entry, name)}
            self.left_out += [name for name in entries if name not in wanted]
            self._check_size(sum(entry.file_size for entry in wanted.values()))
            members = []
            for name, entry in wanted.items():
                with _open_member(archive, entry) as stream:
                    members.append(Member(name, self._write(stream)))
            return members

    def _list_files(self, archive: zipfile.ZipFile) -> Sequence[zipfile.ZipInfo]:
        entries = [each for each in archive.infolist() if not re.search("/$", _name_of(each))]
        entries = [each for each in entries if not _CLUTTER.search(_name_of(each))]
        self._members += len(entries)
        if self._members > self.limits.members:
            raise refusal("formats.too_many_members", limit=self.limits.members)
        for name, count in Counter(map(_name_of, entries)).most_common(1):
            if count > 1:
                raise refusal("formats.repeated_member", member=name)
        return entries

    def _is_wanted(self, archive: zipfile.ZipFile, entry: zipfile.ZipInfo, name: str) -> bool:
        if name == self.pattern:
            return True
        matches = matches_pattern(name, self.pattern) or matches_pattern(name.rpartition("/")[2], self.pattern)
        holds_the_match = bool(self.pattern and self.pattern.startswith(f"{name}/"))
        if not (matches or holds_the_match):
            return False
        with _open_member(archive, entry) as stream:
            return not _is_document(name.rpartition("/")[2], stream.read(START_BYTES))

    def _write(self, stream: IO[bytes]) -> Path:
        path = self.folder / uuid4().hex
        with path.open("wb") as file:
            while chunk := stream.read(_CHUNK_BYTES):
                self._check_size(len(chunk))
                self._bytes += file.write(chunk)
        return path

    def _check_size(self, more: int) -> None:
        if self._bytes + more > self.limits.file_bytes:
            raise refusal("formats.unpacks_too_large", limit=self.limits.file_bytes)


def matches_pattern(name: str, pattern: str | None) -> bool:
    return pattern in (None, name) or fnmatchcase(name.casefold(), str(pattern).casefold())


def unpack_start(start: bytes, size: int) -> bytes:
    """At most `size` bytes of what the start of a gzip file holds. Any other start is returned as it is."""
    try:
        return zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(start, size) or start
    except zlib.error:
        return start


def _name_of(entry: zipfile.ZipInfo) -> str:
    """The name, with forward slashes and no control characters. macOS writes UTF-8 names without saying so."""
    name = entry.filename
    try:
        name = name if entry.flag_bits & 0x800 else name.encode("cp437").decode()
    except UnicodeError:
        name = entry.filename
    return re.sub(r"[\x00-\x1f]", " ", name.replace("\\", "/")) or "unnamed"


def _open_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> IO[bytes]:
    if entry.flag_bits & 1:
        raise refusal("formats.encrypted", member=_name_of(entry))
    try:
        return archive.open(entry)
    except (OSError, ValueError) as error:  # its place in the archive is not there
        raise damaged("ZIP", error) from error


def _is_document(name: str, start: bytes) -> bool:
    """Whether a member is for reading, not data. A name like `license` is not enough: it must also hold no table."""
    found = format_of_start(start)
    if found != "text" or not _NOTES.search(name):
        return found in DOCUMENTS
    lines = [line for line in start.decode(errors="replace").splitlines() if line.strip()]
    lines = [_COMMA_IN_PROSE.sub(" ", line) if line.rstrip().endswith((".", "!", "?")) else line for line in lines]
    for separator in ",;\t|":
        widths = Counter(len(row) for row in csv.reader(lines, delimiter=separator))
        if any(width > 1 and count > max(1, widths.total() / 2) for width, count in widths.items()):
            return False
    return True
