"""Tell a file's format from its first bytes. A file's name is never asked: downloads and evidence have none."""

import re
import zipfile
from pathlib import Path

from dqops.messages.errors import Refusal, describe, refusal

START_BYTES = 4096
UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
DOCUMENTS = ("PDF", "PNG", "JPEG", "Word")
"""Formats that come with data, and hold none."""
ARCHIVES = ("gzip", "zip")

_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "zip": rb"PK\x03\x04|PK\x05\x06",
    "workbook": rb"\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1[\x00-\x08\x15-\x1f]",  # a column of a CSV may be called PAR1
    "json": rb'(?:\xef\xbb\xbf)?\s*(?:\{\s*["}]|\[\s*[\[{\]])',
    "PDF": rb"%PDF",
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "tar": rb"(?s:.{257})ustar[\0 ][ 0][\x000]",
    "bzip2": rb"BZh\d1AY&SY",
    "xz": rb"\xfd7zXZ",
    "Zstandard": rb"\x28\xb5\x2f\xfd",
    "7z": rb"7z\xbc\xaf",
    "RAR": rb"Rar!\x1a",
}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "META-INF/manifest.xml"}


def format_of_start(start: bytes) -> str:
    """The format that these first bytes show. A workbook or a Word document may show as `zip`."""
    if start.startswith(UTF16_MARKS):
        start = start.decode("utf-16", errors="ignore").encode()
    return next((name for name, pattern in _SIGNATURES.items() if re.match(pattern, start)), "text")


def format_of(path: Path) -> str:
    with path.open("rb") as file:
        found = format_of_start(file.read(START_BYTES))
    if found != "zip":
        return found
    with open_zip(path) as archive:
        names = set(archive.namelist())
    return "workbook" if names & _WORKBOOK_PARTS else "Word" if "word/document.xml" in names else "zip"


def open_zip(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise damaged("ZIP", error) from error


def damaged(name: str, error: BaseException) -> Refusal:
    return refusal("formats.damaged", format=name, detail=describe(error))
